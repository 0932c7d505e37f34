"""Stores what a planner reports: whether answers were right, and how its actions went."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from robomem.app.time_arguments import When, instant, window
from robomem.app.write_path import WritePath
from robomem.feedback import actions, traces
from robomem.memory.naming import checked_name, named_in
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.outcomes import Outcome, Trace
from robomem.records.tasks import Task
from robomem.store import privacy_rules

_SUCCESS = ("success", "succeeded", "successful", "ok", "done", "true")
_FAILURE = ("failure", "failed", "fail", "aborted", "error", "false")


class Feedback:
    """Takes a planner's outcomes and actions. All methods work while another process ingests."""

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
        if position is not None and not (
            isinstance(position, Position) and all(abs(each) < 1e8 for each in position.xyz)
        ):
            raise BadInput("the position must be three finite numbers, in metres")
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
        return outcomes.report(self._store, self._write_path.indexer, trace, report)

    def action(
        self,
        action: str,
        entity: str | None,
        outcome: str | bool,
        reason: str | None = None,
        *,
        place: str | None = None,
        at: When = None,
    ) -> Task:
        self._write_path.require_writable()
        store, word = self._store, str(outcome).strip().lower()
        if word not in (*_SUCCESS, *_FAILURE):
            raise BadInput(f'the outcome must be "success" or "failure", not {outcome!r}')
        action = checked_name(checked_text(action, "action"))
        reason = checked_text(reason, "reason") if reason else None
        entity = checked_name(checked_text(entity, "entity")) if entity else None
        place = self._checked_place(place) if place else None
        when = instant(at, self._zone) or self._next_action_time()
        privacy_rules.refuse_if_private(store, when)
        resolved_id = self._resolve_entity(entity) if entity else None
        self._write_path.indexer.prepare()
        with store.transaction():
            entity_id = resolved_id or (entity and self._known_or_new("object", entity, when))
            place_id = place and self._known_or_new("place", place, when)
            succeeded = word in _SUCCESS
            record = Task(
                id=make_id("action", store.robot, when, action, entity_id, succeeded, reason),
                time=when,
                origin=store.robot,
                action=action,
                succeeded=succeeded,
                entity_id=entity_id,
                reason=reason,
                place_id=place_id,
                named_ids=named_in(store.entity_index, f"{action}. {reason or ''}"),
            )
            if store.is_barred(record):
                raise BadInput("that action lies in a time that was erased")
            self._write_path.indexer.save(record)
            if entity_id:
                self._write_path.indexer.index(*actions.learn_from_actions(store, entity_id))
        return record

    def traces(
        self, *, since: When = None, until: When = None, with_outcome: bool = False
    ) -> Iterator[dict[str, Any]]:
        self._tracer.flush()
        return traces.trace_lines(
            self._store, *window(since, until, self._snapshot()), with_outcome
        )

    def _next_action_time(self) -> datetime:
        """Return now, or just after the last action if the memory's clock has not passed it."""
        now, latest = self._snapshot().now, self._store.latest_time(Task)
        return now if latest is None else max(now, latest + timedelta(milliseconds=1))

    def _resolve_entity(self, words: str) -> str | None:
        from robomem.recall.entity_resolution import EntityResolver

        found = EntityResolver(
            self._snapshot(), lambda: self._write_path.models.get("text")
        ).resolve(words)
        if len(found) > 1 and self._store.entity_index[found[0]].kind == "person":
            raise BadInput(f"{words!r} could be {' or '.join(found[:5])}; give the id")
        return next(iter(found), None)

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._store, self._zone)

    def _checked_place(self, name: str) -> str:
        name = checked_name(checked_text(name, "place"))
        privacy_rules.refuse_if_private(self._store, place=name)
        return name

    def _known_or_new(self, kind: Kind, name: str, when: datetime) -> str:
        from robomem.feedback.outcomes import known_or_new

        return known_or_new(self._store, kind, name, when)
