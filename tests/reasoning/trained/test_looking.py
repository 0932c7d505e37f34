"""Questions about the rooms of a map, and where the robot has looked."""

import pytest

from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.map_writer import store_map
from robomem.memory.places.regions import RegionIndex
from robomem.recall import rooms
from robomem.records.entities import Region
from tests.support.floor_plans import row_of_rooms
from tests.support.language import model
from tests.support.memories import at
from tests.support.recalling import HOUR, point
from tests.support.scripted_policy import ScriptedModels

NAMES = ("scullery", "parlour", "nursery")


@pytest.fixture
def flat(world):
    """The jug went from the scullery, and the robot has since looked round the parlour."""
    for n, name in enumerate(NAMES):
        corners = ((4 * n, 0), (4 * n + 4, 0), (4 * n + 4, 4), (4 * n, 4))
        world.entity(0, "place", name=name, region=Region("map", "default", corners))
    store_map(world.store, row_of_rooms().grid(), at(0))
    world.see(10, "jug", "scullery", "table", position=point(1, 1, 0.8))
    world.miss(HOUR, "jug", "scullery")
    floor = rooms.floor(world.recall().snapshot)
    recorder = CoverageRecorder(world.store, RegionIndex(world.store), "view")
    recorder.add(floor.grid, floor.tiles[floor.xy[:, 0] < 8], at(2 * HOUR))
    recorder.flush()
    return world


@pytest.mark.parametrize(
    ("kind", "slots", "question", "expected"),
    [
        ("unseen", {}, "Where have you not looked?", "I have not looked in the nursery."),
        ("unseen", {"success": "everywhere"}, "Have you looked everywhere?", "No, "),
        ("looked", {"place": "the parlour"}, "Have you looked in the parlour?", "Yes. "),
        ("looked", {"place": "the nursery"}, "Did you check the nursery?", "No. "),
        ("places", {}, "Which rooms are there?", "3 rooms: "),
        ("where_to_look", {"thing": "the jug"}, "Where should I look for the jug?", "Look for"),
    ],
)
def test_the_map_answers(flat, kind, slots, question, expected):
    assert ScriptedModels(kind, **slots).ask(flat, question, 3 * HOUR).answer.startswith(expected)


@pytest.mark.parametrize(("room", "value"), [("parlour", "no"), ("nursery", None)])
def test_a_lost_thing_is_said_not_to_be_in_a_room_only_if_that_was_seen(flat, room, value):
    models = ScriptedModels("is_at", "no", thing="the jug", place=f"the {room}")
    assert models.ask(flat, f"Is the jug in the {room}?", 3 * HOUR).value == value


@pytest.mark.models
@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Which rooms have you still not looked in?", "unseen"),
        ("Have you looked in the nursery today?", "looked"),
        ("What rooms are there in the flat?", "places"),
        ("Where should I look for the jug?", "where_to_look"),
    ],
)
def test_the_planner_knows_questions_about_looking(question, kind):
    assert model("planner").plan(question).kind == kind
