from robomem.fleet.identity_matching import IdentityMatcher
from robomem.memory.people.external_identities import ExternalIdentities
from robomem.records.entities import Entity, Name
from robomem.records.observations import Sighting, Utterance
from robomem.records.percepts import Identity, SeenFace, SpeechPercept
from tests.support.memories import at
from tests.support.percepts import galleries_for, ns, record, view


def seen(seconds, identity):
    face = SeenFace(track=1, score=0.9, xyxy=(10, 10, 50, 60), identity=identity)
    return view(seconds, faces=[face])


def said(seconds, text, identity):
    return SpeechPercept(stamp_ns=ns(seconds), end_ns=ns(seconds + 2), text=text, identity=identity)


def test_an_id_is_one_person_across_restarts_and_senses(store):
    record(store, seen(0, Identity(("a",))), seen(60, Identity()))
    record(store, said(900, "Hello, I'm Noor.", Identity(("a",))), stream="later")
    (person,) = store.entity_index.entities("person")
    assert store.entity_index.name(person.id) == "Noor"
    assert [each.entity_id for each in store.select(Sighting)] == [person.id]


def test_words_of_an_unknown_voice_go_to_neither_neighbour(store):
    voices = Identity(("a",)), Identity(), Identity(("b",))
    record(store, [said(2 * n, f"Number {n}.", voice) for n, voice in enumerate(voices)])
    assert [bool(each.speaker_id) for each in store.select(Utterance)] == [True, False, True]


def test_an_alias_merges_two_people(store):
    record(store, seen(0, Identity(("a",), "Noor")), seen(60, Identity(("b",))))
    assert len(store.entity_index.entities("person")) == 2
    record(store, seen(120, Identity(("b", "a"))))
    (person,) = store.entity_index.entities("person")
    assert store.entity_index.name(person.id) == "Noor"


def test_namesakes_on_two_robots_stay_two_people(open_memory):
    ours, theirs = open_memory("ours"), open_memory("theirs")
    for memory in (ours, theirs):
        record(memory.store, seen(0, Identity(("a",), "Noor")))
    (own,), (other,) = (each.store.entity_index.named("Noor") for each in (ours, theirs))
    ours.store.put(*theirs.store.select(Entity, Name))
    IdentityMatcher(ours.store, galleries_for(ours.store), ()).reconcile(other)
    assert len(ours.store.entity_index.named("Noor")) == 2
    ours.forget(own)
    assert [person.id for person in ours.store.entity_index.entities("person")] == [other]


def test_a_bad_name_costs_only_the_name(store, caplog):
    record(store, seen(0, Identity(("a",), "No\x00or")))
    (person,) = store.entity_index.entities("person")
    assert store.entity_index.name(person.id) is None
    assert "left a person unnamed" in caplog.text


def test_with_enrolled_only_a_person_needs_a_name(store):
    identities = ExternalIdentities(store, enrolled_only=True)
    assert identities.person_for(Identity(("a",)), at()) is None
    assert identities.person_for(Identity(("b",), "Noor"), at()) in store.entity_index.named("Noor")
