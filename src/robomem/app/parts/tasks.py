"""Takes what a planner reports of its tasks, checks it, and resolves its names."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from robomem.app.time_arguments import When, instant
from robomem.app.write_path import WritePath
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.errors import BadInput, StoreFailure
from robomem.records.geometry import Position, check_position
from robomem.records.ids import make_id
from robomem.records.kinds import Kind
from robomem.records.tasks import (
    DEFAULT_TIMEOUT_S,
    MAX_TIMEOUT_S,
    Effect,
    Task,
    checked_answer_ids,
    read_effect,
    read_outcome,
)
from robomem.store import privacy_rules, private_stays
from robomem.store.current_time import future_cutoff, time_reached

log = logging.getLogger(__name__)

#: The innermost `with` block of this thread or coroutine: its memory's tasks, and its task's id.
INNERMOST_BLOCK: ContextVar[tuple[Tasks, str] | None] = ContextVar("task", default=None)
#: Undated reports are dated this far apart, if the memory's clock stands still between them.
_STEP = timedelta(milliseconds=1)
#: A task that lies further than this ahead of the clock and of the task before it is misdated.
_MAX_LEAD = timedelta(seconds=1)
#: The start of the id of a task that is not stored, and how many such tasks can still be finished.
_UNRECORDED, _MAX_UNRECORDED = "unrecorded_", 1000


class Withheld(BadInput):
    """The report is well formed, but a pause, a private place or an erasure keeps it out."""


class _Private(Withheld):
    """A pause or a private place keeps the report out."""


class Plan(NamedTuple):
    """What is known of a task at its start. `Memory.start_task` describes the fields."""

    action: str
    entity: str | None = None
    goal: str | None = None
    asked_by: str | None = None
    parent: str | None = None
    place: str | None = None
    involves: Sequence[str] = ()
    effect: str | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    started: When = None


class Report(NamedTuple):
    """How a task stands. `Memory.finish_task` describes the fields."""

    outcome: str | bool = "running"
    reason: str | None = None
    place: str | None = None
    on: str | None = None
    position: Position | None = None
    answers: Sequence[str] = ()
    at: When = None


class _Name(NamedTuple):
    #: The name or id of an entity, and the kind that it is made as if it is new.
    words: str
    kind: Kind
    #: The ids of all that the words fit, if there are several.
    candidate_ids: tuple[str, ...] = ()


class Tasks:
    """Starts, finishes and records tasks. All methods work while another process ingests."""

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone
        self._unrecorded: dict[str, Plan] = {}

    @property
    def enclosing_id(self) -> str | None:
        """The id of the task whose `with` block the caller is in."""
        block = INNERMOST_BLOCK.get()
        return block[1] if block and block[0] is self else None

    def add(self, plan: Plan, report: Report, *, must_go_on: bool = False) -> Task:
        """Store a new task, which is open if the report's outcome is "running".

        With `must_go_on`, and inside a `with` block, a task that cannot be stored does not stop the
        robot's work. It gives a warning, and a task for which `is_recorded` is false.
        """
        try:
            try:
                return self._add(plan, report)
            except _Private:
                self._end_hold(plan, report)
                raise
        except (Withheld, StoreFailure) as error:
            if not (must_go_on or self.enclosing_id):
                raise
            log.warning("a task is not recorded: %s", error)
        task_id = _UNRECORDED + uuid.uuid4().hex
        if read_outcome(report.outcome) == "running":
            self._unrecorded[task_id] = plan
            for oldest in list(self._unrecorded)[:-_MAX_UNRECORDED]:
                self._unrecorded.pop(oldest, None)
        return self._stand_in(task_id, plan.action, report)

    def update(self, task_id: str, report: Report) -> Task:
        """Finish an open task or, if the outcome is "running", note that it is alive.

        Of an ending in a pause or a private place, only the outcome is stored.
        """
        plan = self._unrecorded.get(checked_text(task_id, "task id"))
        try:
            if plan is None:
                return self._update(task_id, report)
            self._end_hold(plan, report)
        except (Withheld, StoreFailure) as error:
            if not self.enclosing_id:
                raise
            log.warning("a task is not recorded: %s", error)
        return self._stand_in(task_id, plan.action if plan else "", report)

    def _stand_in(self, task_id: str, action: str, report: Report) -> Task:
        task = Task(id=task_id, time=self._time_of(report), action=action, succeeded=False)
        return task.with_outcome(read_outcome(report.outcome))

    def _add(self, plan: Plan, report: Report) -> Task:
        from robomem.feedback.tasks import with_object_chosen

        store, outcome = self._store, read_outcome(report.outcome)
        action, goal = _name(plan.action, "action"), _optional_text(plan.goal, "goal")
        effect = _effect(plan)
        if not (isinstance(plan.timeout_s, int | float) and 0 < plan.timeout_s <= MAX_TIMEOUT_S):
            raise BadInput(f"the timeout must be above 0 and at most {MAX_TIMEOUT_S:.0f} seconds")
        parent_id = self._parent_id(plan.parent)
        end = self._time_of(report)
        start = instant(plan.started, self._zone) or end
        if start > end:
            raise BadInput("the task cannot end before it starts")
        place = _name(plan.place, "place") if plan.place else None
        report = self._checked(report, end)
        self._require_recordable(place, None, start, is_now=False)
        entity = self._resolved(plan.entity, "entity", "object") if plan.entity else None
        asker = self._resolved(plan.asked_by, "asker", "person") if plan.asked_by else None
        involved = [
            self._resolved(each, "involved name", "object") for each in _many(plan.involves)
        ]
        self._write_path.indexer.prepare()
        with store.transaction():
            task = Task(
                id="",
                time=start,
                end=end if plan.started or outcome == "running" else None,
                action=action,
                succeeded=False,
                entity_id=entity and self._entity_id(entity, start),
                reason=report.reason,
                goal=goal,
                asker_id=asker and self._entity_id(asker, start),
                parent_id=parent_id,
                place_id=place and self._entity_id(_Name(place, "place"), start),
                involved_ids=tuple(dict.fromkeys(self._entity_id(n, start) for n in involved)),
                effect=effect,
                candidate_ids=entity.candidate_ids if entity and effect else (),
                position=report.position,
                timeout_s=float(plan.timeout_s),
            ).with_outcome(outcome)
            if not task.is_open:
                task = with_object_chosen(store, task)
            task = replace(task, id=self._id_for(task, plan, report))
            # A retried call finds its task already stored.
            return store.get(task.id, Task) or self._save(task, report)

    def _id_for(self, task: Task, plan: Plan, report: Report) -> str:
        """Return an id that two reports share only if they say the same."""
        store = self._store
        # The order of look-alikes changes once one of them has been moved.
        entity_id = min(task.candidate_ids, default=task.entity_id)
        cause = store.robot, task.time, task.action, entity_id, task.succeeded, task.reason
        details = (
            *(task.end, task.unfinished, task.goal, task.asker_id, task.parent_id),
            *(task.involved_ids, plan.effect, report.place, report.on, report.answers),
            report.position and report.position.xyz,
        )
        full_id = make_id("action", *cause, task.place_id, *details)
        if any(details) or store.get(full_id):
            return full_id
        # A plain action has the id that earlier releases gave it, which leaves out the place.
        known = store.get(plain_id := make_id("action", *cause), Task)
        places = store.entity_index.members(task.place_id) if task.place_id else [None]
        return plain_id if known is None or known.place_id in places else full_id

    def _parent_id(self, parent: str | None) -> str | None:
        """Check a step's parent. A step goes on without one that was erased or never stored."""
        while parent and (plan := self._unrecorded.get(checked_text(parent, "task id"))):
            parent = plan.parent
        if not parent or self._store.is_erased(parent):
            return None
        if parent == self.enclosing_id and self._store.get(parent) is None:
            return None
        return self._own_task(parent).id

    def _update(self, task_id: str, report: Report) -> Task:
        from robomem.feedback.tasks import close_withheld

        outcome, time = read_outcome(report.outcome), self._time_of(report)
        last_time = self._own_task(task_id).last_time
        time, why_private = time if report.at else max(time, last_time), None
        try:
            report = self._checked(report, time)
        except _Private as error:
            if outcome == "running":
                raise
            why_private = error
        self._write_path.indexer.prepare()
        with self._store.transaction():
            task = self._own_task(task_id)
            if not task.is_open:
                if task.outcome == outcome:  # The call was retried.
                    return task
                raise BadInput(f"that task has already ended: its outcome is {task.outcome!r}")
            if time < task.time:
                raise BadInput(f"the task cannot end before its start, {task.time.isoformat()}")
            if why_private:
                log.warning("only the outcome of a task is recorded: %s", why_private)
                return close_withheld(self._store, self._write_path.indexer, task, outcome, time)
            return self._save(replace(task, end=time), report)

    def _end_hold(self, plan: Plan, report: Report) -> None:
        """If a put that is not recorded has succeeded, the robot no longer holds the thing."""
        from robomem.feedback.tasks import end_hold

        if plan.entity and _effect(plan) == "put" and read_outcome(report.outcome) == "succeeded":
            entity, indexer = (
                self._resolved(plan.entity, "entity", "object"),
                self._write_path.indexer,
            )
            indexer.prepare()
            end_hold(
                self._store, indexer, entity.candidate_ids or [entity.words], self._time_of(report)
            )

    def _save(self, task: Task, report: Report) -> Task:
        from robomem.feedback.tasks import keep_alive, running_tasks, save_task

        store, time = self._store, task.last_time
        task = replace(
            task.with_outcome(read_outcome(report.outcome)),
            reason=report.reason,
            end_place_id=report.place and self._entity_id(_Name(report.place, "place"), time),
            on=report.on,
            position=report.position,
            answer_ids=tuple(dict.fromkeys((*task.answer_ids, *report.answers))),
        )
        stored = save_task(store, self._write_path.indexer, task)
        if stored is None:
            raise Withheld("that task lies in a time that was erased")
        if time <= future_cutoff(store):
            keep_alive(store, task.parent_id, time)
            running_tasks(store, time)
        return stored

    def _checked(self, report: Report, time: datetime) -> Report:
        position = report.position
        check_position(position)
        if read_outcome(report.outcome) == "running" and any(report[1:5]):
            raise BadInput("a reason, and where a task ended, go only with its outcome")
        report = report._replace(
            reason=_optional_text(report.reason, "reason"),
            place=_name(report.place, "place") if report.place else None,
            on=_name(report.on, "support") if report.on else None,
            answers=checked_answer_ids(_many(report.answers)),
        )
        self._require_recordable(report.place, position, time, is_now=not report.at)
        return report

    def _require_recordable(
        self, place: str | None, where: Position | None, at: datetime, *, is_now: bool
    ) -> None:
        try:
            self._write_path.require_writable()
            privacy_rules.refuse_if_private(self._store, at, place, where)
            private_stays.refuse_if_inside(self._store, at, is_now=is_now)
        except BadInput as error:
            raise _Private(str(error)) from None

    def _own_task(self, task_id: str) -> Task:
        task = self._store.get(checked_text(task_id, "task id"), Task)
        if task is None and self._store.is_erased(task_id):
            raise Withheld(f"the task {task_id} was erased")
        if task is None:
            raise BadInput(f"no task has the id {task_id!r}; starting a task gives its id")
        if task.origin != self._store.robot:
            raise BadInput(f"that task is the robot {task.origin}'s, and only it can change it")
        return task

    def _time_of(self, report: Report) -> datetime:
        """Return the report's time. By default now, but after the tasks reported so far."""
        if given := instant(report.at, self._zone):
            return given
        time, reached = Snapshot(self._store, self._zone).now, time_reached(self._store)
        for end in sorted(task.last_time for task in self._store.select(Task, since=time)):
            if reached is None or end <= max(time, reached) + _MAX_LEAD:
                time = max(time, end + _STEP)
        return time

    def _resolved(self, words: str, what: str, kind: Kind) -> _Name:
        """Look the words up. This may run a model, so it must come before the transaction."""
        from robomem.recall.entity_resolution import EntityResolver

        words, entity_index = _name(words, what), self._store.entity_index
        found = EntityResolver(
            Snapshot(self._store, self._zone), lambda: self._write_path.models.get("text")
        ).resolve(words, "person" if kind == "person" else None)
        if not found:
            return _Name(words, kind)
        kind = entity_index[found[0]].kind
        if len(found) > 1 and kind == "person":
            raise BadInput(f"{words!r} could be {' or '.join(found[:5])}; give the id")
        if kind == "place" and privacy_rules.is_private(self._store, found[0]):
            raise Withheld(f"{words} is a private place, where nothing is recorded")
        alike = tuple(i for i in found if entity_index[i].kind == kind == "object")
        return _Name(found[0], kind, alike if len(alike) > 1 else ())

    def _entity_id(self, name: _Name, time: datetime) -> str:
        from robomem.feedback.outcomes import known_or_new

        return known_or_new(self._store, name.kind, name.words, time)


def is_recorded(task: Task) -> bool:
    return not task.id.startswith(_UNRECORDED)


def _effect(plan: Plan) -> Effect | None:
    return read_effect(plan.effect and checked_text(plan.effect, "effect"), plan.action)


def _name(words: str, what: str) -> str:
    return checked_name(checked_text(words, what))


def _optional_text(words: str | None, what: str) -> str | None:
    return checked_text(words, what) if words else None


def _many(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or ()
