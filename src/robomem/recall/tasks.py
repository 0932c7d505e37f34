"""Reads the robot's own tasks, for the `tasks` and `actions` operators."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.language.name_keys import name_key
from robomem.recall import wording
from robomem.recall.fleet_view import FleetView
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.kinds import TaskOutcome
from robomem.records.outcomes import Trace
from robomem.records.tasks import MAX_TIMEOUT_S, Task

MAX_TASKS = 1000
_MAX_TOLD, _MAX_EVIDENCE = 8, 20
_CONFIDENCE = 0.95


def find_tasks(
    snapshot: Snapshot,
    *,
    action: str | None = None,
    entity_id: str | None = None,
    place_id: str | None = None,
    asker_id: str | None = None,
    outcome: TaskOutcome | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    top_level: bool = False,
    of_any_robot: bool = False,
    limit: int | None = MAX_TASKS,
) -> list[Task]:
    """Return the tasks that overlap the window and match every given filter, newest first.

    A task that is still running ends at the snapshot's time. With `top_level`, a task is left out
    if its parent is known, since it is only a step.
    """
    places = snapshot.members(place_id) if place_id else None
    askers = snapshot.members(asker_id) if asker_id else None
    # Only in a fleet does a read return records that this memory does not hold.
    own_only = isinstance(snapshot.store, FleetView) and not of_any_robot

    def matches(stored: Task) -> bool:
        task = _current(snapshot, stored)
        return (
            outcome in (None, task.outcome)
            and (since is None or task.last_time >= since)
            and (action is None or _action_key(task.action) == _action_key(action))
            and (places is None or not set(places).isdisjoint(task.mentions()))
            and (askers is None or task.asker_id in askers)
            and not (own_only and task.origin != snapshot.store.robot)
            and not (top_level and parent_of(snapshot, task))
        )

    about = snapshot.members(entity_id) if entity_id else places or askers
    return _latest(snapshot, about, since, until, limit, matches)


def _latest(
    snapshot: Snapshot,
    about: list[str] | None,
    since: datetime | None,
    until: datetime | None,
    limit: int | None,
    keep: Callable[[Task], bool],
) -> list[Task]:
    # A running task is stored as ending at its last sign of life, which may lie before `since`.
    reach = since and since - timedelta(seconds=MAX_TIMEOUT_S)
    found = snapshot.latest(Task, about=about, since=reach, until=until, limit=limit, keep=keep)
    return [_current(snapshot, task) for task in found]


def _current(snapshot: Snapshot, task: Task) -> Task:
    if not task.is_open:
        return task
    now = max(snapshot.now, task.last_time)
    task = task.as_of(now)
    return replace(task, end=now) if task.outcome == "running" else task


def _action_key(action: str) -> str:
    """Return the form in which "pick_up" and "Pick up" are equal."""
    return name_key(action.replace("_", " "))


def get_task(snapshot: Snapshot, task_id: str | None) -> Task | None:
    found = snapshot.get([task_id]) if task_id else []
    return next((_current(snapshot, task) for task in found if isinstance(task, Task)), None)


def parent_of(snapshot: Snapshot, task: Task) -> Task | None:
    return get_task(snapshot, task.parent_id)


def subtasks(snapshot: Snapshot, task: Task) -> list[Task]:
    """Return the task's direct steps, oldest first."""
    # Steps may be reported a little outside their parent's times, and `_latest` reaches back.
    until = task.last_time + timedelta(seconds=MAX_TIMEOUT_S)
    steps = _latest(snapshot, None, task.time, until, None, lambda t: t.parent_id == task.id)
    return steps[::-1]


def relied_on(snapshot: Snapshot, task: Task) -> list[Trace]:
    """Return the answers that the task relied on, as far as they are still kept."""
    return [trace for trace in snapshot.get(task.answer_ids) if isinstance(trace, Trace)]


def total_duration_s(tasks: Sequence[Task]) -> float | None:
    """Return the time spent on the tasks, counting overlaps once, or None if none was timed."""
    spans = sorted((task.time, task.end) for task in tasks if task.end)
    if not spans:
        return None
    total, reached = timedelta(), spans[0][0]
    for start, end in spans:
        total += max(timedelta(), end - max(start, reached))
        reached = max(reached, end)
    return total.total_seconds()


def list_tasks(snapshot: Snapshot, tasks: Sequence[Task]) -> Answer:
    """Return an answer that tells the latest few of the tasks, given newest first, in order."""
    if not tasks:
        return Answer(status="unknown", answer="I have no record of such a task.")
    told = tasks[:_MAX_TOLD][::-1]
    sentences = [_told(snapshot, task) for task in told]
    if earlier := len(tasks) - len(told):
        sentences.insert(0, f"I leave out {wording.counted(earlier, 'earlier task')}.")
    return replace(
        about_latest(snapshot, tasks),
        answer=" ".join(sentences),
        value="; ".join(snapshot.phrases.attempt(task).removeprefix("I ") for task in told),
        duration_s=total_duration_s(tasks),
    )


def explain_task(snapshot: Snapshot, task: Task) -> Answer:
    """Return an answer that tells one task, its parent, its steps and what it relied on."""
    sentences, steps = [_told(snapshot, task)], subtasks(snapshot, task)
    evidence = [snapshot.hit(each) for each in (task, *steps)]
    if parent := parent_of(snapshot, task):
        sentences.append(f"It was a step in trying to {snapshot.phrases.aim(parent)}.")
    sentences += (wording.sentence(snapshot.phrases.attempt(step)) for step in steps[-_MAX_TOLD:])
    for trace in relied_on(snapshot, task):
        sentences.append(f'I relied on my answer "{trace.answer.answer}"')
        evidence += map(snapshot.hit, snapshot.get(trace.evidence_ids[:1]))
    return replace(
        about_latest(snapshot, [task]),
        answer=" ".join(sentences),
        evidence=tuple(evidence),
        duration_s=task.duration_s,
    )


def about_latest(snapshot: Snapshot, tasks: Sequence[Task]) -> Answer:
    """Return an answer that describes the first of the tasks, and counts them all."""
    last, phrases = tasks[0], snapshot.phrases
    return Answer(
        status="answered",
        answer=wording.sentence(phrases.when(last.time), ",", phrases.attempt(last)),
        value=phrases.attempt(last).removeprefix("I "),
        confidence=_CONFIDENCE,
        entities=(snapshot.ref(last.entity_id),) if last.entity_id else (),
        evidence=tuple(map(snapshot.hit, tasks[:_MAX_EVIDENCE])),
        place=snapshot.place_name(last.last_place_id),
        on=last.on,
        position=last.position,
        time=last.time,
        count=len(tasks),
        notice=f"Only the latest {MAX_TASKS} are counted." if len(tasks) == MAX_TASKS else None,
    )


def _told(snapshot: Snapshot, task: Task) -> str:
    spent = f"({wording.duration(task.duration_s)})" if task.duration_s else None
    phrases = snapshot.phrases
    return wording.sentence(phrases.when(task.time), spent, ",", phrases.attempt(task))
