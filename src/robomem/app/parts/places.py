"""Stores the map and the places that a user draws, and aligns a rebuilt map with the old one."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from robomem.app.settings import Settings
from robomem.app.time_arguments import When, instant, window
from robomem.memory.corrections import find_entity
from robomem.records.answers import EntityRef
from robomem.records.errors import BadInput
from robomem.records.times import now
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.memory.localisation.map_alignment import Alignment
    from robomem.records.grid import Grid
    from robomem.records.maps import MapSummary, Room

_MAX_TRANSFORM_VALUE = 1e7


class Places:
    def __init__(self, store: Store, settings: Settings):
        self._store = store
        self._settings = settings

    def add(
        self,
        name: str,
        polygon: Sequence[Sequence[float]] | None = None,
        centre: Sequence[float] | None = None,
        radius_m: float | None = None,
        frame: str = "map",
        private: bool | None = None,
        map_id: str | None = None,
    ) -> EntityRef:
        from robomem.memory.places.user_places import define_place
        from robomem.sources.places_file import make_region

        region = make_region(polygon, centre, radius_m, frame, map_id or self._settings.map_id)
        return self._ref(define_place(self._store, name, region, private))

    def redraw(
        self,
        place_id: str,
        polygon: Sequence[Sequence[float]],
        frame: str,
        map_id: str,
        private: bool | None = None,
    ) -> EntityRef:
        from robomem.memory.places.user_places import redraw_place
        from robomem.sources.places_file import make_region

        region = make_region(polygon, None, None, frame, map_id)
        place_id = find_entity(self._store, place_id)
        redraw_place(self._store, place_id, region, private)
        return self._ref(place_id)

    def set_private(self, name_or_id: str, private: bool) -> EntityRef:
        from robomem.memory.places.user_places import mark_private

        place_id = find_entity(self._store, name_or_id)
        mark_private(self._store, place_id, private)
        return self._ref(place_id)

    def load(self, path: Path) -> list[EntityRef]:
        from robomem.memory.places.user_places import define_place
        from robomem.sources.places_file import read_places, read_privacy

        places, private = read_places(path, self._settings.map_id), read_privacy(path)
        with self._store.transaction():
            return [
                self._ref(define_place(self._store, name, region, private.get(name)))
                for name, region in places
            ]

    def load_map(self, source: str | os.PathLike[str] | Grid, frame: str) -> MapSummary:
        from robomem.memory.places.map_writer import store_map
        from robomem.recall.rooms import rooms
        from robomem.recall.snapshot import Snapshot
        from robomem.records.grid import Grid
        from robomem.records.maps import MapSummary
        from robomem.sources.map_file import read_map

        if not frame.strip():
            raise BadInput("a map's frame cannot be empty")
        map_id = self._settings.map_id
        grid = source if isinstance(source, Grid) else read_map(Path(source), frame, map_id)
        stored = store_map(self._store, grid, now())
        found = rooms(Snapshot(self._store, self._settings.zone), now(), map_id=grid.map_id)
        return MapSummary(
            map_id=stored.map_id,
            width_m=round(stored.width * stored.resolution_m, 2),
            height_m=round(stored.height * stored.resolution_m, 2),
            rooms=tuple(room.place for room in found),
            doorways=len(stored.doorways),
        )

    def grid(self) -> Grid | None:
        from robomem.memory.places.stored_maps import stored_grid

        return stored_grid(self._store, self._settings.map_id)

    def rooms(self, at: When, since: When, until: When) -> list[Room]:
        from robomem.recall.rooms import rooms
        from robomem.recall.snapshot import Snapshot
        from robomem.recall.validation import check_window

        zone = self._settings.zone
        snapshot = Snapshot(self._store, zone, instant(at, zone))
        span = window(since, until, snapshot)
        check_window(*span)
        return rooms(snapshot, *span, self._settings.map_id)

    def align_map(
        self,
        old: str | None,
        new: str | None,
        rebuilt: When,
        transform: Sequence[float] | None,
        frame: str,
        dry_run: bool,
    ) -> Alignment:
        from robomem.memory.localisation.map_alignment import MapRebuild, align
        from robomem.memory.localisation.registration import floor_transform
        from robomem.store.ingest_lock import ingest_lock

        old, new = (self._settings.map_id if name is None else name for name in (old, new))
        rebuild = MapRebuild((frame, old), (frame, new), instant(rebuilt, self._settings.zone))
        if not all(name.strip() for name in (frame, old, new)):
            raise BadInput("a map's id and its frame cannot be empty")
        if old == new and rebuild.since is None:
            raise BadInput(
                f"both maps have the id {new!r}: name the old one, or the time of change"
            )
        matrix = None
        if transform is not None:
            if len(transform) != 3 or not all(abs(n) < _MAX_TRANSFORM_VALUE for n in transform):
                raise BadInput(
                    "a transform is three finite numbers: x and y in metres, yaw in degrees"
                )
            matrix = floor_transform(transform[0], transform[1], math.radians(transform[2]))
        if dry_run:
            return align(self._store, rebuild, matrix, dry_run)
        # Take the ingest lock, since an ingesting process caches positions and would keep writing
        # them in the old map.
        with ingest_lock(self._store.folder, "robomem map align"):
            return align(self._store, rebuild, matrix, dry_run)

    def _ref(self, entity_id: str) -> EntityRef:
        return self._store.entity_index.ref(entity_id)
