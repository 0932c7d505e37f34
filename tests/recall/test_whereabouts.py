import pytest

from robomem.recall import wording
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Sighting
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR, cited, no_model, point

POSE = Pose("map", "default", (3.0, 4.0, 0.0))


def test_the_latest_sighting_answers_with_its_age_and_no_model(world):
    world.see(0, "blue mug", "kitchen", "counter")
    latest = world.see(HOUR, "blue mug", "study", "desk", position=point(1, 2))
    answer = world.recall(4 * HOUR, text=no_model).where("mug")
    assert answer.answer == "I last saw the blue mug on the desk in the study, 3 hours ago."
    assert (answer.age_s, answer.position, answer.place) == (3 * HOUR, point(1, 2), "study")
    assert cited(answer) == [latest]
    assert [c.where for c in answer.candidates] == ["on the counter in the kitchen"]
    assert world.recall(30 * DAY).where("mug").confidence < answer.confidence


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ({"near": ("laptop",), "position": point(1, 2)}, " near the laptop,"),
        ({"on": "under the bed"}, " under the bed,"),
        ({"position": point(1, 2), "viewpoint": Viewpoint(POSE)}, " at (1.0, 2.0, 0.0) in map,"),
        ({"viewpoint": Viewpoint(POSE)}, " from (3.0, 4.0) in map,"),
        ({}, ""),
    ],
)
def test_each_level_of_knowledge_gives_an_answer(world, known, words):
    world.put(Sighting, 0, end=at(0), entity_id=world.entity(0, "cup", "red"), **known)
    assert world.recall(10).where("cup").answer == f"I last saw the red cup{words} 10 seconds ago."


def see_from(world, seconds, entity_id, x, position, map_id="default"):
    viewpoint = Viewpoint(Pose("map", map_id, (x, 0.0, 0.0)))
    known = {"entity_id": entity_id, "position": position, "viewpoint": viewpoint}
    world.put(Sighting, seconds, end=at(seconds), **known)


def test_an_object_is_approached_from_the_closest_view_of_its_present_spot(world):
    vase = world.entity(0, "vase", "red")
    see_from(world, 0, vase, 4.0, point(7, 1))
    see_from(world, 10, vase, 1.0, point(4, 1))
    see_from(world, 20, vase, 3.0, point(4, 1))
    see_from(world, 25, vase, 4.0, None, map_id="other")
    see_from(world, 30, vase, 0.0, point(4.1, 1))
    answer = world.recall(40).where("vase")
    assert (answer.seen_from.xyz[0], answer.position, answer.age_s) == (3.0, point(4.1, 1), 10)
    assert world.recall(15).where("vase").seen_from.xyz[0] == 1.0


def test_an_absence_makes_it_gone_until_it_is_seen_again(world):
    world.see(0, "keys", "study")
    world.see(10, "keys", "hall", position=point(1, 1))
    absence = world.miss(20, "keys", "hall")
    world.see(30, "keys", "hall")
    gone = world.recall(25).where("keys")
    assert (gone.status, gone.gone, gone.position, cited(gone)) == (
        "unknown",
        True,
        None,
        [absence],
    )
    assert [candidate.place for candidate in gone.candidates] == ["study"]
    assert world.recall(25).entities("object")[0].place is None
    assert world.recall(15).where("keys").place == world.recall().where("keys").place == "hall"


def test_an_absence_from_elsewhere_changes_nothing(world):
    world.see(0, "keys", "hall")
    world.see(10, "keys", "study")
    world.miss(20, "keys", "hall")
    assert world.recall().where("keys").place == "study"


def test_tellings_and_sightings_are_weighed_by_time(world):
    world.see(0, "keys", "hall")
    world.fact(10, world.id_of("keys"), "is in the second drawer", "location", again=[40])
    world.miss(15, "keys", "hall")
    world.see(30, "keys", "study")
    for seconds, words in ((5, "hall"), (20, "second drawer"), (35, "study"), (45, "drawer")):
        assert words in world.recall(seconds).where("keys").answer


def test_the_usual_place_goes_by_days_and_is_apart_from_the_present_one(world):
    for day in range(3):
        world.see(day * DAY, "remote", "lounge", "sofa")
    for minute in range(10):
        world.see(3 * DAY + 60 * minute, "remote", "kitchen", "microwave")
    usual = world.recall().where("remote", usually=True)
    assert usual.answer == "I usually see the remote on the sofa in the lounge."
    assert world.recall().where("remote").place == "kitchen"


def test_where_a_thing_belongs_holds_until_habit_says_otherwise(world):
    world.see(0, "stapler", "lab")
    world.fact(10, world.id_of("stapler"), "belongs on the top shelf", "belongs")
    for day in (1, 2, 3):
        world.see(day * DAY, "stapler", "office")
    assert "top shelf" in world.recall(2 * DAY).where("stapler", usually=True).answer
    assert "office" in world.recall().where("stapler", usually=True).answer


@pytest.mark.parametrize(
    ("since", "until", "place"),
    [
        (None, 150, "study"),
        (90, 110, "study"),
        (30, 40, "hall"),
        (150, None, "lab"),
        (None, -5, None),
    ],
)
def test_where_it_was(world, since, until, place):
    for seconds, room in ((0, "hall"), (100, "study"), (200, "lab")):
        world.see(seconds, "keys", room)
    answer = world.recall().where("keys", since=since and at(since), until=until and at(until))
    assert answer.place == place


def test_a_person_is_where_they_last_spoke_and_not_where_they_were_named(world):
    world.see(0, "Ana", "hall")
    world.say(10, "Ana", "Hello.", "kitchen")
    world.say(20, "Ben", "Ana is nice.", "study")
    assert (
        world.recall(20).where("Ana").answer == "I last heard Ana in the kitchen, 10 seconds ago."
    )


def test_history_tells_of_moves_and_absences(world):
    for seconds, room in ((0, "hall"), (10, "hall"), (30, "study")):
        world.see(seconds, "keys", room)
    world.miss(20, "keys", "hall")
    stays = world.recall().history("keys").placements
    assert [(p.state, p.place, p.end) for p in stays] == [
        ("seen", "hall", at(10)),
        ("gone", "hall", at(20)),
        ("moved", "study", at(30)),
    ]


def test_only_the_cameras_own_verdict_is_a_move(world):
    table = world.entity(0, "table")
    common = {"entity_id": table, "camera": "head"}
    world.put(Sighting, 0, end=at(1), position=point(0, 0), on="rug", **common)
    second = world.put(Sighting, 10, end=at(11), position=point(1, 0), on="floor", **common)
    world.put(Sighting, 20, end=at(21), position=point(5, 0), moved_from=second, **common)
    assert [p.state for p in world.recall().history("table").placements] == ["seen", "moved"]


def test_a_sighting_in_the_future_does_not_say_where_a_thing_is_now(world):
    world.see(0, "keys", "study")
    world.see(36_500 * DAY, "keys", "hall")
    answer = world.recall().where("keys")
    assert answer.place == "study" and answer.age_s > 0


def test_a_window_must_run_forwards(world):
    with pytest.raises(BadInput, match="after until"):
        world.recall().where("keys", since=at(2), until=at(1))


@pytest.mark.parametrize(
    ("days", "words"), [(45, "45 days"), (200, "7 months"), (3699, "10 years")]
)
def test_a_long_time_ago_is_told_in_larger_units(days, words):
    assert wording.ago(days * 86_400) == f"{words} ago"


def test_a_daily_glance_outweighs_long_looks_on_fewer_days_over_months(world):
    with world.store.transaction():
        for day in range(70):
            world.see(day * DAY + 10 * HOUR, "mug", "study", "shelf")
            for minute in range(8 if day % 7 < 4 else 0):
                world.see(day * DAY + 60 * minute, "mug", "study", "desk")
    usual = world.recall().profile("mug").usual
    assert (usual.on, usual.time, usual.end) == ("shelf", at(10 * HOUR), at(69 * DAY + 10 * HOUR))
    assert [hit.time for hit in usual.evidence] == [at(d * DAY + 10 * HOUR) for d in (67, 68, 69)]


def test_each_day_of_a_long_stay_counts_once_and_only_up_to_the_time_asked(world):
    world.see(0, "vase", "hall", "table", until=9 * DAY)
    world.see(DAY, "vase", "hall", "table", until=2 * DAY)
    for day in (1, 2, 3, 4, 5):
        world.see(day * DAY - HOUR, "vase", "study", "desk")
    assert world.recall().where("vase", usually=True).confidence == 0.8
    assert world.recall(3 * DAY).profile("vase").usual.end == at(3 * DAY)
