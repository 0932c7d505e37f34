"""Rooms from generated floor plans, against the true rooms, and what the map costs in CPU time.

The plans have corridors, L shapes, doorways of 0.8 to 1.4 m and furniture. Their maps are noisy,
turned at random, and show only the surfaces that a laser sees. The method was developed on seeds
below 100.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.outlines import floor_plan
from robomem.memory.places.regions import RegionIndex
from robomem.records import codec
from robomem.records.coverage import Coverage
from robomem.records.grid import Grid
from robomem.records.times import now
from robomem.store.store import Store
from tests.support.floor_plans import as_scanned, looking, random_plan, room_ious, row_of_rooms

_FIRST_SEED = 1000


def accuracy(plans: int) -> None:
    ious, counts_right, cpu_s = [], 0, 0.0
    for seed in range(_FIRST_SEED, _FIRST_SEED + plans):
        rng = np.random.default_rng(seed)
        plan = random_plan(rng)
        grid, truth = as_scanned(plan, rng)
        began_s = time.process_time()
        rooms = floor_plan(grid).rooms
        cpu_s += time.process_time() - began_s
        ious += room_ious(rooms, truth)
        counts_right += len(rooms) == len(plan.rooms)
    poor = sum(iou < 0.5 for iou in ious)
    print(f"mean IoU {np.mean(ious):.3f} over {len(ious)} rooms, of which {poor} are under 0.5")
    print(f"the number of rooms is right in {counts_right} of {plans} plans")
    print(f"{cpu_s / plans * 1000:.0f} ms a plan")


def large_map(store: Store) -> None:
    rng = np.random.default_rng(_FIRST_SEED)
    cells = np.tile(random_plan(rng).grid().cells, (8, 7))
    began_s = time.process_time()
    stored = store_map(store, Grid(cells, 0.05, map_id="large"), now())
    print(
        f"a map of {cells.size / 1e6:.1f} million cells and {len(store.entity_index.entities())}"
        f" rooms: {time.process_time() - began_s:.1f} s, {len(stored.cells) / 1000:.0f} kB"
    )


def patrol(store: Store, seconds: int = 600) -> None:
    """Drive up and down three rooms at 0.3 m/s, looking from side to side twice a second."""
    store_map(store, row_of_rooms().grid(), now())
    views = [
        looking(t, 1 + abs(0.3 * t % 20 - 10), 2, 180 * (0.3 * t % 20 < 10) + 70 * math.sin(t / 2))
        for t in np.arange(0, seconds, 0.5).tolist()
    ]
    recorder, began_s = CoverageRecorder(store, RegionIndex(store), "patrol"), time.process_time()
    for view in views:
        with store.transaction():
            recorder.see(view)
    recorder.close()
    cpu_ms = (time.process_time() - began_s) / len(views) * 1000
    size = sum(len(codec.encode(each)) for each in store.scan(Coverage))
    print(f"coverage: {cpu_ms:.1f} ms a view, {size * 3.6 / seconds:.0f} kB an hour of driving")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plans", type=int, default=100)
    cv2.setNumThreads(1)
    accuracy(parser.parse_args().plans)
    for measure in (large_map, patrol):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Path(folder) / "memory")
            measure(store)
            store.close()


if __name__ == "__main__":
    main()
