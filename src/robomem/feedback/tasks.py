"""Stores the robot's tasks, and what follows from them: moved objects, and lessons."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.feedback.actions import learn_from_actions
from robomem.memory.indexing import Indexer
from robomem.memory.naming import backdate, named_in
from robomem.memory.places.regions import RegionIndex
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.observations import ROBOT, Sighting
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.tracks import TrackChunk
from robomem.store.store import Store

#: Open tasks are looked for among this many of the last written. A task's steps rewrite it.
_RECENT_TASKS = 100
#: The stored track lags the robot by a few seconds.
_MAX_POSE_AGE = timedelta(seconds=10)


def save_task(store: Store, indexer: Indexer, task: Task) -> Task | None:
    """Store a new or changed task. Return it as stored, or None if an erasure bars it."""
    with store.transaction():
        words = ". ".join(filter(None, (task.action, task.goal, task.reason)))
        task = replace(task, origin=store.robot, named_ids=named_in(store.entity_index, words))
        if not task.is_open:
            task = _located(store, task)
        if store.is_barred(task):
            return None
        indexer.save(task)
        for entity_id in (task.entity_id, task.asker_id, task.place_id, *task.involved_ids):
            backdate(store, entity_id, task.time)
        if task.entity_id and not task.unfinished:
            if task.succeeded and task.effect:
                _move_object(store, indexer, task, task.entity_id)
            indexer.index(*learn_from_actions(store, task.entity_id))
    return task


def keep_alive(store: Store, task_id: str | None, time: datetime) -> None:
    """Note a sign of life for an open task, and for the tasks that it is a step of."""
    visited = set()
    while task_id not in visited and (task := store.get(task_id, Task)):
        if task.is_open and task.origin == store.robot and time > task.last_time:
            store.put(replace(task.with_outcome("running"), end=time))
        visited.add(task_id)
        task_id = task.parent_id


def running_tasks(store: Store, now: datetime) -> list[Task]:
    """Return this robot's running tasks, and store as interrupted those that have timed out.

    Reads work that out for themselves. Storing it is for Neo4j and for exports.
    """
    recent = store.last_changed(Task, _RECENT_TASKS)
    running = (t for t in recent if t.outcome == "running" and t.origin == store.robot)
    tasks = [task.as_of(max(now, task.last_time)) for task in running]
    store.put(*(task for task in tasks if task.outcome == "interrupted"))
    return [task for task in tasks if task.outcome == "running"]


def _located(store: Store, task: Task) -> Task:
    """Fill in where the task ended, from the robot's own position if none was reported."""
    position = task.position or _robot_position(store, task.last_time)
    # Any other task is about the place that it was given, and not the one where it left off.
    if task.last_place_id is None and (task.effect or task.action == NAVIGATE):
        task = replace(task, end_place_id=RegionIndex(store).place_containing(position))
    return replace(task, position=position)


def _robot_position(store: Store, time: datetime) -> Position | None:
    for chunk in store.select(TrackChunk, since=time - _MAX_POSE_AGE, until=time)[::-1]:
        if chunk.origin == store.robot and (so_far := chunk.between(None, time)):
            return so_far.position
    return None


def _move_object(store: Store, indexer: Indexer, task: Task, entity_id: str) -> None:
    entity_index, time = store.entity_index, task.last_time
    if entity_index[entity_id].kind != "object":
        return
    members, sighting_id = entity_index.members(entity_id), make_id("sighting", task.id)
    before = store.select(Sighting, about=members, until=time, newest_first=True, limit=2)
    sighting = Sighting(
        id=sighting_id,
        time=time,
        end=time,
        entity_id=entity_id,
        source_id=task.source_id,
        moved_from=next((seen.id for seen in before if seen.id != sighting_id), None),
        handler_id=ROBOT,
        handling="took",
        on=ROBOT,
    )
    if task.effect == "put":
        where = {"place_id": task.last_place_id, "on": task.on, "position": task.position}
        sighting = replace(sighting, handling="put", **where)
    indexer.save(sighting)
