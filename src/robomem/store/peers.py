"""Keeps track of the fleet's other robots, and of the erasures not yet sent to them."""

import json

from robomem.records.base import Record
from robomem.store.reader import StoreReader
from robomem.store.store import Store

_ROBOTS, _UNSENT_ERASURES = "fleet.robots", "fleet.untold"


def known_peers(store: StoreReader) -> list[str]:
    return json.loads(store.meta(_ROBOTS) or "[]")


def knows_other_robots(store: Store) -> bool:
    return any(robot != store.robot for robot in known_peers(store))


def note_peer(store: Store, robot: str) -> None:
    if robot not in known_peers(store):
        with store.transaction():
            store.set_meta(_ROBOTS, json.dumps(sorted({*known_peers(store), robot})))


def unsent_erasures(store: Store) -> list[str]:
    """Return the ids of the unsent erasures that this robot made to forget a person."""
    listed = json.loads(store.meta(_UNSENT_ERASURES) or "[]")
    return sorted(store.outbox.waiting(listed)) if listed else []


def note_unsent_erasures(store: Store, *erasure_ids: str) -> None:
    """Add erasures to the unsent list, and drop from it those that have been sent.

    If sent ones stayed listed, a full resend would make them look unsent again.
    """
    if erasure_ids or json.loads(store.meta(_UNSENT_ERASURES) or "[]") != unsent_erasures(store):
        with store.transaction():
            store.set_meta(
                _UNSENT_ERASURES, json.dumps(sorted([*unsent_erasures(store), *erasure_ids]))
            )


def belongs_to_a_peer(store: Store, record: Record) -> bool:
    """Return whether another known robot of the fleet made the record, and so alone may change it.

    A different `origin` is not enough: an imported record has one too, but may be changed here.
    """
    return record.origin != store.robot and record.origin in known_peers(store)
