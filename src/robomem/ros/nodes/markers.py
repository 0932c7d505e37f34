"""Publishes the remembered objects, people and places as RViz markers."""

import math
import time
import zlib
from collections.abc import Iterator

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from robomem.app.memory import Memory
from robomem.records.answers import EntitySummary
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import point_message

#: The marker namespace, colour and sphere diameter in metres for each kind of entity.
_STYLES = {
    "object": ("objects", (0.2, 0.8, 0.3), 0.12),
    "person": ("people", (1.0, 0.6, 0.1), 0.3),
    "place": ("places", (0.3, 0.6, 1.0), 0.1),
}
#: Markers are republished at this period, because the subscriber count does not change when one
#: viewer joins as another leaves.
_REPEAT_S = 5.0


class MarkerPublisher:
    """Publishes a shape and a label for each entity with a position, under stable marker ids."""

    def __init__(self, node: BaseNode) -> None:
        self._publisher = node.create_publisher(MarkerArray, topics.MARKERS, 10)
        self._shown: dict[tuple[str, int], Marker] = {}
        self._sequence: int | None = None
        self._viewers = 0
        self._repeat_at = 0.0

    def update(self, memory: Memory) -> None:
        """Publish the markers if anyone subscribes. This is slow for a large memory."""
        before, self._viewers = self._viewers, self._publisher.get_subscription_count()
        if not self._viewers:
            self._shown, self._sequence = {}, None
            return
        removals = []
        if (sequence := memory.store.sequence) != self._sequence:
            shown = {(marker.ns, marker.id): marker for marker in _markers(memory)}
            gone = self._shown.keys() - shown.keys()
            removals = [Marker(ns=ns, id=number, action=Marker.DELETE) for ns, number in gone]
            if self._sequence is None:  # RViz may still show the markers of an earlier run.
                removals = [Marker(action=Marker.DELETEALL)]
            self._shown, self._sequence = shown, sequence
        elif self._viewers <= before and time.monotonic() < self._repeat_at:
            return
        self._repeat_at = time.monotonic() + _REPEAT_S
        self._publisher.publish(MarkerArray(markers=[*removals, *self._shown.values()]))


def _markers(memory: Memory) -> Iterator[Marker]:
    for entity in memory.reading.local_entities():
        entity_index, position = memory.store.entity_index, entity.position
        record = entity_index.get(entity.id)
        if record is None or position is None or position.map_id != memory.settings.map_id:
            continue
        size_m = _STYLES[entity.kind][2]
        shape = _marker(entity, position, Marker.SPHERE, size_m)
        if record.region and (outline := _outline(record.region)):
            shape = _marker(entity, position, Marker.LINE_STRIP, 0.03)
            shape.points = [point_message((x - position.x, y - position.y, 0)) for x, y in outline]
        label = _marker(entity, position, Marker.TEXT_VIEW_FACING, 0.12)
        label.ns += "/labels"
        label.text = entity_index.display(entity.id)
        label.pose.position.z += size_m
        yield from (shape, label)


def _marker(entity: EntitySummary, position: Position, kind: int, size_m: float) -> Marker:
    namespace, (red, green, blue), _ = _STYLES[entity.kind]
    marker = Marker(
        ns=namespace,
        id=zlib.crc32(entity.id.encode()) >> 1,
        type=kind,
        color=ColorRGBA(r=red, g=green, b=blue, a=0.9),
        scale=Vector3(x=size_m, y=size_m, z=size_m),
        frame_locked=True,
    )
    marker.header.frame_id = position.frame
    marker.pose.position = point_message((position.x, position.y, position.z))
    return marker


def _outline(region: Region) -> list[tuple[float, float]]:
    if len(region.points_xy) > 1:
        return [*region.points_xy, region.points_xy[0]]
    (x, y), radius_m = region.points_xy[0], region.radius_m
    turns = [step * math.tau / 24 for step in range(25)] if radius_m else []
    return [(x + radius_m * math.cos(turn), y + radius_m * math.sin(turn)) for turn in turns]
