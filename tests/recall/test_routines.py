"""Routines as typed records, and the operator that reads them."""

from datetime import timezone

import pytest
from msgspec.structs import replace

from robomem.consolidation import routines
from robomem.consolidation.steps import redraw_after_split
from robomem.graph.nodes import properties_of
from robomem.language.routine_sentences import routine_sentence
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.format_1_routines import routine_of_format_1
from robomem.records.ids import make_id
from robomem.records.routines import Routine
from tests.support.memories import at
from tests.support.scripted_facts import learner_for
from tests.support.upkeep import finish_jobs, memory, on_day, world  # noqa: F401

# ruff: noqa: F811

ANA, STUDY = make_id("person", "Ana"), make_id("place", "study")


@pytest.fixture
def home(memory, world, monkeypatch):
    monkeypatch.setattr(type(memory.write_path.jobs), "learner", learner_for(world))
    with memory.store.transaction():
        world.see(0, "boiler", "cellar")
        for day in range(23):
            world.see(on_day(day, 7), "Ana", "kitchen")
            world.see(on_day(day, 19), "Bo", "study")
            if day % 7 == 1:
                world.see(on_day(day, 14), "Rosa", "hall")
                world.note(on_day(day + day % 2, 10), "The boiler leaks.")
    finish_jobs(memory.store)
    memory.consolidate()
    return memory


def test_a_retracted_routine_stays_so_when_a_release_keys_it_differently(home, monkeypatch):
    found = home.routines("boiler")
    home.retract(found.evidence[0].id)
    before = routine_facts(home)
    monkeypatch.setattr(routines, "_event_key", lambda text: (text,))
    redraw_after_split(home.store, timezone.utc, [found.entities[0].id])
    assert routine_facts(home) == before


def routine_facts(memory):
    return {fact.id: fact for fact in memory.store.select(Fact) if fact.routine}


def test_the_operator_picks_by_entity_place_part_of_day_and_time(home, world):
    assert home.routines().count == 4
    assert home.routines("Rosa").answer == "Rosa comes about weekly, on Tuesdays."
    assert home.routines("boiler").answer == '"The boiler leaks" is noted about weekly.'
    assert home.routines(place="study").answer == "Bo is in the study most evenings."
    mornings = home.routines(part="morning")
    assert (mornings.place, mornings.evidence[0].type) == ("kitchen", "fact")
    for unknown in (
        home.routines("Ana", part="evening"),
        home.routines("Ana", at=at(on_day(2))),
        home.routines("Nobody"),
    ):
        assert unknown.status == "unknown"
    with pytest.raises(BadInput, match="morning, afternoon"):
        home.routines(part="teatime")
    home.retract(mornings.evidence[0].id)
    assert home.routines("Ana", at=at(on_day(20))).status == "unknown"


def test_profiles_exports_and_the_graph_have_the_fields(home):
    (belief,) = home.show("Rosa").facts
    assert belief.routine == Routine(kind="visit", pace="about weekly", weekday="Tuesday")
    node = properties_of(home.store.get(belief.id), home.store.entity_index.render)
    assert (node["routine_pace"], node["routine_weekday"]) == ("about weekly", "Tuesday")
    (line,) = (line for line in home.export() if line.get("id") == belief.id)
    assert line["routine"]["weekday"] == "Tuesday"


def test_routines_of_format_1_answer_at_once_and_are_typed_by_the_next_pass(home):
    typed, answer = routine_facts(home), home.routines("Ana", part="morning").answer
    home.store.put(*(replace(fact, routine=None) for fact in typed.values()))
    assert home.routines("Ana", part="morning").answer == answer
    assert home.routines().count == 4
    assert home.consolidate().habits == 0
    assert routine_facts(home) == typed


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    "routine",
    [
        Routine(kind="stay", place_id=STUDY, part_of_day="night"),
        Routine(kind="visit", pace="about every two weeks", weekday="Friday"),
        Routine(kind="event", actor="The lift", activity="is stuck", pace="every few days"),
    ],
)
def test_every_sentence_of_format_1_is_read(routine, stopped):
    routine = replace(routine, stopped=stopped)
    read = routine_of_format_1(routine_sentence(routine, ANA))
    assert read == replace(routine, actor=None, activity=None)


@pytest.mark.parametrize(
    ("actor", "activity", "expected"),
    [
        (None, "The lift stuck", '"The lift stuck" is no longer noted most days.'),
        ("The lift", "sticks", "The lift no longer sticks most days."),  # from an earlier version
    ],
)
def test_an_event_reads_well_with_or_without_an_actor(actor, activity, expected):
    routine = Routine(kind="event", actor=actor, activity=activity, stopped=True)
    assert routine_sentence(routine, None) == expected


def test_a_split_gives_back_the_routines_that_were_drawn_from_both_as_one(home, world):
    bo = world.id_of("Bo")
    home.retract(home.routines("Bo").evidence[0].id)
    home.pin(home.routines("Rosa").evidence[0].id)
    before, rosa = routine_facts(home), world.id_of("Rosa")
    home.merge("Ana", "Bo")
    home.merge("Ana", "Rosa")
    home.consolidate()
    assert routine_facts(home).keys() != before.keys()
    home.split(bo)
    home.split(rosa)
    assert routine_facts(home) == before


def test_forgetting_someone_takes_their_routines_and_no_others(home, world):
    rosa, before = world.id_of("Rosa"), routine_facts(home)
    home.forget("Rosa")
    assert routine_facts(home) == {i: f for i, f in before.items() if f.subject_id != rosa}
    assert home.routines().count == 3
