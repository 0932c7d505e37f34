"""Turns the goals on a navigation action's status topic into tasks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec.structs import replace

from robomem.app.write_path import WritePath
from robomem.feedback.tasks import running_tasks, save_task
from robomem.recall import wording
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.kinds import TaskOutcome
from robomem.records.tasks import MAX_TIMEOUT_S, NAVIGATE, Task
from robomem.records.times import to_ns
from robomem.store.privacy_rules import paused_since, read_rules

GoalState = Literal["active", "succeeded", "cancelled", "aborted"]

#: A goal that is under way is stored as alive this often. If the memory node dies, it reads as
#: interrupted after `_TIMEOUT_S`.
_BEAT, _TIMEOUT_S = timedelta(seconds=30), 120.0
#: A goal's task has this and the goal's UUID as its `source_id`.
_SOURCE = "nav2:"


class Goal(NamedTuple):
    uuid: str
    accepted: datetime
    state: GoalState


class Progress(NamedTuple):
    """The latest feedback on a goal."""

    uuid: str
    position: Position | None
    remaining_m: float
    recoveries: int


class Status(NamedTuple):
    """One status message, which lists every goal that the server still knows."""

    time: datetime
    goals: Sequence[Goal]
    #: Where the robot was by tf, and whether the localiser doubted that.
    position: Position | None = None
    is_poor: bool = False
    progress: Progress | None = None
    #: Whether this is the first since listening began. It is latched, so it tells of the past.
    is_first: bool = False


class NavigationGoals:
    """Follows one action server. Use it from one thread."""

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        #: The state of each goal in the last status, oldest goal first.
        self._states: dict[str, GoalState] = {}
        self._heard_at: datetime | None = None
        #: How many goals a pause or a private place kept out.
        self.withheld = 0

    def update(self, status: Status) -> None:
        self._write_path.indexer.prepare()
        order = list(self._states)
        goals = sorted(
            status.goals,
            key=lambda g: (order.index(g.uuid) if g.uuid in order else len(order), g.accepted),
        )
        states = {goal.uuid: goal.state for goal in goals}
        with self._store.transaction():
            for uuid in self._states.keys() - states.keys():  # The server was restarted.
                if (task := self._task(uuid)) and task.is_open:
                    self._store.put(replace(task.with_outcome("interrupted"), timeout_s=0.0))
            for goal in goals:
                if goal.state != self._states.get(goal.uuid):
                    self._follow(goal, status, is_newest=goal is goals[-1])
        self._states, self._heard_at = states, status.time

    def keep_alive(self, now: datetime) -> None:
        """Note that the goals under way still are. Call this while their server is there."""
        for uuid in [uuid for uuid, state in self._states.items() if state == "active"]:
            with self._store.transaction():
                task = self._task(uuid)
                is_due = task and task.is_open and now - task.last_time >= _BEAT
                if task and is_due and paused_since(self._store) is None:
                    self._store.put(replace(task.with_outcome("running"), end=now))

    def _task(self, uuid: str) -> Task | None:
        return self._store.get(self._task_id(uuid), Task)

    def _task_id(self, uuid: str) -> str:
        return make_id("action", self._store.robot, NAVIGATE, uuid)

    def _follow(self, goal: Goal, status: Status, is_newest: bool) -> None:
        task, is_new = self._task(goal.uuid), goal.uuid not in self._states
        if task and not task.is_open:
            return
        if status.is_first and goal.state != "active":
            # It ended while nobody listened, so neither the time nor the place is known.
            if task and (goal.state != "aborted" or is_newest):
                ended = task.with_outcome(_outcome(goal, is_newest))
                self._write_path.indexer.save(ended)
            return
        if task is None and not is_new:  # Its start was withheld, or it was erased.
            return
        progress = (
            status.progress if status.progress and status.progress.uuid == goal.uuid else None
        )
        position = status.position or (progress.position if progress else None)
        task = task or self._new_task(goal, status)
        if self._is_private(task, status, position):
            if goal.state != "active":
                self._store.delete(task.id)  # Left open, it would read as interrupted.
            self.withheld += 1
            return
        task = replace(
            task.with_outcome(_outcome(goal, is_newest)), end=max(status.time, task.time)
        )
        if not task.is_open:
            task = replace(task, position=position, reason=_reason(goal, is_newest, progress))
        save_task(self._store, self._write_path.indexer, task)

    def _new_task(self, goal: Goal, status: Status) -> Task:
        earliest = status.time - timedelta(seconds=MAX_TIMEOUT_S)
        if self._heard_at and not status.is_first:
            earliest = self._heard_at
        # The server's clock may be another, so its stamp is used only if it is plausible.
        start = goal.accepted if earliest <= goal.accepted <= status.time else status.time
        parent = self._enclosing_task(start, start if status.is_first else status.time)
        return Task(
            id=self._task_id(goal.uuid),
            time=max(start, parent.time) if parent else start,
            action=NAVIGATE,
            succeeded=False,
            timeout_s=_TIMEOUT_S,
            parent_id=parent.id if parent else None,
            source_id=f"{_SOURCE}{goal.uuid}",
        )

    def _enclosing_task(self, earliest: datetime, latest: datetime) -> Task | None:
        """Return the innermost task that was open when a goal was sent, between two times.

        The goal is no sign of life for that task, whose planner may have crashed.
        """
        store = self._store
        ended_since = [t for t in store.select(Task, since=earliest, until=latest) if t.end]
        open_then = [
            task
            for task in (*running_tasks(store, latest), *ended_since)
            if task.time <= latest and task.origin == store.robot
            if not (task.source_id or "").startswith(_SOURCE)
        ]
        return max(open_then, key=lambda task: task.time, default=None)

    def _is_private(self, task: Task, status: Status, position: Position | None) -> bool:
        rules, now_ns = read_rules(self._store), to_ns(status.time)
        if paused_since(self._store) or any(
            rules.is_paused(time_ns, time_ns) for time_ns in (to_ns(task.time), now_ns)
        ):
            return True
        if position is None:
            return rules.was_told_private(now_ns, now_ns)
        return rules.may_be_inside(position) or (
            status.is_poor and bool(rules.frames_on(position.map_id))
        )


def _outcome(goal: Goal, is_newest: bool) -> TaskOutcome:
    if goal.state == "aborted":
        # Nav2 also aborts a goal when a newer one preempts it, which is no failure.
        return "failed" if is_newest else "cancelled"
    return "running" if goal.state == "active" else goal.state


def _reason(goal: Goal, is_newest: bool, progress: Progress | None) -> str | None:
    if goal.state != "aborted":
        return None
    if not is_newest:
        return "a new goal replaced it"
    reason = "Nav2 gave up"
    if progress and progress.remaining_m > 0:
        reason += f" with {progress.remaining_m:.1f} m to go"
    if progress and progress.recoveries:
        reason += f" after {wording.counted(progress.recoveries, 'recovery', 'recoveries')}"
    return reason
