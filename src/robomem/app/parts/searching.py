"""Takes a planner's reports on a search, and waits for a sighting."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from robomem.app.parts.reading import Reading
from robomem.app.time_arguments import When, instant, question_start
from robomem.app.write_path import WritePath
from robomem.memory.naming import named_in
from robomem.memory.objects.relations import FURNITURE
from robomem.memory.places.regions import RegionIndex
from robomem.privacy.disclosure import REFUSAL
from robomem.privacy.erasure.forgotten_names import names_the_forgotten
from robomem.recall.landmarks import of_entity
from robomem.recall.navigation.sought import MAX_REPORTS, Sought
from robomem.recall.validation import checked_text
from robomem.records.answers import Answer, with_notice
from robomem.records.errors import BadInput, Cancelled
from robomem.records.geometry import MAX_COORDINATE_M, Pose, Position, Viewpoint
from robomem.records.ids import make_id
from robomem.records.search_reports import SearchReport
from robomem.store import privacy_rules, private_stays
from robomem.store.scope import Scope

if TYPE_CHECKING:
    from robomem.recall.operators import Recall
    from robomem.recall.snapshot import Snapshot

_POLL_S = 0.1
#: A turn of a wait that had work to do rests this many times as long, up to `_MAX_REST_S`.
_REST_FACTOR, _MAX_REST_S = 9, 0.5
#: A find is on a piece of furniture if it is this near its edge.
_ON_FURNITURE_M = 0.4


class Searching:
    """Both methods work while another process ingests."""

    def __init__(self, write_path: WritePath, reading: Reading):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone
        self._reading = reading

    def report(
        self, what: str, pose: Pose, found: bool, position: Position | None, at: When
    ) -> SearchReport:
        self._write_path.require_writable()
        store, what = self._store, checked_text(what, "name")
        _check_report(pose, found, position)
        recall = self._reading.recall()
        when = instant(at, self._zone) or recall.snapshot.now
        for point in (pose.position, position):
            privacy_rules.refuse_if_private(store, when, position=point)
        private_stays.refuse_if_inside(store, when, is_now=not at)
        sought = recall.sought(what)
        on, place_id = (
            self._spot(recall.snapshot, sought, pose, position) if found else (None, None)
        )
        record = SearchReport(
            id=make_id("searchreport", store.robot, when, what, pose.xyz, pose.xyzw, found),
            time=when,
            end=when,
            origin=store.robot,
            viewpoint=Viewpoint(robot=pose),
            place_id=place_id,
            sought=what,
            label=sought.label,
            found=found,
            entity_id=sought.entity_id,
            on=on,
            named_ids=named_in(store.entity_index, what),
        )
        with store.transaction():
            if store.is_barred(record) or (
                sought.entity_id is None and names_the_forgotten(store, what)
            ):
                raise BadInput("that search draws on something that was erased")
            store.put(record)
            # A deletion would keep an interrupted ingest from being undone.
            if not store.journal.can_undo():
                self._drop_old_reports()
        return record

    def _spot(
        self, snapshot: Snapshot, sought: Sought, pose: Pose, position: Position | None
    ) -> tuple[str | None, str | None]:
        """Return the label of the furniture on which a thing was found, and the place's id."""
        place_id = RegionIndex(self._store).place_containing(position or pose.position)
        if position is None:
            return None, place_id
        gaps = [
            (math.dist(extent.centre.xyz[:2], position.xyz[:2]) - extent.radius_m, entity.label)
            for entity in snapshot.entity_index.entities("object")
            if entity.label in FURNITURE and entity.id != sought.entity_id
            if (extent := of_entity(snapshot, entity.id).extent)
            and extent.centre.distance_m(position) is not None
        ]
        gap_m, label = min(gaps, default=(math.inf, None))
        return label if gap_m <= _ON_FURNITURE_M else None, place_id

    def _drop_old_reports(self) -> None:
        """Keep the number of reports bounded. Misses go first, since they soon mean nothing."""
        store = self._store
        if (excess := store.count(Scope([SearchReport])) - MAX_REPORTS) > 0:
            own = [each for each in store.select(SearchReport) if each.origin == store.robot]
            older = sorted(own[: len(own) // 2], key=lambda each: each.found)
            store.delete(*(each.id for each in older[: excess + MAX_REPORTS // 10]))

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


def _check_report(pose: object, found: object, position: object) -> None:
    if not isinstance(found, bool):
        raise BadInput(f"found must be true or false, not {found!r}")
    if not (isinstance(pose, Pose) and _is_finite(pose.position)):
        raise BadInput("the pose needs a frame and finite coordinates, in metres")
    if not abs(math.hypot(*pose.xyzw) - 1) < 0.01:
        raise BadInput(f"the pose's orientation must be a unit quaternion, not {pose.xyzw}")
    if position is not None and not (isinstance(position, Position) and _is_finite(position)):
        raise BadInput("the position needs a frame and finite coordinates, in metres")
    if position is not None and not found:
        raise BadInput("a position goes only with a thing that was found")


def _is_finite(position: Position) -> bool:
    return bool(position.frame) and all(abs(each) < MAX_COORDINATE_M for each in position.xyz)
