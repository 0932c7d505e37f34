"""Reads a memory's privacy rules for the live nodes."""

import socket
import time
from collections.abc import Iterable
from typing import NamedTuple

from robomem.app.ingestion.spools import MEMORY_ID
from robomem.app.live.local_rules import MemoryAddress
from robomem.app.memory import Memory
from robomem.records.geometry import Position
from robomem.records.privacy_rules import PrivacyRules
from robomem.store.privacy_rules import read_rules


class RulesAnnouncement(NamedTuple):
    """The privacy rules that the memory node sends to the perception nodes."""

    #: The wall time just before the rules were read, so they include every earlier change.
    stamp_ns: int
    rules: PrivacyRules
    address: MemoryAddress
    map_id: str


def rules_announcement(memory: Memory) -> RulesAnnouncement:
    """Return the memory's current privacy rules, with the address at which to read them again."""
    store = memory.store
    stamp_ns, rules = time.time_ns(), read_rules(store)
    folder = str(store.folder.resolve())
    address = MemoryAddress(store.meta(MEMORY_ID) or "", socket.gethostname(), folder)
    return RulesAnnouncement(stamp_ns, rules, address, memory.settings.map_id)


def has_private_regions(memory: Memory) -> bool:
    """Return whether any private place has an outline on a map."""
    return bool(read_rules(memory.store).regions)


def is_in_private_place(memory: Memory, positions: Iterable[Position]) -> bool:
    """Return whether the robot was told that it is in a private place, or a position is in one."""
    rules, wall_ns = read_rules(memory.store), time.time_ns()
    return rules.was_told_private(wall_ns, wall_ns) or any(map(rules.is_inside, positions))
