"""Maps the person ids of another recogniser, such as a ROS4HRI stack, to people in the memory."""

import logging
from datetime import datetime
from functools import lru_cache

from robomem.memory.merge_links import link, may_link
from robomem.memory.naming import checked_name, give_name, new_entity
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.percepts import Identity
from robomem.store.store import Store

log = logging.getLogger(__name__)


class ExternalIdentities:
    def __init__(self, store: Store, enrolled_only: bool):
        self._store = store
        self._enrolled_only = enrolled_only

    def person_for(self, identity: Identity, time: datetime) -> str | None:
        """Return the person's id, creating and naming them if need be. None if they are unknown."""
        # With `enrolled_only`, a name from the recogniser stands for an enrolment there.
        if not identity.ids or (self._enrolled_only and not identity.name):
            return None
        store = self._store
        person = new_entity(store, "person", "person", time, *self._cause(identity.ids[0]))
        for alias in identity.ids[1:]:
            earlier = store.fresh_id(make_id("person", *self._cause(alias)))
            if store.entity_index.get(earlier) and may_link(store, earlier, person.id):
                link(store, earlier, person.id, "likeness", time)
        if name := identity.name and _usable_name(identity.name):
            # The recogniser's id is the identity. With the source "log", the name would be one too,
            # and namesakes would be merged across a fleet and forgotten together.
            give_name(store, person.id, name, "introduced", time)
        return person.id

    def _cause(self, external_id: str) -> tuple[str, ...]:
        # Each robot's recogniser makes up its own ids, so those of two robots may clash.
        return "external", self._store.robot, external_id


@lru_cache(maxsize=100)
def _usable_name(name: str) -> str | None:
    """Return the name in normal form. It is cached, so that a bad name gives only one warning."""
    try:
        return checked_name(name)
    except BadInput as error:
        log.warning("left a person unnamed: %s", error)
        return None
