"""Makes an object's sighting from a detection, with its support, neighbours, size and place."""

from msgspec.structs import replace

from robomem.memory.objects.relations import standing_near, standing_on
from robomem.memory.places.regions import RegionIndex
from robomem.memory.view_context import ViewContext
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenObject


def object_sighting(
    context: ViewContext, seen: SeenObject, entity_id: str, regions: RegionIndex
) -> Sighting:
    sighting = context.sighting(entity_id, seen.camera_xyz, seen.score)
    on = standing_on(seen, context.view)
    return replace(
        sighting,
        on=on,
        near=standing_near(seen, context.view, on),
        size_m=seen.size_m,
        place_id=regions.place_containing(sighting.position) or context.place_id,
    )
