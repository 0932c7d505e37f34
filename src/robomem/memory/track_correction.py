"""Corrects the stored track after a localisation jump."""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.localisation.map_jump import MapJump
from robomem.records.geometry import Pose
from robomem.records.ids import make_id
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
    return corrected
