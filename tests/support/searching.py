"""A mapped flat of three rooms in a row, for tests of navigation goals.

The rooms are 4 m square, along x from the origin. A counter stands in the first, against the wall
to the second. The other two have a solid table each.
"""

import math

from robomem.memory.places.map_writer import store_map
from robomem.recall.navigation.robot import floor_pose, heading
from robomem.records.geometry import Viewpoint
from robomem.records.observations import Absence, Sighting
from tests.support.floor_plans import row_of_rooms
from tests.support.memories import at
from tests.support.recalling import point

COUNTER, MIDDLE_TABLE, FAR_TABLE = (
    (3.35, 2.6, 3.95, 3.95),
    (5, 0.05, 6.4, 0.8),
    (10, 3.2, 11.4, 3.95),
)


def flat(*more_furniture):
    plan = row_of_rooms(3)
    plan.furniture += [COUNTER, MIDDLE_TABLE, FAR_TABLE, *more_furniture]
    return plan.grid()


def pose(x, y, yaw=0.0, map_id="default"):
    return floor_pose("map", map_id, x, y, yaw)


def sight(world, seconds, thing, xyz, seen_from, map_id="default", **fields):
    """Store a camera's sighting of an entity, or of a new one if `thing` is a label."""
    entity_id = thing if world.store.get(thing) else world.entity(seconds, thing)
    world.put(
        Sighting,
        seconds,
        end=at(seconds),
        entity_id=entity_id,
        position=point(*xyz, map_id=map_id),
        viewpoint=Viewpoint(robot=seen_from and pose(*seen_from, map_id=map_id)),
        **fields,
    )
    return entity_id


def furnish(world, with_map=True):
    """Show the furniture and a cup on the counter, and then that the cup is gone."""
    if with_map:
        store_map(world.store, flat(), at(0))
    sight(world, 1, "table", (10.7, 3.5, 0.7), (10, 2), size_m=(1.4, 0.7))
    sight(world, 2, "desk", (5.7, 0.5, 0.7), (6, 2), size_m=(1.4, 0.7))
    sight(world, 3, "counter", (3.6, 3.3, 0.9), (2, 2.5), size_m=(1.3, 0.9))
    cup_id = sight(world, 4, "cup", (3.7, 3.3, 0.95), (2, 2.5), on="counter")
    gone = {"position": point(3.7, 3.3, 0.95), "viewpoint": Viewpoint(robot=pose(2.8, 3.3))}
    world.put(Absence, 600, end=at(600), entity_id=cup_id, on="counter", **gone)
    return cup_id


def faces(goal, xy, within_rad=0.02):
    bearing = math.atan2(xy[1] - goal.xyz[1], xy[0] - goal.xyz[0])
    return abs(math.remainder(bearing - heading(goal), math.tau)) <= within_rad
