"""Reads when the cameras last saw each part of the floor."""

from datetime import datetime

import numpy as np

from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.records.coverage import Coverage, latest_looks, tile_at
from robomem.records.grid import Grid


def records_of(
    snapshot: Snapshot, grid: Grid, since: datetime | None, until: datetime | None
) -> list[Coverage]:
    """Return the records that overlap the window, oldest first. Their looks are not cut to it."""
    return _records(
        snapshot, grid.frame, grid.map_id, snapshot.start(since), snapshot.cutoff(until)
    )


@cached_per_snapshot
def _records(
    snapshot: Snapshot, frame: str, map_id: str, since: datetime | None, until: datetime | None
) -> list[Coverage]:
    if since and until and since > until:
        return []
    found = snapshot.store.select(Coverage, since=since, until=until)
    return [each for each in found if (each.frame, each.map_id) == (frame, map_id)]


def last_seen_s(
    snapshot: Snapshot,
    grid: Grid,
    xy: np.ndarray,
    since: datetime | None = None,
    until: datetime | None = None,
) -> np.ndarray:
    """Return when each point was last in view within the window, in Unix seconds, or else NaN."""
    looks, wanted = _latest(snapshot, grid, since, until), tile_at(xy)
    if not len(looks):
        return np.full(wanted.shape, np.nan)
    found = looks[np.minimum(np.searchsorted(looks[:, 0], wanted), len(looks) - 1)]
    return np.where(found[..., 0] == wanted, found[..., 2], np.nan)


@cached_per_snapshot
def _latest(
    snapshot: Snapshot, grid: Grid, since: datetime | None, until: datetime | None
) -> np.ndarray:
    start, end = snapshot.start(since), snapshot.cutoff(until)
    parts = [np.empty((0, 3), np.int64)]
    for record in records_of(snapshot, grid, since, until):
        snapshot.check()
        looks = record.looks()
        if start:
            looks = looks[looks[:, 2] >= int(start.timestamp())]
        if end:
            looks = looks[looks[:, 1] <= end.timestamp()]
            looks[:, 2] = np.minimum(looks[:, 2], int(end.timestamp()))
        parts.append(looks)
    return latest_looks(np.vstack(parts))
