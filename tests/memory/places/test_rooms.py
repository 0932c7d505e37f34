"""Rooms as places: their ids, names and privacy as the map comes and changes."""

import numpy as np
import pytest

from robomem.memory.naming import give_name
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.stored_maps import stored_map
from robomem.memory.places.user_places import define_place, mark_private
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.observations import Sighting, Visit
from robomem.store.privacy_rules import read_rules
from tests.support.floor_plans import Plan, as_scanned, looking, random_plan, row_of_rooms
from tests.support.memories import at
from tests.support.percepts import looks, record, speech

#: The first two rooms of the row, with no wall between them.
OPEN_PLAN = Plan([[(0, 0, 8, 4)], [(8, 0, 12, 4)]], row_of_rooms().doorways[1:])


def load(store, plan):
    store_map(store, plan.grid(), at(1000))


def point(x, y=2.0):
    return Position("map", "default", x, y, 0.0)


def place_at(store, x, y=2.0):
    return store.entity_index.canonical(RegionIndex(store).place_containing(point(x, y)))


def names(store, *xs):
    return [store.entity_index.name(place_at(store, x)) for x in xs]


def stand(seconds, x, things=(), yaw_deg=0):
    return [looking(t, x, 2, yaw_deg, things) for t in looks(seconds, seconds + 6)]


def tell(store, seconds, x, name):
    record(store, stand(seconds, x), speech("Ana", seconds + 3, f"This is the {name}."))


def count_places(store):
    return len(store.entity_index.entities("place"))


def test_a_robot_that_drives_through_rooms_visits_them_and_forms_no_discs(store):
    load(store, row_of_rooms())
    record(store, [looking(step, 1 + step / 20, 2, 0) for step in range(200)])
    assert [visit.place_id for visit in store.select(Visit)] == [
        place_at(store, x) for x in (2, 6, 10)
    ]
    assert count_places(store) == 3
    assert len(store.entity_index.entities("place", at(300))) == 3


def test_a_room_is_named_from_what_is_in_it_and_not_from_where_it_was_seen(store):
    load(store, row_of_rooms())
    record(store, stand(0, 3, [("bed", 5.5, 2)]))
    assert names(store, 2, 6) == [None, "bedroom"]


def test_the_same_map_again_writes_nothing(store):
    load(store, row_of_rooms())
    sequence = store.sequence
    store_map(store, row_of_rooms().grid(), at(2000))
    assert store.sequence == sequence


def test_a_map_that_changes_by_noise_adds_no_records(store):
    rng = np.random.default_rng(4)
    grid, _ = as_scanned(random_plan(rng), rng)
    store_map(store, grid, at())
    sizes = store.size(), len(store.outbox)
    for seconds in range(5):
        cells = np.where(rng.random(grid.cells.shape) < 0.001, -1, grid.cells)
        store_map(store, grid.from_occupancy(cells, 0.05, grid.origin), at(seconds))
    assert (store.size(), len(store.outbox)) == sizes


def test_ids_and_names_last_as_the_map_grows_and_after_slam_starts_afresh(store):
    sliver = Plan([[(0, 0, 2, 4)]], [])
    load(store, sliver)
    tell(store, 0, 1, "pantry")
    load(store, row_of_rooms())
    tell(store, 100, 10, "study")
    ids = [place_at(store, x) for x in (3.5, 6, 10)]
    load(store, sliver)
    load(store, row_of_rooms())
    assert [place_at(store, x) for x in (3.5, 6, 10)] == ids
    assert names(store, 3.5, 6, 10) == ["pantry", None, "study"]


@pytest.mark.parametrize(("x", "expected"), [(1, ["lab", None]), (7, [None, "lab"])])
def test_a_name_stays_where_it_was_said_when_a_room_turns_out_to_be_two(store, x, expected):
    load(store, OPEN_PLAN)
    tell(store, 0, x, "lab")
    record(store, stand(50, 1, [("cup", 2.5, 2)]), stand(70, 5, [("vase", 6.5, 2)]))
    load(store, row_of_rooms())
    assert names(store, 2, 6) == expected
    assert [seen.place_id for seen in store.select(Sighting)] == [
        place_at(store, x) for x in (2, 6)
    ]


def test_rooms_that_become_one_keep_the_name_but_two_names_stay_apart(store):
    load(store, row_of_rooms())
    tell(store, 0, 6, "lab")
    load(store, OPEN_PLAN)
    assert (names(store, 2, 6), count_places(store)) == (["lab", "lab"], 2)
    load(store, row_of_rooms())
    tell(store, 100, 2, "hall")
    load(store, OPEN_PLAN)
    assert names(store, 2, 6) == ["hall", "lab"]


def test_discs_become_rooms_with_their_names_and_their_sightings(store):
    record(store, stand(0, 3, [("cup", 5, 2)]), stand(10, 10, [("bed", 11.5, 2)]))
    tell(store, 100, 4.8, "studio")  # In the first disc, but beyond a wall from its centre.
    load(store, row_of_rooms())
    assert names(store, 3, 7.5, 8.5) == [None, "studio", "bedroom"]
    assert count_places(store) == 3
    assert all(region.is_room for region in RegionIndex(store).regions().values())
    assert [s.place_id for s in store.select(Sighting)] == [place_at(store, x) for x in (6, 10)]


def test_two_taught_places_in_one_room_both_stay(store):
    tell(store, 0, 1, "kitchen")
    tell(store, 100, 7, "dining area")
    load(store, OPEN_PLAN)
    assert names(store, 1, 7, 4) == ["kitchen", "dining area", None]


def test_drawn_places_win_and_take_over_the_doorways(store):
    circle = define_place(store, "dock", Region("map", "default", ((2, 2),), 2.5))
    load(store, row_of_rooms())
    give_name(store, place_at(store, 10), "den", "user", at())
    den = define_place(store, "den", Region("map", "default", ((7, 0), (12, 0), (12, 4), (7, 4))))
    assert stored_map(store).doorways[1].place_ids == (den, den)
    load(store, row_of_rooms())
    assert [place_at(store, x) for x in (2, 4.3, 7.5)] == [circle, circle, den]
    assert not store.entity_index[den].region.is_room


def test_a_private_room_grows_with_the_map_and_never_shrinks(store):
    def private(*xs):
        return [read_rules(store).is_inside(point(x)) for x in xs]

    load(store, Plan([[(0, 0, 2, 4)]], []))
    mark_private(store, room_id := place_at(store, 1), True)
    for plan in (row_of_rooms(), Plan([[(0, 0, 1.5, 4)]], []), OPEN_PLAN, row_of_rooms()):
        load(store, plan)
        assert private(0.5, 3.8, 6) == [True, True, False]
    assert place_at(store, 3) == room_id
    assert len(store.entity_index.members(room_id)) == 2


def test_both_halves_of_a_private_room_stay_private(store):
    load(store, OPEN_PLAN)
    mark_private(store, room_id := place_at(store, 1), True)
    load(store, row_of_rooms())
    assert [place_at(store, x) for x in (2, 6)] == [room_id, room_id]


def test_a_private_disc_makes_its_room_private_and_keeps_its_own_outline(store):
    tell(store, 0, 3, "nursery")
    mark_private(store, place_at(store, 3), True)
    load(store, row_of_rooms())
    rules = read_rules(store)
    assert [rules.is_inside(point(x)) for x in (0.2, 5.3, 7)] == [True, True, False]


def test_naming_a_room_of_a_new_map_does_not_stand_for_drawing_its_private_places(store):
    load(store, row_of_rooms())
    mark_private(store, place_at(store, 1), True)
    store_map(store, row_of_rooms().grid("spring"), at(2000))
    places = store.entity_index.entities("place")
    room, other, *_ = (place for place in places if place.region.map_id == "spring")
    give_name(store, room.id, "hall", "user", at(2001))
    assert read_rules(store).lacks_outlines("spring")
    mark_private(store, other.id, True)
    assert not read_rules(store).lacks_outlines("spring")
