"""Stores the robot's tasks, and what follows from them: moved objects, and lessons."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.feedback.actions import learn_from_actions
from robomem.feedback.handled_object import handled_object, is_in_hand
from robomem.memory.indexing import Indexer
from robomem.memory.naming import backdate, named_in
from robomem.memory.places.regions import RegionIndex
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.kinds import TaskOutcome
from robomem.records.observations import ROBOT, Sighting
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.times import to_ns
from robomem.records.tracks import TrackChunk
from robomem.store.privacy_rules import read_rules
from robomem.store.private_stays import was_inside
from robomem.store.store import Store

#: Open tasks are looked for among this many of the last written. Each step rewrites its parent.
_RECENT_TASKS = 100
#: The stored track lags the robot by a few seconds.
_MAX_POSE_AGE = timedelta(seconds=10)
_INSTANT = timedelta(milliseconds=1)


def save_task(store: Store, indexer: Indexer, task: Task) -> Task | None:
    """Store a new or changed task. Return it as stored, or None if an erasure bars it."""
    with store.transaction():
        words = ". ".join(filter(None, (task.action, task.goal, task.reason)))
        task = replace(task, origin=store.robot, named_ids=named_in(store.entity_index, words))
        if not task.is_open:
            task = _located(store, with_object_chosen(store, task))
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


def with_object_chosen(store: Store, task: Task) -> Task:
    """Settle which look-alike a pick or a put was of. If that is in doubt, it moves none."""
    if not (task.candidate_ids and task.effect):
        return task
    time = task.last_time
    position = task.position or _robot_position(store, time)
    chosen = handled_object(
        store, task.candidate_ids, task.effect, time, task.last_place_id, position
    )
    task = replace(task, candidate_ids=())
    return replace(task, entity_id=chosen) if chosen else replace(task, effect=None)


def close_withheld(
    store: Store, indexer: Indexer, task: Task, outcome: TaskOutcome, time: datetime
) -> Task:
    """End an open task with its outcome alone, at its last sign of life, and return it.

    This is for an ending, at `time`, in a pause or a private place. Left open, the task would read
    as interrupted.
    """
    candidate_ids = task.candidate_ids or tuple(filter(None, [task.entity_id]))
    task = replace(task.with_outcome(outcome), candidate_ids=())
    with store.transaction():
        if task.succeeded and task.effect == "put":
            held_id = end_hold(store, indexer, candidate_ids, time)
            task = replace(task, entity_id=held_id or task.entity_id)
        indexer.save(task)
    return task


def end_hold(
    store: Store, indexer: Indexer, candidate_ids: Sequence[str], until: datetime
) -> str | None:
    """Note that the one of these things that the robot held is put down, and return its id.

    That happened by `until`, but neither place nor time is stored: it is dated just after the pick.
    """
    with store.transaction():
        groups = map(store.entity_index.members, filter(store.entity_index.get, candidate_ids))
        latest = (
            store.select(Sighting, about=g, until=until, newest_first=True, limit=1) for g in groups
        )
        holds = {seen.id: seen for each in latest for seen in each if is_in_hand(store, seen)}
        if len(holds) != 1:
            return None
        (hold,) = holds.values()
        put = Sighting(
            id=make_id("sighting", hold.id, "put"),
            time=hold.end + _INSTANT,
            end=hold.end + _INSTANT,
            entity_id=hold.entity_id,
            moved_from=hold.id,
            handler_id=ROBOT,
            handling="put",
        )
        indexer.save(put)
    return hold.entity_id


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
            return None if _is_track_cut(store, so_far.end, time) else so_far.position
    return None


def _is_track_cut(store: Store, end: datetime, time: datetime) -> bool:
    """Return whether a pause, a private place or an erasure hides the robot's way since `end`."""
    return end < time and (
        was_inside(store, end, time)
        or read_rules(store).is_paused(to_ns(end), to_ns(time))
        or any(span.overlaps(end, time) for span in store.tombstones.spans())
    )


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
