"""The Gazebo scenario on seeded layouts, scored against the true world. Needs `make setup-sim`.

The default seeds give one flat of each shape, and are held out: develop on others. The sweep that
the search is compared with is computed, with the navigator's own planner and steering. It drives
to the middle of the nearest room left, its own first, and turns round there. It has found the
thing as soon as half of it is in the camera's view within 3 m, also while driving.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

import numpy as np
from pipeline import DATA, ROOT, START_NS, later, remember

from robomem import Memory, Settings
from robomem.app.background.jobs import SCAN_KINDS

sys.path.insert(0, str(ROOT / "ros2_ws/src/robomem_sim"))
from robomem_sim.map_scoring import approach_faults, remembered_rooms, room_ious, score_search
from robomem_sim.maps import laser_map
from robomem_sim.scoring import remembered_objects, score
from robomem_sim.truth import is_saved, load_truth, load_views

MODELS = os.environ.get("ROBOMEM_MODELS", str(ROOT / "build/test-models"))
SETTINGS = Settings(model_set="default", models=MODELS, fall_back=False, captions=False, threads=1)


def play(folder, seed, *options):
    """A run that is already in the folder is kept, also one that did not finish."""
    if not folder.exists():
        models = {
            "ROBOMEM_MODELS": MODELS,
            "ROBOMEM_MODEL_SET": "default",
            "ROBOMEM_FALL_BACK": "false",
        }
        command = [ROOT / "scripts/run_sim.sh", "--seed", str(seed), "--folder", folder, *options]
        subprocess.run(command, env=os.environ | models, check=False)


@contextmanager
def memory_of(folder, truth, replay):
    if replay:
        with tempfile.TemporaryDirectory() as fresh, Memory.open(fresh, SETTINGS) as memory:
            memory.load_map(laser_map(truth.before, truth.seed))
            remember(memory, later(load_views(folder), START_NS))
            memory.write_path.jobs.run_all(SCAN_KINDS)
            yield memory
    else:
        with Memory.open(folder / "memory", SETTINGS) as memory:
            yield memory


def score_run(folder, replay):
    truth = load_truth(folder)
    with memory_of(folder, truth, replay) as memory:
        remembered = remembered_objects(memory)
        ious = room_ious(truth.rooms, remembered_rooms(memory))
        faults = approach_faults(truth, remembered, memory)
    result, search = score(truth, remembered), score_search(truth)
    print(
        f"{folder.name} ({truth.shape}): missed {result.missed}, doubled {result.duplicated}, "
        f"strays {result.strays}, wrongly changed {result.wrongly_changed}; {truth.moved} moved: "
        f"{result.move_reported}, {truth.removed} gone: {result.removal_reported}; ended at "
        f"{result.final_distance_m:.2f} m, {result.final_bearing_deg:.0f} deg\n"
        f"  room IoU {np.round(ious, 2).tolist()}; bad approach poses "
        f"{[fault for fault in faults if fault[1]]}\n  {search or 'no search'}"
    )
    return result, ious, faults, search


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def report_map(scores, ious, faults, searches, runs):
    good = sum(not fault for each in faults for _, fault in each)
    print(
        f"  mean room IoU: {np.mean(np.concatenate(ious)):.3f} (target: 0.85)\n"
        f"  approach poses free, reachable and within 1 m: {share(good, sum(map(len, faults)))} "
        "(target: all)\n"
        f"  moved thing found, and faced within 1 m: "
        f"{share(sum(each.arrived for each in scores), runs)} (target: 80 %)"
    )
    if made := [astuple(search) for search in searches if search]:
        driven_m, to_view_m, sweep_m, whole_m, direct_m = np.sum(made, axis=0)
        print(
            f"  {len(made)} searches, failed ones too, drove {driven_m:.1f} m: "
            f"{driven_m / sweep_m:.0%} of the {sweep_m:.1f} m that a sweep needs (target: 60 %), "
            f"and {driven_m / whole_m:.0%} of the whole sweep's {whole_m:.1f} m\n"
            f"  until it was in view, as for the sweep: {to_view_m / sweep_m:.0%}; "
            f"a robot that is told the room needs {direct_m / sweep_m:.0%}"
        )


def report_objects(scores):
    def total(name):
        return sum(len(getattr(each, name)) for each in scores)

    errors_m = [error for each in scores for error in each.errors_m]
    found = total("in_view") - total("missed")
    changes = sum(each.move_reported + each.removal_reported for each in scores)
    print(
        f"  distance to the true box: median {np.median(errors_m):.3f} m, "
        f"90th percentile {np.percentile(errors_m, 90):.3f} m (target: median 0.15)\n"
        f"  remembered: {share(found, total('in_view'))} (target: 90 %)\n"
        f"  duplicates: {share(total('duplicated'), found)} (target: 10 %), "
        f"and {total('strays')} at no true object\n"
        f"  moved and removed, reported so: {share(changes, 2 * len(scores))} (target: 90 %)\n"
        f"  untouched, reported changed: {share(total('wrongly_changed'), total('untouched'))} "
        "(target: 5 %)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and reuse those found")
    parser.add_argument("--seeds", type=int, nargs="*", default=[26, 27, 28, 29, 30])
    parser.add_argument("--mesh-seeds", type=int, nargs="*", default=[])
    parser.add_argument(
        "--replay",
        action="store_true",
        help="build each memory anew from the recorded views; the search's figures stay the run's",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs = arguments.runs or Path(scratch)
        for title, seeds, options in (
            ("primitives", arguments.seeds, ()),
            ("meshes", arguments.mesh_seeds, ("--meshes", DATA / "gazebo_models")),
        ):
            results = []
            for seed in seeds:
                play(folder := runs / f"{title}-{seed}", seed, *options)
                if is_saved(folder):
                    results.append(score_run(folder, arguments.replay))
                else:
                    print(f"{folder.name} did not finish, so it counts as not found")
            if results:
                scores, *on_the_map = zip(*results, strict=True)
                print(f"{title}: {len(results)} of {len(seeds)} runs finished")
                report_map(scores, *on_the_map, len(seeds))
                report_objects(scores)


if __name__ == "__main__":
    main()
