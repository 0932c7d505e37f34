"""The part of `Memory` that learns from what a planner reports."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from robomem.app.time_arguments import When, instant, window
from robomem.app.upkeeping import Upkeeping
from robomem.feedback import actions, traces
from robomem.memory.naming import checked_name, named_in
from robomem.recall.operators import checked_text
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.outcomes import Action, Outcome, Trace
from robomem.store import privacy_rules

_SUCCESS = ("success", "succeeded", "successful", "ok", "done", "true")
_FAILURE = ("failure", "failed", "fail", "aborted", "error", "false")


class Feedback(Upkeeping):
    """These work while another process ingests."""

    def outcome(
        self,
        answer_id: str,
        held: bool,
        *,
        place: str | None = None,
        on: str | None = None,
        position: Position | None = None,
        searched: Sequence[str] = (),
        reason: str | None = None,
        at: When = None,
    ) -> Outcome:
        """Say whether an answer held.

        For a where-is answer, `place`, `on` and `position` say where the thing was found, and
        `searched` lists further places, or candidates' `where`, in which it was not.
        """
        from robomem.feedback import outcomes

        self.refuse_if_paused()
        self.disk_guard.require_room()
        if not isinstance(held, bool):
            raise BadInput(f"held must be true or false, not {held!r}")
        self._tracer.flush()
        trace = self.store.get(checked_text(answer_id, "answer id"), Trace)
        if trace is None:
            raise BadInput(
                f"no answer has the id {answer_id!r}; `ask` and `where` give an answer_id"
            )
        if position is not None and not (
            isinstance(position, Position) and all(abs(each) < 1e8 for each in position.xyz)
        ):
            raise BadInput("the position must be three finite numbers, in metres")
        # At one instant, a sighting would outlast the report that the spot is empty.
        default = max(self._local().now, trace.time) + timedelta(milliseconds=1)
        offered = {
            c.where: outcomes.Where(c.place, c.on, c.position) for c in trace.answer.candidates
        }

        def spot(name: str) -> outcomes.Where:
            return offered.get(name) or outcomes.Where(self._place(name))

        found = spot(place) if place is not None else outcomes.Where()
        support = checked_name(checked_text(on, "support")) if on is not None else found.on
        told = outcomes.Report(
            held=held,
            time=instant(at, self.settings.zone) or default,
            is_dated=bool(at),
            found=outcomes.Where(found.place, support, position or found.position),
            searched=tuple(map(spot, [searched] if isinstance(searched, str) else searched)),
            reason=checked_text(reason, "reason") if reason else None,
        )
        privacy_rules.refuse_if_private(self.store, told.time, position=told.found.position)
        return outcomes.report(self.store, self.indexer, trace, told)

    def action(
        self,
        action: str,
        entity: str | None,
        outcome: str | bool,
        reason: str | None = None,
        *,
        place: str | None = None,
        at: When = None,
    ) -> Action:
        """Keep what a planner tried. `outcome` is "success" or "failure". Repeats become facts."""
        self.refuse_if_paused()
        self.disk_guard.require_room()
        store, word = self.store, str(outcome).strip().lower()
        if word not in (*_SUCCESS, *_FAILURE):
            raise BadInput(f'the outcome must be "success" or "failure", not {outcome!r}')
        action = checked_name(checked_text(action, "action"))
        reason = checked_text(reason, "reason") if reason else None
        entity = checked_name(checked_text(entity, "entity")) if entity else None
        place = self._place(place) if place else None
        when = instant(at, self.settings.zone) or self._later_than_actions()
        privacy_rules.refuse_if_private(store, when)
        meant = self._meant(entity) if entity else None
        self.indexer.prepare()
        with store.transaction():
            entity_id = meant or (entity and self._known_or_new("object", entity, when))
            place_id = place and self._known_or_new("place", place, when)
            succeeded = word in _SUCCESS
            made = Action(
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
            if store.is_barred(made):
                raise BadInput("that action lies in a time that was erased")
            self.indexer.save(made)
            if entity_id:
                self.indexer.index(*actions.learn_from_actions(store, entity_id))
        return made

    def traces(
        self, *, since: When = None, until: When = None, with_outcome: bool = False
    ) -> Iterator[dict[str, Any]]:
        """Each question with its steps, answer and outcomes, fit for JSON."""
        self._tracer.flush()
        return traces.trace_lines(self.store, *window(since, until, self._local()), with_outcome)

    def _later_than_actions(self) -> datetime:
        """The memory's "now" stands still while its last record lies ahead of the clock."""
        now, latest = self._local().now, self.store.latest_time(Action)
        return now if latest is None else max(now, latest + timedelta(milliseconds=1))

    def _meant(self, words: str) -> str | None:
        from robomem.recall.entity_resolution import EntityResolver

        found = EntityResolver(self._local(), lambda: self.models.get("text")).resolve(words)
        if len(found) > 1 and self.store.entity_index[found[0]].kind == "person":
            raise BadInput(f"{words!r} could be {' or '.join(found[:5])}; give the id")
        return next(iter(found), None)

    def _place(self, name: str) -> str:
        name = checked_name(checked_text(name, "place"))
        privacy_rules.refuse_if_private(self.store, place=name)
        return name

    def _known_or_new(self, kind: Kind, name: str, when: datetime) -> str:
        from robomem.feedback.outcomes import known_or_new

        return known_or_new(self.store, kind, name, when)
