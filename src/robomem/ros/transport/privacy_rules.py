"""Gets the current privacy rules to a perception node."""

import time
from collections import deque
from typing import NamedTuple

from robomem_msgs import msg

from robomem.app.live.local_rules import LocalRuleReader, MemoryAddress
from robomem.records.privacy_rules import PrivacyRules
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.conversions.privacy_rules import read_rules_message

#: The fastest recent rules message is assumed to have taken at most this long to arrive. This
#: bounds the error in the estimated offset between the two computers' clocks.
_LATENCY_NS = 250_000_000
_RECENT_MESSAGES = 50


class _ReceivedRules(NamedTuple):
    message: msg.PrivacyRules
    rules: PrivacyRules
    #: When the memory node read the rules, by this computer's `time.monotonic_ns`.
    read_ns: int


class RuleSource:
    """Provides rules that are newer than a percept, since a user may pause at any time.

    On the memory's computer the rules are read from the store, which works while no memory node
    runs. Elsewhere the percept waits for the memory node's next message. The node's worker thread
    calls the methods.
    """

    def __init__(self, node: BaseNode) -> None:
        #: The rules that were read last, which may be too old to judge a percept.
        self.last = PrivacyRules()
        self._heard: _ReceivedRules | None = None
        #: The apparent age of each recent message on arrival: the clock offset plus its latency.
        self._ages_ns: deque[int] = deque(maxlen=_RECENT_MESSAGES)
        self._local = LocalRuleReader()
        node.create_subscription(msg.PrivacyRules, topics.PRIVACY_RULES, self._on_rules, 1)

    @property
    def map_id(self) -> str | None:
        """The memory node's map id, or None before its first message."""
        return self._heard.message.map_id if self._heard else None

    def rules_after(self, arrival_ns: int) -> PrivacyRules | None:
        """Return rules read after `arrival_ns` (by `time.monotonic_ns`), or None if none yet."""
        if (heard := self._heard) is None:
            return None
        address = MemoryAddress(heard.message.memory_id, heard.message.host, heard.message.folder)
        if (rules := self._local.read(address)) is not None:
            self.last = rules
            return rules
        return heard.rules if heard.read_ns > arrival_ns else None

    def close(self) -> None:
        self._local.close()

    def _on_rules(self, message: msg.PrivacyRules) -> None:
        age_ns = time.time_ns() - nanoseconds(message.stamp)
        self._ages_ns.append(age_ns)
        offset_ns = min(self._ages_ns)
        rules = self.last = read_rules_message(message, offset_ns - _LATENCY_NS, age_ns)
        self._heard = _ReceivedRules(message, rules, time.monotonic_ns() - (age_ns - offset_ns))
