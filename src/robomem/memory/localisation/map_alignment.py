"""Transforms stored positions, poses and place regions into a rebuilt map."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from robomem.memory.localisation.reanchoring import merge_coincident, without_false_move
from robomem.memory.localisation.registration import Correspondences, Fit, fit_maps
from robomem.memory.localisation.rigid_transform import RigidTransform, Space, space_of
from robomem.memory.objects.association import colours_clash
from robomem.memory.objects.known_objects import KnownObjects
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.stored_maps import stored_grid
from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.entities import Entity
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import OBSERVATION_TYPES, Observation, Sighting
from robomem.records.search_reports import SearchReport
from robomem.records.summaries import Interval, Summary
from robomem.records.tasks import Task
from robomem.records.times import now
from robomem.records.tracks import TrackChunk
from robomem.store.store import Store

#: The most object pairs used for the fit, which tries every combination of two pairs.
_MAX_PAIRS = 300


class Alignment(msgspec.Struct, frozen=True):
    """The result of a map alignment, with the old map's origin and heading in the new map."""

    x: float
    y: float
    yaw_deg: float
    #: The number of matched objects and their RMS error. Both are None if the transform was given.
    matches: int | None
    error_m: float | None
    records: int
    #: The number of objects that were stored once in each map and have now been merged.
    merged: int


@dataclass(frozen=True)
class MapRebuild:
    old: Space
    new: Space
    #: When the new map came into use. It is needed only if both maps have the same id.
    since: datetime | None

    def is_old(self, record: Record) -> bool:
        return self.since is None or record.time < self.since


def align(store: Store, rebuild: MapRebuild, matrix: np.ndarray | None, dry_run: bool) -> Alignment:
    """Move records from the old map to the new by `matrix`, which is estimated if it is None."""
    fit = _estimate(store, rebuild) if matrix is None else Fit(matrix, 0, 0.0)
    transform = RigidTransform(fit.matrix, rebuild.old, rebuild.new)
    moved_ids: set[str] = set()
    merged = 0
    with store.transaction():
        for record in store.scan(
            *OBSERVATION_TYPES, SearchReport, Task, TrackChunk, Evidence, Entity, Summary, Coverage
        ):
            if record.origin == store.robot and rebuild.is_old(record):
                transformed = _transform_record(record, transform, rebuild.since)
                if transformed != record:
                    moved_ids.add(record.id)
                    if not dry_run:
                        store.put(transformed)
        if not moved_ids:
            frame, map_id = rebuild.old
            raise BadInput(f"nothing is left to carry over from frame {frame!r} of map {map_id!r}")
        if not dry_run:
            merged = _merge_duplicate_objects(store, moved_ids)
            # The rooms that were carried over pass their names to those of the new map.
            if grid := stored_grid(store, rebuild.new[1]):
                store_map(store, grid, now())
    return Alignment(
        x=float(fit.matrix[0, 3]),
        y=float(fit.matrix[1, 3]),
        yaw_deg=math.degrees(math.atan2(fit.matrix[1, 0], fit.matrix[0, 0])),
        matches=fit.matches if matrix is None else None,
        error_m=fit.error_m if matrix is None else None,
        records=len(moved_ids),
        merged=merged,
    )


def _transform_interval(interval: Interval, transform: RigidTransform) -> Interval:
    position, seen_from = (
        transform.position(interval.spot.position),
        transform.pose(interval.spot.seen_from),
    )
    return interval._replace(spot=replace(interval.spot, position=position, seen_from=seen_from))


def _transform_record(record: Record, transform: RigidTransform, since: datetime | None) -> Record:
    if isinstance(record, Summary):
        return record.with_intervals(
            _transform_interval(interval, transform)
            if since is None or interval.start < since
            else interval
            for interval in record.intervals()
        )
    if isinstance(record, Coverage):
        return transform.coverage(record)
    if isinstance(record, TrackChunk):
        if (record.frame, record.map_id) != transform.source:
            return record
        return record.transformed(lambda _: transform.matrix, *transform.target)
    if isinstance(record, Task):
        return replace(record, position=transform.position(record.position))
    if isinstance(record, Entity):
        return replace(record, region=record.region and transform.region(record.region))
    assert isinstance(record, Observation | Evidence)
    return transform.record(record)


def _merge_duplicate_objects(store: Store, moved_ids: set[str]) -> int:
    for sighting in store.scan(Sighting):
        if sighting.moved_from in moved_ids and sighting.id not in moved_ids:
            store.put(without_false_move(store, sighting))
    objects = KnownObjects(store).present()
    old = [known for known in objects if known.last.id in moved_ids]
    return merge_coincident(store, old, [known for known in objects if known not in old], now())


def _estimate(store: Store, rebuild: MapRebuild) -> Fit:
    entity_index = store.entity_index
    old: dict[Entity, Sighting] = {}
    new: dict[Entity, Sighting] = {}
    for seen in store.scan(Sighting):
        entity = entity_index.get(entity_index.canonical(seen.entity_id))
        if seen.position is None or entity is None or entity.kind != "object":
            continue
        space = space_of(seen.position)
        # Compare the last sighting in the old map with the first in the new, as they are closest in
        # time.
        if space == rebuild.old and rebuild.is_old(seen):
            old[entity] = max(old.get(entity, seen), seen, key=lambda each: each.time)
        elif space == rebuild.new:
            new[entity] = min(new.get(entity, seen), seen, key=lambda each: each.time)

    label_counts = Counter(entity.label for entity in [*old, *new])
    candidates = [
        (first, second)
        for first in old
        for second in new
        if first.label == second.label and not colours_clash(first.colour, second.colour)
    ]
    candidates.sort(key=lambda pair: (pair[0] != pair[1], label_counts[pair[0].label]))
    del candidates[_MAX_PAIRS:]

    def points(side: int, sightings: dict[Entity, Sighting]) -> np.ndarray:
        positions = filter(None, (sightings[pair[side]].position for pair in candidates))
        return np.array([position.xyz for position in positions]).reshape(-1, 3)

    ids = np.array([(first.id, second.id) for first, second in candidates]).reshape(-1, 2)
    return fit_maps(Correspondences(points(0, old), points(1, new), ids))
