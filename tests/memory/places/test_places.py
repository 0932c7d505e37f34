import pytest

from robomem.memory.places.place_names import likely_name, taught_name
from robomem.memory.places.user_places import define_place
from robomem.records.entities import Region
from robomem.records.geometry import Pose
from robomem.records.observations import Sighting, Utterance, Visit
from robomem.records.sensor_data import RobotPose
from tests.support.percepts import looks, ns, record, speech, thing, view


def drive(start, end, xy):
    return [RobotPose(ns(t), Pose("map", "default", (*xy, 0))) for t in range(start, end)]


def square(left, side=4):
    corners = ((left, 0), (left + side, 0), (left + side, side), (left, side))
    return Region("map", "default", corners)


def visits(store):
    return [
        (store.entity_index.name(visit.place_id), (visit.end - visit.time).seconds)
        for visit in store.select(Visit)
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("This is the kitchen.", "kitchen"),
        ("Okay, robot, we're now in the living room.", "living room"),
        ("And this is loading bay 4", "loading bay 4"),
        ("This is Ana's office.", "Ana's office"),
        ("This room is called the snug.", "snug"),
        ("This is the kitchen where we cook.", "kitchen"),
        ("Remember this is the hall", "hall"),
        ("We're in the lab right now.", "lab"),
        ("This place is the best.", None),
        ("This is Sarah Hall.", None),
        ("This is my favourite room.", None),
        ("This is the problem.", None),
        ("This is not the kitchen.", None),
        ("This is a lovely kitchen.", None),
        ("Is this the kitchen?", None),
        ("This is the kitchen?", None),
        ("This is the key to the garage.", None),
        ("This is a mushroom.", None),
        ("This is my broom.", None),
        ("This room is cold.", None),
    ],
)
def test_taught_names(text, name):
    assert taught_name(text) == name


@pytest.mark.parametrize(
    ("labels", "name"),
    [(["bed", "cup"], "bedroom"), (["sink", "oven"], "kitchen"), (["sink"], None), ([], None)],
)
def test_likely_names(labels, name):
    assert likely_name(labels) == name


def test_visits_are_intervals_and_a_brief_border_crossing_starts_none(store):
    define_place(store, "kitchen", square(0))
    define_place(store, "hall", square(4))
    inside, outside = (3.9, 1), (4.1, 1)
    record(
        store,
        drive(0, 10, inside),
        drive(10, 11, outside),
        drive(11, 20, inside),
        drive(20, 31, outside),
    )
    assert visits(store) == [("kitchen", 19), ("hall", 10)]


def test_the_smaller_of_two_regions_holds_a_point(store):
    define_place(store, "flat", Region("map", "default", ((1, 1),), radius_m=8))
    define_place(store, "pantry", square(0, side=2))
    record(store, drive(0, 3, (1, 1)))
    assert visits(store) == [("pantry", 2)]


def test_a_formed_place_is_named_by_what_is_seen_until_someone_teaches_it(store):
    record(store, [view(t, [thing("bed", 1, "bed")], robot_xy=(1, 1)) for t in looks(0, 3)])
    assert visits(store) == [("bedroom", 2)]
    record(store, drive(10, 12, (1, 1)), speech("ana", 11, "This is the guest room."))
    assert [
        store.entity_index.name(place.id) for place in store.entity_index.entities("place")
    ] == ["guest room"]


def test_two_rooms_taught_close_together_stay_apart(store):
    record(
        store,
        drive(0, 5, (0, 0)),
        speech("ana", 1, "This is the kitchen."),
        drive(5, 12, (2, 0)),
        speech("ana", 8, "This is the hall."),
        drive(12, 20, (2, 0)),
        drive(20, 25, (0.3, 0)),
    )
    assert [name for name, _ in visits(store)] == ["kitchen", "hall", "kitchen"]


def test_a_place_can_be_taught_to_a_robot_without_poses(store):
    record(
        store, speech("ana", 0, "This is the lab."), view(5, [thing("mug", 1)]), speech("ana", 6)
    )
    placed = [*store.select(Sighting), *store.select(Utterance)]
    assert {store.entity_index.name(observation.place_id) for observation in placed} == {"lab"}


def test_a_place_drawn_later_claims_what_was_seen_in_it(store):
    record(store, view(0, [thing("mug", 1, camera_xyz=(-0.5, 0, 2))], depth_m=2.0))
    define_place(store, "kitchen", square(1))
    assert store.entity_index.name(store.select(Sighting)[0].place_id) == "kitchen"


def test_a_place_drawn_later_claims_the_robots_visits(store):
    record(store, drive(0, 5, (2, 2)))
    define_place(store, "kitchen", square(1))
    assert visits(store) == [("kitchen", 4)]
