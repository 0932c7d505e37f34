"""Checks that the memory node takes its map from a latched topic, as a map server publishes it."""

import signal
import time

from msgspec.structs import replace
from nav_msgs.msg import OccupancyGrid
from robomem_msgs.msg import DetailedParcel

from robomem.app.memory import Memory
from robomem.records.coverage import Coverage
from robomem.records.maps import OccupancyMap
from robomem.ros import topics
from robomem.ros.conversions.percepts import detailed_parcel
from tests.support.floor_plans import looking, row_of_rooms
from tests.support.ros_live import publish_until
from tests.support.ros_processes import nodes, planner

__all__ = ["nodes", "planner"]


def message_of(grid):
    message = OccupancyGrid(data=grid.cells.ravel().tolist())
    message.header.frame_id, info = "map", message.info
    info.height, info.width = grid.cells.shape
    info.resolution = grid.resolution_m
    info.origin.position.x, info.origin.position.y = grid.origin[:2]
    return message


def test_a_map_published_before_the_node_starts_gives_rooms_and_coverage(nodes, planner):
    grid, maps = (
        row_of_rooms().grid(),
        planner.create_publisher(OccupancyGrid, "map", topics.LATCHED_QOS),
    )
    broken = message_of(grid)
    broken.info.width += 1
    maps.publish(broken)
    nodes.start("memory")
    planner.wait_until_ready("memory")
    planner.wait_until(lambda: planner.warns("malformed occupancy grid"), "the warning")
    maps.publish(message_of(grid))
    planner.wait_until(lambda: nodes.stored(OccupancyMap), "the map")

    parcels = planner.create_publisher(DetailedParcel, topics.DETAILED_PARCELS, 50)

    def look():
        view = replace(looking(0, 2, 1, 180), stamp_ns=time.time_ns())
        parcels.publish(detailed_parcel(view))

    publish_until(planner, look, lambda: nodes.stored(Coverage), "coverage")
    assert nodes.end("memory", signal.SIGINT) == 0
    with Memory.open(nodes.folder / "memory") as memory:
        assert memory.grid().fingerprint == grid.fingerprint
        rooms = sorted(memory.rooms(), key=lambda room: room.centre.x)
    assert [room.seen_share > 0 for room in rooms] == [True, False, False]
