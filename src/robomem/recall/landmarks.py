"""An entity, the robot or a point, with what a spatial query needs to know of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from robomem.recall.extents import Extent
from robomem.recall.placements import present_placement
from robomem.recall.presence import RECENT_SIGHTINGS, latest_presences
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.recall.spatial import latest_with_pose, place_centre, region_of, where_place
from robomem.records.answers import Answer, Hit, with_notice
from robomem.records.errors import BadInput
from robomem.records.geometry import Position, Xy
from robomem.records.observations import Sighting
from robomem.records.profiles import Placement

_MAX_SIGHTINGS_FOR_FRAME = 200


@dataclass(frozen=True, eq=False)
class Landmark:
    #: As it is written in a sentence.
    mention: str
    #: None if its present position is not known.
    extent: Extent | None = None
    entity_id: str | None = None
    #: None if it is gone, or was never seen.
    placement: Placement | None = None
    #: Its width and height, if a camera measured them.
    size_m: tuple[float, float] | None = None
    #: The way that it faces. Only the robot's is known.
    heading: Xy | None = None
    evidence: tuple[Hit, ...] = ()
    is_place: bool = False


@cached_per_snapshot
def of_entity(snapshot: Snapshot, entity_id: str) -> Landmark:
    entity, mention = snapshot.entity_index[entity_id], snapshot.phrases.mention(entity_id)
    if entity.kind == "place":
        centre, region = place_centre(snapshot, entity_id), region_of(snapshot, entity_id)
        extent = Extent.column(centre, region.radius_m) if centre and region else None
        evidence = where_place(snapshot, entity_id).evidence
        return Landmark(mention, extent, entity_id, evidence=evidence, is_place=True)
    sightings = latest_presences(snapshot, entity_id, None, RECENT_SIGHTINGS)
    sized = [each for each in sightings if isinstance(each, Sighting) and each.size_m]
    # Most views show only a part of a large thing, so the largest is the best.
    largest = max(sized, key=lambda each: math.prod(each.size_m or ()), default=None)
    size_m = largest.size_m if largest else None
    placement = present_placement(snapshot, entity_id)
    if placement is None or placement.state == "gone":
        measured = (snapshot.hit(largest),) if largest else ()
        return Landmark(mention, None, entity_id, size_m=size_m, evidence=measured)
    extent = Extent.of_size(placement.position, size_m) if placement.position else None
    return Landmark(mention, extent, entity_id, placement, size_m, evidence=placement.evidence[-1:])


def of_robot(snapshot: Snapshot) -> Landmark:
    latest = latest_with_pose(snapshot)
    if latest is None or (pose := latest.viewpoint.pose) is None:
        return Landmark("me")
    # A base looks along its x axis, and a camera's optical frame along its z axis.
    x, y = pose.matrix[:2, 0 if latest.viewpoint.robot else 2].tolist()
    heading = (x / length, y / length) if (length := math.hypot(x, y)) > 0.1 else None
    extent = Extent.column(pose.position)
    return Landmark("me", extent, heading=heading, evidence=(snapshot.hit(latest),))


def of_position(position: Position) -> Landmark:
    if not all(map(math.isfinite, (position.x, position.y, position.z))):
        raise BadInput("a position needs finite coordinates")
    return Landmark(f"({position.x:g}, {position.y:g}, {position.z:g})", Extent(position))


def of_coordinates(snapshot: Snapshot, coordinates: tuple[float, ...]) -> Landmark:
    """Place x, y and perhaps z in the map that the robot, or else the latest sighting, is in."""
    mention = f"({', '.join(f'{each:g}' for each in coordinates)})"
    if (latest := latest_with_pose(snapshot)) and latest.viewpoint.pose:
        known: Position | None = latest.viewpoint.pose.position
    else:
        sightings = snapshot.latest(Sighting, limit=_MAX_SIGHTINGS_FOR_FRAME)
        known = next((each.position for each in sightings if each.position), None)
    if known is None:
        return Landmark(mention)
    x, y, z = (*coordinates, 0.0)[:3]
    point = Position(known.frame, known.map_id, x, y, z)
    return Landmark(mention, Extent(point) if len(coordinates) == 3 else Extent.column(point))


def with_choice_noted(
    answer: Answer, words: object, used: Sequence[Landmark], fitting: Sequence[Landmark]
) -> Answer:
    """Say which one the answer is about, if the words fit several and only one was used."""
    if len(used) == len(fitting):
        return answer
    choice = f'{len(fitting)} things fit "{words}". This is about {used[0].entity_id}.'
    return with_notice(answer, choice)
