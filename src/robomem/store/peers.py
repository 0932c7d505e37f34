"""Which other robots this memory has heard from."""

import json

from robomem.records.base import Record
from robomem.store.store import Store

_ROBOTS, _UNTOLD = "fleet.robots", "fleet.untold"


def known_peers(store: Store) -> list[str]:
    return json.loads(store.meta(_ROBOTS) or "[]")


def knows_other_robots(store: Store) -> bool:
    return any(robot != store.robot for robot in known_peers(store))


def note_peer(store: Store, robot: str) -> None:
    if robot not in known_peers(store):
        with store.transaction():
            store.set_meta(_ROBOTS, json.dumps(sorted({*known_peers(store), robot})))


def untold(store: Store) -> list[str]:
    """The erasures of people that were asked for here, and that no other robot can know of."""
    listed = json.loads(store.meta(_UNTOLD) or "[]")
    return sorted(store.outbox.waiting(listed)) if listed else []


def note_untold(store: Store, *erasure_ids: str) -> None:
    """It also drops those that have been sent, which a later sending again must not revive."""
    if erasure_ids or json.loads(store.meta(_UNTOLD) or "[]") != untold(store):
        with store.transaction():
            store.set_meta(_UNTOLD, json.dumps(sorted([*untold(store), *erasure_ids])))


def belongs_to_a_peer(store: Store, record: Record) -> bool:
    """Another origin may also be that of an import, which nobody else is there to change."""
    return record.origin != store.robot and record.origin in known_peers(store)
