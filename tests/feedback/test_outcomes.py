import pytest

from robomem import BadInput, Memory
from robomem.feedback import traces
from robomem.records.erasures import Erasure
from robomem.records.errors import StoreFailure
from robomem.records.facts import Fact
from robomem.records.observations import Absence
from tests.support.memories import at
from tests.support.upkeep import NO_ROOM_MB, on_day


def roaming_keys(world):
    for day, room in enumerate(["hall", "study", "hall", "study", "hall", "porch", "hall"]):
        world.see(on_day(day), "keys", room, "shelf")


def order(answer):
    return [candidate.place for candidate in answer.candidates]


def test_a_failure_empties_the_spot_and_a_find_becomes_the_belief(memory, world):
    roaming_keys(world)
    first = memory.where("keys", at=at(on_day(7)))
    assert (first.place, order(first)) == ("hall", ["study", "porch"])
    chances = [candidate.probability for candidate in first.candidates]
    assert chances[0] > chances[1] > 0
    assert first.confidence + sum(chances) < 1

    for _ in range(2):  # a retry
        memory.outcome(first.answer_id, False, searched=["study"], at=at(on_day(7, 9)))
    assert len(memory.store.select(Absence)) == 2
    second = memory.where("keys", at=at(on_day(7, 9.1)))
    assert (second.gone, order(second)) == (True, ["porch", "study"])

    memory.outcome(second.answer_id, False, place=second.candidates[0].where, at=at(on_day(7, 10)))
    third = memory.where("keys", at=at(on_day(7, 10.1)))
    assert (third.place, third.on) == ("porch", "shelf")
    assert memory.where("keys", at=at(on_day(7))) == first


def test_finds_reorder_the_places_and_confirmations_raise_confidence(memory, world):
    roaming_keys(world)
    for day in (7, 8):
        asked = memory.where("keys", at=at(on_day(day)))
        memory.outcome(asked.answer_id, False, place="porch", on="shelf", at=at(on_day(day, 9)))
        world.see(on_day(day, 20), "keys", "hall", "shelf")
        world.see(on_day(day, 21), "keys", "study", "shelf")
        world.see(on_day(day, 22), "keys", "hall", "shelf")
    stale = memory.where("keys", at=at(on_day(10)))
    assert order(stale) == ["porch", "study"]
    memory.outcome(stale.answer_id, True, at=at(on_day(10, 8.1)))
    assert memory.where("keys", at=at(on_day(10, 8.2))).confidence > stale.confidence + 0.2


def test_a_told_place_that_fails_loses_its_weight(memory, world):
    world.see(0, "keys", "hall")
    told = world.fact(60, world.id_of("keys"), "is in the drawer", "location")
    asked = memory.where("keys", at=at(120))
    assert "drawer" in asked.answer
    memory.outcome(asked.answer_id, False, at=at(180))
    assert memory.store.get(told, Fact).weight == 0
    assert memory.where("keys").place == "hall"
    assert [fact.id for fact in memory.show("keys").former_facts] == [told]
    assert [fact.id for fact in memory.show("keys", at=at(150)).facts] == [told]


def test_reports_that_make_no_sense_are_refused_whole(memory, world):
    roaming_keys(world)
    now, then = memory.where("keys", at=at(on_day(7))), memory.where("keys", until=at(on_day(2)))
    sequence = memory.store.sequence
    for answer, arguments, cause in (
        (now, {"held": True, "place": "attic"}, "did not hold"),
        (now, {"held": "yes"}, "true or false"),
        (now, {"held": False, "at": at(0)}, "before its answer"),
        (then, {"held": False, "place": "attic"}, "places go only with"),
    ):
        with pytest.raises(BadInput, match=cause):
            memory.outcome(answer.answer_id, **arguments)
    assert memory.store.sequence == sequence


def test_an_answer_survives_a_store_that_cannot_be_written(memory, world, monkeypatch):
    roaming_keys(world)

    def full(*_):
        raise StoreFailure("the disk is full")

    monkeypatch.setattr(memory.store, "put", full)
    answer = memory.where("keys")
    assert (answer.place, answer.answer_id) == ("hall", None)


def test_an_answer_does_not_wait_for_another_writer_and_its_trace_follows(memory, world):
    world.see(0, "keys", "hall")
    pragmas = "SELECT * FROM pragma_busy_timeout, pragma_synchronous"
    usual = memory.store._database.rows(pragmas)
    with Memory.open(memory.store.folder, memory.settings) as other:
        with other.store.transaction():
            answer = memory.where("keys")
            assert answer.place == "hall"
            assert other.store.get(answer.answer_id) is None
        assert memory.outcome(answer.answer_id, True).held
        assert other.store.get(answer.answer_id)
    assert memory.store._database.rows(pragmas) == usual


def test_a_waiting_trace_is_dropped_if_its_subject_is_forgotten_first(memory, world):
    world.see(0, "keys", "hall")
    with Memory.open(memory.store.folder, memory.settings) as other, other.store.transaction():
        answer = memory.where("keys")
        (keys,) = other.store.entity_index.named("keys")
        other.store.put(Erasure(id="erasure_keys", time=answer.time, erased=(keys,)))
    assert list(memory.traces()) == []


def test_closing_gives_up_on_a_writer_that_never_ends(memory, world, monkeypatch, caplog):
    monkeypatch.setattr(traces, "_FLUSH_TIMEOUT_S", 0.01)
    world.see(0, "keys", "hall")
    with Memory.open(memory.store.folder, memory.settings) as asking, memory.store.transaction():
        asking.where("keys")
        asking.close()
    assert "1 answers cannot be reported on" in caplog.text


def test_only_the_latest_traces_stay_unless_reported_on_or_pinned(memory, world, monkeypatch):
    monkeypatch.setattr(traces, "MAX_TRACES", 3)
    monkeypatch.setattr(traces, "PRUNE_BATCH", 2)
    world.see(0, "keys", "hall")
    ids = []
    for day in range(10, 0, -1):  # The time that is asked about does not make a trace old.
        ids.append(memory.where("keys", at=at(on_day(day))).answer_id)
        if day == 10:
            memory.outcome(ids[0], True, at=at(on_day(11)))
        elif day == 9:
            memory.pin(ids[1])
    assert {trace["id"] for trace in memory.traces()} == {*ids[:2], *ids[-3:]}


def test_a_trace_is_never_a_hit_nor_evidence(memory, world):
    world.see(0, "keys", "hall")
    asked = memory.where("keys", at=at(60))
    reported = memory.outcome(asked.answer_id, True, reason="keys", at=at(120))
    memory.consolidate()
    hits = [*memory.search("where keys", k=50), *memory.where("keys").evidence]
    assert hits
    assert {asked.answer_id, reported.id}.isdisjoint(hit.id for hit in hits)
    with pytest.raises(BadInput):
        memory.search("keys", types="trace")


def test_traces_leave_by_the_command_line_with_their_outcomes(robomem, memory, world):
    roaming_keys(world)
    world.see(0, "Ana", "hall")
    robomem("where", "Ana")
    (answer,) = robomem("where", "keys").lines
    robomem("outcome", answer["answer_id"], "failed", "--place", "attic", "--reason", "bare shelf")
    assert robomem("where", "keys").lines[0]["place"] == "attic"
    (trace,) = robomem("traces", "--with-outcome").lines
    assert (trace["id"], trace["question"], trace["held"]) == (
        answer["answer_id"],
        "where keys",
        False,
    )
    assert trace["steps"][0]["operator"] == "where"
    assert (trace["outcomes"][0]["found"], trace["outcomes"][0]["reason"]) == (
        "attic",
        "bare shelf",
    )
    assert "Ana" in robomem("traces").out
    robomem("forget", "Ana", "--yes")
    assert "Ana" not in robomem("traces").out


@pytest.mark.parametrize(
    ("tries", "expected"),
    [
        (["fragile"], []),
        (["fragile", "The load is fragile, a box cracked", True, True, True], ["is fragile."]),
        (["it was too heavy", "too_heavy"], ["is too heavy."]),
        (["too heavy", "too wide"], []),
        (["Pallet 7 is too high to reach.", "it's too high"], ["is too high to reach."]),
        (["not fragile", "not fragile"], ["fail: not fragile."]),
        (["the door is closed", "door closed"], ["fail: the door is closed."]),
        (["locked", "it was locked", True, True, True], ["succeed again."]),
        (["unknown", "unknown"], ["fail: unknown."]),
        (["gripper slipped", "the gripper slips"], ["fail: gripper slipped."]),
        (["battery is low", "low battery"], ["fail: battery is low."]),
        (["gripper slipped", "timed out", None], ["often fail."]),
        (["gripper slipped", "gripper slipped", True, True, True], ["succeed again."]),
    ],
)
def test_failures_that_repeat_become_facts(memory, tries, expected):
    for index, reason in enumerate(tries):
        worked = reason is True
        memory.action("lift", "pallet 7", worked, None if worked else reason, at=at(index))
    facts = memory.show("pallet 7").facts
    assert [fact.text.partition("pallet 7 ")[2] for fact in facts] == expected
    assert all(memory.store.get_many(fact.observation_ids) for fact in facts)
    assert memory.show("pallet 7", at=at(0)).facts == ()
    assert len(memory.search("pallet", types="fact")) == len(expected)


def test_a_lesson_is_neither_doubled_nor_made_endless_by_a_budget(memory):
    def lift(day, reason):
        memory.action("lift", "pallet 7", reason is None, reason, at=at(on_day(day)))

    for day in range(6):
        lift(day, "gripper slipped")
    assert memory.consolidate(NO_ROOM_MB).dropped["action"]
    for day, reason in enumerate(("gripper slipped", "gripper slipped", None, None, None), 6):
        lift(day, reason)
        assert len(memory.show("pallet 7").facts) == 1
    assert memory.show("pallet 7").facts[0].text.endswith("succeed again.")
