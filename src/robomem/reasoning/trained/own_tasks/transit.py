"""Tells the tasks that stay in one place from those whose place is only where they end."""

from collections.abc import Callable
from typing import Any

from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.own_tasks.telling import verb_of
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.text_models import EntailmentModel

#: It is low, as a needless "unknown" costs less than a wrong place.
_MIN_ENTAILMENT = 0.2


def carries(case: Case, task: Task) -> bool:
    """Return whether the task takes its thing elsewhere, as a fetch does and a search does not."""
    if task.effect or not task.entity_id:
        return task.effect == "put"
    return _is_carrying(case.snapshot, case.models, verb_of(task))


def is_in_transit(case: Case, task: Task) -> bool:
    """Return whether the robot need not have been in the task's last place before its end."""
    if task.action == NAVIGATE:
        return True
    if task.end_place_id and not task.effect:
        return not (task.place_id and case.snapshot.same_place(task.place_id, task.end_place_id))
    return carries(case, task)


@cached_per_snapshot
def _is_carrying(_: Snapshot, models: Callable[[str], Any], verb: str) -> bool:
    model: EntailmentModel = models("entailment")
    # The verb is judged with one plain object, since the real one sways the model.
    scores = model.judge(f"My job was to {verb} the box.", "My job was to transport the box.")
    return scores.entails >= _MIN_ENTAILMENT
