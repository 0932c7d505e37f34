import pytest

from robomem.memory.corrections import split
from robomem.memory.merge_candidates import MergeCandidateFinder, keep_apart, kept_apart, reopen
from robomem.memory.merge_links import may_link
from robomem.models.thresholds import thresholds_for
from robomem.records.entities import Entity, Vote
from robomem.records.observations import Sighting
from tests.support.flats import Flat
from tests.support.memories import at


@pytest.fixture
def flat(store):
    return Flat(store)


@pytest.fixture
def pairs(store):
    finder = MergeCandidateFinder(store, thresholds_for)
    return lambda: [
        (candidate.one, candidate.other, candidate.reason) for candidate in finder.open()
    ]


def test_faces_between_the_thresholds_are_candidates_unless_seen_together(flat, pairs):
    stranger, ana, far = (flat.entity(0, "person", name=name) for name in (None, "Ana", None))
    for person, degrees in ((ana, 0), (far, 180)):
        flat.sample(person, "face", degrees)
    assert pairs() == []
    flat.sample(stranger, "face", 68)
    assert pairs() == [(ana, stranger, "face")]
    for person in (ana, stranger):
        flat.put(Sighting, 5, end=at(9), entity_id=person)
    assert pairs() == []


def test_objects_must_reach_the_same_threshold(flat, pairs):
    looks = (("cup", 0), ("cup", 20), ("bowl", 10), ("cup", 75))
    things = [flat.entity(second, label) for second, (label, _) in enumerate(looks)]
    for thing, (_, degrees) in zip(things, looks, strict=True):
        flat.sample(thing, "appearance", degrees)
    assert pairs() == [(things[0], things[1], "appearance")]


def test_a_first_name_may_be_either_person_but_two_surnames_are_two(flat, pairs):
    names = ("Ana", "ana Silva", "Ana Costa", "Bo")
    ana, silva, costa, _ = (flat.entity(n, "person", name=name) for n, name in enumerate(names))
    assert pairs() == [(ana, silva, "name"), (ana, costa, "name")]
    keep_apart(flat.store, silva, ana)
    assert pairs() == [(ana, costa, "name")]


def test_a_voice_that_is_none_of_the_faces_becomes_a_person(flat, pairs, store):
    faces = [flat.entity(0, "person") for _ in range(2)]
    voice = flat.put(Entity, 1, "person", kind="person", label="voice")
    for face, weight in zip(faces, (0.2, 0.6), strict=True):
        flat.put(Vote, 1, voice_id=voice, face_id=face, weights={"u1": weight})
    assert pairs() == [(faces[1], voice, "lips"), (faces[0], voice, "lips")]

    keep_apart(store, faces[1], voice)
    assert not may_link(store, voice, faces[1]) and len(store.entity_index.entities()) == 2
    keep_apart(store, faces[0], voice)
    assert pairs() == [] and len(store.entity_index.entities()) == 3

    reopen(store, voice, faces[1])
    assert pairs() == [(faces[1], voice, "lips")] and kept_apart(store) == [(faces[0], voice)]


def test_a_split_pair_can_be_reopened_and_was_never_one(flat, pairs, store):
    ana, silva = (
        flat.entity(n, "person", name=name) for n, name in enumerate(("Ana", "Ana Silva"))
    )
    flat.merge(5, silva, ana)
    split(store, silva)
    assert (pairs(), kept_apart(store)) == ([], [(ana, silva)])
    reopen(store, silva, ana)
    assert (pairs(), kept_apart(store)) == ([(ana, silva, "name")], [])
    assert store.entity_index.canonical(silva, at(10)) == silva
