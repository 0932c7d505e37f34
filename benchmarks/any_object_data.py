"""The labelled pictures of the open-vocabulary benchmarks, and a disk cache for model outputs."""

import hashlib
import pickle
import zlib

import numpy as np
import yaml
from PIL import Image
from pipeline import DATA, Pipeline, argument_parser

#: The classes of `indoor_boxes` that are written as one word there.
INDOOR_NAMES = {
    "cabinetry": "cabinet",
    "coffeetable": "coffee table",
    "diningtable": "dining table",
    "pictureframe": "picture frame",
    "pottedplant": "potted plant",
    "tincan": "tin can",
    "tvmonitor": "tv",
    "wastecontainer": "waste container",
    "windowblind": "window blind",
}


def read_rgb(path):
    return np.asarray(Image.open(path).convert("RGB"))


def _labelled(name, parse):
    """Map each picture to its (class, box) pairs, with boxes in fractions of its size."""
    truth = {}
    for path in sorted((DATA / name / "images").glob("*.jpg")):
        labels = DATA / name / "labels" / f"{path.stem}.txt"
        rows = map(str.split, labels.read_text().splitlines()) if labels.exists() else ()
        truth[path] = [parse(path, row[0], np.array(row[1:], float)) for row in rows]
    return truth


def _box(numbers):
    """The box of a YOLO label, which is a centre and a size, or a polygon."""
    if len(numbers) == 4:
        return (*(numbers[:2] - numbers[2:] / 2), *(numbers[:2] + numbers[2:] / 2))
    points = numbers.reshape(-1, 2)
    return (*points.min(axis=0), *points.max(axis=0))


def coco():
    names = (DATA / "coco_boxes" / "classes.txt").read_text().splitlines()
    return _labelled("coco_boxes", lambda _, index, numbers: (names[int(index)], _box(numbers)))


def indoor():
    def parse(path, name, numbers):
        return INDOOR_NAMES.get(name, name), tuple(numbers / np.tile(Image.open(path).size, 2))

    return _labelled("indoor_boxes", parse)


def tools(part):
    """The "fit" or the "scored" half. Copies of one photo share a name, and so a half."""
    names = yaml.safe_load((DATA / "tool_boxes" / "data.yaml").read_text())["names"]
    truth = _labelled("tool_boxes", lambda _, i, numbers: (names[int(i)].lower(), _box(numbers)))
    half = ("fit", "scored").index(part)
    return {
        path: boxes
        for path, boxes in truth.items()
        if zlib.crc32(path.name.split(".rf.")[0].encode()) % 2 == half
    }


def classes_of(truth):
    return sorted({name for boxes in truth.values() for name, _ in boxes})


def pipeline_for(description, parser=None):
    """Return the pipeline and its arguments. With --cache, networks see each picture only once."""
    arguments = (parser or argument_parser(description)).parse_args()
    pipeline = Pipeline(description, ("objects", "open_vocabulary", "image_text"), arguments)
    if arguments.cache:
        for role, method in (
            ("open_vocabulary", "propose"),
            ("image_text", "embed_images"),
            ("appearance", "embed_images"),
        ):
            model = pipeline.models.get(role)
            setattr(model, method, _cached(getattr(model, method), arguments.cache / model.name))
    return pipeline, arguments


def _cached(function, folder):
    folder.mkdir(parents=True, exist_ok=True)

    def run(images):
        pixels = images if isinstance(images, list) else [images]
        path = folder / hashlib.sha256(b"".join(each.tobytes() for each in pixels)).hexdigest()
        if not path.exists():
            path.write_bytes(pickle.dumps(function(images)))
        return pickle.loads(path.read_bytes())

    return run
