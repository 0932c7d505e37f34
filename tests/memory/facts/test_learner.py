"""Tests how the learner stores facts, with scripted statements in place of the models."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robomem.records.entities import Entity
from robomem.records.episodes import Episode
from robomem.records.errors import EndpointFailure
from robomem.records.facts import Fact
from robomem.records.observations import Utterance
from robomem.records.statements import Statement
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.recalling import DAY, World
from tests.support.scripted_facts import DISLIKES, LIKES, Verbatim, learner_for


class Failing:
    def extract(self, stretches):
        raise EndpointFailure("it timed out")


def beliefs(world, seconds=None):
    snapshot = world.recall(seconds).snapshot
    return [(snapshot.hit(f).text, f.weight, not f.superseded_by) for f in snapshot.select(Fact)]


@pytest.fixture
def world(store):
    return World(store)


def test_repetition_adds_weight_from_its_own_time(world):
    said = [world.say(day * DAY, "Ana", LIKES) for day in (0, 2)]
    (fact,) = learner_for(world).learn(said)
    assert world.store.get(fact.id).observation_ids == tuple(said)
    assert beliefs(world, DAY) == [("Ana likes tea.", 1.0, True)]
    assert beliefs(world) == [("Ana likes tea.", 2.0, True)]


def test_a_contradiction_supersedes_from_its_own_time(world):
    learner_for(world).learn([world.say(0, "Ana", LIKES), world.say(2 * DAY, "Ana", DISLIKES)])
    assert beliefs(world, DAY) == [("Ana likes tea.", 1.0, True)]
    assert beliefs(world) == [("Ana likes tea.", 1.0, False), ("Ana does not like tea.", 1.0, True)]


@pytest.mark.parametrize(
    ("speaker", "text"),
    [
        ("Ana", "Ana | likes | coffee"),
        ("Bo", DISLIKES),
        ("Bo", "Ana | not likes | tea"),
    ],
    ids=["a second liking", "another person", "hearsay"],
)
def test_what_does_not_supersede(world, speaker, text):
    learner_for(world).learn([world.say(0, "Ana", LIKES), world.say(DAY, speaker, text)])
    assert [holds for _, _, holds in beliefs(world)] == [True, True]


def test_hearsay_is_confirmed_by_its_subject(world):
    said = [world.say(0, "Bo", "Ana | likes | tea"), world.say(DAY, "Ana", LIKES)]
    learner_for(world).learn(said)
    (fact,) = world.store.select(Fact)
    assert (fact.subject_id, fact.hearsay, fact.weight) == (world.id_of("Ana"), False, 1.5)
    assert (fact.as_of(at(1)).hearsay, fact.as_of(at(1)).weight) == (True, 0.5)


def test_learning_again_changes_nothing(world):
    said = [world.say(day * DAY, "Ana", text) for day, text in enumerate([LIKES, LIKES, DISLIKES])]
    learner_for(world).learn(said)
    sequence = world.store.sequence
    assert learner_for(world).learn([*said, "utterance_erased"]) == []
    assert world.store.sequence == sequence


@settings(max_examples=12)
@given(st.lists(st.sampled_from([LIKES, DISLIKES]), min_size=2, max_size=5), st.randoms())
def test_the_order_of_arrival_does_not_matter(texts, random):
    def learnt(shuffle):
        with tempfile.TemporaryDirectory() as folder:
            world = World(Store(Path(folder), robot="robot"))
            said = [world.say(day * DAY, "Ana", text) for day, text in enumerate(texts)]
            shuffle(said)
            learner_for(world).learn(said)
            facts = world.store.select(Fact)
            world.store.close()
        return facts

    assert learnt(random.shuffle) == learnt(lambda said: None)


def test_facts_follow_a_voice_into_the_person_it_joins(world):
    voice = world.entity(0, "person")
    spoken = world.put(Utterance, 0, end=at(1), text=LIKES, speaker_id=voice, attribution="voice")
    learner = learner_for(world)
    learner.learn([spoken, world.say(DAY, "Ana", DISLIKES)])
    assert [holds for _, _, holds in beliefs(world)] == [True, True]
    world.merge(2 * DAY, voice, world.id_of("Ana"))
    learner.reconsider(voice)
    assert beliefs(world) == [("Ana likes tea.", 1.0, False), ("Ana does not like tea.", 1.0, True)]


@pytest.mark.parametrize(
    ("name", "attribution", "obeyed"),
    [("Ana", "voice", True), ("Ana", "context", False), (None, "voice", False)],
)
def test_only_a_known_voice_sets_an_instruction(world, name, attribution, obeyed):
    speaker = world.entity(0, "person", name=name)
    text = "robot | must | lock up"
    order = world.put(
        Utterance, 5, end=at(6), text=text, speaker_id=speaker, attribution=attribution
    )
    facts = learner_for(world).learn([order, world.say(DAY, None, text)])
    assert [fact.teller_id for fact in facts] == [speaker] * obeyed


def test_a_told_place_is_weighed_against_sightings_by_time(world):
    world.see(0, "car keys", "hall", on="shelf")
    learner_for(world).learn([world.say(DAY, "Ana", "the keys | located | in the drawer")])
    world.see(2 * DAY, "car keys", "study", on="desk")
    for seconds, spot in ((1, "shelf"), (DAY + 1, "drawer"), (2 * DAY + 1, "desk")):
        assert spot in world.recall(seconds).where("car keys").answer


def test_a_person_who_is_only_spoken_of_becomes_an_entity(world):
    learner_for(world).learn([world.say(DAY, "Ana", "Yusuf | likes | chess")])
    assert [fact.text for fact in world.recall().profile("Yusuf").facts] == ["Yusuf likes chess."]
    assert world.recall(0).resolve("Yusuf") == []


def test_a_habit_is_learnt_on_its_third_day(world):
    days = (0, 0.1, 1, 2, 3)
    world.see(0, "Ana")
    learner_for(world).learn([world.note(day * DAY, "Ana waters the fern.") for day in days])
    assert beliefs(world, 1.5 * DAY) == []
    assert beliefs(world, 2.5 * DAY) == [("Ana often waters the fern.", 4.0, True)]


def test_a_caption_places_nothing(world):
    caption = world.put(Episode, 0, end=at(9), description="the cup | located | on the desk")
    assert learner_for(world).learn([caption]) == []


def test_a_failing_endpoint_gives_way_to_the_next_extractor(world):
    assert len(learner_for(world, Failing()).learn([world.say(0, "Ana", LIKES)])) == 1


def test_someone_who_is_erased_while_the_model_reads_does_not_come_back(world):
    said = world.say(0, "Ana", LIKES)

    class Erasing(Verbatim):
        def extract(self, stretches):
            world.store.delete(said)
            return super().extract(stretches)

    assert learner_for(world, Erasing()).learn([said]) == []


def tell(world, *sayings):
    said = [world.say(day * DAY, "Ana", text) for day, text in enumerate(sayings)]
    return learner_for(world).learn(said)


@pytest.mark.parametrize(
    ("earlier", "later", "outcome"),
    [
        ("likes | the green teas", "likes | green tea", "repeats"),
        ("allergic_to | Brazil nuts", "allergic_to | nuts", "both"),
        ("not likes | green tea", "likes | tea", "both"),
        ("usually | turns the fan off", "usually | turns the fan on", "both"),
        ("usually | reads before nine", "usually | reads after nine", "both"),
        ("usually | swims | every Monday", "usually | swims | every Friday", "both"),
        ("likes | tea", "likes | green tea", "both"),
        ("works_at | the library", "works_at | the bakery", "both"),
        ("works_at | the library", "now works_at | the bakery", "replaces"),
        ("works_at | the library", "no longer works_at | the bakery", "both"),
        ("works_at | the library", "no longer works_at | -", "replaces"),
        ("favourite colour | red", "favourite food | pizza", "both"),
        ("favourite colour | red", "favourite colour | orange", "replaces"),
        ("has surname | Varela", "has surname | Varga", "replaces"),
        ("lives_in | Porto", "lives_in | Leeds", "replaces"),
        ("allergic_to | nuts", "now allergic_to | cats", "both"),
        ("usually | swims on Fridays", "now usually | swims on Mondays", "replaces"),
        ("usually | swims on Fridays", "now usually | drinks tea", "both"),
        ("usually | swims on Fridays", "no longer usually | swims", "replaces"),
        ("not can | swim", "can | swim", "replaces"),
        ("related_to sister | Carla", "related_to sister | Dora", "both"),
    ],
)
def test_the_predicate_and_the_words_decide_what_is_replaced(world, earlier, later, outcome):
    tell(world, f"I | {earlier}", f"I | {later}")
    expected = {"repeats": [True], "both": [True, True], "replaces": [False, True]}
    assert [holds for _, _, holds in beliefs(world)] == expected[outcome]


def test_a_relatives_value_does_not_replace_the_speakers(world):
    tell(world, "I | favourite colour | orange", "Ana's daughter | favourite colour | green")
    assert beliefs(world) == [
        ("Ana's favourite colour is orange.", 1.0, True),
        ("Ana's daughter's favourite colour is green.", 1.0, True),
    ]


def test_a_relative_who_has_a_name_is_known_by_their_role(world):
    *_, fact = tell(world, "I | related_to sister | Carla", "Ana's sister | likes | lilies")
    assert (fact.subject_id, fact.hearsay) == (world.id_of("Carla"), True)


def test_only_a_thing_that_a_fact_is_about_becomes_an_entity(world):
    tell(
        world,
        "I | likes | sitting",
        "the inspection | scheduled | on Friday",
        "I | not owns | a car",
        "Ana's bike | fault | flat tyre",
    )
    things = [e.id for e in world.store.select(Entity) if e.kind == "object"]
    assert list(map(world.store.entity_index.display, things)) == ["Ana's bike"]
    assert {fact.predicate for fact in world.recall().profile("Ana's bike").facts} == {
        "fault",
        "owns",
    }


def test_a_plan_leaves_the_profile_once_its_day_is_over(world):
    tell(world, "I | plans_to | fly to Porto | tomorrow")
    assert len(world.recall(DAY).profile("Ana").facts) == 1
    assert world.recall(3 * DAY).profile("Ana").facts == ()


def test_a_tag_in_the_talk_stays_text(world):
    world.see(0, "Bo")
    (fact,) = tell(world, f"I | likes | <{world.id_of('Bo')}>")
    assert fact.object_ids == ()


def test_the_verb_agrees_with_a_thing(world):
    tell(world, "the keys | located | in the car", "the glass | located | in the sink")
    assert [text for text, _, _ in beliefs(world)] == [
        "keys are in the car.",
        "glass is in the sink.",
    ]


def test_a_fact_that_has_expired_does_not_absorb_a_new_telling(world):
    learner = learner_for(world)
    learner.learn([world.say(0, "Ana", "robot | must | keep quiet | until Friday")])
    (fact,) = learner.learn([world.say(60 * DAY, "Ana", "robot | must | keep quiet")])
    assert fact.expires is None


def test_two_peoples_things_of_one_class_stay_apart(world):
    world.see(0, "Bo")
    mug = world.entity(0, "mug")
    tell(world, "Ana's mug | located | in the study", "Bo's mug | located | in the car")
    owned = [fact.value_id for fact in world.store.select(Fact) if fact.predicate == "owns"]
    assert owned[0] == mug != owned[1]


@pytest.mark.parametrize(
    "sayings",
    [
        ("the pregnancy test | located | in the drawer", "the test | located | on the desk"),
        ("I | related_to lover | Cy", "Ana's lover | likes | tea"),
    ],
)
def test_a_fact_cites_the_talk_that_gave_its_subject_a_name_and_so_shares_its_secrecy(
    world, sayings
):
    first, second = tell(world, *sayings)
    assert second.sources[0].context_ids == first.observation_ids


def test_a_note_of_one_occasion_is_no_habit(world):
    class Habitual:
        def extract(self, stretches):
            return [[Statement("Bo", "usually", s[-1].text[3:])] for s in stretches]

    notes = [world.note(0, text) for text in ("Bo bakes bread", "Bo swims every day")]
    facts = learner_for(world, Habitual()).learn(notes)
    assert [fact.value for fact in facts] == ["swims every day"]


def test_a_fuller_name_of_someone_known_makes_no_second_person(world):
    world.see(0, "Tomas")
    (fact,) = tell(world, "Tomas Brandt | has_condition | flu")
    assert (fact.subject_id, fact.object_ids) == (None, (world.id_of("Tomas"),))
