"""Kills a writing process at random moments, and compares what is left with an unbroken run.

Each victim is forked from a process that has run the work once, and so holds the text models'
outputs. The kills then fall in the store and the memory layer, and not in a network. The
recordings are made-up percepts.
"""

import argparse
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import closing
from functools import cache
from pathlib import Path

from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from robomem import Memory, Settings
from robomem.app.ingestion import ingest
from robomem.app.ingestion.recorder import Recorder
from robomem.app.live.deliveries import Deliveries
from robomem.app.models import Models, library_for
from robomem.models import thresholds
from robomem.records.observations import Utterance
from robomem.sources import opening
from robomem.store.integrity import check
from robomem.store.scope import Scope
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.percepts import THRESHOLDS, speech, vector
from tests.support.scripts import Reel, household_log, visit

SETTINGS = Settings.from_environment(
    robot="robot", time_zone="UTC", captions=False, open_vocabulary=False, threads=1
)
_LOG_BATCH_LINES = 8


class Replayed:
    """A model that runs once for each input."""

    def __init__(self, model):
        self._model, self._outputs = model, {}

    def __getattr__(self, name):
        member = getattr(self._model, name)
        if not callable(member):
            return member

        def replay(*arguments):
            if (key := repr((name, arguments))) not in self._outputs:
                self._outputs[key] = member(*arguments)
            return self._outputs[key]

        return replay


class Pictures:
    name = "pictures"

    def embed_images(self, images):
        return [vector(self.name, str(image.sum())) for image in images]


def stand_in(reels):
    library, open_source = library_for(SETTINGS), opening.open_source

    @cache
    def model(role):
        if role == "image_text":
            return Pictures()
        return Replayed(library.load(role, library.choose(role)))

    Models.get = lambda _, role: model(role)
    thresholds.thresholds_for = lambda _: THRESHOLDS
    ingest.Perceiver.take = lambda _, percept: [percept]
    ingest._LOG_BATCH_LINES = _LOG_BATCH_LINES  # so that a short log is several transactions
    opening.open_source = lambda paths, options: (
        reels.get(str(paths[0])) or open_source(paths, options)
    )


class Files:
    """A log, two recordings and a note. Each is acknowledged when its call returns."""

    def __init__(self, log):
        self._steps = [
            lambda memory: memory.ingest(log),
            lambda memory: memory.ingest("first", at(9000)),
            lambda memory: memory.ingest("second", at(9100)),
            lambda memory: memory.remember(
                "The spare key is in the blue vase.", at=at(9200), wait=False
            ),
            lambda memory: memory.learn(),
        ]

    def run(self, memory, acknowledge):
        for number, step in enumerate(self._steps):
            step(memory)
            acknowledge(number)

    def owed(self, memory, _number):
        """What later steps never take away. They may replace a gallery's vectors and crops."""
        kept = (r for r in memory.store.scan() if r.type not in ("sample", "evidence", "fact"))
        return {record.id for record in kept}

    def contents(self, memory):
        """Every record and file, the text vectors, and what the keyword index finds."""
        store, lines = memory.store, {line["id"]: line for line in memory.export()}
        vectors = store.vectors.get(list(lines), memory.write_path.indexer._embedder().name)
        found = store.words.search(
            "tea key mug cup kitchen", Scope([*{*map(type, store.scan())}]), store.size()
        )
        files = sorted(path.name for path in store.folder.glob("evidence/*/*"))
        return lines, vectors, sorted(dict(found)), files


class Live:
    """Numbered percepts, stored as the memory node does. Each is acknowledged by its receipt."""

    def __init__(self, percepts):
        self._percepts = percepts

    def run(self, memory, acknowledge):
        deliveries, recorder = Deliveries(memory.store), Recorder(memory.write_path, "live")
        for number, percept in enumerate(self._percepts):
            if deliveries.admit("sender", number + 1, 1):
                with deliveries.storing("sender", number + 1):
                    recorder.add(percept)
            acknowledge(number)
        recorder.finish()

    def owed(self, memory, _number):
        return {utterance.id for utterance in memory.store.scan(Utterance)}

    def contents(self, memory):
        """A live robot that restarts begins a new episode, so only the words must be equal."""
        return [(said.id, said.text) for said in memory.store.select(Utterance)]


def talkative(rng):
    chatter = [speech("cy", 20 + 4 * number, f"Number {number}.") for number in range(30)]
    return [*visit(rng, 0), *chatter]


def victim(work, folder, after_s):
    """The last step that was acknowledged, or -1; whether it was killed; how long it ran."""
    reader, writer = os.pipe()
    began = time.monotonic()
    if not (pid := os.fork()):
        try:
            with Memory.open(folder, SETTINGS) as memory:
                work.run(memory, lambda number: os.write(writer, b"%d " % number))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    if after_s is not None:
        time.sleep(after_s)
        os.kill(pid, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with os.fdopen(reader) as pipe:
        last = max(map(int, pipe.read().split()), default=-1)
    if status > 0:
        raise SystemExit("the work failed")
    return last, status == -signal.SIGKILL, time.monotonic() - began


def measure(work, kills, rng, scratch):
    owed = {-1: set()}
    with Memory.open(scratch / "unbroken", SETTINGS) as memory:
        work.run(memory, lambda number: owed.update({number: work.owed(memory, number)}))
        expected, types = work.contents(memory), Counter(r.type for r in memory.store.scan())
    lasts_s = victim(work, scratch / "timed", None)[2]
    tally, during = Counter(kills=0, lost=0, damaged=0, compared=0, different=0), Counter()
    while tally["kills"] < kills:
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            folder, acknowledged, before = Path(name), -1, tally["kills"]
            for _ in range(rng.choice((1, 1, 1, 2))):  # some are killed again as they recover
                last, was_killed, _ = victim(work, folder, rng.uniform(0, lasts_s))
                acknowledged = max(acknowledged, last)
                if not was_killed:
                    break
                tally["kills"] += 1
                during[last + 1] += 1
                with closing(Store(folder, robot=SETTINGS.robot)) as store:
                    tally["lost"] += len(owed[acknowledged] - {r.id for r in store.scan()})
                tally["damaged"] += not check(folder).ok
                if tally["kills"] == kills:
                    break
            if tally["kills"] > before:
                with Memory.open(folder, SETTINGS) as memory:
                    work.run(memory, lambda _: None)
                    tally["compared"] += 1
                    tally["different"] += work.contents(memory) != expected
    return {**tally, "kills_by_step": dict(sorted(during.items())), "records": dict(types)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="during the ingest of files")
    parser.add_argument("--live-kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    # tqdm's own lock is shared across a fork, and a victim that died with it would stop us all.
    tqdm.set_lock(threading.RLock())
    tqdm.monitor_interval = 0
    stand_in({"first": Reel("first", visit(rng, 9000)), "second": Reel("second", visit(rng, 9100))})
    faults = 0
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log.jsonl")
        log.write_text("\n".join(map(json.dumps, household_log(rng, 24))))
        for work, kills in (
            (Files(log), arguments.kills),
            (Live(talkative(rng)), arguments.live_kills),
        ):
            scratch = Path(name, type(work).__name__.lower())
            result = measure(work, kills, rng, scratch)
            print(json.dumps({"work": scratch.name, **result}), flush=True)
            faults += result["lost"] + result["damaged"] + result["different"]
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
