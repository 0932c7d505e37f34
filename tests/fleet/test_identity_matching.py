import pytest

from robomem.fleet.identity_matching import IdentityMatcher
from robomem.memory import corrections
from robomem.records.entities import Entity, Link, Name, Sample
from robomem.records.ids import make_id
from tests.support.memories import at
from tests.support.percepts import galleries_for, vector


def know(store, robot, source=None, kind="person", face=None, voice=None, number=0):
    """An entity that `robot` made, called Sam if the name has a source."""
    entity_id = make_id(kind, robot, number)
    own = {"time": at(len(store.entity_index.entities())), "origin": robot}
    store.put(Entity(id=entity_id, kind=kind, label=kind, **own))
    own["entity_id"] = entity_id
    if source:
        store.put(Name(id=f"name{entity_id}", name="Sam", source=source, **own))
    for modality, who in (("face", face), ("voice", voice)):
        if who:
            embedding = vector(modality, who, 0.97, entity_id)
            sample = {"modality": modality, "embedding": embedding, "quality": 1.0}
            store.put(Sample(id=f"{modality}{entity_id}", **sample, **own))
    return entity_id


def are_one(store, first, second, models=("face", "voice")):
    IdentityMatcher(store, galleries_for(store), models).reconcile(second)
    return store.entity_index.canonical(first) == store.entity_index.canonical(second)


@pytest.mark.parametrize(
    ("ours", "theirs", "linked"),
    [
        ({"source": "log"}, {"source": "log"}, True),
        ({"source": "user"}, {"source": "user"}, True),
        ({"source": "introduced"}, {"source": "log"}, True),
        ({"source": "introduced"}, {"source": "guessed"}, True),
        ({"source": "introduced"}, {"source": "introduced"}, False),
        ({"source": "user"}, {"source": "introduced"}, False),
        ({"source": "user", "face": "x"}, {"source": "user", "face": "y"}, False),
        ({"face": "x"}, {"face": "x"}, True),
        ({"face": "x"}, {"face": "y"}, False),
        ({"voice": "x", "face": "x"}, {"voice": "x"}, True),
        ({"voice": "x", "face": "x"}, {"voice": "x", "face": "y"}, False),
        ({"source": "user", "kind": "place"}, {"source": "introduced", "kind": "place"}, True),
        ({"source": "guessed", "kind": "place"}, {"source": "guessed", "kind": "place"}, False),
        ({"source": "log", "kind": "object"}, {"source": "log"}, False),
    ],
)
def test_what_links_two_robots_entities(store, ours, theirs, linked):
    assert are_one(store, know(store, "a", **ours), know(store, "b", **theirs)) == linked


def test_two_of_one_robot_stay_two(store):
    first, second = (know(store, "a", "user", face="x", number=n) for n in range(2))
    assert not are_one(store, first, second)


def test_a_name_that_one_robot_has_twice_links_nobody(store):
    first, _ = (know(store, "a", "user", number=n) for n in range(2))
    assert not are_one(store, first, know(store, "b", "user"))


def test_a_gallery_of_an_unknown_model_is_passed_over(store):
    assert not are_one(store, know(store, "a", face="x"), know(store, "b", face="x"), models=())


def test_a_split_undoes_every_robots_link_and_changes_none(store):
    first, second = know(store, "a", "log"), know(store, "b", "log")
    theirs = [
        Link(id=robot, time=at(), origin=robot, entity_id=one, into_id=other, reason="name")
        for robot, one, other in (("a", second, first), ("b", first, second), ("c", second, first))
    ]
    store.put(*theirs)
    corrections.split(store, second)
    assert not are_one(store, first, second)
    assert store.get_many("abc") == theirs
