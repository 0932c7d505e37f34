"""Pauses recording, and sets who may be told secrets."""

from datetime import tzinfo

from robomem.memory.corrections import find_entity
from robomem.privacy.household import household, set_trust
from robomem.records.answers import EntityRef
from robomem.records.reports import Privacy
from robomem.records.secrecy import HouseholdMember
from robomem.records.times import now
from robomem.store import privacy_rules
from robomem.store.disk import SMALL_CHANGE_BYTES
from robomem.store.store import Store


class PrivacyControls:
    def __init__(self, store: Store, zone: tzinfo):
        self._store = store
        self._zone = zone

    def status(self) -> Privacy:
        return privacy_rules.privacy(self._store)

    def set_paused(self, paused: bool) -> Privacy:
        # Use the disk reserve, since pausing and resuming must work on a full disk.
        with self._store.disk.using_reserve(SMALL_CHANGE_BYTES):
            privacy_rules.set_paused(self._store, paused)
        return self.status()

    def set_trusted(self, name_or_id: str, trusted: bool) -> EntityRef:
        return set_trust(self._store, find_entity(self._store, name_or_id), trusted, now())

    def household(self) -> list[HouseholdMember]:
        return household(self._store, self._zone)
