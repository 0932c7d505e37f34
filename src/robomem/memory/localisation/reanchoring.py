"""Corrects the positions of recent sightings and absences after a localisation jump."""

import logging
from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.indexing import Indexer
from robomem.memory.localisation.map_jump import MapJump
from robomem.memory.merge_links import link, may_link
from robomem.memory.objects.association import colours_clash, same_spot_m
from robomem.memory.objects.known_objects import KnownObject, KnownObjects
from robomem.memory.places.regions import RegionIndex
from robomem.records.episodes import Evidence
from robomem.records.geometry import Position
from robomem.records.observations import Absence, Sighting
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: An absence is deleted if its corrected position is further than this from the object's last
#: sighting, since the robot then checked the wrong spot.
_MAX_ABSENCE_OFFSET_M = 0.15


class Reanchorer:
    def __init__(
        self, store: Store, indexer: Indexer, region_index: RegionIndex, known: KnownObjects
    ):
        self._store = store
        self._indexer = indexer
        self._region_index = region_index
        self._known = known

    def apply(self, jump: MapJump, time: datetime) -> None:
        """Correct the records that the jump affects. Open sightings must be stored first."""
        store = self._store
        recent = store.select(Sighting, Absence, Evidence, since=jump.since)
        before: dict[str, Sighting] = {}
        absences = []
        for record in recent:
            assert isinstance(record, Sighting | Absence | Evidence)
            in_odom = record.viewpoint.camera_in_odom
            if in_odom is None or record.origin != store.robot:
                continue
            shifted = jump.transform_for(record.time, record.last_time, in_odom).record(record)
            if isinstance(shifted, Sighting):
                assert isinstance(record, Sighting)
                before[record.id] = record
                self._save(without_false_move(store, shifted))
            elif isinstance(shifted, Absence):
                absences.append(shifted)
            else:
                store.put(shifted)
        for absence in absences:
            self._recheck_absence(absence)
        self._update_objects(jump, before, time)
        log.info("the map jumped; re-anchored %d recent sightings", len(before))

    def _save(self, sighting: Sighting) -> None:
        place_id = self._region_index.place_containing(sighting.position) or sighting.place_id
        if place_id == sighting.place_id:
            self._store.put(sighting)
        else:
            self._indexer.save(replace(sighting, place_id=place_id))

    def _recheck_absence(self, absence: Absence) -> None:
        """Store a corrected absence, or delete it if the robot had checked the wrong position."""
        store = self._store
        seen = store.select(
            Sighting, about=[absence.entity_id], until=absence.time, newest_first=True, limit=1
        )
        if not seen or _distance_m(seen[0].position, absence.position) <= _MAX_ABSENCE_OFFSET_M:
            store.put(absence)
            return
        store.delete(absence.id)
        for known in self._known.present():
            if known.id == absence.entity_id and known.last.id == seen[0].id:
                known.gone = False

    def _update_objects(self, jump: MapJump, before: dict[str, Sighting], time: datetime) -> None:
        everything, shifted = self._known.present(), []
        for known in everything:
            known.empty_at = []
            if old := before.get(known.last.id):
                known.last = self._store.get(old.id, Sighting) or known.last
                # Record how wrong the corrected position may be. The drift along the path is only
                # estimated, so the true position lies anywhere between no correction and the full
                # one.
                extremes = old.position, jump.whole.position(old.position)
                known.position_error_m = max(
                    _distance_m(known.last.position, each) for each in extremes
                )
                shifted.append(known)
        merge_coincident(self._store, shifted, everything, time)


def _distance_m(one: Position | None, other: Position | None) -> float:
    return (one.distance_m(other) if one and other else None) or 0.0


def normalised_distance(one: Sighting, other: Sighting) -> float:
    """Return the distance between two sightings, scaled so that up to 1 means the same position."""
    distance_m = (
        one.position.distance_m(other.position) if one.position and other.position else None
    )
    extent_m = max(*(one.size_m or [0.0]), *(other.size_m or [0.0]), 0.0)
    range_m = max(seen.camera_xyz[2] if seen.camera_xyz else 0.0 for seen in (one, other))
    return float("inf") if distance_m is None else distance_m / same_spot_m(extent_m, range_m)


def is_same_spot(one: Sighting, other: Sighting) -> bool:
    return normalised_distance(one, other) <= 1


def without_false_move(store: Store, sighting: Sighting) -> Sighting:
    """Clear a sighting's `moved_from` if the two positions agree after correction."""
    earlier = store.get(sighting.moved_from, Sighting)
    if earlier is None or not is_same_spot(earlier, sighting):
        return sighting
    return replace(sighting, moved_from=None)


def merge_coincident(
    store: Store, shifted: Iterable[KnownObject], others: list[KnownObject], time: datetime
) -> int:
    """Merge objects of one class whose corrected positions coincide. Return the merge count."""
    pairs = [
        (offset, one, other)
        for one in shifted
        for other in others
        if other is not one
        and other.label == one.label
        and not (one.gone or other.gone or colours_clash(one.colour, other.colour))
        and (offset := normalised_distance(one.last, other.last)) <= 1
    ]
    joined: set[KnownObject] = set()
    for _, *pair in sorted(pairs, key=lambda pair: pair[0]):
        older, newer = sorted(pair, key=lambda known: store.entity_index[known.id].time)
        if not joined & {older, newer} and may_link(store, newer.id, older.id):
            link(store, newer.id, older.id, "likeness", time)
            joined |= {older, newer}
    return len(joined) // 2
