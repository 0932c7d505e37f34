"""Whether a thing taught from one photo is picked from other views, among others of its class.

The things are those of `taught_objects.yaml`, in the real frames of indoor_boxes. In a trial, one
box is the photo. The thing and each other thing of its class have been seen in a few other frames,
never side by side. The pick is right if the thing is matched and no other is. The thresholds were
chosen on the `fit` classes, with `--sweep`.
"""

import argparse
import random
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image
from pipeline import DATA

from robomem import Settings
from robomem.app.models import Models
from robomem.app.object_photos import from_box
from robomem.memory.taught import likeness
from robomem.records.boxes import area
from robomem.records.times import now

FOLDER = DATA / "indoor_boxes"
TRIALS = 200
#: A photo shows the thing at least this large, or else as large as any frame does.
MIN_PHOTO_SIDE_PX = 48


class View(NamedTuple):
    frame: str
    area_px: float
    look: likeness.Look


def things_by_class(part, embedder):
    boxes = defaultdict(list)
    for path in sorted((FOLDER / "labels").glob("*.txt")):
        for label, *corners in map(str.split, path.read_text().splitlines()):
            boxes[label].append((path.stem, tuple(map(float, corners[:4]))))

    def view(frame, box):
        rgb = np.asarray(Image.open(FOLDER / "images" / f"{frame}.jpg").convert("RGB"))
        return View(frame, area(box), likeness.look_of(from_box(embedder, rgb, box, now())))

    groups = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())[part]
    return {
        label: [[view(*boxes[label][number]) for number in numbers] for numbers in things.values()]
        for label, things in groups.items()
    }


def trials(things, views_each):
    """Yield, for each thing that can be taught, its trials as (its score, the others' scores)."""
    chance = random.Random(0)

    def score(photo, views):
        others = [view.look for view in views if view.frame != photo.frame]
        seen = chance.sample(others, min(views_each, len(others)))
        return likeness.likeness([photo.look], seen)

    for thing in things:
        if len({view.frame for view in thing}) > 1:
            largest = min(max(view.area_px for view in thing), MIN_PHOTO_SIDE_PX**2)
            photos = chance.choices([view for view in thing if view.area_px >= largest], k=TRIALS)
            yield [
                (score(p, thing), [score(p, o) for o in things if o is not thing]) for p in photos
            ]


def matches(scores):
    best, *rest = sorted(scores, reverse=True)
    if not likeness.is_best_match(best, next(iter(rest), None)):
        return []
    return [best, *(score for score in rest if likeness.is_further_match(score, best))]


def outcome(own, rivals):
    matched = matches([own, *rivals])
    return {
        "ranked first": own > max(rivals),
        "picked": matched == [own],
        "another picked": matched not in ([], [own]),
        "another picked if it is away": bool(matches(rivals)),
    }


def report(title, by_thing):
    outcomes = [outcome(*trial) for thing in by_thing for trial in thing]
    shares = ", ".join(f"{key} {mean(o[key] for o in outcomes):.0%}" for key in outcomes[0])
    print(f"{title} ({len(by_thing)} things): {shares}")


def report_reliability(by_thing):
    """Print how often a match is right at each likeness, with the thing present and away."""
    bands = defaultdict(list)
    for own, rivals in (trial for thing in by_thing for trial in thing):
        for score in (*matches([own, *rivals]), *matches(rivals)):
            bands[min(int(score * 20), 15) / 20].append((score == own, likeness.probability(score)))
    for low, matched in sorted(bands.items()):
        right, stated = (mean(column) for column in zip(*matched, strict=True))
        print(
            f"  likeness from {low:.2f}: {right:.0%} of {len(matched)} right; stated {stated:.0%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sweep", action="store_true", help="vary the thresholds on the fit classes"
    )
    sweep = parser.parse_args().sweep
    embedder = Models(Settings.from_environment(model_set="default")).get("appearance")
    classes = things_by_class("fit" if sweep else "test", embedder)
    print("target: picked in 80 %")
    for views_each in (1, 3):
        scored = {label: list(trials(things, views_each)) for label, things in classes.items()}
        everything = [thing for things in scored.values() for thing in things]
        if views_each > 1:
            report_reliability(everything)
        if sweep and views_each > 1:
            for limits in product((0.5, 0.55, 0.6), (0.62, 0.64, 0.68), (0.03, 0.06, 0.1)):
                likeness.PLAUSIBLE, likeness.LIKELY, likeness.LEAD = limits
                report(f"{views_each} views each, {limits}", everything)
        if sweep:
            continue
        report(f"{views_each} views each", everything)
        for label, things in scored.items():
            report(f"  {label}", things)


if __name__ == "__main__":
    main()
