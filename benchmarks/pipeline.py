"""What the perception benchmarks share: the real pipeline, split where percepts pass."""

import argparse
import os
import tempfile
from collections import Counter
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from PIL import Image

from robomem import Memory, Settings
from robomem.app.ingestion.pipelines import Perceiver, PipelineFactory
from robomem.app.ingestion.recorder import Recorder
from robomem.app.models import Models
from robomem.records.percepts import Percept, SpeechPercept
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S, to_ns
from robomem.sources.opening import open_source

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data"))
START_NS = to_ns(datetime(2026, 3, 2, 9, tzinfo=timezone.utc))
HOUR_NS = 3600 * NS_PER_S


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--models", choices=("default", "permissive"), default="default")
    parser.add_argument("--cache", type=Path, help="keep percepts here, to rerun memory alone")
    return parser


class Pipeline:
    models_type, senses_type = Models, PipelineFactory

    def __init__(self, description, roles, arguments=None):
        arguments = arguments or argument_parser(description).parse_args()
        self.settings = Settings(
            model_set=arguments.models,
            models=os.environ.get("ROBOMEM_MODELS", str(ROOT / "build" / "test-models")),
            fall_back=False,
            captions=False,
            threads=1,
            time_zone="UTC",
        )
        self.models = self.models_type(self.settings)
        self._cache = arguments.cache and arguments.cache / arguments.models
        for role in roles:
            status = self.models.library.status(role, self.models.name(role))
            for file, digest in status.hashes.items():
                print(f"{status.name}/{file} {digest}")

    def perceive(self, name, signals):
        """The percepts of signals that start at `START_NS`."""
        kept = self._cache and self._cache / f"{name}.msgpack"
        if kept and kept.exists():
            return msgspec.msgpack.decode(kept.read_bytes(), type=list[Percept])
        perceiver = Perceiver(self.senses_type(self.settings, self.models))
        percepts = [percept for signal in signals for percept in perceiver.take(signal)]
        percepts += perceiver.finish()
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(msgspec.msgpack.encode(percepts))
        return percepts

    def perceive_file(self, path):
        def signals():
            yield from open_source(path).signals(START_NS)

        return self.perceive(str(path.relative_to(DATA)), signals())

    def perceive_photo(self, path, seconds=2):
        """A photo held before the camera."""

        def frames():
            rgb = np.asarray(Image.open(path).convert("RGB"))
            for look in range(2 * seconds):
                yield Frame(START_NS + look * NS_PER_S // 2, rgb)

        return self.perceive(str(path.relative_to(DATA)), frames())

    @contextmanager
    def memory(self):
        with tempfile.TemporaryDirectory() as folder, Memory.open(folder, self.settings) as memory:
            memory.models.library = self.models.library
            yield memory


def later(percepts, offset_ns):
    """The same percepts, later."""
    for percept in percepts:
        moved = replace(percept, stamp_ns=percept.stamp_ns + offset_ns)
        if isinstance(moved, SpeechPercept):
            yield replace(moved, end_ns=moved.end_ns + offset_ns)
        else:
            faces = [
                replace(face, mouth=tuple((t + offset_ns, gap) for t, gap in face.mouth))
                for face in moved.faces
            ]
            yield replace(moved, faces=tuple(faces))


def remember(memory, percepts, hour=0):
    """Write percepts as a recording of their own, as `robomem ingest` does."""
    recorder = Recorder(memory.write_path, f"recording {hour}")
    for percept in later(percepts, hour * HOUR_NS):
        recorder.add(percept)
    recorder.finish()


def hour_of(record):
    return (to_ns(record.time) - START_NS) // HOUR_NS


def pairwise_f1(truths, guesses):
    """F1, precision and recall over pairs. A guess of None is alone in its cluster."""

    def pairs(labels):
        return sum(n * (n - 1) // 2 for n in Counter(labels).values())

    placed = [(t, g) for t, g in zip(truths, guesses, strict=True) if g is not None]
    right, claimed = pairs(placed), pairs(g for _, g in placed)
    precision, recall = right / max(claimed, 1), right / max(pairs(truths), 1)
    return 2 * precision * recall / max(precision + recall, 1e-9), precision, recall
