"""Takes the occupancy grid from the `map` topic into the memory."""

from functools import partial

from nav_msgs.msg import OccupancyGrid

from robomem.app.live.map_updates import MapUpdates
from robomem.app.memory import Memory
from robomem.records.errors import ModelUnavailable, StoreFailure
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.sources.messages.occupancy import read_grid
from robomem.sources.options import FrameNames


class MapFollower:
    def __init__(self, node: BaseNode, frames: FrameNames):
        self._node = node
        self._frames = frames
        self._updates = MapUpdates()
        node.create_subscription(OccupancyGrid, topics.MAP, self._on_map, topics.LATCHED_QOS)

    def _on_map(self, message: OccupancyGrid) -> None:
        self._updates.offer(partial(read_grid, message, self._frames.map_id, self._frames.map))

    def store(self, memory: Memory, *, is_last: bool = False) -> None:
        """Store the latest map if it is due. Call this from a worker, as it may take seconds."""
        if not (is_last or self._node.active.is_set()):
            return
        with self._node.skipping_errors(
            "the map", unless=ModelUnavailable if is_last else StoreFailure
        ):
            if self._updates.step(memory, is_last=is_last):
                self._node.count("maps")
