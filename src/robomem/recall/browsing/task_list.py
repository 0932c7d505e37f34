"""The robot's tasks, newest first, each with its steps and the answers that it relied on."""

from datetime import datetime

import msgspec

from robomem.recall.browsing.items import Tag, tag, tags
from robomem.recall.snapshot import Snapshot
from robomem.recall.tasks import find_tasks, relied_on, subtasks
from robomem.records.tasks import Task, TaskOutcome

_TASKS_PER_PAGE, _MAX_STEPS, _MAX_DEPTH = 15, 50, 4


class ReliedOn(msgspec.Struct, frozen=True):
    id: str
    question: str
    answer: str


class TaskView(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    time: datetime
    end: datetime | None
    action: str
    goal: str | None
    outcome: TaskOutcome
    reason: str | None
    entity: Tag | None
    asker: Tag | None
    #: Its places, and whatever else it involves.
    involved: tuple[Tag, ...]
    answers: tuple[ReliedOn, ...]
    #: Oldest first.
    steps: tuple["TaskView", ...]
    steps_left_out: int


class TasksPage(msgspec.Struct, frozen=True):
    tasks: tuple[TaskView, ...]
    about: Tag | None
    has_more: bool


def tasks_page(
    snapshot: Snapshot, entity_id: str | None, outcome: TaskOutcome | None, number: int
) -> TasksPage:
    """Return one page. Steps are listed inside their task, unless a filter asks for them."""
    end, is_filtered = number * _TASKS_PER_PAGE, bool(entity_id or outcome)
    found = find_tasks(
        snapshot, entity_id=entity_id, outcome=outcome, top_level=not is_filtered, limit=end + 1
    )
    views = tuple(_view(snapshot, task, 1) for task in found[end - _TASKS_PER_PAGE : end])
    return TasksPage(views, tag(snapshot, entity_id), len(found) > end)


def _view(snapshot: Snapshot, task: Task, depth: int) -> TaskView:
    steps = subtasks(snapshot, task)
    shown = steps[:_MAX_STEPS] if depth < _MAX_DEPTH else []
    return TaskView(
        id=task.id,
        time=task.time,
        end=task.end,
        action=task.action_words,
        goal=task.goal,
        outcome=task.outcome,
        reason=task.reason,
        entity=tag(snapshot, task.entity_id),
        asker=tag(snapshot, task.asker_id),
        involved=tags(snapshot, (task.place_id, task.end_place_id, *task.involved_ids)),
        answers=tuple(
            ReliedOn(trace.id, trace.question, trace.answer.answer)
            for trace in relied_on(snapshot, task)
        ),
        steps=tuple(_view(snapshot, step, depth + 1) for step in shown),
        steps_left_out=len(steps) - len(shown),
    )
