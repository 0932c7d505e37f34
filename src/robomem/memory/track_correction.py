"""Moves the stored track when the map moves."""

import math
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.localisation.map_jump import MapJump
from robomem.memory.localisation.rigid_transform import RigidTransform
from robomem.records.geometry import Pose
from robomem.records.ids import make_id
from robomem.records.tracks import TrackChunk, TrackPoint
from robomem.store.store import Store


def transformed_chunk(
    chunk: TrackChunk, transform_at: Callable[[datetime], RigidTransform]
) -> TrackChunk:
    """Return the chunk with each point moved by the transform for its time."""
    first = transform_at(chunk.time)
    if (chunk.frame, chunk.map_id) != first.source:
        return chunk
    points = []
    for time, x, y, yaw in chunk.points():
        matrix = transform_at(time).matrix
        new_x, new_y = (matrix @ (x, y, chunk.z, 1.0))[:2].tolist()
        turn = math.atan2(matrix[1, 0], matrix[0, 0])
        points.append(TrackPoint(time, new_x, new_y, None if yaw is None else yaw + turn))
    (frame, map_id), z = first.target, round(chunk.z + float(first.matrix[2, 3]), 2)
    return replace(chunk.with_points(points), frame=frame, map_id=map_id, z=z)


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
            corrected = transformed_chunk(
                part, lambda time: jump.transform_for(time, time, camera_in_odom)
            )
            store.put(corrected)
        else:
            store.delete(chunk.id)
    return corrected
