"""Holds the current belief about each object: its class, colour, position and presence."""

import math
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.objects.label_belief import unchecked_confidence, verdict
from robomem.records.entities import Entity
from robomem.records.erasures import is_person
from robomem.records.observations import Absence, Sighting
from robomem.store.store import Store

#: A class or colour loaded from the store counts as this many fully confident detections.
_STORED_VOTES = 5.0
_MIN_VOTE_RATIO = 1.5
_MIN_CONFIDENCE_GAIN = 0.05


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
    #: The classes that the detectors give it, and whether a user said that it is no object.
    detected_as: tuple[str, ...] = ()
    dismissed: bool = False
    #: Whether only the open-vocabulary detector sees it, so that only a scan can find it gone.
    needs_scans: bool = False
    #: When a keyframe was last stored to have a scan check that.
    checked: datetime | None = None

    def answers_to(self, label: str) -> bool:
        return label == self.label or label in self.detected_as

    def follow(self, entity: Entity) -> None:
        """Take up what a scan or a user has changed in the stored entity."""
        self.label, self.detected_as = entity.label, entity.detected_as
        if entity.votes and (entity.label_fixed or entity.dismissed):
            self.detected_as += (verdict(entity.votes).label,)
        self.dismissed = entity.dismissed
        self.needs_scans = bool(entity.votes) and not entity.detected_as
        # A dismissed object stays where it is, so that it never absorbs a real one elsewhere.
        self.gone &= not entity.dismissed


class KnownObjects:
    """Holds the objects that a camera has seen, against which new detections are matched.

    Objects known only from logs or speech are left out, since they cannot be matched. With `at`,
    each object is where it was at that time, or else where it was first seen.
    """

    def __init__(self, store: Store, at: datetime | None = None):
        self._store = store
        self._at = at
        self._by_id: dict[str, KnownObject] = {}
        self._arrivals = store.arrivals(Sighting, Absence)
        entity_index = store.entity_index
        for entity in entity_index.entities("object", with_hidden=True):
            for member in entity_index.members(entity.id):
                self._load(member)

    def _load(self, entity_id: str) -> None:
        store = self._store
        recent = store.select(
            Sighting, Absence, about=[entity_id], until=self._at, newest_first=True, limit=8
        ) or store.select(Sighting, about=[entity_id], limit=1)
        sightings = [seen for seen in recent if isinstance(seen, Sighting) and seen.camera]
        entity = store.entity_index.get(entity_id)
        if sightings and entity is not None and entity.kind == "object":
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
                    label_votes={(entity.detected_as or [entity.label])[-1]: _STORED_VOTES},
                    colour_votes={entity.colour: _STORED_VOTES} if entity.colour else {},
                )
            )

    def catch_up(self) -> None:
        """Take up the sightings and absences that scans have stored meanwhile."""
        for record in self._arrivals.poll():
            assert isinstance(record, Sighting | Absence)
            if is_person(record.entity_id):
                continue
            known = self._by_id.get(record.entity_id)
            if known is None:
                self._load(record.entity_id)
            elif record.end <= known.last.end:
                continue
            elif isinstance(record, Absence):
                known.gone |= known.needs_scans
            elif record.camera and record.keyframe_id:
                known.last, known.gone, known.empty_at = record, False, []

    def add(self, known: KnownObject) -> None:
        self._by_id[known.id] = known

    def revise(self, known: KnownObject, label: str, colour: str | None, score: float) -> None:
        """Count a fast detection's vote for class and colour, so later views correct the first.

        Once a scan or a user has judged the object, the class no longer sets its label.
        """
        entity = revised = self._store.entity_index[known.id]
        leading = entity.detected_as[-1] if entity.detected_as else known.label
        if _wins(known.label_votes, label, score, leading) or label == leading:
            earlier = (each for each in entity.detected_as[-1:] if entity.votes and each != label)
            if label != leading or not entity.detected_as:
                revised = replace(revised, detected_as=(*earlier, label))
            if not (entity.votes or entity.label_fixed):
                revised = replace(revised, label=label)
                if (entity.confidence or 1.0) + _MIN_CONFIDENCE_GAIN <= unchecked_confidence(score):
                    revised = replace(revised, confidence=unchecked_confidence(score))
        if colour and _wins(known.colour_votes, colour, score, known.colour):
            known.colour, revised = colour, replace(revised, colour=colour)
        if revised != entity:
            self._store.put(revised)
            known.follow(revised)

    def present(self) -> list[KnownObject]:
        """Return one object for each group of merged entities: the member that was seen last."""
        entity_index = self._store.entity_index
        latest: dict[str, KnownObject] = {}
        for known in self._by_id.values():
            if entity := entity_index.get(known.id):
                known.follow(entity)
                group = entity_index.canonical(known.id)
                if group not in latest or self._order(known) > self._order(latest[group]):
                    latest[group] = known
        return list(latest.values())

    def _order(self, known: KnownObject) -> tuple[bool, datetime]:
        return self._at is None or known.last.time <= self._at, known.last.end


def _wins(votes: dict[str, float], word: str, weight: float, current: str | None) -> bool:
    votes[word] = votes.get(word, 0.0) + weight
    return votes[word] > _MIN_VOTE_RATIO * votes.get(current or "", 0.0)
