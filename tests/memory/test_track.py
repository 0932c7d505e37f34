import math
from datetime import timezone

import numpy as np
import pytest

from robomem.memory.track_simplification import TOLERANCE_M
from robomem.memory.track_writer import TrackWriter
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import distance_m, fix_at, read_track, turns
from robomem.records import codec
from robomem.records.geometry import Pose, Position
from robomem.records.sensor_data import RobotPose
from robomem.records.tracks import TrackChunk, TrackPoint
from tests.support.driving import seen, shift
from tests.support.guarded import ingest_lines, line, pause
from tests.support.memories import at
from tests.support.percepts import looks, ns, record
from tests.support.upkeep import memory

__all__ = ["memory"]

#: Seconds, speed in m/s and turn rate in degrees a second: 10 m, left, 5 m, a wide right, 4 m.
ROUTE = [(20, 0.5, 0), (3, 0, 30), (10, 0.5, 0), (6, 0.5, -15), (8, 0.5, 0), (30, 0, 0)]


def drive(route, step_s=0.5):
    """Yield (seconds, x, y, yaw)."""
    seconds = x = y = yaw = 0.0
    yield seconds, x, y, yaw
    for duration_s, speed, rate_deg in route:
        for _ in range(round(duration_s / step_s)):
            seconds, yaw = seconds + step_s, yaw + math.radians(rate_deg) * step_s
            x, y = x + speed * step_s * math.cos(yaw), y + speed * step_s * math.sin(yaw)
            yield seconds, x, y, yaw


def robot_poses(samples):
    return [
        RobotPose(
            ns(s), Pose("map", "default", (x, y, 0), (0, 0, math.sin(a / 2), math.cos(a / 2)))
        )
        for s, x, y, a in samples
    ]


def pose_lines(samples, with_yaw=True):
    return [line(s, "pose", position=[x, y], yaw=a if with_yaw else None) for s, x, y, a in samples]


def legs(store, seconds=None):
    return read_track(Snapshot(store, timezone.utc, None if seconds is None else at(seconds)))


@pytest.mark.parametrize("source", ["tf", "poses", "positions", "notes"])
def test_distance_turns_and_positions_from_any_source(memory, source):
    samples = list(drive(ROUTE))
    if source == "tf":
        record(memory.store, robot_poses(samples))
    elif source == "notes":
        notes = (line(s, "note", text="A wall.", position=[x, y]) for s, x, y, _ in samples[::4])
        ingest_lines(memory, *notes)
    else:
        ingest_lines(memory, *pose_lines(samples, with_yaw=source == "poses"))
    driven = memory.track(since=at(0))
    assert driven.distance_m == pytest.approx(22, abs=0.4)
    assert driven.duration_s == pytest.approx(44, abs=4)
    assert (driven.notice is not None) == (source == "notes")
    assert [turn.angle_deg for turn in turns(legs(memory.store))] == pytest.approx(
        [90, -90], abs=12
    )
    assert memory.track(since=at(4), until=at(10)).distance_m == pytest.approx(3, abs=0.1)
    assert memory.track(until=at(7)).position.x == pytest.approx(3.5, abs=0.1)


def test_a_spin_on_the_spot_is_one_turn(store):
    record(store, robot_poses(drive([(12, 0, -30)])))
    assert [turn.angle_deg for turn in turns(legs(store))] == [-360]


@pytest.mark.parametrize("seed", range(3))
def test_the_track_stays_close_to_every_pose_across_chunks(store, seed):
    random = np.random.default_rng(seed)
    route = [(random.integers(2, 20), *random.uniform((0, -20), (0.6, 20))) for _ in range(60)]
    samples = list(drive(route))
    writer = TrackWriter(store, "test", eager=False)
    for pose, (seconds, *_) in zip(robot_poses(samples), samples, strict=True):
        writer.move(pose.pose, at(seconds))
    writer.flush()
    assert len(store.select(TrackChunk)) > 1 and len(legs(store)) == 1
    for seconds, x, y, yaw in samples[::37]:
        fix = fix_at(Snapshot(store, timezone.utc), at(seconds))
        assert math.dist((fix.position.x, fix.position.y), (x, y)) < TOLERANCE_M + 0.01
        assert abs(math.remainder(fix.yaw - yaw, math.tau)) < math.radians(6)


@pytest.mark.parametrize(("noise_m", "day_bytes"), [(0.0, 10_000), (0.2, 1_200_000)])
def test_a_day_is_bounded_however_the_robot_moves(store, noise_m, day_bytes):
    writer, origin = TrackWriter(store, "test", eager=False), Position("map", "default", 0, 0, 0)
    for step, (x, y) in enumerate(np.random.default_rng(0).uniform(0, noise_m, (3600, 2)).tolist()):
        writer.add(TrackPoint(at(step), 100 + x, 100 + y, 10 * x), origin)
    writer.flush()
    assert (
        24 * sum(len(codec.encode(chunk)) for chunk in store.select(TrackChunk)) < day_bytes * 1.3
    )


def test_restarts_silences_and_jumps_leave_gaps(store):
    record(store, robot_poses([(0, 0, 0, 0), (10, 2, 0, 0)]))
    later = [(15, 3, 0, 0), (20, 4, 0, 0), (200, 9, 0, 0), (201, 9.5, 0, 0), (202, 40, 0, 0)]
    record(store, robot_poses(later))
    assert [leg.length_m for leg in legs(store)] == [2, 1, 0.5, 0]


def test_in_a_gap_the_answer_is_the_last_position_and_says_so(memory):
    ingest_lines(memory, *pose_lines(drive(ROUTE[:1])))
    found = memory.track(until=at(5000))
    assert (found.position.x, found.time) == (10, at(20))
    assert found.confidence < 0.5 and "no position for that time" in found.answer
    assert memory.track(until=at(-5)).status == memory.track(since=at(99)).status == "unknown"


def test_as_of_a_time_the_rest_is_unknown(memory):
    record(memory.store, robot_poses(drive(ROUTE)))
    so_far = memory.track(since=at(0), at=at(10))
    assert (so_far.distance_m, so_far.count) == pytest.approx((5, 0), abs=0.1)
    assert so_far.evidence[0].position.x == pytest.approx(5, abs=0.1)
    assert memory.track(until=at(40), at=at(10)).position.x == pytest.approx(5, abs=0.1)


@pytest.mark.parametrize("source", ["tf", "log"])
def test_nothing_of_a_private_place_or_a_pause_is_kept(memory, source):
    memory.add_place("sauna", polygon=[(2.1, -1), (3.9, -1), (3.9, 1), (2.1, 1)], private=True)
    pause(memory, 12.1, 15.9)
    samples = list(drive(ROUTE[:1]))
    if source == "log":
        ingest_lines(memory, *pose_lines(samples))
    else:
        with memory.live.recorder("test") as recorder:
            for pose in robot_poses(samples):
                recorder.add(pose, pose.stamp_ns)
    spans = [(leg.points[0].x, leg.points[-1].x) for leg in legs(memory.store)]
    assert spans == [(0, 2), (4, 6), (8, 10)]


def test_forgetting_a_time_cuts_the_track_for_good(memory):
    lines = pose_lines(drive(ROUTE[:1]))
    ingest_lines(memory, *lines)
    memory.forget_between(at(4), at(12))
    ingest_lines(memory, *lines)
    assert [leg.length_m for leg in legs(memory.store)] == pytest.approx([2, 4], abs=0.01)


def test_a_log_that_has_grown_adds_only_its_new_part(memory):
    lines = pose_lines(drive(ROUTE[:1]))
    ingest_lines(memory, *lines[:9])
    ingest_lines(memory, *lines)
    assert ingest_lines(memory, *lines).already_ingested
    assert [leg.length_m for leg in legs(memory.store)] == [10]


def test_an_import_leaves_out_a_track_that_crosses_a_private_place(memory, open_memory, tmp_path):
    ingest_lines(memory, *pose_lines(drive(ROUTE[:1])))
    (tmp_path / "export.jsonl").write_bytes(b"\n".join(map(codec.encode, memory.export())))
    copy, guarded = open_memory("copy"), open_memory("guarded")
    guarded.add_place("sauna", centre=(5, 0), radius_m=1, private=True)
    for each in (copy, guarded):
        each.import_(tmp_path / "export.jsonl")
    assert (distance_m(legs(copy.store)), legs(guarded.store)) == (10, [])


def test_a_localisers_correction_straightens_the_track(store):
    def drift(x):
        return shift(0, 0.08 * x)

    corrected = {"drift": drift(10), "odom_in_map": np.linalg.inv(drift(10))}
    out = [seen(t, 2 * t, {}, drift(2 * t)) for t in looks(0, 5.5)]
    record(store, out, [seen(t, 10, {}, **corrected) for t in looks(5.5, 7)])
    (leg,) = legs(store)
    assert max(abs(point.y) for point in leg.points) < 0.05
    assert leg.length_m == pytest.approx(10, abs=0.05)


def test_aligning_a_map_carries_the_track_and_tasks_over(memory):
    ingest_lines(memory, *pose_lines(drive(ROUTE[:1])))
    task = memory.action("dock", None, True, at=at(20))
    memory.align_map("default", "new", transform=(1, 2, 90))
    fix = fix_at(Snapshot(memory.store, timezone.utc), at(20))
    assert fix.position == Position("map", "new", 1, 12, 0)
    assert fix.yaw == pytest.approx(math.pi / 2)
    assert memory.store.get(task.id).position.distance_m(fix.position) < 1e-6


def test_an_older_memory_answers_from_the_poses_in_its_records(memory):
    mugs = {str(x): (x, 2.0) for x in range(0, 11, 2)}
    record(memory.store, [seen(t, 2 * t, mugs) for t in looks(0, 5.5)])
    memory.store.delete(*(chunk.id for chunk in memory.store.select(TrackChunk)))
    ingest_lines(memory, line(2.2, "note", text="The tap drips.", position=[4, 2]))
    driven = memory.track(since=at(0))
    assert driven.distance_m == pytest.approx(10, abs=1) and "coarse" in driven.notice
    assert memory.track(until=at(3)).position.x == pytest.approx(6, abs=0.5)
