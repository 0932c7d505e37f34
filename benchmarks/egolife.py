"""Memories of real text: EgoLife's first lines, all of it, and ten copies of it end to end.

EgoLife has speech and notes but no objects, so a made-up sighting follows every twentieth line.
The memories hold no facts, which would take hours to learn.

Usage: python -m benchmarks.egolife
"""

import json
import lzma
import os
import random
import shutil
import tempfile
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from robomem import Memory, Settings
from robomem.memory.job_kinds import FACTS
from robomem.models.text import SentenceEmbedder

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ROBOMEM_DATA", ROOT.parent / "shared" / "data")) / "UNSTATED_egolife"
SIZES = ("small", "1x", "10x")
SMALL_LINES, COPIES = 500, 10
SPAN = timedelta(days=3)
THINGS = ("mug", "kettle", "laptop", "phone", "screwdriver", "marker", "umbrella", "charger")
PLACES = ("kitchen", "living room", "office", "courtyard")
_SUPPORTS = ("table", "shelf", "counter")


def lines():
    with lzma.open(DATA / "observations.jsonl.xz", "rt") as file:
        return list(map(json.loads, file))


def questions():
    return list(map(json.loads, (DATA / "questions.jsonl").read_text().splitlines()))


def shifted(log, copy):
    """The same lines, `copy` times three days later."""
    for line in log:
        time = datetime.fromisoformat(line["time"]) + copy * SPAN
        yield line | {"time": time.isoformat(), "id": f"{line['id']}.{copy}"}


def write_log(path, log):
    path.write_text("".join(json.dumps(line) + "\n" for line in log))
    return path


def _with_sightings(log):
    chance, spots = random.Random(0), {}
    for number, line in enumerate(log):
        yield line
        if number % 20 == 0:
            thing = THINGS[number // 20 % len(THINGS)]
            if thing not in spots or chance.random() < 0.1:
                spots[thing] = chance.randrange(len(PLACES)), chance.randrange(len(_SUPPORTS))
            place, support = spots[thing]
            yield {
                **{"type": "sighting", "time": line["time"], "id": f"s{number}", "label": thing},
                **{"place": PLACES[place], "on": _SUPPORTS[support]},
                "position": [5 * place + support, THINGS.index(thing) / 10, 0.8],
            }


def folder_of(size):
    return ROOT / "build" / "bench" / f"egolife-{size}"


def opened(folder):
    return Memory.open(folder, Settings.from_environment(time_zone="UTC"))


def drop_fact_jobs(memory):
    queue = memory.store.jobs
    queue.finish(queue.due(FACTS, queue.count(FACTS)))


def ready(size):
    """The folder of a memory of that size, made if need be. Copy it before changing it."""
    if not folder_of(size).exists():
        _build(SIZES[: SIZES.index(size) + 1])
    return folder_of(size)


def _build(sizes):
    """Grows one memory, and copies it at each size. The copies' texts are embedded only once."""
    log, vectors, embed = list(_with_sightings(lines())), {}, SentenceEmbedder.embed_texts

    def embed_once(model, texts):
        new = [text for text in texts if text not in vectors]
        vectors.update(zip(new, embed(model, new), strict=True))
        return [vectors[text] for text in texts]

    parts = {
        "small": [islice(log, SMALL_LINES)],
        "1x": [log],
        "10x": (shifted(log, copy) for copy in range(1, COPIES)),
    }
    folder_of("").parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=folder_of("").parent) as scratch,
        patch.object(SentenceEmbedder, "embed_texts", embed_once),
    ):
        grown, copy = Path(scratch, "grown"), Path(scratch, "copy")
        for size in sizes:
            with opened(grown) as memory:
                for part in parts[size]:
                    memory.ingest(write_log(Path(scratch, "log.jsonl"), part), wait=False)
                drop_fact_jobs(memory)
            if not folder_of(size).exists():
                shutil.copytree(grown, copy).rename(folder_of(size))


if __name__ == "__main__":
    print(ready(SIZES[-1]))
