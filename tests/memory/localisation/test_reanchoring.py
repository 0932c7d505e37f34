import numpy as np
import pytest

from robomem.feedback.outcomes import known_or_new
from robomem.feedback.tasks import save_task
from robomem.records.geometry import Position
from robomem.records.observations import Absence, Sighting
from robomem.records.tasks import Task
from tests.support.driving import latest_spots, seen, shift
from tests.support.memories import at
from tests.support.percepts import indexer_for, looks, record

MUG = {"mug": (0.0, 2.0)}
ROW = {"a": (0.0, 2.0), "b": (4.0, 2.0), "c": (8.0, 2.0)}


def stay(start, end, mugs, x=0.0, **errors):
    return [seen(t, x, mugs, **errors) for t in looks(start, end)]


def changes(store):
    moves = [sighting for sighting in store.select(Sighting) if sighting.moved_from]
    return len(moves), len(store.select(Absence))


def assert_unchanged(store, mugs, within_m=0.05):
    assert latest_spots(store) == pytest.approx(np.array(sorted(mugs.values())), abs=within_m)
    assert changes(store) == (0, 0)


@pytest.mark.parametrize("error", [shift(0.5), shift(0, -0.5), shift(yaw_deg=15), shift(6, 2, 90)])
def test_a_jump_moves_what_is_in_view_and_does_not_double_it(store, error):
    corrected = {"drift": error, "odom_in_map": np.linalg.inv(error)}
    record(store, stay(0, 2, MUG, drift=error), stay(2, 8, MUG, **corrected))
    assert_unchanged(store, MUG)
    for sighting in store.select(Sighting):
        assert sighting.position.xyz == pytest.approx([0, 2, 1], abs=1e-6)
        assert sighting.viewpoint.robot.xyz == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_jump_moves_where_the_robot_put_a_thing(store):
    error = shift(0.5)
    writer = record(store, stay(0, 2, MUG, drift=error), finish=False)
    put = Task(
        id="put",
        time=at(1),
        action="put",
        succeeded=True,
        effect="put",
        entity_id=known_or_new(store, "object", "tray", at(1)),
        position=Position("map", "default", 1.5, 0.0, 0.0),
    )
    save_task(store, indexer_for(store), put)
    for view in stay(2, 8, MUG, drift=error, odom_in_map=np.linalg.inv(error)):
        writer.write(view)
    records = store.select(Task, Sighting, about=[put.entity_id])
    assert [each.position.x for each in records] == pytest.approx([1, 1], abs=0.01)


def test_what_was_seen_before_the_localiser_started_is_brought_into_the_map(store):
    error = shift(-3, 1, 40)
    mapped = {"drift": error, "odom_in_map": np.linalg.inv(error)}
    record(store, stay(0, 2, MUG, drift=error, frame="odom"), stay(2, 3, {}, **mapped))
    assert_unchanged(store, MUG)
    assert store.select(Sighting)[0].position.frame == "map"


def drive_along_the_row(drift_at):
    """Drive out on odometry alone, and get a localiser correction at the far end."""
    out = [seen(t, 2 * t, ROW, drift_at(2 * t)) for t in looks(0, 5.5)]
    corrected = {"drift": drift_at(10), "odom_in_map": np.linalg.inv(drift_at(10))}
    return out + stay(5.5, 6, ROW, 10, **corrected), corrected


def veering(x):
    """Return a drift whose heading error grows by 0.6 degrees with each metre."""
    rate = np.radians(0.6)
    arc = shift(np.sin(rate * x) / rate, (1 - np.cos(rate * x)) / rate, 0.6 * x)
    return arc @ shift(-x)


@pytest.mark.parametrize("drift_at", [lambda x: shift(0.03 * x, 0.04 * x), veering])
def test_drift_is_undone_along_the_way_that_it_built_up(store, drift_at):
    record(store, drive_along_the_row(drift_at)[0])
    assert_unchanged(store, ROW)


def test_an_error_that_was_there_from_the_start_doubles_nothing_on_the_way_back(store):
    out, corrected = drive_along_the_row(lambda _: shift(0.5))
    back = [seen(20 + t, 10 - t, ROW, **corrected) for t in looks(0, 11)]
    record(store, out, back)
    assert_unchanged(store, ROW)


@pytest.mark.parametrize("detected", [True, False])
def test_changes_from_a_wrong_pose_are_withdrawn_by_its_correction(store, detected):
    record(store, stay(0, 2, MUG))
    error, mugs = shift(0.5), MUG if detected else {}
    wrong = stay(100, 103, mugs, drift=error)
    writer = record(store, wrong, stream="later", finish=False)
    assert changes(store) != (0, 0)
    writer.write(seen(103, 0, mugs, error, np.linalg.inv(error)))
    writer.settle(None)
    assert_unchanged(store, MUG)


@pytest.mark.parametrize(
    ("mugs", "expected"), [({}, (0, 1)), ({"mug": (0.7, 2.0)}, (1, 0))], ids=["gone", "moved"]
)
def test_changes_wait_until_the_map_stops_jumping(store, mugs, expected):
    record(store, stay(0, 2, MUG))
    restless = [
        seen(t, 0, mugs, odom_in_map=shift(0, 0.3 * (t % 1 > 0))) for t in looks(100, 106.5)
    ]
    writer = record(store, restless, stream="later", finish=False)
    assert changes(store) == (0, 0)
    for percept in stay(106.5, 112, mugs):
        writer.write(percept)
    assert changes(store) == expected


@pytest.mark.parametrize(("silent_from_m", "gone"), [(-5, 0), (1, 1), (-10, 1)])
def test_changes_wait_while_a_regular_localiser_is_silent(store, silent_from_m, gone):
    """A localiser that never corrects, as with perfect odometry, does not count as lost."""
    record(store, stay(0, 2, MUG))
    approach = [
        seen(110 + x, x, {}, odom_in_map=shift(0.001 * min(x, silent_from_m)))
        for x in looks(-10, 1)
    ]
    record(store, approach, stream="later")
    assert changes(store) == (0, gone)


def test_a_reset_of_odometry_moves_nothing(store):
    reset = shift(-20, 4, 70)
    after = stay(2, 4, MUG, drift=reset, odom_in_map=np.linalg.inv(reset))
    record(store, stay(0, 2, MUG), after)
    assert store.select(Sighting)[0].position.xyz == pytest.approx([0, 2, 1])


def test_carrying_the_robot_off_leaves_well_localised_sightings_alone(store):
    out = [seen(t, t, MUG, odom_in_map=shift(0.001 * t)) for t in looks(0, 4)]
    record(store, out, stay(4, 5, {}, 15, drift=shift(-11.5), odom_in_map=shift(11.5)))
    assert_unchanged(store, MUG)
