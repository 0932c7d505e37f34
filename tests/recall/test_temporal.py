from zoneinfo import ZoneInfo

import pytest

from robomem.records.entities import Region
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Visit
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR, MINUTE, point


@pytest.fixture
def office(world):
    world.see(0, "Ana", "lab", until=10 * MINUTE)
    world.say(12 * MINUTE, "Ana", "Hello.", "lab")
    world.see(5 * MINUTE, "Ben", "lab")
    world.see(5 * MINUTE, "Cy", "hall")
    world.see(2 * HOUR, "Di", "lab")
    world.see(DAY, "Ana", "hall", until=DAY + 3 * MINUTE)
    return world


def names(answer):
    return [entity.name for entity in answer.entities]


def test_together_needs_one_place_and_one_time(office):
    assert office.recall().together("Ana").answer == "Ben was with Ana."
    assert names(office.recall().together("lab", since=at(HOUR))) == ["Di", "lab"]
    assert office.recall().together("Ana", since=at(HOUR)).status == "unknown"


def test_first_and_last(office):
    recall = office.recall(zone=ZoneInfo("Asia/Tokyo"))
    assert (
        recall.first("Ana").answer == "I first saw Ana in the lab on Monday 2 March 2026 at 17:00."
    )
    assert recall.last("Ana").time == at(DAY + 3 * MINUTE)
    assert recall.last("Ana", "lab").time == at(12 * MINUTE)
    assert recall.first("Ben", "hall").status == recall.first("Ben", "attic").status == "unknown"


@pytest.mark.parametrize(
    ("as_of", "arguments", "minutes"),
    [
        (None, {}, 15),
        (None, {"place": "lab"}, 12),
        (None, {"since": at(MINUTE), "until": at(3 * MINUTE)}, 2),
        (4 * MINUTE, {}, 4),
    ],
)
def test_how_long_adds_up_stays(office, as_of, arguments, minutes):
    assert office.recall(as_of).how_long("Ana", **arguments).duration_s == minutes * MINUTE


def test_one_glimpse_has_no_duration(office):
    assert office.recall().how_long("Ben").status == "unknown"


def test_an_object_stays_put_between_sightings(world):
    for seconds, room in ((0, "lab"), (DAY + HOUR, "lab"), (2 * DAY, "hall")):
        world.see(seconds, "drill", room)
    assert world.recall().how_long("drill", "lab").answer.endswith("in the lab for 1 day 1 hour.")


def test_the_robots_own_visits(office):
    for seconds in (0, HOUR):
        office.put(Visit, seconds, end=at(seconds + 90), place_id=office.id_of("lab"))
    assert office.recall().how_long("robot", "lab").answer == "I was in the lab for 3 minutes."
    assert office.recall().count("robot", "times", "lab").count == 2
    assert office.recall().together("robot").answer == "Ana and Ben were with me."


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (("people",), 4),
        (("people", "entities", "lab"), 3),
        (("people", "entities", "lab", at(HOUR)), 1),
        (("Ana", "times"), 2),
        (("Ana", "days", "hall"), 1),
        (("cats",), None),
    ],
)
def test_count(office, arguments, count):
    assert office.recall().count(*arguments).count == count


def test_days_are_the_memorys_own(world):
    world.see(6 * HOUR, "Ana")
    world.see(8 * HOUR, "Ana")
    assert world.recall().count("Ana", "days").count == 1
    assert world.recall(zone=ZoneInfo("Asia/Tokyo")).count("Ana", "days").count == 2


def test_objects_are_counted_where_they_are_now(world):
    for index in range(14):
        world.see(index, f"chair {index}", "lab", label="chair")
    world.see(20, "chair 0", "hall", label="chair")
    world.miss(21, "chair 1", "lab")
    assert world.recall().count("chairs", place="lab").count == 12


def test_nearest_compares_only_within_one_map(world):
    world.see(0, "red cup", position=point(1, 0))
    world.see(0, "blue cup", position=point(9, 0))
    world.see(0, "tin cup", position=point(8, 0, map_id="old"))
    world.see(0, "sink", position=point(2, 0))
    world.entity(0, "place", name="dock", region=Region("map", "default", ((7, -1), (7, 1))))
    assert world.recall().nearest("cup").status == "unknown"
    assert world.recall().nearest("cup", "sink").answer == "The nearest is the red cup, 1.0 m away."
    assert names(world.recall().nearest(to="red cup")) == ["sink"]
    assert names(world.recall().nearest("cup", "dock")) == ["blue cup"]
    world.put(Visit, 5, end=at(5), viewpoint=Viewpoint(Pose("map", "default", (8.0, 0.0, 0.0))))
    assert names(world.recall().nearest("cup")) == ["blue cup"]
    assert world.recall().nearest("place").position == point(7, 0)
