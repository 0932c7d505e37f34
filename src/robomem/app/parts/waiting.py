"""Waits until a thing or a person is seen."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from robomem.app.parts.reading import Reading
from robomem.app.time_arguments import When, question_start
from robomem.privacy.disclosure import REFUSAL
from robomem.recall.validation import checked_text
from robomem.records.answers import Answer, with_notice
from robomem.records.errors import BadInput, Cancelled
from robomem.store import privacy_rules
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.recall.operators import Recall

_POLL_S = 0.1
#: To limit CPU use, the loop sleeps this many times as long as it worked, up to `_MAX_REST_S`.
_REST_FACTOR, _MAX_REST_S = 9, 0.5


class Waiting:
    """It sees what any process stores, and so works while another ingests."""

    def __init__(self, store: Store, zone: tzinfo, reading: Reading):
        self._store = store
        self._zone = zone
        self._reading = reading

    def wait_for(
        self,
        what: str,
        timeout_s: float | None = None,
        *,
        since: When = None,
        asker: str | None = None,
        cancelled: Callable[[], bool] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> Answer:
        """Wait as `Memory.wait_for` does. `clock` gives the seconds that the time-out counts."""
        from robomem.app.waiting import SightingWatch

        what = checked_text(what, "name")
        is_number = isinstance(timeout_s, int | float) and not isinstance(timeout_s, bool)
        if timeout_s is not None and not (is_number and timeout_s >= 0):
            raise BadInput(f"the time-out must be a number of seconds from 0, not {timeout_s!r}")
        due_s = math.inf if timeout_s is None else clock() + timeout_s
        start: datetime | None = question_start(since, None, self._zone)
        watch, began_ns = SightingWatch(self._store, start), time.time_ns()

        def check() -> None:
            if cancelled and cancelled():
                raise Cancelled("the wait was cancelled")

        def read(recall: Recall) -> Answer:
            recall.snapshot.check = check
            return recall.sighted(what, watch.entity_ids)

        answer = None
        while True:
            check()
            # Read before the watch, so that all that was stored in time is still looked at.
            is_due, began_s = clock() >= due_s, time.thread_time()
            if watch.has_news() or answer is None:
                answer = self._reading.answer_with(f"Where is {what}?", asker, read)
            if answer.status == "answered" or answer.answer == REFUSAL:
                return answer
            if is_due:
                return self._with_pause_notice(answer, began_ns)
            rest_s = min(_REST_FACTOR * (time.thread_time() - began_s), _MAX_REST_S)
            time.sleep(max(_POLL_S, rest_s))

    def _with_pause_notice(self, answer: Answer, began_ns: int) -> Answer:
        if not privacy_rules.read_rules(self._store).is_paused(began_ns, time.time_ns()):
            return answer
        return with_notice(answer, "Recording was paused, so I saw nothing then.")
