"""Holds the current belief about each object: its class, colour, position and presence."""

import math
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from robomem.records.observations import Absence, Sighting
from robomem.store.store import Store

#: A class or colour loaded from the store counts as this many fully confident detections.
_STORED_VOTES = 5.0
_MIN_VOTE_RATIO = 1.5


@dataclass(eq=False)
class KnownObject:
    #: The id of the entity that this object's sightings refer to.
    id: str
    label: str
    colour: str | None
    last: Sighting
    gone: bool = False
    #: The largest dimension measured so far, since most views show only part of a large object.
    extent_m: float = 0.0
    #: The shortest range from which the object has been seen.
    nearest_m: float = math.inf
    #: The possible error in the position of `last`, after a localisation jump corrected it.
    position_error_m: float = 0.0
    #: The times of the latest consecutive frames that showed the object's position empty.
    empty_at: list[datetime] = field(default_factory=list)
    label_votes: dict[str, float] = field(default_factory=dict)
    colour_votes: dict[str, float] = field(default_factory=dict)


class KnownObjects:
    """Holds the objects that a camera has seen, against which new detections are matched.

    Objects known only from logs or speech are left out, since they cannot be matched.
    """

    def __init__(self, store: Store):
        self._store = store
        self._by_id: dict[str, KnownObject] = {}
        entity_index = store.entity_index
        for entity in entity_index.entities("object"):
            for member in entity_index.members(entity.id):
                self._load(member)

    def _load(self, entity_id: str) -> None:
        recent = self._store.select(
            Sighting, Absence, about=[entity_id], newest_first=True, limit=8
        )
        sightings = [seen for seen in recent if isinstance(seen, Sighting) and seen.camera]
        entity = self._store.entity_index.get(entity_id)
        if sightings and entity is not None:
            self.add(
                KnownObject(
                    entity_id,
                    entity.label,
                    entity.colour,
                    sightings[0],
                    gone=isinstance(recent[0], Absence),
                    extent_m=max(max(seen.size_m or [0.0]) for seen in sightings),
                    nearest_m=min(
                        seen.camera_xyz[2] if seen.camera_xyz else math.inf for seen in sightings
                    ),
                    label_votes={entity.label: _STORED_VOTES},
                    colour_votes={entity.colour: _STORED_VOTES} if entity.colour else {},
                )
            )

    def add(self, known: KnownObject) -> None:
        self._by_id[known.id] = known

    def revise(self, known: KnownObject, label: str, colour: str | None, weight: float) -> None:
        """Count a detection's vote for class and colour, so that later views correct the first."""
        before = known.label, known.colour
        if _wins(known.label_votes, label, weight, known.label):
            known.label = label
        if colour and _wins(known.colour_votes, colour, weight, known.colour):
            known.colour = colour
        if (known.label, known.colour) != before:
            entity = self._store.entity_index[known.id]
            self._store.put(replace(entity, label=known.label, colour=known.colour))

    def present(self) -> list[KnownObject]:
        """Return one object for each group of merged entities: the member that was seen last."""
        entity_index = self._store.entity_index
        latest: dict[str, KnownObject] = {}
        for known in self._by_id.values():
            if entity_index.get(known.id):
                group = entity_index.canonical(known.id)
                if group not in latest or known.last.end > latest[group].last.end:
                    latest[group] = known
        return list(latest.values())


def _wins(votes: dict[str, float], word: str, weight: float, current: str | None) -> bool:
    votes[word] = votes.get(word, 0.0) + weight
    return votes[word] > _MIN_VOTE_RATIO * votes.get(current or "", 0.0)
