"""Spatial queries: the positions of entities, places and the robot, and what is nearest."""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.stored_maps import is_peer
from robomem.recall import wording
from robomem.recall.placements import present_placement
from robomem.recall.presence import last_presence
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.recall.whereabouts import where_now
from robomem.records.answers import Answer, Hit
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.observations import OBSERVATION_TYPES, Observation
from robomem.records.region_geometry import centre_xy

_MAX_OBSERVATIONS_FOR_POSE = 200


@cached_per_snapshot
def _regions(snapshot: Snapshot) -> dict[str, Region]:
    return RegionIndex(snapshot.store).regions()


def region_of(snapshot: Snapshot, place_id: str) -> Region | None:
    """Return a place's region, or else that of a place merged into it. Our own map's is best."""
    regions, entity_index = _regions(snapshot), snapshot.entity_index
    members = [i for i in snapshot.members(place_id) if i in regions]
    members.sort(key=lambda i: is_peer(snapshot.store, entity_index[i].origin))
    return regions[members[0]] if members else None


def place_centre(snapshot: Snapshot, place_id: str) -> Position | None:
    region = region_of(snapshot, place_id) if place_id.startswith("place_") else None
    if region is None or not region.points_xy:
        return None
    return Position(region.frame, region.map_id, *centre_xy(region), 0.0)


def position_of(snapshot: Snapshot, entity_id: str) -> Position | None:
    entity = snapshot.entity_index[entity_id]
    if entity.kind == "place":
        return place_centre(snapshot, entity_id)
    present = present_placement(snapshot, entity_id)
    return present.position if present and present.state != "gone" else None


def latest_with_pose(snapshot: Snapshot) -> Observation | None:
    latest: list[Observation] = snapshot.latest(
        *OBSERVATION_TYPES, limit=_MAX_OBSERVATIONS_FOR_POSE
    )
    return next((each for each in latest if each.viewpoint.pose), None)


def robot_position(snapshot: Snapshot) -> Position | None:
    """Return the robot's position at its latest observation that has a pose."""
    latest = latest_with_pose(snapshot)
    return latest.viewpoint.pose.position if latest and latest.viewpoint.pose else None


def where_place(snapshot: Snapshot, place_id: str) -> Answer:
    centre, last = place_centre(snapshot, place_id), last_presence(snapshot, place_id)
    pose = last.viewpoint.pose if last else None
    position = centre or (pose.position if pose else None)
    name, entities = snapshot.phrases.mention(place_id), (snapshot.ref(place_id),)
    if position is None:
        text = wording.sentence("I have no position for", name)
        return Answer(status="unknown", answer=text, entities=entities)
    spot = f"({position.x:.1f}, {position.y:.1f}) in {position.frame}"
    return Answer(
        status="answered",
        answer=wording.sentence(name, "is around", spot),
        value=spot,
        confidence=0.9,
        entities=entities,
        position=position,
        evidence=(snapshot.hit(last) if last else region_as_evidence(snapshot, place_id),),
        seen_from=pose,
        place=snapshot.display(place_id),
    )


def region_as_evidence(snapshot: Snapshot, place_id: str) -> Hit:
    """Return the evidence for a place that was drawn on the map but never visited."""
    text = wording.sentence("the region of", snapshot.phrases.mention(place_id))
    place = snapshot.entity_index[place_id]
    return replace(snapshot.hit(place), text=text, position=place_centre(snapshot, place_id))


def nearest(snapshot: Snapshot, entity_ids: Sequence[str], origin: Position) -> Answer:
    """Answer which entity is nearest to `origin`, ignoring positions in another frame or map."""
    distances = [
        (distance_m, entity_id)
        for entity_id in entity_ids
        if (position := position_of(snapshot, entity_id))
        and (distance_m := origin.distance_m(position)) is not None
    ]
    if not distances:
        return Answer(status="unknown", answer="I know the position of nothing like that.")
    distance_m, entity_id = min(distances)
    if snapshot.entity_index[entity_id].kind == "place":
        found, where = where_place(snapshot, entity_id), ""
    else:
        present = present_placement(snapshot, entity_id)
        found, where = where_now(snapshot, entity_id), present.where if present else ""
    text = wording.sentence(
        "the nearest is", snapshot.phrases.mention(entity_id), where, f", {distance_m:.1f} m away"
    )
    value = snapshot.phrases.mention(entity_id) if found.status == "answered" else None
    return replace(found, answer=text, value=value, candidates=())
