"""Seeded properties of reads as of a time, and since one."""

import tempfile
from contextlib import closing, contextmanager
from datetime import timezone
from pathlib import Path

import msgspec
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from robomem.consolidation.summariser import Summariser
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.summaries import Summary
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.recalling import HOUR, World

THINGS, PEOPLE, ROOMS = ("mug", "keys"), ("Ana", "Ben"), ("hall", "study", "porch")
#: Each example builds a memory, so shrinking a failure would take minutes.
_QUICK = settings(max_examples=8, phases=[Phase.generate])
_HOURS = st.integers(0, 120)
_HAPPENINGS = st.dictionaries(
    _HOURS,
    st.tuples(
        st.sampled_from(["thing", "thing", "gone", "person", "speech", "fact", "merge"]),
        st.integers(0, 1),
        st.sampled_from(ROOMS),
    ),
    min_size=6,
    max_size=16,
)


@contextmanager
def lived(happenings, until_hour=None):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder) / "memory", robot="test-robot")) as store,
    ):
        world, tastes = World(store), {}
        with store.transaction():
            for name in PEOPLE:
                world.see(-HOUR, name, "hall")
            for hour, (kind, which, room) in sorted(happenings.items()):
                if until_hour is None or hour <= until_hour:
                    _happen(world, tastes, hour * HOUR, kind, which, room)
        yield world


def _happen(world, tastes, seconds, kind, which, room):
    person = world.id_of(PEOPLE[which])
    if kind == "thing":
        world.see(seconds, THINGS[which], room, "shelf")
    elif kind == "gone":
        world.see(seconds - 1, THINGS[which], room, "shelf")
        world.miss(seconds, THINGS[which], room)
    elif kind == "person":
        world.see(seconds, PEOPLE[which], room)
    elif kind == "speech":
        world.say(seconds, PEOPLE[which], f"I am in the {room}.", room)
    elif kind == "merge":
        world.merge(seconds, world.entity(seconds, "person", name=f"Nick {seconds}"), person)
    else:
        told = world.fact(seconds, person, f"likes the {room}")
        if person in tastes:
            world.supersede(tastes[person], told)
        tastes[person] = told


def reads(recall):
    found = []
    for name in (*THINGS, *PEOPLE):
        found += [recall.where(name), recall.where(name, usually=True), recall.first(name)]
        found += [recall.last(name), recall.count(name, "times"), recall.together(name)]
        try:
            found.append(recall.history(name))
        except BadInput:
            found.append(None)
    return [*found, recall.entities()]


def without_citations(value):
    if isinstance(value, dict):
        cited = ("evidence", "observation_ids")
        return {key: without_citations(item) for key, item in value.items() if key not in cited}
    return list(map(without_citations, value)) if isinstance(value, list | tuple) else value


@_QUICK
@given(_HAPPENINGS, _HOURS)
def test_a_read_as_of_a_time_equals_that_of_a_memory_which_stopped_then(happenings, hour):
    seconds = hour * HOUR + 60
    with lived(happenings) as whole, lived(happenings, hour) as stopped:
        assert reads(whole.recall(seconds)) == reads(stopped.recall(seconds))
        found = [w.recall(seconds).search("likes hall", k=100) for w in (whole, stopped)]
        assert {hit.id for hit in found[0]} == {hit.id for hit in found[1]}


@_QUICK
@given(_HAPPENINGS, _HOURS, st.randoms(use_true_random=False), st.booleans())
def test_folding_any_records_changes_no_read_at_any_time(happenings, hour, random, packed):
    seconds = hour * HOUR + 60
    with lived(happenings) as world:
        store, summariser = world.store, Summariser(world.store, timezone.utc)
        before = reads(world.recall(seconds))
        going = [record for record in store.select(*OBSERVATION_TYPES) if random.random() < 0.7]
        for record in going:
            summariser.summarise_day(summariser.day_of(record.time), {record.id: "keep_words"})
        if packed:
            summariser.pack(summary.id for summary in store.select(Summary))
        assert not store.get_many(record.id for record in going)
        after = reads(world.recall(seconds))
        plain = [without_citations(msgspec.to_builtins(each)) for each in (before, after)]
        assert plain[0] == plain[1]
        now = world.recall(seconds).snapshot
        for hit in (hit for answer in after for hit in getattr(answer, "evidence", ())):
            assert now.get([hit.id])
            assert (hit.end or hit.time) <= now.at


@_QUICK
@given(_HAPPENINGS, _HOURS, st.randoms(use_true_random=False))
def test_a_read_since_a_time_has_all_that_came_later_and_nothing_earlier(happenings, hour, random):
    since_s, end_s = hour * HOUR - 60, 121 * HOUR
    since = at(since_s)
    with lived(happenings) as world:
        summariser = Summariser(world.store, timezone.utc)
        for record in world.store.select(*OBSERVATION_TYPES):
            if random.random() < 0.4:
                summariser.summarise_day(summariser.day_of(record.time), {record.id: "keep_words"})
        whole, cut = world.recall(end_s), world.recall(end_s, since=since_s)
        for types in (OBSERVATION_TYPES, [Fact]):
            found = [
                sorted((r.time, r.type) for r in recall.snapshot.select(*types))
                for recall in (whole, cut)
            ]
            assert found[1] == [each for each in found[0] if each[0] >= since]
        results = reads(cut)
        assert [e.name for e in results[-1]] == [e.name for e in whole.entities()]
        hits = [hit for result in results for hit in getattr(result, "evidence", ())]
        hits += cut.search("likes hall shelf", k=100)
        records = cut.snapshot.visible(world.store.scan(*OBSERVATION_TYPES, Fact, Summary))
        assert [each for each in (*hits, *records) if each.time < since] == []
        for name in (*THINGS, *PEOPLE):
            windowed = whole.count(name, "times", since=since)
            assert cut.count(name, "times").value == windowed.value
