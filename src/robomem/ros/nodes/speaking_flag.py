"""Follows the `speaking` topic, which is true while the robot itself speaks."""

from robomem.records.times import NS_PER_S
from robomem.ros.base_node import BaseNode
from robomem.ros.nodes.self_speech import SelfSpeechMuter
from robomem.ros.parameters import declare
from robomem.ros.transport.subscriptions import Input

_LONG_SPEECH_NS = 120 * NS_PER_S


class SpeakingFlag:
    def __init__(self, node: BaseNode) -> None:
        self._node = node
        self.muter = SelfSpeechMuter(
            declare(node, "speaking_tail_s", 0.5, "How long the robot's voice lasts after speaking")
        )
        self._input = Input(
            node,
            "speaking",
            ["std_msgs/msg/Bool"],
            lambda flag, received_ns: self.muter.set_speaking(flag.data, received_ns),
            depth=10,
            latched=True,
        )

    def release_if_unpublished(self) -> None:
        """Unmute if the topic has no publisher: the speaking node may have died mid-sentence."""
        if not self._input.published:
            self.muter.set_speaking(False, self._node.now_ns())

    def problems(self) -> list[str]:
        since_ns = self.muter.speaking_since_ns
        if since_ns is None or self._node.now_ns() - since_ns <= _LONG_SPEECH_NS:
            return []
        return [f"nothing is heard: {self._input.topic} has been true for minutes"]
