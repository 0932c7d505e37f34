"""Keeps each answer with its question and steps, so that a planner can report on it."""

import logging
import threading
from collections.abc import Iterator
from datetime import datetime, timezone
from time import sleep
from typing import Any

import msgspec
from msgspec.structs import replace

from robomem.privacy.erasure.forgotten_names import names_the_forgotten
from robomem.records.answers import Answer
from robomem.records.errors import StoreFailure
from robomem.records.ids import make_id
from robomem.records.outcomes import Outcome, Trace
from robomem.records.summaries import Pin
from robomem.store.database import StoreBusy
from robomem.store.store import Store

log = logging.getLogger(__name__)

_MOST_WAITING = 1000
_RETRY_S = 0.02
#: How long a flush waits for another writer.
_LONGEST_WAIT_S = 5.0


class Tracer:
    """An answer waits neither for another writer nor for the disk. Its trace may come later."""

    def __init__(self, store: Store):
        self._store = store
        self._lock = threading.Lock()
        self._waiting: dict[str, Trace] = {}
        self._retrying: threading.Thread | None = None

    def keep(self, question: str, asker: str | None, time: datetime, answer: Answer) -> str | None:
        """Returns the answer's id, or None if an erasure bars the trace."""
        trace = _trace(self._store, question, asker, time, answer)
        if _is_barred(self._store, trace):
            return None
        if trace.origin:  # it is stored already
            return trace.id
        with self._lock:
            if len(self._waiting) >= _MOST_WAITING:
                raise StoreFailure("too many answers wait for another writer")
            self._waiting.setdefault(trace.id, trace)
            if self._retrying is None and not self._write_waiting():
                self._retrying = threading.Thread(target=self._retry, name="traces", daemon=True)
                self._retrying.start()
        return trace.id

    def flush(self) -> None:
        """Wait for the traces of earlier answers."""
        if (thread := self._retrying) is not None:
            thread.join(_LONGEST_WAIT_S)

    def close(self) -> None:
        self.flush()
        with self._lock:
            if self._waiting:
                log.warning(
                    "%d answers cannot be reported on: another writer had the memory",
                    len(self._waiting),
                )
            self._waiting.clear()

    def _retry(self) -> None:
        while True:
            sleep(_RETRY_S)
            with self._lock:
                try:
                    if self._waiting and not self._write_waiting():
                        continue
                except Exception as failure:  # or no later trace would be written
                    log.warning("the latest answers cannot be reported on, since %s", failure)
                self._retrying = None
                return

    def _write_waiting(self) -> bool:
        """False if another writer has the memory."""
        store, traces, self._waiting = self._store, self._waiting, {}
        try:
            with store.hasty_transaction():
                for trace in traces.values():
                    if not (store.get(trace.id) or _is_barred(store, trace)) and store.put(trace):
                        note_trace(store)
        except StoreBusy:
            self._waiting = traces
        return not self._waiting


def _is_barred(store: Store, trace: Trace) -> bool:
    # No `forget` could reach a forgotten name again, as it is nobody's now.
    texts = trace.question, trace.asker or ""
    return store.is_barred(trace) or any(names_the_forgotten(store, text) for text in texts)


def _trace(store: Store, question: str, asker: str | None, time: datetime, answer: Answer) -> Trace:
    evidence_ids = tuple(dict.fromkeys(hit.id for hit in answer.evidence))
    # A planner that polls gets one id a minute, while the answer rests on the same records.
    minute = time.astimezone(timezone.utc).replace(second=0, microsecond=0)
    cause = store.robot, question, asker, minute, answer.status, evidence_ids
    trace_id = store.fresh_id(make_id("answer", *cause))
    if (stored := store.get(trace_id, Trace)) is not None:
        return stored
    entity_index = store.entity_index
    texts = [question, asker or "", answer.answer, *(step.summary for step in answer.steps)]
    ids = [
        *(entity.id for entity in answer.entities),
        *(candidate.entity_id for candidate in answer.candidates),
        *(i for text in texts for i in entity_index.named_in(text)),
        *(i for record in store.get_many(evidence_ids) for i in record.mentions() if i),
    ]
    return Trace(
        id=trace_id,
        time=time,
        question=question,
        asker=asker,
        answer=replace(answer, answer_id=trace_id),
        entity_ids=tuple(i for i in dict.fromkeys(ids) if entity_index.get(i)),
        evidence_ids=evidence_ids,
    )


def trace_lines(
    store: Store, since: datetime | None, until: datetime | None, only_judged: bool
) -> Iterator[dict[str, Any]]:
    """One training example a trace, oldest first."""
    for trace in store.select(Trace, since=since, until=until):
        outcomes = [o for o in store.select(Outcome, about=[trace.id]) if o.answer_id == trace.id]
        if only_judged and not outcomes:
            continue
        answer = msgspec.to_builtins(trace.answer, builtin_types=[datetime])
        yield answer | {
            "id": trace.id,
            "asked_at": trace.time,
            "robot": trace.origin,
            "question": trace.question,
            "asker": trace.asker,
            "held": outcomes[-1].held if outcomes else None,
            "outcomes": [
                {"id": o.id, "time": o.time, "held": o.held, "found": o.found, "reason": o.reason}
                for o in outcomes
            ],
        }


#: A trace with no outcome stays until this many later ones are stored. They go so many at a time.
MOST_TRACES, BATCH = 5000, 500
#: In `meta`: how many traces were stored since the oldest last went.
_SINCE = "traces.since_dropped"


def note_trace(store: Store) -> None:
    """Call it in the transaction that stored one."""
    since = int(store.meta(_SINCE) or 0) + 1
    # A deletion would keep an interrupted ingest from starting again cleanly.
    if since >= BATCH and not store.journal.awaits_work():
        old = store.last_changed(Trace, MOST_TRACES + since)[MOST_TRACES:]
        ids = {trace.id for trace in old if trace.origin == store.robot}
        wanted = {i for record in store.select(Outcome, Pin, about=ids) for i in record.mentions()}
        store.delete(*sorted(ids - wanted))
        store.space.drop_removals([Trace])
        since = 0
    store.set_meta(_SINCE, str(since))
