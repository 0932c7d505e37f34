"""The Gazebo scenario on seeded layouts, scored against the true poses. Needs `make setup-sim`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from pipeline import DATA, ROOT, START_NS, later, remember

from robomem import Memory, Settings
from robomem.app.background.jobs import SCAN_KINDS

sys.path.insert(0, str(ROOT / "ros2_ws/src/robomem_sim"))
from robomem_sim.scoring import remembered_objects, score
from robomem_sim.truth import is_saved, load_truth, load_views

MODELS = os.environ.get("ROBOMEM_MODELS", str(ROOT / "build/test-models"))
SETTINGS = Settings(model_set="default", models=MODELS, fall_back=False, captions=False, threads=1)


def play(folder, seed, *options):
    """A run that is already in the folder is kept."""
    if is_saved(folder):
        return
    models = {
        "ROBOMEM_MODELS": MODELS,
        "ROBOMEM_MODEL_SET": "default",
        "ROBOMEM_FALL_BACK": "false",
    }
    command = [ROOT / "scripts/run_sim.sh", "--seed", str(seed), "--folder", folder, *options]
    subprocess.run(command, env=os.environ | models, check=False)
    if not is_saved(folder):
        sys.exit(f"the run in {folder} did not finish")


def score_run(folder, replay):
    if replay:
        with tempfile.TemporaryDirectory() as fresh, Memory.open(fresh, SETTINGS) as memory:
            remember(memory, later(load_views(folder), START_NS))
            memory.write_path.jobs.run_all(SCAN_KINDS)
            remembered = remembered_objects(memory)
    else:
        with Memory.open(folder / "memory", SETTINGS) as memory:
            remembered = remembered_objects(memory)
    truth = load_truth(folder)
    result = score(truth, remembered)
    print(
        f"{folder.name}: missed {result.missed}, doubled {result.duplicated}, strays "
        f"{result.strays}, wrongly changed {result.wrongly_changed}; {truth.moved} moved: "
        f"{result.move_reported}, {truth.removed} gone: {result.removal_reported}; ended at "
        f"{result.final_distance_m:.2f} m, {result.final_bearing_deg:.0f} deg"
    )
    return result


def report(title, scores):
    def total(name):
        return sum(len(getattr(each, name)) for each in scores)

    def share(part, whole):
        return f"{part} of {whole} ({part / max(whole, 1):.1%})"

    errors_m = [error for each in scores for error in each.errors_m]
    found = total("in_view") - total("missed")
    changes = sum(each.move_reported + each.removal_reported for each in scores)
    print(
        f"{title}\n"
        f"  distance to the true box: median {np.median(errors_m):.3f} m, "
        f"90th percentile {np.percentile(errors_m, 90):.3f} m (target: median 0.15)\n"
        f"  remembered: {share(found, total('in_view'))} (target: 90 %)\n"
        f"  duplicates: {share(total('duplicated'), found)} (target: 10 %), "
        f"and {total('strays')} at no true object\n"
        f"  moved and removed, reported so: {share(changes, 2 * len(scores))} (target: 90 %)\n"
        f"  untouched, reported changed: {share(total('wrongly_changed'), total('untouched'))} "
        "(target: 5 %)\n"
        f"  planner arrived: {share(sum(each.arrived for each in scores), len(scores))} "
        "(target: 80 %)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, help="keep the runs here, and reuse those found")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3, 4, 5])
    parser.add_argument("--mesh-seeds", type=int, nargs="*", default=[1])
    parser.add_argument(
        "--replay",
        action="store_true",
        help="build each memory anew from the recorded views; the planner's figure stays the run's",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        runs = arguments.runs or Path(scratch)
        for title, seeds, options in (
            ("primitives", arguments.seeds, ()),
            ("meshes", arguments.mesh_seeds, ("--meshes", DATA / "gazebo_models")),
        ):
            scores = []
            for seed in seeds:
                play(runs / f"{title}-{seed}", seed, *options)
                scores.append(score_run(runs / f"{title}-{seed}", arguments.replay))
            if scores:
                report(title, scores)


if __name__ == "__main__":
    main()
