import numpy as np
import pytest
from msgspec.structs import replace

from robomem.app.ingestion.recorder import Recorder
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose
from robomem.records.observations import Absence, Sighting, Utterance, Visit
from robomem.records.sensor_data import RobotPose
from tests.support.driving import latest_spots, seen, shift
from tests.support.percepts import looks, ns, speech

MUG = {"mug": (0.0, 2.0)}
WRONG = shift(1.0, -0.5, 10)


def good(start, end, mugs=MUG, x=0.0, **errors):
    return [seen(t, x, mugs, **errors) for t in looks(start, end)]


def poor(start, end, mugs=MUG, x=0.0, odom_in_map=WRONG, **errors):
    views = good(start, end, mugs, x, odom_in_map=odom_in_map, **errors)
    return [replace(v, viewpoint=replace(v.viewpoint, localisation="poor")) for v in views]


def feed(recorder, *stretches):
    for stretch in stretches:
        for item in stretch if isinstance(stretch, list) else [stretch]:
            recorder.add(item)
    return recorder


def changes(store):
    return sum(bool(s.moved_from) for s in store.select(Sighting)), len(store.select(Absence))


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def recorder(memory):
    return Recorder(memory.write_path, "live")


#: A short spell is held. A long one, or one in which someone speaks, is stored and placed later.
SPELLS = {
    "short": lambda **scene: [poor(20, 25, **scene)],
    "long": lambda **scene: [poor(20, 55, **scene)],
    "with speech": lambda **scene: [speech("bo", 16), poor(20, 21, **scene), speech("bo", 21)],
}


@pytest.mark.parametrize("spell", SPELLS)
def test_a_wrong_pose_that_is_doubted_moves_and_doubles_nothing(memory, recorder, spell):
    feed(recorder, good(0, 2), *SPELLS[spell](), good(56, 57, {}, x=2)).finish()
    sightings = memory.store.select(Sighting)
    assert len(sightings) == 2 and changes(memory.store) == (0, 0)
    for sighting in sightings:
        assert sighting.position.xyz == pytest.approx([0, 2, 1], abs=1e-6)
    keyframes = [each for each in memory.store.select(Evidence) if each.kind == "keyframe"]
    assert all(each.viewpoint.camera for each in keyframes)


@pytest.mark.parametrize("spell", SPELLS)
def test_odometry_that_slipped_places_what_came_after_and_spares_what_came_before(
    memory, recorder, spell
):
    slip, cup = shift(0.7, 0.3, 5), {"cup": (3.0, 2.0)}
    lost = SPELLS[spell](mugs=cup, x=3.0, drift=slip, odom_in_map=np.eye(4))
    found = good(56, 57, {}, x=5, drift=slip, odom_in_map=np.linalg.inv(slip))
    feed(recorder, good(0, 2), *lost, found).finish()
    assert latest_spots(memory.store) == pytest.approx(np.array([(0, 2), (3, 2)]), abs=1e-6)


def test_nothing_has_a_map_pose_before_the_recovery(memory, recorder):
    doubted = RobotPose(ns(0), Pose("map", "default", (7, 7, 0)), is_poor=True)
    feed(recorder, doubted, poor(0, 5))
    assert not memory.store.select(Sighting)
    recorder.tick(ns(31))
    [sighting] = memory.store.select(Sighting)
    assert (sighting.position, sighting.viewpoint.pose) == (None, None)
    assert sighting.viewpoint.localisation == "poor" and not memory.store.select(Visit)


def test_speech_on_a_live_robot_is_not_kept_waiting(memory, recorder):
    feed(recorder, poor(0, 2), speech("bo", 2))
    assert memory.store.select(Utterance) and memory.store.select(Sighting)


def test_a_thing_that_went_is_gone_only_once_the_localiser_recovers(memory, recorder):
    feed(recorder, good(0, 2), poor(20, 25, {}, odom_in_map=np.eye(4)))
    assert changes(memory.store) == (0, 0)
    feed(recorder, good(27, 28, {}, x=4)).finish()
    [absence] = memory.store.select(Absence)
    assert absence.viewpoint.localisation == "recovered"


def test_a_thing_that_moved_in_a_long_spell_has_moved_once_it_is_placed(memory, recorder):
    feed(recorder, good(0, 2), poor(20, 55, {"mug": (3.0, 2.0)}, x=3))
    assert changes(memory.store) == (0, 0)
    feed(recorder, good(56, 57, {}, x=5)).finish()
    assert changes(memory.store) == (1, 0)
    assert latest_spots(memory.store) == pytest.approx(np.array([(3, 2)]))


@pytest.mark.parametrize(
    "way", [[poor(t, t + 1, {}, x=t)[0] for t in range(2, 14)], poor(2, 3, {}, drift=shift(40))]
)
def test_odometry_places_nothing_across_a_long_way_or_a_reset(memory, recorder, way):
    end = way[-1].viewpoint
    found = replace(way[-1], stamp_ns=ns(15), viewpoint=replace(end, localisation="good"))
    feed(recorder, poor(0, 2), way, found).finish()
    assert [sighting.position for sighting in memory.store.select(Sighting)] == [None]


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize("recovers", [True, False])
def test_a_robot_that_is_lost_in_a_private_place_records_nothing_there(memory, is_live, recovers):
    memory.add_place("sauna", polygon=[(-1, -1), (1, -1), (1, 3), (-1, 3)], private=True)
    elsewhere = {"odom_in_map": shift(20)}
    recorder = Recorder(memory.write_path, "robot", is_live=is_live)
    feed(recorder, poor(0, 4, **elsewhere), speech("bo", 0.5), poor(4, 5, **elsewhere))
    feed(recorder, good(7, 8, {}, x=4) if recovers else []).finish()
    assert not memory.store.select(Sighting, Utterance) and recorder.withheld == 11


def test_what_a_recording_saw_outside_a_private_place_is_kept_after_the_recovery(memory):
    memory.add_place("sauna", polygon=[(20, 0), (22, 0), (22, 2)], private=True)
    recorder = Recorder(memory.write_path, "bag", is_live=False)
    feed(recorder, poor(0, 4), speech("bo", 0.5), good(4, 5, {})).finish()
    assert memory.store.select(Sighting)[0].position and memory.store.select(Utterance)
