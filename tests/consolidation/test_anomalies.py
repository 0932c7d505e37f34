import pytest

from tests.support.memories import at
from tests.support.recalling import point
from tests.support.upkeep import NO_ROOM_MB, on_day


def usual_days(world):
    with world.store.transaction():
        for day in range(7):
            world.see(on_day(day, 7.5), "Ana", "kitchen")
            world.see(on_day(day, 10), "keys", "hall", "hook")
            world.see(on_day(day, 11), None, "porch", label="person")


def unusual(feed):
    return [event for event in feed.poll() if event.kind.startswith("unusual")]


@pytest.mark.parametrize(
    ("hour", "name", "place", "reason"),
    [
        (7.9, "Ana", "kitchen", None),
        (10, "keys", "hall", None),
        (11, None, "porch", None),
        (3, "Ana", "kitchen", "nobody I know was about at this hour on any of the 7 days before"),
        (8, "Ana", "cellar", "nobody I know was in the cellar on any of the 7 days before"),
        (11, None, "bedroom", "a stranger was in the bedroom on none of the 7 days before"),
        (11, "Zoe", "bedroom", "a stranger was in the bedroom on none of the 7 days before"),
        (2, None, "porch", "a stranger was here at this hour on none of the 7 days before"),
        (
            10,
            "keys",
            "garden",
            "the usual place is on the hook in the hall, and I saw it here on none of the 7 days"
            " before",
        ),
    ],
)
def test_an_event_gives_its_reason_and_is_raised_once(memory, world, hour, name, place, reason):
    usual_days(world)
    feed, label = memory.events(), "keys" if name == "keys" else "person"
    seen = world.see(on_day(7, hour), name, place, label=label)
    events = unusual(feed)
    assert [(e.reason, e.record_id) for e in events] == ([(reason, seen)] if reason else [])
    assert all(event.text.endswith(f": {reason}.") for event in events)
    world.see(on_day(7, hour + 0.05), name, place, label=label)
    assert unusual(feed) == []
    assert memory.unusual() == events
    assert memory.unusual(at=at(on_day(7, hour) - 1)) == []


def test_nothing_is_unusual_to_a_new_memory_and_a_budget_keeps_the_profile(memory, world):
    for day in range(3):
        world.see(on_day(day, 10), "keys", "hall")
    world.see(on_day(3, 10), "keys", "garden")
    assert memory.unusual() == []
    mornings = [world.see(on_day(day, 8), "Ana", "kitchen") for day in range(3, 9)]
    assert memory.consolidate(NO_ROOM_MB).dropped["sighting"] >= len(mornings) - 2
    feed = memory.events()
    world.see(on_day(9, 8), "Ana", "kitchen")
    world.see(on_day(9, 8.1), "Ana", "attic")
    assert [event.place for event in unusual(feed)] == ["attic"]


@pytest.mark.parametrize(("name", "open_days"), [("Ana", 5), (None, 5), ("Ana", 7)])
def test_a_day_of_the_week_on_which_nobody_comes(memory, world, name, open_days):
    with memory.store.transaction():
        for day in range(27):
            world.see(on_day(day, 6), "ladder", "dock")
            if day % 7 < open_days:
                world.see(on_day(day, 10), "Ana", "dock")
            if day % 7 < 3:
                world.see(on_day(day, 10), None, "dock", label="person")
        world.see(on_day(27, 10), name, "dock", label="person")
    reasons = [event.reason for event in memory.unusual(since=at(on_day(14)))]
    assert reasons == ["nobody I know was here on any of the 3 Sundays before"] * (open_days < 7)


def test_with_no_places_an_object_is_judged_by_its_position(memory, world):
    for day, x in enumerate((0.9, 1.1, 0.8, 1.2, 1.0, 0.9, 1.3, 6.0)):
        world.see(on_day(day), "drill", position=point(x, 2.0))
    (event,) = memory.unusual()
    assert event.text.startswith("I saw the drill near (6.0, 2.0): the usual place is near (0.9, 2")
