import pytest
from msgspec.structs import replace

from robomem.consolidation.pins import pin
from robomem.memory import job_kinds
from robomem.memory.facts.related import fact_id
from robomem.memory.facts.relearning import queue_relearning
from robomem.memory.facts.retraction import retract
from robomem.memory.naming import give_name
from robomem.records.facts import Fact, Source
from robomem.records.statements import Statement
from tests.support.memories import at
from tests.support.recalling import DAY, World
from tests.support.scripted_facts import LIKES, learner_for
from tests.support.upkeep import memory  # noqa: F401


@pytest.fixture
def world(store):
    return World(store)


def in_format_1(world, said, text, subject_id):
    told = Fact(id="", time=at(), text=text, kind="preference", subject_id=subject_id)
    told = told.with_sources((Source(said, at()),))
    world.store.put(fact := replace(told, id=fact_id(told)))
    return fact


def relearn(world):
    queue_relearning(world.store)
    jobs = world.store.jobs.due(job_kinds.FACTS, -1)
    learner_for(world).learn(job.record_id for job in jobs)
    return world.store.select(Fact)


def test_a_sentence_of_format_1_becomes_a_typed_fact(world):
    said = world.say(0, "Ana", LIKES)
    in_format_1(world, said, "Ana takes most days.", world.id_of("Ana"))
    assert [(fact.predicate, fact.value) for fact in relearn(world)] == [("likes", "tea")]


@pytest.mark.parametrize("correct", [retract, lambda store, i: pin(store, i, at())])
def test_a_pinned_or_retracted_fact_stays_and_gets_no_twin(world, correct):
    said = world.say(0, "Ana", LIKES)
    old = in_format_1(world, said, "Ana loves tea.", world.id_of("Ana"))
    correct(world.store, old.id)
    corrected = world.store.get(old.id)
    assert relearn(world) == [corrected]


def test_a_fact_whose_observation_is_gone_stays(world):
    world.see(0, "Ana")
    old = in_format_1(world, "utterance_gone", "Ana loves tea.", world.id_of("Ana"))
    assert [fact.id for fact in relearn(world)] == [old.id]


def test_an_object_that_only_a_false_fact_made_goes_with_it(world):
    said = world.say(0, "Ana", "Just a bit.")
    bit = world.entity(0, "bit")
    give_name(world.store, bit, "bit", "guessed", at(), said)
    in_format_1(world, said, "bit is just.", bit)
    assert relearn(world) == [] and world.store.get(bit) is None


def test_learning_afresh_gives_the_same_facts(world):
    sayings = [LIKES, "I | lives_in | Porto", "I | lives_in | Leeds", "the van | fault | flat tyre"]
    learner_for(world).learn([world.say(n * DAY, "Ana", text) for n, text in enumerate(sayings)])

    def described(facts):
        return [(world.store.entity_index.render(f.text), f.stands, f.sources) for f in facts]

    before = described(world.store.select(Fact))
    assert described(relearn(world)) == before


def test_a_retraction_spares_another_fact_of_the_same_line(world):
    class Both:
        def extract(self, stretches):
            return [[Statement(name, "likes", "tea") for name in ("Ana", "Bo")]]

    _, bos = learner_for(world, Both()).learn([said := world.say(0, "Ana", "Bo and I like tea.")])
    retract(world.store, bos.id)
    queue_relearning(world.store)
    learner_for(world, Both()).learn([said])
    assert [f.subject_id for f in world.store.select(Fact) if f.stands] == [world.id_of("Ana")]


def test_what_a_kept_sentence_superseded_stays_superseded(world):
    said = [world.say(0, "Ana", f"I | lives_in | {town}") for town in ("Porto", "Leeds")]
    porto = in_format_1(world, said[0], "Ana lives in Porto.", world.id_of("Ana"))
    leeds = in_format_1(world, said[1], "Ana lives in Leeds.", world.id_of("Ana"))
    world.store.put(replace(porto, superseded_by=leeds.id, valid_until=leeds.time))
    pin(world.store, leeds.id, at())
    assert [fact.id for fact in relearn(world) if fact.stands] == [leeds.id]


@pytest.mark.parametrize("name", ["pistol", "Cy"])
def test_what_was_forgotten_is_not_learnt_again(memory, name):  # noqa: F811
    world = World(memory.store)
    sayings = ["the pistol | located | in the drawer", "Cy | has_condition | asthma"] * 2
    for day, text in enumerate(sayings):
        learner_for(world).learn([world.say(day * DAY, "Ana", text)])
    memory.forget(name)
    render = world.store.entity_index.render
    (left,) = [render(fact.text) for fact in relearn(world)]
    assert name not in left and "forgotten" not in left
