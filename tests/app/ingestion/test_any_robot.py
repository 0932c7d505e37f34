"""One scene gives the same objects, however the robot that recorded it is built."""

import random
import shutil
from contextlib import ExitStack

import numpy as np
import pytest

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.records.observations import Absence, Sighting
from robomem.records.times import from_ns
from tests.support import ros_stand_ins
from tests.support.bag_messages import T0, S, write_bag
from tests.support.rendered_room import BALLS, LENSES, BallDetector, base_at
from tests.support.robot_bags import Rig, entries

#: The fixed frame, any odometry frame, and the base.
TREES = [
    ("map", "odom", "base_link"),
    ("odom", "base_footprint"),
    ("r2/map", "r2/odom", "r2/base_link"),
    ("camera_init", "body"),
    ("site", "wheels_start", "rover"),
    ("world", "odom", "trunk"),
    ("hall_7", "kart"),
]
CAMERAS = [
    ("camera_link", "camera_optical_frame"),
    ("head", "head_eye"),
    ("oakd_rgb_camera_frame", "oakd_rgb_camera_optical_frame"),
    ("camera_link", None),
]


@pytest.fixture(scope="module")
def new_memory(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        ros_stand_ins.stand_in(patch.setattr)
        models = ros_stand_ins.MODELS | dict.fromkeys(("objects", "appearance"), BallDetector())
        patch.setattr(Models, "get", lambda _, role: models[role])
        patch.setenv("ROBOMEM_SPOOL", str(tmp_path_factory.mktemp("spool")))
        settings = Settings(robot="test", time_zone="UTC")
        yield lambda: stack.enter_context(Memory.open(tmp_path_factory.mktemp("memory"), settings))


@pytest.fixture(scope="module")
def control(new_memory, tmp_path_factory):
    memory = new_memory()
    memory.ingest(write_bag(tmp_path_factory.mktemp("bags") / "bag", entries(Rig())), wait=False)
    return objects_in(memory)


def objects_in(memory):
    """Return each object's label and last position, after checking that none moved or went."""
    store, found = memory.store, []
    assert not store.select(Absence) and not any(s.moved_from for s in store.select(Sighting))
    for entity in store.entity_index.entities("object"):
        last = store.select(Sighting, about=store.entity_index.members(entity.id))[-1]
        found.append((entity.label, last.position and last.position.xyz))
    return sorted(found, key=lambda each: each[0])


def assert_same(found, control):
    assert [label for label, _ in found] == [label for label, _ in control]
    for (label, xyz), (_, expected) in zip(found, control, strict=True):
        assert xyz is not None and np.linalg.norm(xyz - expected) < 0.1, label


def any_rig(chance):
    frames, (link, optical) = chance.choice(TREES), chance.choice(CAMERAS)
    shape = chance.choice(["plain", "under a root", "upside down"])

    def clock_s():
        return chance.choice([0, chance.choice([-1, 1]) * 10 ** chance.uniform(-0.3, 4)])

    return Rig(
        roll_deg=chance.choice([0, 90, 180, 270, chance.uniform(0, 360)]),
        frames=frames,
        root="earth" if shape == "under a root" else None,
        # A root with no name of a robot's part could as well be a room.
        is_upside_down=shape == "upside down" and frames[-1] not in ("rover", "kart"),
        link=link,
        optical=optical,
        colour_names_link=chance.random() < 0.4,
        depth_names_link=chance.random() < 0.4,
        base_clock_s=clock_s(),
        camera_clock_s=chance.choice([0, 0, -T0 / S + 50, 3600]),
        lens=chance.choice([None, None, *LENSES]),
        colour=chance.choice(["rgb8", "jpeg", "h264"]),
        depth=chance.choice(["16UC1", "32FC1", "cloud", "cloud with x forward"]),
    )


def write_in_parts(folder, rows, chance):
    """Write a recording as a killed recorder leaves it: in several files, without metadata."""
    folder.mkdir()
    cuts = sorted(T0 + round(chance.uniform(0.3, 2.7) * S) for _ in range(chance.randrange(3)))
    storage = chance.choice(["mcap", "sqlite3"])
    for number, (start_ns, end_ns) in enumerate(zip([0, *cuts], [*cuts, 2 * T0], strict=True)):
        if part := [row for row in rows if start_ns <= row[1] < end_ns]:
            [file] = write_bag(folder.with_name(f"part{number}"), part, storage).glob("part*")
            shutil.move(file, folder / f"run_{number}{file.suffix}")
    return folder


def test_the_control_finds_each_ball_where_it_is(control):
    assert [label for label, _ in control] == sorted(BALLS)
    assert all(np.linalg.norm(xyz - BALLS[label]) < 0.2 for label, xyz in control)


@pytest.mark.parametrize("seed", range(16))
def test_any_robot_finds_the_same_objects(new_memory, control, tmp_path, seed):
    chance, memory = random.Random(seed), new_memory()
    rig = any_rig(chance)
    print(rig)
    memory.ingest(write_in_parts(tmp_path / "bag", entries(rig), chance), wait=False)
    assert_same(objects_in(memory), control)


@pytest.mark.parametrize("lost_s", [(0, 2), (1, 2)])
def test_a_localiser_that_is_lost_for_a_while_changes_nothing(
    new_memory, control, tmp_path, lost_s
):
    memory = new_memory()
    for start_s in (0, 600):
        bag = write_bag(tmp_path / f"bag{start_s}", entries(Rig(lost_s=lost_s), start_s=start_s))
        summary = memory.ingest(bag, wait=False)
        assert any("covariance was poor" in warning for warning in summary.warnings)
        assert_same(objects_in(memory), control)


def test_a_localiser_that_stays_lost_gives_objects_without_positions(new_memory, tmp_path):
    memory = new_memory()
    memory.ingest(write_bag(tmp_path / "bag", entries(Rig(lost_s=(0, 99)))), wait=False)
    assert objects_in(memory) == [(label, None) for label in sorted(BALLS)]
    assert not memory.store.entity_index.entities("place")


def test_ingest_takes_the_frames_names_and_the_roll(new_memory, robomem, tmp_path):
    rig = Rig(frames=("site", "rover"), is_upside_down=True, roll_deg=90, states_roll=False)
    bag = write_bag(tmp_path / "bag", entries(rig))
    flags = "--map-frame", "site", "--base-frame", "rover", "--camera-roll", "90"
    [summary] = robomem("ingest", str(bag), "--no-wait", *flags).lines
    assert (summary["objects"], summary["warnings"]) == (3, [])
    lines = robomem("export", "--no-files").lines
    assert {line["position"]["frame"] for line in lines if line["type"] == "sighting"} == {"site"}


def test_a_bag_gives_the_robots_track(new_memory, tmp_path):
    memory = new_memory()
    memory.ingest(write_bag(tmp_path / "bag", entries(Rig())), wait=False)
    for seconds in (0.7, 1.4, 2.1):
        found = memory.track(until=from_ns(T0 + round(seconds * S)))
        assert found.evidence[0].type == "track"
        assert found.position.xyz[:2] == pytest.approx(base_at(seconds)[:2, 3], abs=0.12)
