"""Reads that may use nothing from before a time."""

from msgspec.structs import replace

from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Check, Fact
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR


def test_a_fact_counts_from_when_it_was_told_again_or_confirmed(world):
    ana = world.entity(0, "person", name="Ana")
    world.fact(1, ana, "likes green tea")
    retold = world.fact(2, ana, "likes black tea", again=[2 * DAY])
    confirmed = world.fact(3, ana, "likes mint tea")
    held = (Check(at(DAY + HOUR), held=True),)
    world.store.put(replace(world.store.get(confirmed, Fact), checks=held))
    recall = world.recall(since=DAY)
    expected = [(confirmed, at(DAY + HOUR)), (retold, at(2 * DAY))]
    assert [(fact.id, fact.time) for fact in recall.snapshot.facts_about(ana)] == expected
    assert {hit.id for hit in recall.search("tea", types="fact")} == {confirmed, retold}
    assert world.recall(DAY + 1, since=DAY).search("tea", types="fact") == []


def test_filters_judge_a_fact_with_its_earlier_sources(world):
    ana = world.entity(0, "person", name="Ana")
    world.fact(2, ana, "likes tea", again=[2 * DAY])
    snapshot, judged = world.recall(since=DAY).snapshot, []
    snapshot.restrict(lambda records: judged.extend(records) or records)
    (fact,) = snapshot.facts_about(ana)
    assert (len(judged[0].sources), len(fact.sources)) == (2, 1)


def test_old_records_do_not_crowd_a_search(world):
    with world.store.transaction():
        for number in range(120):
            world.note(number, "The kettle.")
        recent = world.note(DAY, "Somebody has put the old kettle in a box by the back door.")
    assert [hit.id for hit in world.recall(since=HOUR).search("kettle", types="note")] == [recent]


def test_a_record_that_spans_the_time_is_cut_or_hidden(world):
    seen = world.see(0, "mug", "hall", until=200)
    said = world.say(90, "Ana", "A long story.", "hall", until=110)
    picture = world.put(Evidence, 5, "keyframe", kind="keyframe")
    contents = {"observation_ids": (seen, said), "keyframe_ids": (picture,)}
    whole = world.put(Episode, 0, end=at(200), description="A story.", **contents)
    recall = world.recall(since=100)
    sighting, episode = recall.snapshot.get([seen, said, picture, whole])
    assert sighting.time == episode.time == at(100)
    assert (episode.description, episode.keyframe_ids) == (None, ())
    assert episode.observation_ids == (seen,)
    assert recall.how_long("mug").duration_s == 100
    assert recall.where("mug", usually=True).evidence[0].time == at(100)
