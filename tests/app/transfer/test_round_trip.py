"""Property tests of export and import, on memories with a few days of random history."""

import json
import random
from contextlib import suppress

import pytest

from robomem import BadInput, Memory, Settings
from robomem.memory import corrections
from robomem.records.episodes import Episode, Evidence
from robomem.records.json_values import plain
from robomem.records.observations import Sighting
from robomem.records.outcomes import Outcome, Trace
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from tests.support import percepts
from tests.support.fleets import noted, observe, said, seen
from tests.support.memories import at

pytestmark = pytest.mark.usefixtures("no_weights", "no_learning")

PEOPLE = ("Ana", "Ben", "Cleo", "Dev")
THINGS = ("blue mug", "red kettle")
PLACES = ("kitchen", "hall", "study")
DAY_S = 86_400
#: Summaries do not list evicted records of these types, so an import may bring them back.
_DROPPED_OUTRIGHT = {Task, Episode, Evidence, Outcome, Trace}


@pytest.fixture
def open_memory(tmp_path):
    opened = []

    def make(robot):
        settings = Settings(robot=robot, time_zone="UTC")
        opened.append(Memory.open(tmp_path / f"memory{len(opened)}", settings))
        return opened[-1]

    yield make
    for memory in opened:
        memory.close()


def live(memory, chance, days):
    """Each day brings some observations, and one thing that a user or a planner does."""
    for day in days:
        start_s, (one, other), thing = day * DAY_S, chance.sample(PEOPLE, 2), chance.choice(THINGS)
        observe(
            memory,
            said(start_s, one, f"Day {day} is for {other}, née 'Ö' \\ \"q\"."),
            said(start_s + 5, other, "So it is."),
            noted(start_s + 9, f"The {thing} is chipped."),
            *(seen(start_s + 600 * n, thing, chance.choice(PLACES)) for n in range(1, 4)),
        )
        moment = at(start_s + 7000)
        deed = chance.choice(
            ["rename", "merge", "split", "forget", "span", "pin", "action", "answer", "face"]
        )
        with suppress(BadInput):
            match deed:
                case "rename":
                    memory.rename(one, f"{one} {day}")
                case "merge":
                    memory.merge(one, other)
                case "split":
                    corrections.split(memory.store, corrections.find_entity(memory.store, one))
                case "forget":
                    memory.forget(one)
                case "span":
                    memory.forget_between(at(start_s + 3), at(start_s + 700))
                case "pin":
                    memory.pin(one)
                case "action":
                    memory.action("fetch", thing, "failure", "it slipped", at=moment)
                case "answer":
                    memory.outcome(memory.where(thing).answer_id, False, at=moment)
                case "face":
                    view = percepts.view(start_s + 8000, faces=[percepts.face(one, day)])
                    percepts.record(memory.store, view)


def exported(memory):
    return [json.dumps(plain(line)) for line in memory.export()]


def take(memory, lines):
    path = memory.store.folder.with_suffix(".jsonl")
    path.write_text("\n".join(lines))
    return memory.import_(path)


def records(memory):
    return {record.id: record for record in memory.store.scan()}


def reads(memory, times):
    recalls = [memory.reading.recall(time) for time in times]
    return [(recall.entities(), *map(recall.where, THINGS)) for recall in recalls]


@pytest.mark.parametrize("seed", range(4))
def test_an_import_in_any_order_gives_the_same_memory(open_memory, seed):
    chance, source = random.Random(seed), open_memory("a")
    live(source, chance, range(10))
    if seed % 2:
        source.consolidate(budget_mb=0.001)
    header, *lines = exported(source)

    copy = open_memory("a")
    take(copy, [header, *lines])
    assert records(copy) == records(source)
    assert take(copy, [header, *lines]).changed == 0
    times = [at(chance.uniform(0, 11 * DAY_S)) for _ in range(2)]
    assert reads(copy, times) == reads(source, times)

    shuffled = open_memory("b")
    take(shuffled, [header, *chance.sample(lines, len(lines))])
    assert records(shuffled) == records(source)
    assert [shuffled.store.files.read(e) for e in shuffled.store.scan(Evidence)] == [
        source.store.files.read(e) for e in shuffled.store.scan(Evidence)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_an_old_export_brings_back_nothing_that_was_erased_or_folded(open_memory, seed):
    chance, memory = random.Random(seed), open_memory("a")
    observe(memory, said(-DAY_S, "Zed", "My locker code is zebra."))
    live(memory, chance, range(5))
    old = exported(memory)
    memory.forget("Zed")
    memory.consolidate(budget_mb=0.001)
    new, before = exported(memory), records(memory)
    assert any(summary.folded for summary in memory.store.scan(Summary))

    take(memory, old)
    assert {type(r) for i, r in records(memory).items() if before.get(i) != r} <= _DROPPED_OUTRIGHT
    listed = {i for episode in memory.store.scan(Episode) for i in episode.observation_ids}
    assert listed <= before.keys()
    for first, second in ((old, new), (new, old)):
        other = open_memory("b")
        take(other, first)
        take(other, second)
        assert "zebra" not in str(exported(other))
        assert {s.id for s in other.store.scan(Sighting)} == {
            s.id for s in memory.store.scan(Sighting)
        }
