"""Where a sensing node gets the privacy rules."""

import socket
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from robomem_msgs import msg

from robomem.app.ingestion.spools import MEMORY_ID
from robomem.records.errors import RobomemError
from robomem.records.privacy_rules import PrivacyRules
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.conversions.privacy_rules import read_rules_message
from robomem.store.folder import DATABASE_NAME
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store

#: Even the quickest of the recent messages may have taken this long.
_LATENCY_NS = 250_000_000
_RECENT_MESSAGES = 50


class _Heard(NamedTuple):
    message: msg.PrivacyRules
    rules: PrivacyRules
    #: When the memory node read them, by this computer's `time.monotonic_ns`.
    read_ns: int


class RuleSource:
    """A user may pause while no memory node runs, so rules older than a percept never judge it.

    On the memory's own computer they are read from the store. Elsewhere the percept has to wait
    for the memory node's next message. The node's worker calls the methods.
    """

    def __init__(self, node: BaseNode) -> None:
        #: The rules that were read last, which may be too old to judge a percept.
        self.last = PrivacyRules()
        self._heard: _Heard | None = None
        #: How old each recent message looked on arrival: the clocks' offset, plus its delay.
        self._ages_ns: deque[int] = deque(maxlen=_RECENT_MESSAGES)
        self._store: Store | None = None
        #: The memory id and the database's inode when the store was last opened.
        self._opened: tuple[str, int] | None = None
        node.create_subscription(msg.PrivacyRules, topics.PRIVACY_RULES, self._on_rules, 1)

    @property
    def map_id(self) -> str | None:
        """The map that the memory node records on, or None until it has said."""
        return self._heard.message.map_id if self._heard else None

    def rules_after(self, arrival_ns: int) -> PrivacyRules | None:
        """Return rules that were read after this `time.monotonic_ns`, or None if there are none."""
        if (heard := self._heard) is None:
            return None
        # A store that cannot be read from here, as by another user, is like one elsewhere.
        with suppress(OSError, RobomemError):
            if store := self._local_store(heard.message):
                rules = self.last = read_rules(store)
                return rules
        return heard.rules if heard.read_ns > arrival_ns else None

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store = self._opened = None

    def _on_rules(self, message: msg.PrivacyRules) -> None:
        age_ns = time.time_ns() - nanoseconds(message.stamp)
        self._ages_ns.append(age_ns)
        offset_ns = min(self._ages_ns)
        rules = self.last = read_rules_message(message, offset_ns - _LATENCY_NS, age_ns)
        self._heard = _Heard(message, rules, time.monotonic_ns() - (age_ns - offset_ns))

    def _local_store(self, message: msg.PrivacyRules) -> Store | None:
        if message.host != socket.gethostname():
            return None
        folder = Path(message.folder)
        # The folder may have been replaced by a backup since it was opened.
        wanted = (message.memory_id, (folder / DATABASE_NAME).stat().st_ino)
        if self._opened != wanted:
            self.close()
            self._store, self._opened = Store(folder, create=False), wanted
        store = self._store
        return store if store and store.meta(MEMORY_ID) == message.memory_id else None
