"""Carries positions, poses and place regions over to a rebuilt map."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from robomem.memory.localisation.reanchoring import join_twins, without_false_move
from robomem.memory.localisation.registration import Correspondences, Fit, fit_maps
from robomem.memory.localisation.rigid_transform import RigidTransform, Space, space_of
from robomem.memory.objects.association import colours_clash
from robomem.memory.objects.known_objects import KnownObjects
from robomem.records.base import Record
from robomem.records.entities import Entity
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import OBSERVATION_TYPES, Observation, Sighting
from robomem.records.summaries import Interval, Summary
from robomem.records.times import now
from robomem.store.store import Store

#: Fitting tries every two pairs.
_MOST_PAIRS = 300


class Alignment(msgspec.Struct, frozen=True):
    """The old map's origin and heading in the new one, and what was done."""

    x: float
    y: float
    yaw_deg: float
    #: How many objects the estimate rests on, and how well they fit; None for a given transform.
    matches: int | None
    error_m: float | None
    records: int
    #: Objects that had been remembered once in each map.
    merged: int


@dataclass(frozen=True)
class MapRebuild:
    old: Space
    new: Space
    #: When the new map came into use, if it has the old one's id.
    since: datetime | None

    def is_old(self, record: Record) -> bool:
        return self.since is None or record.time < self.since


def align(store: Store, rebuild: MapRebuild, matrix: np.ndarray | None, dry_run: bool) -> Alignment:
    """Without a `matrix` from the old map to the new, it is estimated."""
    fit = _estimate(store, rebuild) if matrix is None else Fit(matrix, 0, 0.0)
    shift = RigidTransform(fit.matrix, rebuild.old, rebuild.new)
    carried: set[str] = set()
    merged = 0
    with store.transaction():
        for record in store.scan(*OBSERVATION_TYPES, Evidence, Entity, Summary):
            if record.origin == store.robot and rebuild.is_old(record):
                shifted = _shifted(record, shift, rebuild.since)
                if shifted != record:
                    carried.add(record.id)
                    if not dry_run:
                        store.put(shifted)
        if not carried:
            frame, map_id = rebuild.old
            raise BadInput(f"nothing is left to carry over from frame {frame!r} of map {map_id!r}")
        if not dry_run:
            merged = _mend_objects(store, carried)
    return Alignment(
        x=float(fit.matrix[0, 3]),
        y=float(fit.matrix[1, 3]),
        yaw_deg=math.degrees(math.atan2(fit.matrix[1, 0], fit.matrix[0, 0])),
        matches=fit.matches if matrix is None else None,
        error_m=fit.error_m if matrix is None else None,
        records=len(carried),
        merged=merged,
    )


def _shifted_spell(interval: Interval, shift: RigidTransform) -> Interval:
    position, seen_from = (
        shift.position(interval.spot.position),
        shift.pose(interval.spot.seen_from),
    )
    return interval._replace(spot=replace(interval.spot, position=position, seen_from=seen_from))


def _shifted(record: Record, shift: RigidTransform, since: datetime | None) -> Record:
    if isinstance(record, Summary):
        return record.with_intervals(
            _shifted_spell(interval, shift) if since is None or interval.start < since else interval
            for interval in record.intervals()
        )
    if isinstance(record, Entity):
        return replace(record, region=record.region and shift.region(record.region))
    assert isinstance(record, Observation | Evidence)
    return shift.record(record)


def _mend_objects(store: Store, carried: set[str]) -> int:
    for sighting in store.scan(Sighting):
        if sighting.moved_from in carried and sighting.id not in carried:
            store.put(without_false_move(store, sighting))
    objects = KnownObjects(store).present()
    old = [known for known in objects if known.last.id in carried]
    return join_twins(store, old, [known for known in objects if known not in old], now())


def _estimate(store: Store, rebuild: MapRebuild) -> Fit:
    entity_index = store.entity_index
    old: dict[Entity, Sighting] = {}
    new: dict[Entity, Sighting] = {}
    for seen in store.scan(Sighting):
        entity = entity_index.get(entity_index.canonical(seen.entity_id))
        if seen.position is None or entity is None or entity.kind != "object":
            continue
        space = space_of(seen.position)
        # The last sighting in the old map and the first in the new are the nearest in time.
        if space == rebuild.old and rebuild.is_old(seen):
            old[entity] = max(old.get(entity, seen), seen, key=lambda each: each.time)
        elif space == rebuild.new:
            new[entity] = min(new.get(entity, seen), seen, key=lambda each: each.time)

    commonness = Counter(entity.label for entity in [*old, *new])
    alike = [
        (first, second)
        for first in old
        for second in new
        if first.label == second.label and not colours_clash(first.colour, second.colour)
    ]
    alike.sort(key=lambda pair: (pair[0] != pair[1], commonness[pair[0].label]))
    del alike[_MOST_PAIRS:]

    def points(side: int, sightings: dict[Entity, Sighting]) -> np.ndarray:
        positions = filter(None, (sightings[pair[side]].position for pair in alike))
        return np.array([position.xyz for position in positions]).reshape(-1, 3)

    ids = np.array([(first.id, second.id) for first, second in alike]).reshape(-1, 2)
    return fit_maps(Correspondences(points(0, old), points(1, new), ids))
