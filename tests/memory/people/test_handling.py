import pytest

from robomem.privacy.erasure.forgetting import Forgetter
from robomem.records.observations import Absence, Sighting
from tests.support.handling import (
    LEFT,
    RIGHT,
    TAKEN_BY_ANA,
    carried_to_the_desk,
    name_people,
    scene,
)
from tests.support.memories import at
from tests.support.percepts import record
from tests.support.recalling import World


def handlings(store):
    snapshot = World(store).recall().snapshot
    hits = [snapshot.hit(r) for r in store.select(Sighting, Absence) if r.handler_id]
    return [hit.text.replace(f" in {hit.place}", "") for hit in hits]


def test_the_one_person_at_a_mug_took_it(store):
    record(store, *TAKEN_BY_ANA)
    name_people(store, "Bo", "Ana")
    assert handlings(store) == ["Ana took the red cup."]


def test_a_mug_that_is_carried_is_taken_once_and_put_down_once(store):
    record(store, *carried_to_the_desk("ana"))
    name_people(store, "Ana")
    assert handlings(store) == ["Ana took the red cup.", "Ana put the red cup on the desk."]
    answer = World(store).recall(30).where("cup")
    assert (answer.on, answer.time) == ("desk", at(19.5))


def test_a_mug_that_is_brought_in_was_put_where_the_view_was_empty(store):
    record(store, scene(0, 5), scene(5, 8, ana=0.6), scene(8, 12, RIGHT))
    name_people(store, "Ana")
    assert handlings(store) == ["Ana put the red cup on the desk."]


@pytest.mark.parametrize(
    "views",
    [
        [scene(0, 3, LEFT), scene(3, 6, LEFT, ana=-0.6), scene(6, 12, LEFT)],
        [scene(0, 3, LEFT), scene(3, 6, LEFT, ana=-0.8, bo=-0.4), scene(6, 10)],
        [scene(0, 3, LEFT), scene(3, 6, LEFT, ana=-0.8, stranger=-0.4), scene(6, 10)],
        [scene(0, 3, LEFT), scene(3, 6, LEFT, 4.0, ana=-0.6), scene(6, 10)],
        [scene(0, 3, LEFT, ana=-0.6), scene(3, 9, LEFT), scene(9, 13)],
        [scene(0, 3, LEFT, ana=-0.6), scene(25, 29)],
        [scene(0, 4, RIGHT, ana=0.6), scene(4, 10, RIGHT)],
    ],
    ids=[
        "left alone",
        "two",
        "a stranger too",
        "far behind",
        "gone later",
        "unwatched",
        "uncovered",
    ],
)
def test_nobody_is_named_on_a_guess(store, views):
    record(store, *views)
    assert store.entity_index.entities("person") and store.entity_index.labelled("cup")
    assert handlings(store) == []


def test_forgetting_the_person_keeps_the_mugs_history(store):
    record(store, *TAKEN_BY_ANA)
    _, ana = name_people(store, "Bo", "Ana")
    Forgetter(store).forget(ana)
    (absence,) = store.select(Absence)
    assert absence.handler_id is None
