import pytest

from robomem.memory.people.name_cues import name_cues
from robomem.records.observations import Utterance
from tests.support.percepts import face, looks, record, speech, view


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm Ann.", [("Ann", "own")]),
        ("Hi, my name is José María and I cook.", [("José María", "own")]),
        ("my name is kofi.", [("Kofi", "own")]),
        ("And I\u2019m Priya from accounts.", [("Priya", "own")]),
        ("You can call me Dr. Okafor.", [("Dr. Okafor", "own")]),
        ("Siobhan O'Neill here.", [("Siobhan O'Neill", "own")]),
        ("I am Élodie.", [("Élodie", "own")]),
        ("This is my sister, Noor.", [("Noor", "presented")]),
        ("Thanks, Mark.", [("Mark", "addressed")]),
        ("Could you pass the salt, Wei?", [("Wei", "addressed")]),
        ("Tom, did you lock up?", [("Tom", "addressed")]),
        ("Hi Ben, I'm Ida.", [("Ida", "own"), ("Ben", "addressed")]),
        ("Hi, it's Ana.", [("Ana", "own")]),
        ("I go by Ana.", [("Ana", "own")]),
        ("By the way I'm Ana", [("Ana", "own")]),
        ("I'm your new nurse, Ana.", [("Ana", "own")]),
        ("That's right, Ana.", [("Ana", "addressed")]),
        ("Say hello to Bo.", [("Bo", "presented")]),
        ("Sign here, please.", []),
        ("She said, I'm Mary.", []),
        ('He whispered, "My name is Tom."', []),
        ("This is Earl Grey.", []),
        ("I'm tired.", []),
        ("I'm OK.", []),
        ("I'm Canadian.", []),
        ("I'm Tom's sister.", []),
        ("I'm not Ana.", []),
        ("I AM VERY ANGRY.", []),
        ("She thinks I'm Ana.", []),
        ("My name is on the list.", []),
        ("My name is wrong.", []),
        ("Call me Monday.", []),
        ("See you, Tuesday.", []),
        ("Honestly, do you care?", []),
        ("Come here.", []),
        ("Nothing here.", []),
        ("Is this Diane?", []),
        ("Good morning, everyone.", []),
    ],
)
def test_name_cues(text, expected):
    assert [(cue.name, cue.use) for cue in name_cues(text)] == expected


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([("a", "I'm Ana."), ("b", "I'm tired.")], ["Ana", None]),
        ([("a", "This is Diane in Ohio."), ("b", "Right.")], ["Diane", None]),
        ([("a", "This is Pavel. He lives here."), ("b", "Hello.")], [None, "Pavel"]),
        ([("a", "Pip, this is Pavel."), ("b", "Hello.")], [None, "Pavel"]),
        ([("a", "Here is your tea."), ("b", "Thanks, Ana.")], ["Ana", None]),
        ([("a", "Bo, can you help?"), ("b", "Yes.")], [None, "Bo"]),
        ([("a", "Pip, can you help?"), ("b", "It never does.")], [None, None]),
        ([("a", "My name is Ana."), ("a", "Tonight I'm Batman.")], ["Ana", "Ana"]),
        ([("a", "I'm Ana."), ("a", "Call me Annie.")], ["Annie", "Annie"]),
        ([("a", "Hi, Cy."), ("b", "Hello, Cy.")], [None, None]),
        ([("a", "I'm Ana."), ("b", "Thanks, Hannah.")], ["Ana", None]),
    ],
)
def test_whom_a_name_goes_to(store, turns, expected):
    record(store, [speech(who, 4 * n, text) for n, (who, text) in enumerate(turns)])
    assert [store.entity_index.name(u.speaker_id) for u in store.select(Utterance)] == expected


def test_a_brief_introduction_is_enough(store):
    record(store, speech("a", 0, "I'm Ann.", length_s=0.7))
    assert len(store.entity_index.named("ann", "person")) == 1


def test_two_people_may_share_a_name(store):
    record(store, speech("a", 0, "I'm Sam."), speech("b", 5, "My name is Sam too."))
    assert len(store.entity_index.named("Sam")) == 2


def test_a_presented_name_goes_to_the_one_silent_face(store):
    views = [view(t, faces=[face("p", t)]) for t in looks(0, 5)]
    record(store, views, speech("a", 1, "This is Pavel."))
    seen, heard = store.entity_index.entities("person")
    assert (store.entity_index.name(seen.id), store.entity_index.name(heard.id)) == ("Pavel", None)
