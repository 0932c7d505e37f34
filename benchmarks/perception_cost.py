"""The CPU time of perception against the plain pipeline's (`plain.py`), with the quality of both.

Both sides run on one thread, on the reel of `reel.py`. Ours takes ten frames a second, as the
vision node does, and pays for the image vectors that its memory queues. Neither side counts making
the frames, loading models or writing the memory, and neither runs scans, second hearings or
captions. The plain side takes minutes, so its figures are kept and used again until its code, the
libraries or the processor change.
"""

import csv
import json
import sys
import time
from argparse import Namespace
from collections import Counter
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

import identity
import jiwer
import numpy as np
import objects
import plain
from huggingface_hub import hf_hub_download
from live_corridor import Corridor
from pipeline import DATA, ROOT, START_NS, Pipeline, argument_parser, remember
from reel import Reel
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from robomem.app.ingestion.pipelines import Perceiver
from robomem.app.ingestion.recorder import Recorder
from robomem.memory.job_kinds import IMAGE_VECTOR
from robomem.models.checksums import short_hash
from robomem.models.mapped_graphs import instruction_sets
from robomem.records.boxes import iou, scaled
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S
from robomem.sources.options import SourceOptions

ROLES = ("objects", "faces", "appearance", "image_text", "voice_activity", "speech", "voices")
MOST_RATIO, MOST_POINTS_LOST = 1 / 15, 2.0
PLAIN_FIGURES = ROOT / "build" / "bench" / "plain"
#: How long the robot drives along the live benchmark's wall of labelled photos.
_CORRIDOR_S = 150


class Meter:
    """Adds up CPU time by part. Time in a part within another counts for the inner one alone."""

    def __init__(self):
        self.cpu_s, self.calls = Counter(), Counter()

    @contextmanager
    def part(self, name):
        started_s, counted_s = time.process_time(), self.cpu_s.total()
        yield
        self.cpu_s[name] += time.process_time() - started_s - (self.cpu_s.total() - counted_s)
        self.calls[name] += 1

    @contextmanager
    def watching(self, models):
        methods = {
            "object detector": (models.get("objects"), "detect"),
            "face detector": (models.get("faces"), "detect"),
            "face vectors": (models.get("faces"), "embed"),
            "lips": (models.get("faces"), "mouth_opening"),
            "appearance vectors": (models.get("appearance"), "embed_images"),
            "image vectors": (models.get("image_text"), "embed_images"),
        }
        for name, (model, method) in methods.items():
            setattr(model, method, self.part(name)(getattr(model, method)))
        yield
        for model, method in methods.values():
            delattr(model, method)


def frame_rate_hz(pipeline):
    is_plain = isinstance(pipeline, plain.PlainPipeline)
    return plain.RATE_HZ if is_plain else round(SourceOptions().frame_rate_hz)


def perceive(pipeline, reel, meter):
    is_plain, rate_hz = isinstance(pipeline, plain.PlainPipeline), frame_rate_hz(pipeline)
    perceiver, percepts = Perceiver(pipeline.senses_type(pipeline.settings, pipeline.models)), []
    image_text = pipeline.models.get("image_text")
    for signal in reel.signals(START_NS, rate_hz):
        with meter.part("tracking and the rest" if isinstance(signal, Frame) else "hearing"):
            percepts += perceiver.take(signal)
            if is_plain and isinstance(signal, Frame):
                image_text.embed_images([signal.rgb])
    with meter.part("hearing"):
        return percepts + perceiver.finish()


def cost(pipeline, reel):
    for role in ROLES:
        pipeline.models.get(role)
    pipeline.models.get("image_text").embed_images([np.zeros((8, 8, 3), np.uint8)])  # loads it
    meter = Meter()
    with meter.watching(pipeline.models), pipeline.memory() as memory:
        percepts = perceive(pipeline, reel, meter)
        recorder = Recorder(memory.write_path, "reel")
        for percept in percepts:
            recorder.add(percept)
            if not isinstance(pipeline, plain.PlainPipeline):
                # Embed images as they come, before any crop is replaced.
                memory.write_path.jobs.run_all([IMAGE_VECTOR])
        recorder.finish()
        found = {kind: len(memory.entities(kind)) for kind in ("person", "object")}
    speech = [percept for percept in percepts if isinstance(percept, SpeechPercept)]
    return {
        "cpu_s": meter.cpu_s.total(),
        "parts_cpu_s": dict(meter.cpu_s),
        "calls": dict(meter.calls),
        "people": found["person"],
        "objects": found["object"],
        "words": sum(len(percept.text.split()) for percept in speech),
        "speech_s": sum(percept.end_ns - percept.stamp_ns for percept in speech) / NS_PER_S,
    }


def identity_f1(pipeline, samples):
    return fmean(identity.score(pipeline, samples, seed)[0] for seed in identity.SEEDS)


def detection_f1(pipeline):
    """Of the objects that are handed to memory with an appearance, at an overlap of one half."""
    folder = DATA / "coco_boxes"
    names = (folder / "classes.txt").read_text().splitlines()
    with (folder / "images.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "val" in row["coco_split"]]
    right = claimed = labelled = 0
    for photo in (folder / "images" / row["file"] for row in rows):
        views = pipeline.perceive_photo(photo)
        things = {seen.track: seen for view in views for seen in view.objects if seen.appearance}
        truths = [
            (names[int(n)], scaled((x - w / 2, y - h / 2, x + w / 2, y + h / 2), *size))
            for size in [(views[0].width, views[0].height)]
            for n, x, y, w, h in np.loadtxt(folder / "labels" / f"{photo.stem}.txt", ndmin=2)
            if names[int(n)] != "person"
        ]
        claimed, labelled = claimed + len(things), labelled + len(truths)
        for seen in sorted(things.values(), key=lambda seen: -seen.score):
            fits = [t for t in truths if t[0] == seen.label and iou(t[1], seen.xyxy) >= 0.5]
            if fits:
                truths.remove(fits[0])
                right += 1
    return 2 * right / (claimed + labelled)


def objects_not_doubled(pipeline):
    """Of the kitchen's entities after two passes, the share from the first; both orders."""
    paths = sorted(objects.FOLDER.glob("*.color.jpg"))
    even, odd = paths[::2], paths[1::2]
    found, added = np.add(
        objects.run(pipeline, "even then odd", even, odd[::-1]),
        objects.run(pipeline, "odd then even", odd, even[::-1]),
    ).tolist()
    return found / (found + added)


def corridor_objects(pipeline):
    """The objects remembered by a moving camera, against the labels of the photos that it saw."""
    corridor = Corridor(2 * _CORRIDOR_S)
    frames = corridor.frames(START_NS, frame_rate_hz(pipeline), _CORRIDOR_S)
    with pipeline.memory() as memory:
        remember(memory, pipeline.perceive("corridor", frames))
        placed = [each for each in memory.entities("object") if each.position]
        claims = corridor.claims((each.label, each.position.xyz) for each in placed)
    true = len(claims.keys() - {None})
    labelled = sum(thing.appears_s < _CORRIDOR_S for thing in corridor.things)
    return {"labelled": labelled, "true": true, "unlabelled or doubled": claims.total() - true}


def word_accuracy(pipeline):
    spellings = Path(hf_hub_download("openai/whisper-base", "normalizer.json"))
    normalise = EnglishTextNormalizer(json.loads(spellings.read_bytes()))
    with (DATA / "librispeech" / "transcripts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "test" in row["subset"]]
    heard = [pipeline.perceive_file(DATA / "librispeech" / row["file"]) for row in rows]
    return 1 - jiwer.wer(
        [normalise(row["transcript"]) for row in rows],
        [normalise(" ".join(percept.text for percept in percepts)) for percepts in heard],
    )


def quality(pipeline):
    """In points of a hundred; more is better."""
    people = {
        "identity F1, london_faces": identity.faces(pipeline, "london_faces", "scored"),
        "identity F1, ros4hri_faces": identity.faces(pipeline, "ros4hri_faces", "all"),
        "identity F1, LibriSpeech voices": identity.voices(pipeline, "scored"),
    }
    shares = {
        **{name: identity_f1(pipeline, samples) for name, samples in people.items()},
        "object F1, COCO val2017": detection_f1(pipeline),
        "objects not doubled, kitchen": objects_not_doubled(pipeline),
        "words right, LibriSpeech test-other": word_accuracy(pipeline),
    }
    return {name: 100 * share for name, share in shares.items()}


def report(figures):
    """Prints the table, and returns whether every target is met."""
    base, ours = figures["plain"], figures["ours"]

    def row(name, before, after, note=""):
        print(f"{name:<38}{before:>8.1f}{after:>8.1f}  {note}")

    print(
        f"\n{figures['reel_s']:.0f} s of reel: the camera moves for {figures['moving_s']:.0f} s, "
        f"and there is speech for {ours['speech_s']:.0f} s\n{'':<38}{'plain':>8}{'ours':>8}"
    )
    for part, cpu_s in base["parts_cpu_s"].items():
        row(f"CPU s, {part}", cpu_s, ours["parts_cpu_s"].get(part, 0.0))
    row(
        "CPU s in all",
        base["cpu_s"],
        ours["cpu_s"],
        f"1/{1 / figures['ratio']:.1f} (target 1/{1 / MOST_RATIO:.0f})",
    )
    print(f"{'  without image vectors on either side':<56}1/{1 / figures['ratio_no_siglip']:.1f}")
    for name in ("people", "objects", "words"):
        row(f"{name} remembered from the reel", base[name], ours[name])
    for name, count in base["corridor"].items():
        row(f"corridor objects, {name}", count, ours["corridor"][name])
    finds_as_many = ours["corridor"].get("true", 0) >= base["corridor"].get("true", 0)
    lost = {name: points - ours["quality"][name] for name, points in base["quality"].items()}
    for name, points in lost.items():
        note = f"{0 - points:+.1f} (target -{MOST_POINTS_LOST:.0f} or better)"
        row(name, base["quality"][name], ours["quality"][name], note)
    is_as_good = finds_as_many and max(lost.values(), default=0) <= MOST_POINTS_LOST
    return figures["ratio"] <= MOST_RATIO and is_as_good


def kept(measure, fresh, *key):
    """Return a figure of the plain side from an earlier run, or else measure and keep it."""
    code = [Path(module.__file__).read_text() for module in (plain, sys.modules[Reel.__module__])]
    libraries = [version(name) for name in ("onnxruntime", "ctranslate2", "faster-whisper")]
    path = PLAIN_FIGURES / f"{short_hash(code, libraries, instruction_sets(), key)}.json"
    if path.exists() and not fresh:
        print(f"plain: {key[0]} as measured on {time.ctime(path.stat().st_mtime)}")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--out", type=Path, help="write the figures here, as JSON")
    parser.add_argument("--quick", action="store_true", help="1 s of each scene, and no quality")
    parser.add_argument("--no-quality", action="store_true", help="measure CPU time alone")
    parser.add_argument("--fresh", action="store_true", help="measure the plain side again")
    arguments = parser.parse_args()
    reel = Reel(1.0) if arguments.quick else Reel()
    figures = {"models": arguments.models, "reel_s": reel.duration_s, "moving_s": reel.moving_s}
    for side, kind in (("plain", plain.PlainPipeline), ("ours", Pipeline)):
        cache = arguments.cache and arguments.cache / side
        pipeline = kind(__doc__, ROLES, Namespace(models=arguments.models, cache=cache))
        measures = {"cost": partial(cost, pipeline, reel)}
        if not (arguments.quick or arguments.no_quality):
            measures["corridor"] = partial(corridor_objects, pipeline)
            measures["quality"] = partial(quality, pipeline)
        found = {"corridor": {}, "quality": {}}
        for name, measure in measures.items():
            key = name, arguments.models, reel.duration_s
            found[name] = kept(measure, arguments.fresh, *key) if side == "plain" else measure()
        figures[side] = found.pop("cost") | found
        print(f"{side}: {figures[side]['cpu_s']:.1f} s of CPU", flush=True)
    base, ours = figures["plain"], figures["ours"]
    figures["ratio"] = ours["cpu_s"] / base["cpu_s"]
    figures["ratio_no_siglip"] = (ours["cpu_s"] - ours["parts_cpu_s"]["image vectors"]) / (
        base["cpu_s"] - base["parts_cpu_s"]["image vectors"]
    )
    figures["targets_met"] = report(figures)
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
