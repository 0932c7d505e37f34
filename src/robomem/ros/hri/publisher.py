"""Publishes the memory's people as a ROS4HRI person manager would."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.publisher import Publisher
from std_msgs.msg import Bool, Float32, Header, String

from robomem.app.live.people_present import KnownPerson, known_people
from robomem.app.memory import Memory
from robomem.records.errors import BadInput
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.hri.features import NAMESPACE

#: Each person costs a few DDS publishers.
_MAX_PEOPLE = 50
#: Views come at least every 3 s, and an open sighting is stored every 2 s.
_TRACKED_FOR = timedelta(seconds=6)
#: After this long out of view, a person's last position says nothing.
_LOCATED_FOR = timedelta(minutes=2)


class PeoplePublisher:
    """Call `read` from a worker thread, and `publish` from the node's own."""

    def __init__(self, node: BaseNode) -> None:
        try:
            from hri_msgs.msg import IdsList
            from tf2_msgs.msg import TFMessage
        except ImportError as error:
            raise BadInput(f"hri_publish needs the ROS package {error.name}") from None
        self._node = node
        self._ids_type, self._tf_type = IdsList, TFMessage
        self._known = node.create_publisher(
            IdsList, f"{NAMESPACE}/persons/known", topics.LATCHED_QOS
        )
        self._tracked = node.create_publisher(
            IdsList, f"{NAMESPACE}/persons/tracked", topics.LATCHED_QOS
        )
        self._tf = node.create_publisher(TFMessage, "/tf", 10)
        #: The publisher and last message of each person's subtopics.
        self._subtopics: dict[tuple[str, str], tuple[Publisher, Any]] = {}
        self._people: list[KnownPerson] = []
        self._sequence: int | None = None

    def read(self, memory: Memory) -> None:
        if (sequence := memory.store.sequence) != self._sequence:
            self._people, self._sequence = known_people(memory.store, _MAX_PEOPLE), sequence

    def publish(self, now: datetime, map_id: str) -> None:
        """`now` is the present on the memory's clock."""
        # Clients take each list as the whole truth, so two managers would make people flicker.
        if self._node.count_publishers(self._tracked.topic_name) > 1:
            self._node.warn("hri", "not publishing people: another person manager is running")
            self._update_subtopics({})
            return
        people = self._people
        header = Header(stamp=self._node.get_clock().now().to_msg())
        messages: dict[tuple[str, str], Any] = {}
        frames = []
        for person in people:
            confidence = _location_confidence(person, now, map_id)
            messages[person.id, "anonymous"] = Bool(data=False)
            messages[person.id, "location_confidence"] = Float32(data=confidence)
            if person.name:
                messages[person.id, "name"] = String(data=person.name)
            for alias in person.aliases[:_MAX_PEOPLE]:
                messages[alias, "alias"] = String(data=person.id)
            if confidence and (position := person.position):
                frame = TransformStamped(child_frame_id=f"person_{person.id}")
                frame.header.stamp, frame.header.frame_id = header.stamp, position.frame
                shift = frame.transform.translation
                shift.x, shift.y, shift.z = map(float, (position.x, position.y, position.z))
                frames.append(frame)
        self._update_subtopics(messages)
        known = list(dict.fromkeys(person_id for person_id, _ in messages))
        tracked = [person.id for person in people if _is_recent((person.seen, person.heard), now)]
        self._known.publish(self._ids_type(header=header, ids=known))
        self._tracked.publish(self._ids_type(header=header, ids=tracked))
        if frames:
            self._tf.publish(self._tf_type(transforms=frames))

    def _update_subtopics(self, messages: dict[tuple[str, str], Any]) -> None:
        # Destroying a publisher also withdraws its latched message, such as a forgotten name.
        for key in self._subtopics.keys() - messages.keys():
            self._node.destroy_publisher(self._subtopics.pop(key)[0])
        namespace = self._tracked.topic_name.rpartition("/")[0]
        for key, message in messages.items():
            publisher, last = self._subtopics.get(key) or (
                self._node.create_publisher(
                    type(message), "/".join((namespace, *key)), topics.LATCHED_QOS
                ),
                None,
            )
            # Clients read the confidence without latching, so it is repeated while it matters.
            if message != last or (isinstance(message, Float32) and message.data):
                publisher.publish(message)
            self._subtopics[key] = publisher, message


def _is_recent(times: Iterable[datetime | None], now: datetime) -> bool:
    return any(abs(now - time) <= _TRACKED_FOR for time in times if time)


def _location_confidence(person: KnownPerson, now: datetime, map_id: str) -> float:
    """Return 1 for a person in view. As REP-155 asks, it is below that for a last position."""
    if not (person.seen and person.position and person.position.map_id == map_id):
        return 0.0
    if _is_recent([person.seen], now):
        return 1.0
    return max(0.0, 0.5 * (1 - abs(now - person.seen) / _LOCATED_FOR))
