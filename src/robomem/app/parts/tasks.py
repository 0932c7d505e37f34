"""Takes what a planner reports of its tasks, checks it, and resolves its names."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from robomem.app.time_arguments import When, instant
from robomem.app.write_path import WritePath
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.kinds import Kind
from robomem.records.tasks import (
    DEFAULT_TIMEOUT_S,
    MAX_TIMEOUT_S,
    Task,
    checked_answer_ids,
    read_effect,
    read_outcome,
)
from robomem.store import privacy_rules


class Withheld(BadInput):
    """The report is well formed, but a pause, a private place or an erasure keeps it out."""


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


class Tasks:
    """Starts, finishes and records tasks. All methods work while another process ingests."""

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone

    def add(self, plan: Plan, report: Report) -> Task:
        """Store a new task, which is open if the report's outcome is "running"."""
        store, outcome = self._store, read_outcome(report.outcome)
        action, goal = _name(plan.action, "action"), _optional_text(plan.goal, "goal")
        effect = read_effect(plan.effect and checked_text(plan.effect, "effect"), action)
        if not (isinstance(plan.timeout_s, int | float) and 0 < plan.timeout_s <= MAX_TIMEOUT_S):
            raise BadInput(f"the timeout must be above 0 and at most {MAX_TIMEOUT_S:.0f} seconds")
        parent_id = self._own_task(plan.parent).id if plan.parent else None
        end = self._time_of(report)
        start = instant(plan.started, self._zone) or end
        if start > end:
            raise BadInput("the task cannot end before it starts")
        place = _name(plan.place, "place") if plan.place else None
        self._require_recordable(place, None, start)
        report = self._checked(report, end)
        entity = self._resolved(plan.entity, "entity", "object") if plan.entity else None
        asker = self._resolved(plan.asked_by, "asker", "person") if plan.asked_by else None
        involved = [
            self._resolved(each, "involved name", "object") for each in _many(plan.involves)
        ]
        self._write_path.indexer.prepare()
        with store.transaction():
            entity_id = entity and self._entity_id(entity, start)
            cause = start, action, entity_id, outcome == "succeeded", report.reason
            task_id = make_id("action", store.robot, *cause, *filter(None, (goal, parent_id)))
            if known := store.get(task_id, Task):  # The call was retried.
                return known
            task = Task(
                id=task_id,
                time=start,
                end=end if plan.started or outcome == "running" else None,
                action=action,
                succeeded=False,
                entity_id=entity_id,
                goal=goal,
                asker_id=asker and self._entity_id(asker, start),
                parent_id=parent_id,
                place_id=place and self._entity_id(_Name(place, "place"), start),
                involved_ids=tuple(dict.fromkeys(self._entity_id(n, start) for n in involved)),
                effect=effect,
                timeout_s=float(plan.timeout_s),
            )
            return self._save(task, report)

    def update(self, task_id: str, report: Report) -> Task:
        """Finish an open task or, if the outcome is "running", note that it is alive."""
        outcome, time = read_outcome(report.outcome), self._time_of(report)
        self._own_task(task_id)
        report = self._checked(report, time)
        self._write_path.indexer.prepare()
        with self._store.transaction():
            task = self._own_task(task_id)
            if not task.is_open:
                if task.outcome == outcome:  # The call was retried.
                    return task
                raise BadInput(f"that task has already ended: its outcome is {task.outcome!r}")
            if time < task.time:
                raise BadInput(f"the task cannot end before its start, {task.time.isoformat()}")
            return self._save(replace(task, end=time), report)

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
        keep_alive(store, task.parent_id, time)
        running_tasks(store, time)
        return stored

    def _checked(self, report: Report, time: datetime) -> Report:
        position = report.position
        if position is not None and not (
            isinstance(position, Position) and all(abs(each) < 1e8 for each in position.xyz)
        ):
            raise BadInput("the position must be three finite numbers, in metres")
        if read_outcome(report.outcome) == "running" and any(report[1:5]):
            raise BadInput("a reason, and where a task ended, go only with its outcome")
        report = report._replace(
            reason=_optional_text(report.reason, "reason"),
            place=_name(report.place, "place") if report.place else None,
            on=_name(report.on, "support") if report.on else None,
            answers=checked_answer_ids(_many(report.answers)),
        )
        self._require_recordable(report.place, position, time)
        return report

    def _require_recordable(self, place: str | None, where: Position | None, at: datetime) -> None:
        try:
            self._write_path.require_writable()
            privacy_rules.refuse_if_private(self._store, at, place, where)
        except BadInput as error:
            raise Withheld(str(error)) from None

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
        """Return the report's time. By default now, but after every task that is stored."""
        if given := instant(report.at, self._zone):
            return given
        now, latest = Snapshot(self._store, self._zone).now, self._store.latest_time(Task)
        return now if latest is None else max(now, latest + timedelta(milliseconds=1))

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
        return _Name(found[0], kind)

    def _entity_id(self, name: _Name, time: datetime) -> str:
        from robomem.feedback.outcomes import known_or_new

        return known_or_new(self._store, name.kind, name.words, time)


def _name(words: str, what: str) -> str:
    return checked_name(checked_text(words, what))


def _optional_text(words: str | None, what: str) -> str | None:
    return checked_text(words, what) if words else None


def _many(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or ()
