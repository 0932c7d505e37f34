"""Records which tiles of the floor the cameras see, and when."""

import math
from datetime import datetime

import numpy as np

from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.stored_maps import stored_grid
from robomem.records.coverage import Coverage, tile_centres, tiles_in_view
from robomem.records.geometry import Pose
from robomem.records.grid import Grid
from robomem.records.ids import make_id
from robomem.records.percepts import ViewPercept
from robomem.records.region_geometry import covers
from robomem.records.times import from_ns
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store

#: A tile that is seen again within this time counts as having stayed in view.
_MAX_GAP_S = 20
#: A record is closed at this size or age. Until then, it is rewritten as it grows.
_MAX_LOOKS, _MAX_SPAN_S = 4000, 3000
#: How often it is written: when more tiles have been seen, and when only time has passed.
_GROWN_INTERVAL_S, _WRITE_INTERVAL_S = 2, 10
#: A camera that has moved and turned less than this (metres, quaternion) sees the same tiles.
_STILL = 0.01


class CoverageRecorder:
    def __init__(self, store: Store, region_index: RegionIndex, stream: str):
        self._store = store
        self._region_index = region_index
        self._stream = stream
        self._views: dict[str, tuple[Grid, Pose, np.ndarray]] = {}
        self._id: str | None = None
        self._space = "", ""
        self._looks: list[list[int]] = []
        self._latest: dict[int, list[int]] = {}
        self._place_ids: set[str] = set()
        self._began_s = self._seen_s = self._written_s = self._written_looks = 0
        self._is_dirty = False

    def see(self, view: ViewPercept) -> None:
        camera = view.viewpoint.camera
        if camera is None or view.intrinsics is None:
            return
        grid = stored_grid(self._store, camera.map_id)
        if grid is None or not grid.holds(camera):
            return
        last = self._views.get(view.camera)
        if last is None or last[0] is not grid or _has_moved(last[1], camera):
            tiles = tiles_in_view(grid, camera, view.intrinsics, view.width, view.height)
            last = self._views[view.camera] = grid, camera, tiles
        self.add(grid, last[2], from_ns(view.stamp_ns))

    def add(self, grid: Grid, tiles: np.ndarray, time: datetime) -> None:
        """Note that these tiles are in view, but for those in private places."""
        for region in read_rules(self._store).regions:
            if region.map_id == grid.map_id:
                tiles = tiles[~covers(region, tile_centres(tiles))]
        if not len(tiles):
            return
        now_s, space = math.floor(time.timestamp()), (grid.frame, grid.map_id)
        is_in_span = self._seen_s - _MAX_GAP_S <= now_s <= self._began_s + _MAX_SPAN_S
        if not is_in_span or space != self._space or len(self._looks) >= _MAX_LOOKS:
            self.close()
        if self._id is None:
            self._id = self._store.fresh_id(make_id("coverage", self._stream, space, time))
            self._space, self._began_s, self._seen_s, self._written_s = space, now_s, now_s, 0
        for tile in tiles.tolist():
            look = self._latest.get(tile)
            if look is None or now_s - look[2] > _MAX_GAP_S:
                self._latest[tile] = look = [tile, now_s, now_s]
                self._looks.append(look)
            look[2] = max(look[2], now_s)
        self._seen_s, self._is_dirty = max(self._seen_s, now_s), True
        self.settle(time)

    def settle(self, time: datetime) -> None:
        has_grown = len(self._looks) > self._written_looks
        interval_s = _GROWN_INTERVAL_S if has_grown else _WRITE_INTERVAL_S
        if time.timestamp() - self._written_s >= interval_s:
            self.flush()

    def flush(self) -> None:
        if self._id is None or not self._is_dirty:
            return
        looks = np.array(self._looks, np.int64)
        if len(added := looks[self._written_looks :, 0]):
            self._place_ids.update(
                self._region_index.places_at(*self._space, tile_centres(added))[0]
            )
        self._store.put(Coverage.of(looks, self._id, *self._space, tuple(sorted(self._place_ids))))
        self._written_s, self._written_looks, self._is_dirty = self._seen_s, len(looks), False

    def close(self) -> None:
        """Store the record and start another, so that no look spans a pause."""
        self.flush()
        self._id, self._looks, self._latest, self._place_ids = None, [], {}, set()
        self._written_looks = 0


def _has_moved(before: Pose, after: Pose) -> bool:
    return math.dist((*before.xyz, *before.xyzw), (*after.xyz, *after.xyzw)) > _STILL
