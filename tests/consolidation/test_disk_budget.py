import json
import random

import pytest
from msgspec.structs import replace

from robomem import BadInput, Memory
from robomem.consolidation.eviction_scores import EvictionScorer
from robomem.consolidation.pins import ProtectedRecords
from robomem.consolidation.summariser import Summariser
from robomem.memory.facts.ledger import fact_id
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.summaries import Summary
from tests.support.memories import at
from tests.support.percepts import looks, record, thing, view
from tests.support.upkeep import NO_ROOM_MB, finish_jobs, on_day


def fortnight(world):
    for day in range(14):
        world.see(on_day(day, 7), "Ana", "kitchen")
        world.see(on_day(day, 9), "blue mug", "study", "desk")
        world.see(on_day(day, 15), "blue mug", "kitchen" if day % 3 else "study", "desk")


def keyframe(world, day, seen_id):
    store, seen = world.store, world.store.get(seen_id)
    (episode,) = store.select(Episode, since=seen.time, until=seen.time)
    frame = Evidence(id=f"frame_{day}", time=seen.time, kind="keyframe", episode_id=episode.id)
    store.files.write(frame, random.Random(day).randbytes(100_000))
    store.put(
        frame, replace(seen, keyframe_id=frame.id), replace(episode, keyframe_ids=(frame.id,))
    )
    return frame.id


def test_with_no_budget_days_are_summarised_and_nothing_goes_or_counts_twice(memory, world):
    fortnight(world)
    before = memory.count("blue mug", unit="times")
    done = memory.consolidate()
    assert (done.summaries, done.dropped) == (28, {})
    assert memory.count("blue mug", unit="times") == before
    assert memory.show("blue mug").summaries[-1].text == (
        "15 March 2026, blue mug: seen on the desk in the study; seen on the desk in the kitchen."
    )
    sequence = memory.store.sequence
    assert memory.consolidate().summaries == 0
    assert memory.store.sequence == sequence
    world.see(on_day(2, 20), "blue mug", "hall")  # a late log of an old day
    assert memory.consolidate().summaries == 1


def test_keyframes_go_first_by_age_and_use_and_leave_no_reference(memory, world):
    seen = [world.see(on_day(day), "blue mug", "study") for day in range(8)]
    frames = [keyframe(world, day, seen_id) for day, seen_id in enumerate(seen)]
    memory.where("blue mug", at=at(on_day(0, 12)))
    memory.pin(frames[1])
    memory.consolidate()
    done = memory.consolidate(budget_mb=memory.store.space.size() / 1e6 - 0.15)
    assert done.within_budget
    assert done.dropped == {"keyframe": 3}
    left = [frame.id for frame in memory.store.select(Evidence)]
    assert left == [*frames[:2], *frames[5:]]
    assert len(list(memory.store.folder.glob("evidence/*/*"))) == 5
    assert [s.keyframe_id for s in memory.store.select(Sighting) if s.keyframe_id] == left
    assert [i for episode in memory.store.select(Episode) for i in episode.keyframe_ids] == left


def test_routine_goes_before_a_rare_note_of_the_same_age(memory, world):
    note = world.note(on_day(0), "The boiler burst.", "cellar")
    with memory.store.transaction():
        for step in range(200):
            world.see(on_day(step / 10), "blue mug", "study")
    finish_jobs(memory.store)
    done = memory.consolidate(budget_mb=memory.store.space.size() / 1e6 * 0.8)
    assert done.within_budget
    assert done.bytes_after <= done.budget_bytes < done.bytes_before
    assert 0 < done.dropped["sighting"] < 190
    assert memory.store.get(note, Note)
    assert memory.store.select(Sighting)[1].time > at(on_day(2))


def test_short_speech_keeps_its_words_if_it_tells_of_anything(memory, world):
    world.see(on_day(-1), "Ana", "hall")
    for day, text in enumerate(("Gas leak!", "The boiler burst.", "Oh yes.", "Hello.")):
        world.say(on_day(day), "Ana", text, "hall")
    world.see(on_day(20), "Ana", "hall")
    finish_jobs(memory.store)
    scorer = EvictionScorer(
        memory.store, memory.settings.zone, ProtectedRecords(memory.store, at(on_day(21)))
    )
    list(scorer.run())
    retention = {
        memory.store.get(candidate.id).text: (tier, candidate.retention)
        for tier, candidates in scorer.candidates.items()
        for candidate in candidates
        if memory.store.get(candidate.id, Utterance)
    }
    assert retention["Gas leak!"] == retention["The boiler burst."] == ("notable", "keep_words")
    assert retention["Oh yes."] == retention["Hello."] == ("old_routine", "drop_words")


def test_what_must_stay_does_under_any_budget(memory, world):
    fortnight(world)
    store, ana = memory.store, world.id_of("Ana")
    keys = [world.see(on_day(day), "keys", "hall") for day in range(4)]
    pinned_note = world.note(on_day(1), "The fuse is behind the coats.")
    order = world.fact(on_day(1), ana, "said to shut the gate", "instruction", [on_day(2)])
    taste = world.fact(on_day(3), ana, "drinks tea", again=[on_day(4), on_day(5)])
    said = {fact: store.get(fact).observation_ids for fact in (order, taste)}
    finish_jobs(store)
    memory.pin("keys")
    memory.pin(pinned_note)

    done = memory.consolidate(NO_ROOM_MB)
    assert not done.within_budget
    must_stay = [*keys, pinned_note, *said[order], said[taste][-1]]
    assert [kept.id for kept in store.get_many(must_stay)] == must_stay
    assert store.get_many(said[taste][:-1]) == []
    assert memory.show("Ana").last_seen == at(on_day(13, 7))
    assert memory.where("blue mug").evidence[0].type == "sighting"

    memory.unpin("keys")
    memory.consolidate(NO_ROOM_MB)
    assert store.get_many(keys[1:-1]) == []
    with pytest.raises(BadInput, match="is not pinned"):
        memory.unpin("keys")


def test_citations_move_to_the_summary_and_the_fact_keeps_its_identity(memory, world):
    world.see(0, "Ana", "kitchen")
    told = world.fact(60, world.id_of("Ana"), "drinks tea", again=[on_day(1), on_day(2), on_day(3)])
    finish_jobs(memory.store)
    before = memory.store.get(told, Fact)
    memory.consolidate(NO_ROOM_MB)
    after = memory.store.get(told, Fact)
    assert (after.weight, after.time, fact_id(after)) == (4, before.time, fact_id(before))
    cited = memory.store.get_many(after.observation_ids)
    assert len(cited) == len(after.observation_ids)
    assert set(map(type, cited)) == {Summary, Utterance}
    (hit,) = memory.search("Telling", types="summary", k=1)
    assert "Telling" in hit.text


def test_dropped_detail_comes_back_by_neither_ingest_nor_import(robomem, no_weights, tmp_path):
    def write(name, hours):
        lines = [
            {
                "time": at(on_day(day, hour)).isoformat(),
                "type": "sighting",
                "name": "mug",
                "on": "tray",
            }
            for day in range(6)
            for hour in hours
        ]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
        return tmp_path / name

    log = write("log.jsonl", (9, 12))
    robomem("ingest", log)
    (tmp_path / "old.jsonl").write_text(robomem("export").out)
    (done,) = robomem("consolidate", "--budget-mb", NO_ROOM_MB).lines
    assert done["dropped"]["sighting"] == 10
    assert robomem("ingest", log).lines[0]["already_ingested"]
    robomem("import", tmp_path / "old.jsonl")
    assert sum(line["type"] == "sighting" for line in robomem("export").lines) == 2
    assert robomem("ingest", write("more.jsonl", (9, 15))).lines[0]["sightings"] == 6


def test_a_forgotten_person_leaves_the_summaries_and_does_not_return(memory, world):
    fortnight(world)
    words = (on_day(1), "Ben", "My locker code is quartzlemon.", "hall")
    said = world.say(*words)
    Summariser(memory.store, memory.settings.zone).summarise_day(
        at(on_day(1)).date(), {said: "keep_words"}
    )
    assert [hit.type for hit in memory.search("quartzlemon", types="summary,utterance")] == [
        "summary"
    ]
    memory.forget("Ben")
    files = [path for path in memory.store.folder.rglob("*") if path.is_file()]
    assert not any(b"quartzlemon" in path.read_bytes() for path in files)
    with pytest.raises(IndexError):
        world.say(*words)
    assert memory.count("blue mug", unit="days").count == 14


def test_idle_upkeep_waits_until_nobody_is_about(memory, world):
    fortnight(world)
    seen = on_day(14, 10)
    world.see(seen, "Ana", "hall")
    assert not memory.upkeep.consolidation_step(at(seen + 5))
    assert not memory.store.select(Summary)
    while memory.upkeep.consolidation_step(at(seen + 120)):
        pass
    assert len(memory.store.select(Summary)) == 28
    assert [fact.text for fact in memory.show("Ana").facts] == [
        "Ana is in the kitchen most mornings."
    ]
    switched_off = Memory(memory.store, replace(memory.settings, upkeep=False))
    assert not switched_off.upkeep.consolidation_step(at(seen + 120))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("consolidate", "--budget-mb", "0"), "positive number"),
        (("consolidate", "--budget-mb", "nan"), "positive number"),
        (("pin", "unicorn"), "nothing is called"),
        (("outcome", "answer_0", "held"), "no answer has the id"),
        (("outcome", "answer_0", "perhaps"), "invalid choice"),
        (("action", "fetch", "--outcome", "so-so"), '"success" or "failure"'),
        (("action", " ", "--outcome", "failure"), "blank"),
        (("unusual", "--since", "2026-03-02", "--until", "2026-03-01"), "is after"),
    ],
)
def test_bad_input_names_its_cause(robomem, memory, arguments, cause):
    assert cause in robomem(*arguments, status=2).err


def test_what_a_camera_saw_keeps_its_moves_and_positions_without_its_records(memory):
    store = memory.store
    for day, x in enumerate((-0.5, -0.5, 0.5, 0.5, -0.5, -0.5)):
        mug = [thing("mug", day, camera_xyz=(x, 0, 2))]
        times = looks(on_day(day), on_day(day) + 5)
        record(store, [view(t, mug, depth_m=3.0 if day in (2, 4) else 2.0) for t in times])

    def stays():
        return [(s.state, s.time, s.end, s.position) for s in memory.history("cup").placements]

    before = stays()
    assert [state for state, *_ in before].count("moved") == 2
    done = memory.consolidate(NO_ROOM_MB)
    assert done.dropped["keyframe"] >= 6
    assert done.dropped["sighting"] >= 3
    assert stays() == before
    assert {evidence.kind for evidence in store.select(Evidence)} == {"crop"}
    assert all(store.get(seen.moved_from) for seen in store.select(Sighting) if seen.moved_from)
    assert memory.check().damage == ()
