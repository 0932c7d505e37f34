"""Follows the faces, voices or persons that a ROS4HRI stack tracks, each in its own namespace."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_full_topic_name import validate_full_topic_name

from robomem.ros.base_node import BaseNode
from robomem.ros.transport.subscriptions import Input

NAMESPACE = "/humans"
#: Each followed id costs several subscriptions.
_MAX_TRACKED = 32

#: Called with the id, the subtopic's name, the message and the node's time when it came.
Receiver = Callable[[str, str, Any, int], None]


class TrackedFeatures:
    """Subscribes to the subtopics of each id on `/humans/<kind>/tracked`, while it is listed.

    Args:
        subtopics: The accepted message types of each subtopic.
        lost: Called with an id that is no longer tracked.
        always: Ids that are followed even if they are not listed.
    """

    def __init__(
        self,
        node: BaseNode,
        kind: str,
        subtopics: Mapping[str, Collection[str]],
        receive: Receiver,
        lost: Callable[[str], object] = lambda _: None,
        *,
        needed: bool = False,
        always: Collection[str] = (),
    ) -> None:
        self._node = node
        self._subtopics = subtopics
        self._receive = receive
        self._lost = lost
        self._always = always
        self._inputs: dict[str, list[Input]] = {}
        topic, types = f"{NAMESPACE}/{kind}/tracked", ["hri_msgs/msg/IdsList"]
        tracked = Input(node, topic, types, self._on_list, depth=10, latched=True, needed=needed)
        # The subtopics move with the list, so one remapping serves a stack in another namespace.
        self._namespace = tracked.topic.rpartition("/")[0]
        self._follow(())

    def _on_list(self, message: Any, _: int) -> None:
        if len(message.ids) > _MAX_TRACKED:
            self._node.warn("hri", f"following only {_MAX_TRACKED} ids of {self._namespace}")
        self._follow(message.ids[:_MAX_TRACKED])

    def _follow(self, listed: Collection[str]) -> None:
        wanted = {*listed, *self._always}
        for feature_id in self._inputs.keys() - wanted:
            for each in self._inputs.pop(feature_id):
                each.destroy()
            self._lost(feature_id)
        for feature_id in wanted - self._inputs.keys():
            self._inputs[feature_id] = self._subscribe(feature_id)

    def _subscribe(self, feature_id: str) -> list[Input]:
        namespace = f"{self._namespace}/{feature_id}"
        try:
            validate_full_topic_name(namespace)
        except InvalidTopicNameException:
            self._node.warn("hri", f"skipped the id {feature_id!r}: no topic can have that name")
            return []
        return [
            Input(
                self._node,
                f"{namespace}/{name}",
                types,
                partial(self._receive, feature_id, name),
                depth=10,
                latched=True,
            )
            for name, types in self._subtopics.items()
        ]
