"""Recognises that an object which went missing is one that appeared elsewhere."""

from collections.abc import Iterable
from datetime import datetime

from robomem.memory.galleries import Galleries
from robomem.memory.merge_links import link, may_link
from robomem.memory.objects.association import colours_clash
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.sightings import OpenSightings
from robomem.records.observations import Sighting
from robomem.store.store import Store


class MoveMerger:
    def __init__(self, store: Store, galleries: Galleries, open_sightings: OpenSightings):
        self._store = store
        self._galleries = galleries
        self._sightings = open_sightings

    def merge(
        self, missing: KnownObject, others: Iterable[KnownObject], model: str, time: datetime
    ) -> bool:
        """Merge a missing object with a look-alike that appeared later. Return True if merged.

        `model` names the appearance embeddings.
        """
        centre = self._galleries.centre(missing.id, model)
        entity_index = self._store.entity_index
        newcomers = {
            other.id: other
            for other in others
            if self._may_be_of_class(other, missing)
            and not (other.gone or other.dismissed)
            and not colours_clash(other.colour, missing.colour)
            and entity_index[entity_index.canonical(other.id)].time > missing.last.end
        }
        if centre is None or not (matches := self._galleries.match(centre, among=newcomers)):
            return False
        thresholds = self._galleries.thresholds(model)
        # One object leaving and exactly one of its class arriving suggests a move, so less
        # similarity is needed.
        min_similarity = thresholds.same if len(matches) > 1 else thresholds.midpoint
        successor = newcomers[matches[0].entity_id]
        if matches[0].score < min_similarity or not may_link(self._store, successor.id, missing.id):
            return False
        link(self._store, successor.id, missing.id, "likeness", time)
        for first in self._store.select(Sighting, about=[successor.id], limit=1):
            self._sightings.amend(first, moved_from=missing.last.id)
        return True

    def _may_be_of_class(self, other: KnownObject, missing: KnownObject) -> bool:
        """The fast detector gives a thing outside its classes the nearest one that it has."""
        entity_index = self._store.entity_index
        labels = other.label, *(vote.label for vote in entity_index[other.id].votes)
        return any(map(missing.answers_to, labels)) or (
            missing.needs_scans and entity_index.is_hidden(other.id)
        )
