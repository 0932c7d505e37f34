"""The `actions` operator: the latest task that fits, and whether it succeeded."""

from collections.abc import Sequence
from datetime import datetime

from robomem.recall.snapshot import Snapshot
from robomem.recall.tasks import about_latest, find_tasks
from robomem.records.answers import Answer
from robomem.records.tasks import Task


def find_actions(
    snapshot: Snapshot,
    action: str | None,
    entity_id: str | None,
    succeeded: bool | None,
    since: datetime | None,
    until: datetime | None,
) -> list[Task]:
    """Return the tasks of any robot that match every given filter, newest first."""
    return find_tasks(
        snapshot,
        action=action,
        entity_id=entity_id,
        outcome=None if succeeded is None else "succeeded" if succeeded else "failed",
        since=since,
        until=until,
        of_any_robot=True,
    )


def describe_actions(snapshot: Snapshot, found: Sequence[Task]) -> Answer:
    """Return an answer that describes the first task, and counts them all."""
    if not found:
        return Answer(status="unknown", answer="I have no record of such an action.")
    return about_latest(snapshot, found)
