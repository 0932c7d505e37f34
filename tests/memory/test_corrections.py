import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.memory import corrections
from robomem.memory.galleries import GallerySample
from robomem.memory.merge_links import may_link
from robomem.memory.naming import give_name, new_entity
from robomem.memory.people.enrolment import enrol
from robomem.records.errors import BadInput
from robomem.records.observations import Sighting, Utterance
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.percepts import face, galleries_for, record, speech, vector, view


def person(store, name, cause=None):
    entity = new_entity(store, "person", "person", at(), cause or name)
    give_name(store, entity.id, name, "introduced", at())
    return entity.id


def standing(store):
    entity_index = store.entity_index
    return [
        (e.id, entity_index.name(e.id), sorted(entity_index.members(e.id)))
        for e in entity_index.entities()
    ]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=8))
def test_splits_undo_merges_exactly(tmp_path_factory, pairs):
    store = Store(tmp_path_factory.mktemp("memory"))
    with store.transaction():
        ids = [person(store, f"Name{number}") for number in range(6)]
        undo = []
        for keep, other in ((ids[a], ids[b]) for a, b in pairs):
            if store.entity_index.canonical(keep) != store.entity_index.canonical(other):
                name = store.entity_index.name(keep)
                undo.append((standing(store), keep))
                corrections.merge(store, keep, other)
                assert store.entity_index.name(other) == name
        for before, keep in reversed(undo):
            corrections.split(store, store.entity_index.canonical(keep))
            assert standing(store) == before
    store.close()


def test_a_users_name_holds_at_all_times_and_a_heard_one_from_when_it_was_heard(store):
    ana = person(store, "Ana")
    assert store.entity_index.name(ana, at(-1)) is None
    corrections.rename(store, ana, "  Anna ")
    assert store.entity_index.name(ana, at(-1)) == "Anna"
    assert store.entity_index.named("ANA") == [ana]


def test_a_wrong_name_can_be_taken_back(store):
    ana, david = person(store, "Ana"), person(store, "David")
    corrections.rename(store, ana, "David")
    assert len(store.entity_index.named("David")) == 2
    corrections.unname(store, ana, "david")
    assert (store.entity_index.name(ana), store.entity_index.named("David")) == ("Ana", [david])
    with pytest.raises(BadInput, match="Ana has no name 'David'"):
        corrections.unname(store, ana, "David")

    corrections.merge(store, ana, david)
    corrections.unname(store, ana, "David")
    assert store.entity_index.named("David") == []
    corrections.rename(store, ana, "David")
    assert store.entity_index.name(ana) == "David"


def test_corrections_do_not_guess(store):
    first, _ = person(store, "Sam", 1), person(store, "Sam", 2)
    cup = new_entity(store, "object", "cup", at(), 3).id
    assert corrections.find_entity(store, first[:12]) == first
    for attempt, message in [
        (lambda: corrections.find_entity(store, "sam"), "give the id"),
        (lambda: corrections.find_entity(store, "Sammy"), "nobody and nothing"),
        (lambda: corrections.find_entity(store, "person"), "give an id: person_"),
        (lambda: corrections.merge(store, first, cup), "different kinds"),
        (lambda: corrections.merge(store, first, first), "one entity already"),
        (lambda: corrections.split(store, first), "not merged"),
        (lambda: corrections.rename(store, first, " "), "blank"),
    ]:
        with pytest.raises(BadInput, match=message):
            attempt()


def gallery_samples(who):
    return [GallerySample(kind, vector(kind, who), 0.9, at()) for kind in ("face", "voice")]


def test_enrolment_names_and_joins_the_strangers_already_met(store):
    record(store, view(0, faces=[face("ana", 0)]), speech("ana", 100))
    ana = enrol(store, galleries_for(store), "Ana", gallery_samples("ana"), new=False)
    assert [(name, len(members)) for _, name, members in standing(store)] == [("Ana", 2)]
    assert store.select(Utterance, about=store.entity_index.members(ana))


def test_an_enrolled_person_is_recognised_and_may_have_a_namesake(store):
    first = enrol(store, galleries_for(store), "Sam", gallery_samples("one"), new=False)
    second = enrol(store, galleries_for(store), "Sam", gallery_samples("two"), new=True)
    record(store, view(0, faces=[face("two", 0, cosine=0.8)]))
    assert first != second == store.select(Sighting)[0].entity_id


def test_the_kept_entity_keeps_its_name_over_a_more_trusted_one(store):
    ana, visitor = person(store, "Ana"), person(store, "Bo")
    corrections.rename(store, visitor, "Visitor")
    corrections.merge(store, ana, visitor)
    assert store.entity_index.name(visitor) == "Ana"


def test_enrolment_mends_a_misheard_name_but_not_a_users(store):
    record(store, speech("ana", 0, "I'm Anna."))
    enrol(store, galleries_for(store), "Ana", gallery_samples("ana"), new=False)
    assert [name for _, name, _ in standing(store)] == ["Ana"]
    with pytest.raises(BadInput, match="that is Ana"):
        enrol(store, galleries_for(store), "Eva", gallery_samples("ana"), new=False)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 4)), max_size=12))
def test_any_merges_and_splits_keep_a_partition_and_lose_nothing(tmp_path_factory, steps):
    store = Store(tmp_path_factory.mktemp("memory"))
    with store.transaction():
        ids = [person(store, f"Name{number}") for number in range(5)]
        store.put(
            *(Utterance(id=f"u{i}", time=at(), end=at(), text="Hi.", speaker_id=i) for i in ids)
        )
        spoken, groups = store.select(Utterance), {frozenset([i]) for i in ids}
        for is_merge, first, second in ((m, ids[a], ids[b]) for m, a, b in steps):
            ours, theirs = (next(g for g in groups if i in g) for i in (first, second))
            if is_merge and ours != theirs:
                corrections.merge(store, first, second)
                groups = groups - {ours, theirs} | {ours | theirs}
            elif not is_merge and len(ours) > 1:
                undone = corrections.split(store, first)
                part = frozenset(store.entity_index.members(undone.entity_id))
                assert undone.into_id in ours - part
                assert not may_link(store, undone.entity_id, undone.into_id)
                groups = groups - {ours} | {part, ours - part}
            entity_index = store.entity_index
            assert {frozenset(entity_index.members(i)) for i in ids} == groups
            for group in groups:
                members = entity_index.members(min(group))
                assert {u.speaker_id for u in store.select(Utterance, about=members)} == group
                assert {name.entity_id for name in entity_index.names(min(group))} == group
        assert store.select(Utterance) == spoken
    store.close()
