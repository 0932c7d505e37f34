"""Corrects the stored track, and the positions of the robot's tasks, after a localisation jump."""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.localisation.map_jump import MapJump
from robomem.records.geometry import Pose
from robomem.records.ids import make_id
from robomem.records.observations import ROBOT, Sighting
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk
from robomem.store.store import Store


def reanchor_track(
    store: Store, jump: MapJump, last_before: datetime, camera_in_odom: Pose
) -> TrackChunk | None:
    """Spread a jump's correction along the track, and return the last corrected chunk.

    The jump happened at some time after `last_before`. The few points since then are dropped, as
    it is not known which side of it they are on.
    """
    corrected = None
    for chunk in store.select(TrackChunk, since=jump.since):
        if chunk.origin != store.robot or (chunk.frame, chunk.map_id) != jump.whole.source:
            continue
        if chunk.time < jump.since and (untouched := chunk.between(None, jump.since)):
            store.put(untouched)
            chunk = replace(chunk, id=make_id("track", chunk.id, jump.since))
        if part := chunk.between(jump.since, last_before):
            corrected = part.transformed(
                lambda time: jump.transform_for(time, time, camera_in_odom).matrix,
                *jump.whole.target,
            )
            store.put(corrected)
        else:
            store.delete(chunk.id)
    _reanchor_tasks(store, jump, last_before, camera_in_odom)
    return corrected


def _reanchor_tasks(store: Store, jump: MapJump, until: datetime, camera_in_odom: Pose) -> None:
    """Move where tasks ended and where they put things. No camera's pose goes with those."""
    puts = [s for s in store.select(Sighting, since=jump.since) if s.handler_id == ROBOT]
    records: list[Task | Sighting] = [*store.select(Task, since=jump.since), *puts]
    for record in records:
        if record.position and record.origin == store.robot and (time := record.last_time) <= until:
            transform = jump.transform_for(time, time, camera_in_odom)
            store.put(replace(record, position=transform.position(record.position)))
