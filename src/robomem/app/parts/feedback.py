"""Stores what a planner reports: whether the memory's answers were right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from robomem.app.time_arguments import When, instant, window
from robomem.app.write_path import WritePath
from robomem.feedback import traces
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.errors import BadInput
from robomem.records.geometry import Position, check_position
from robomem.records.outcomes import Outcome, Trace
from robomem.store import privacy_rules, private_stays


class Feedback:
    """Takes a planner's outcomes. All methods work while another process ingests."""

    def __init__(self, write_path: WritePath, tracer: traces.Tracer):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone
        self._tracer = tracer

    def outcome(
        self,
        answer_id: str,
        held: bool,
        place: str | None = None,
        on: str | None = None,
        position: Position | None = None,
        searched: Sequence[str] = (),
        reason: str | None = None,
        at: When = None,
    ) -> Outcome:
        from robomem.feedback import outcomes

        self._write_path.require_writable()
        if not isinstance(held, bool):
            raise BadInput(f"held must be true or false, not {held!r}")
        self._tracer.flush()
        trace = self._store.get(checked_text(answer_id, "answer id"), Trace)
        if trace is None:
            raise BadInput(
                f"no answer has the id {answer_id!r}; `ask` and `where` give an answer_id"
            )
        check_position(position)
        # By default, date the report just after the answer. At equal times, the sighting behind the
        # answer would win over an absence from the report.
        default = max(self._snapshot().now, trace.time) + timedelta(milliseconds=1)
        candidates = {
            c.where: outcomes.Where(c.place, c.on, c.position) for c in trace.answer.candidates
        }

        def locate(name: str) -> outcomes.Where:
            return candidates.get(name) or outcomes.Where(self._checked_place(name))

        found = locate(place) if place is not None else outcomes.Where()
        support = checked_name(checked_text(on, "support")) if on is not None else found.on
        report = outcomes.Report(
            held=held,
            time=instant(at, self._zone) or default,
            is_dated=bool(at),
            found=outcomes.Where(found.place, support, position or found.position),
            searched=tuple(map(locate, [searched] if isinstance(searched, str) else searched)),
            reason=checked_text(reason, "reason") if reason else None,
        )
        privacy_rules.refuse_if_private(self._store, report.time, position=report.found.position)
        private_stays.refuse_if_inside(self._store, report.time, is_now=not at)
        return outcomes.report(self._store, self._write_path.indexer, trace, report)

    def traces(
        self, *, since: When = None, until: When = None, with_outcome: bool = False
    ) -> Iterator[dict[str, Any]]:
        self._tracer.flush()
        return traces.trace_lines(
            self._store, *window(since, until, self._snapshot()), with_outcome
        )

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._store, self._zone)

    def _checked_place(self, name: str) -> str:
        name = checked_name(checked_text(name, "place"))
        privacy_rules.refuse_if_private(self._store, place=name)
        return name
