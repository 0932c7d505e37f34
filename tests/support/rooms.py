"""A study with measured objects, as a robot at the origin sees it when it looks along x."""

from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Sighting
from tests.support.memories import at
from tests.support.recalling import point

ORIGIN = Viewpoint(robot=Pose("map", "default", (0.0, 0.0, 0.0)))
#: A label, a centre, a width and height, and what the camera saw it on.
STUDY = [
    ("desk", (3, 0, 0.6), (1.6, 0.4), None),
    ("laptop", (3, 0, 0.85), (0.34, 0.2), "desk"),
    ("cup", (3, 0.4, 0.82), (0.1, 0.1), "desk"),
    ("bowl", (3, -0.55, 0.83), (0.3, 0.14), "desk"),
    ("apple", (3, -0.55, 0.84), (0.08, 0.08), None),
    ("backpack", (3.1, 0.2, 0.2), (0.3, 0.4), None),
    ("printer", (5, 0, 0.2), (0.5, 0.4), None),
    ("stapler", (5, 0.1, 0.43), (0.12, 0.05), None),
    ("chair", (3, 3, 0.45), (0.5, 0.9), None),
]


def sight(world, label, xyz, size_m=None, on=None, seconds=0, entity_id=None, **fields):
    """Record a camera's sighting, of a new object unless `entity_id` is given. Return its id."""
    entity_id = entity_id or world.entity(seconds, label)
    fields = {"viewpoint": ORIGIN, "camera": "head", "position": xyz and point(*xyz)} | fields
    world.put(
        Sighting, seconds, end=at(seconds), entity_id=entity_id, size_m=size_m, on=on, **fields
    )
    return entity_id


def furnish(world):
    """Return the ids of the study's objects, by label."""
    return {label: sight(world, label, *rest) for label, *rest in STUDY}
