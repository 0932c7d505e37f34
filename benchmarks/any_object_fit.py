"""Fits the weights in `perception/vision/naming.py`, on coco_boxes and half of tool_boxes."""

import numpy as np
from any_object_data import classes_of, coco, pipeline_for, read_rgb, tools
from scipy.optimize import minimize

from robomem.perception.vision.naming import Crop, Opinions, as_scanned
from robomem.records.boxes import area, grown, iou, pixels, scaled

BOXES_PER_PICTURE, CLASSES_PER_BOX = 10, 3


def is_right(name, box, truth):
    """Whether a box shows what a name says: needle-nose pliers are pliers too."""
    return any(
        other.replace("spanner", "wrench").endswith(name.replace("spanner", "wrench"))
        and iou(box, true_box) >= 0.4
        for other, true_box in truth
    )


def examples(pipeline, truth):
    """Yield the features and the truth of each picture's best boxes, under their best classes."""
    namer, fast_detector = pipeline.models.box_judge, pipeline.models.get("objects")
    classes = [name for name in classes_of(truth) if name not in ("person", "hand")]
    for path, labelled in truth.items():
        rgb = read_rgb(path)
        proposals = namer.detector().propose(rgb)
        size = 1 / rgb.shape[1], 1 / rgb.shape[0]
        fast = [(b.label, b.score, scaled(b.xyxy, *size)) for b in fast_detector.detect(rgb)]
        # A class of the fast detector is wrong wherever the labels do not have it.
        names = [*dict.fromkeys([*classes, *(f[0] for f in fast if namer.label_of(f[0]))])]
        columns = [namer.column(name) for name in names]
        words = [word for _, added in columns for word in added]
        listed = len(namer.terms())
        index = [listed + words.index(added[0]) if added else at for at, added in columns]
        logits = namer.detector_logits(proposals, words)
        chosen = []
        for row in np.argsort(-logits[:, index].max(axis=1))[:100]:
            if all(iou(proposals.boxes[row], proposals.boxes[other]) < 0.3 for other in chosen):
                chosen.append(row)
        for row in chosen[:BOXES_PER_PICTURE]:
            if logits[row, index].max() < -5:
                break
            box = as_scanned(proposals, row).box
            crop = namer.look_at(rgb, box, words)
            for which in np.argsort(-logits[row, index])[:CLASSES_PER_BOX]:
                # As in a search, a class competes with the vocabulary and not with other classes.
                terms = [*dict.fromkeys([*range(listed), index[which]])]
                agreeing = [f[1] for f in fast if f[0] == names[which] and iou(f[2], box) > 0.5]
                score = np.full(len(terms), max(agreeing, default=0.0))
                features = Opinions(logits[row, terms]).features()
                seen = Crop(crop.logits[terms], crop.clarity)
                features += Opinions(logits[row, terms], seen, score).features()
                at = terms.index(index[which])
                yield [each[at] for each in features], is_right(names[which], box, labelled)


def likeness_examples(namer, truth):
    """Yield the features of a cut-out thing and another picture's box, and if they match."""
    boxes, cut_outs = {}, {}
    for path, labelled in truth.items():
        rgb = read_rgb(path)
        proposals = namer.detector().propose(rgb)
        best = namer.detector_logits(proposals).max(axis=1)
        boxes[path] = []
        for name, box in labelled:
            alike = [i for i, other in enumerate(proposals.boxes) if iou(other, box) > 0.5]
            if alike and name not in ("person", "hand") and area(box) > 0.01:
                boxes[path].append((name, as_scanned(proposals, max(alike, key=best.__getitem__))))
                around = grown(scaled(box, rgb.shape[1], rgb.shape[0]), 1.4)
                cut_outs.setdefault(name, (path, rgb[pixels(around, rgb.shape)]))
    for name, (source, example) in cut_outs.items():
        others = [pair for path, pairs in boxes.items() if path != source for pair in pairs]
        if any(other == name for other, _ in others):
            features = namer.likeness_features(example, [box for _, box in others])
            for row, (other, _) in zip(np.transpose(features), others, strict=True):
                yield row, other.split()[-1] == name.split()[-1]


def fit(title, sets, columns=slice(None)):
    """Fit a logistic regression in which each set of examples has the same weight."""
    features, right = map(np.array, zip(*(row for rows in sets for row in rows), strict=True))
    shares = np.concatenate(
        [np.full(len(rows), len(right) / len(sets) / len(rows)) for rows in sets]
    )
    rows = np.column_stack([features[:, columns], np.ones(len(right))])

    def loss(weights):
        logits = rows @ weights
        return (
            shares @ (np.logaddexp(0, logits) - right * logits) + 0.01 * (weights[:-1] ** 2).sum()
        )

    weights = minimize(loss, np.zeros(rows.shape[1])).x
    probabilities = 1 / (1 + np.exp(-rows @ weights))
    print(f"{title} = {tuple(weights.round(2).tolist())}  # {right.sum()} right of {len(right)}")
    for low, high in ((0.1, 0.3), (0.3, 0.5), (0.5, 0.8), (0.8, 1.0)):
        band = right[(probabilities > low) & (probabilities <= high)]
        print(f"  {low} to {high}: {band.sum()} of {len(band)}")


def main():
    pipeline, _ = pipeline_for(__doc__)
    sets = coco(), tools("fit")
    named = [list(examples(pipeline, truth)) for truth in sets]
    fit("_QUICK_WEIGHTS", named, slice(2))
    fit("_CONFIRMED_WEIGHTS", named, slice(2, None))
    namer = pipeline.models.box_judge
    fit("_LIKENESS_WEIGHTS", [list(likeness_examples(namer, truth)) for truth in sets])


if __name__ == "__main__":
    main()
