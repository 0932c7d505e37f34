"""Stores each answer with its question and steps, so that a planner can report on it."""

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

_MAX_QUEUED = 1000
_RETRY_S = 0.02
#: How long a flush waits for another writer.
_FLUSH_TIMEOUT_S = 5.0


class Tracer:
    """Stores traces without delaying answers. If the store is busy, a thread writes them later."""

    def __init__(self, store: Store):
        self._store = store
        self._lock = threading.Lock()
        self._queued: dict[str, Trace] = {}
        self._retrying: threading.Thread | None = None

    def keep(
        self,
        question: str,
        asker: str | None,
        time: datetime,
        answer: Answer,
        choices: tuple[str, ...] = (),
        since: datetime | None = None,
    ) -> str | None:
        """Store or queue a trace, and return the answer's id.

        Returns None, and stores nothing, if an erasure (such as `forget`) covers the trace.
        """
        trace = _trace(self._store, question, asker, time, answer, choices, since)
        if _is_barred(self._store, trace):
            return None
        if trace.origin:  # Only a trace that is already stored has an origin.
            return trace.id
        with self._lock:
            if len(self._queued) >= _MAX_QUEUED:
                raise StoreFailure("too many answers wait for another writer")
            self._queued.setdefault(trace.id, trace)
            if self._retrying is None and not self._write_queued():
                self._retrying = threading.Thread(target=self._retry, name="traces", daemon=True)
                self._retrying.start()
        return trace.id

    def flush(self) -> None:
        """Wait until the queued traces are written, or the timeout passes."""
        if (thread := self._retrying) is not None:
            thread.join(_FLUSH_TIMEOUT_S)

    def close(self) -> None:
        self.flush()
        with self._lock:
            if self._queued:
                log.warning(
                    "%d answers cannot be reported on: another writer had the memory",
                    len(self._queued),
                )
            self._queued.clear()

    def _retry(self) -> None:
        while True:
            sleep(_RETRY_S)
            with self._lock:
                try:
                    if self._queued and not self._write_queued():
                        continue
                # Catch every error, since no later trace would be written if this thread died.
                except Exception as failure:
                    log.warning("the latest answers cannot be reported on, since %s", failure)
                self._retrying = None
                return

    def _write_queued(self) -> bool:
        """Write the queued traces. Return False if another writer holds the store."""
        store, traces, self._queued = self._store, self._queued, {}
        try:
            with store.nonblocking_transaction():
                for trace in traces.values():
                    if not (store.get(trace.id) or _is_barred(store, trace)) and store.put(trace):
                        count_and_prune_traces(store)
        except StoreBusy:
            self._queued = traces
        return not self._queued


def _is_barred(store: Store, trace: Trace) -> bool:
    # Also bar a trace that contains a forgotten name. The name belongs to no entity, so a later
    # `forget` could not find the trace.
    texts = trace.question, trace.asker or "", *trace.choices
    return store.is_barred(trace) or any(names_the_forgotten(store, text) for text in texts)


def _minute(time: datetime) -> datetime:
    return time.astimezone(timezone.utc).replace(second=0, microsecond=0)


def _trace(
    store: Store,
    question: str,
    asker: str | None,
    time: datetime,
    answer: Answer,
    choices: tuple[str, ...],
    since: datetime | None,
) -> Trace:
    evidence_ids = tuple(dict.fromkeys(hit.id for hit in answer.evidence))
    # A planner that polls gets at most one new trace a minute, while the evidence is unchanged.
    cause: list[object] = [store.robot, question, asker, _minute(time), answer.status, evidence_ids]
    if choices or since:
        cause += [choices, since and _minute(since)]
    trace_id = store.fresh_id(make_id("answer", *cause))
    if (stored := store.get(trace_id, Trace)) is not None:
        return stored
    entity_index = store.entity_index
    texts = [question, asker or "", *choices, answer.answer, answer.value or ""]
    texts += (step.summary for step in answer.steps)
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
        choices=choices,
        since=since,
        answer=replace(answer, answer_id=trace_id),
        entity_ids=tuple(i for i in dict.fromkeys(ids) if entity_index.get(i)),
        evidence_ids=evidence_ids,
    )


def trace_lines(
    store: Store, since: datetime | None, until: datetime | None, only_judged: bool
) -> Iterator[dict[str, Any]]:
    """Yield each trace with its outcomes as a training example, oldest first."""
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
            "choices": list(trace.choices),
            "since": trace.since,
            "held": outcomes[-1].held if outcomes else None,
            "outcomes": [
                {"id": o.id, "time": o.time, "held": o.held, "found": o.found, "reason": o.reason}
                for o in outcomes
            ],
        }


#: A trace with no outcome is deleted once this many later ones exist. Deletion happens in batches.
MAX_TRACES, PRUNE_BATCH = 5000, 500
#: The `meta` key that counts the traces stored since the last pruning.
_COUNT_KEY = "traces.since_dropped"


def count_and_prune_traces(store: Store) -> None:
    """Count a new trace, and prune old ones when due. Call it in the trace's transaction."""
    since = int(store.meta(_COUNT_KEY) or 0) + 1
    # Postpone pruning while an interrupted ingest can still be undone. A deletion would make the
    # undo impossible, and the ingest could not start again cleanly.
    if since >= PRUNE_BATCH and not store.journal.can_undo():
        old = store.last_changed(Trace, MAX_TRACES + since)[MAX_TRACES:]
        ids = {trace.id for trace in old if trace.origin == store.robot}
        wanted = {i for record in store.select(Outcome, Pin, about=ids) for i in record.mentions()}
        store.delete(*sorted(ids - wanted))
        store.space.drop_removals([Trace])
        since = 0
    store.set_meta(_COUNT_KEY, str(since))
