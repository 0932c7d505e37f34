"""Seeded properties: ingesting again, after any interruption, gives what an unbroken run does."""

import random
from contextlib import suppress

import pytest

from robomem.app.ingestion import ingest
from robomem.memory.indexing import Indexer
from tests.support.guarded import ingest_lines
from tests.support.memories import at
from tests.support.scripts import Reel, household_log, visit


def contents(memory):
    lines = {line["id"]: {**line, "origin": ""} for line in list(memory.export())[1:]}
    return lines, sorted(path.name for path in memory.store.folder.glob("evidence/*/*"))


@pytest.mark.parametrize("seed", range(6))
def test_a_log(open_memory, monkeypatch, seed):
    rng, unbroken, broken = random.Random(seed), open_memory("a"), open_memory("b")
    lines = household_log(rng, 24)
    monkeypatch.setattr(ingest, "_LOG_BATCH_LINES", 6)
    ingest_lines(unbroken, *lines)
    save, batches = Indexer.save, iter(range(rng.randrange(4), -1, -1))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Indexer, "save", lambda *arguments: save(*arguments) / next(batches))
        ingest_lines(broken, *lines)
    ingest_lines(broken, *lines)
    assert contents(broken) == contents(unbroken)
    sequence = broken.store.sequence
    assert ingest_lines(broken, *rng.sample(lines, 12)).already_ingested
    assert broken.store.sequence == sequence


@pytest.mark.parametrize("seed", range(3))
def test_a_recording_that_changes_what_an_earlier_one_left(open_memory, seed):
    rng, unbroken, broken = random.Random(seed), open_memory("a"), open_memory("b")
    first, second = visit(rng, 0, 4), visit(rng, 100, 4)
    for memory, stops in ((unbroken, []), (broken, rng.sample(range(1, len(second)), 2))):
        ingest.ingest_source(memory.write_path, Reel("first", first), "first", at(), False)
        for stop in (*stops, None):
            with suppress(KeyboardInterrupt):
                ingest.ingest_source(
                    memory.write_path, Reel("second", second, stop), "second", at(100), False
                )
    assert contents(broken) == contents(unbroken)
    assert broken.check().damage == ()
