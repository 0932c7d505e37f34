"""Checks a request to align two maps, and carries it out."""

import math
from collections.abc import Sequence

from robomem.memory.localisation.map_alignment import Alignment, MapRebuild, align
from robomem.memory.localisation.registration import floor_transform
from robomem.records.errors import BadInput
from robomem.store.ingest_lock import ingest_lock
from robomem.store.store import Store

_FARTHEST_M = 1e7


def align_map(
    store: Store, rebuild: MapRebuild, transform: Sequence[float] | None, dry_run: bool
) -> Alignment:
    if not all(name.strip() for name in (*rebuild.old, *rebuild.new)):
        raise BadInput("a map's id and its frame cannot be empty")
    if rebuild.old == rebuild.new and rebuild.since is None:
        raise BadInput(
            f"both maps have the id {rebuild.new[1]!r}: name the old one, or the time of change"
        )
    matrix = None
    if transform is not None:
        if len(transform) != 3 or not all(abs(number) < _FARTHEST_M for number in transform):
            raise BadInput("a transform is three finite numbers: x and y in metres, yaw in degrees")
        matrix = floor_transform(transform[0], transform[1], math.radians(transform[2]))
    if dry_run:
        return align(store, rebuild, matrix, dry_run)
    # A process that is ingesting would go on with the positions that it holds.
    with ingest_lock(store.folder, "robomem map align"):
        return align(store, rebuild, matrix, dry_run)
