"""One recording in several files."""

import shutil

import numpy as np
import pytest

from robomem import Memory, Settings
from robomem.app.ingestion import ingest
from robomem.records.episodes import Recording
from robomem.records.sensor_data import Frame
from robomem.sources.opening import open_source, recordings_among
from tests.support import bag_messages as ros
from tests.support.bag_messages import T0, S

ONCE = [
    ("/tf_static", T0, ros.tf("base_link", "optical", 0, x=0.5)),
    ("/cam/camera_info", T0, ros.camera_info(8, 6, 10)),
]


def second(n):
    stamps = [T0 + n * S + step * S // 4 for step in range(4)]
    picture = np.zeros((6, 8, 3), np.uint8)
    return [
        entry
        for at in stamps
        for entry in (
            ("/tf", at, ros.tf("odom", "base_link", at, x=(at - T0) / S)),
            ("/cam/image_raw", at, ros.image(picture, "rgb8", at)),
        )
    ]


def write(path, entries):
    if ".bag" in path.name:
        return str(ros.write_ros1_bag(path, entries))
    folder = ros.write_bag(path.with_name("new"), entries)
    next(folder.glob("*.mcap")).rename(path)
    shutil.rmtree(folder)
    return str(path)


def split(folder, names):
    return [write(folder / name, ONCE * (n == 0) + second(n)) for n, name in enumerate(names)]


def placed_at(source):
    frames = [signal for signal in source.signals(0) if isinstance(signal, Frame)]
    assert all(frame.intrinsics for frame in frames)
    return [frame.viewpoint.camera.xyz[0] - 0.5 for frame in frames]


NAMES = [
    ["run_9.bag", "run_10.bag", "run_11.bag.active"],
    [f"2026-03-02-08-00-0{n}_{n}.bag" for n in range(3)],
    ["day_0.mcap", "day_1.mcap", "day_2.mcap"],
]


@pytest.mark.parametrize("names", NAMES, ids=lambda names: names[0])
def test_a_folder_its_files_or_one_late_file(tmp_path, names):
    paths, track = split(tmp_path, names), [n / 4 for n in range(12)]
    assert recordings_among(paths[::-1]) == [paths]
    assert open_source(paths).digest == open_source(tmp_path).digest
    assert placed_at(open_source(tmp_path)) == pytest.approx(track)
    late = open_source(paths[2])
    assert placed_at(late) == pytest.approx(track[8:])
    assert (late.own_start_ns, late.inputs[0].name) == (T0 + 2 * S, names[0])


def test_runs_that_only_look_like_parts_stay_apart(tmp_path):
    paths = [
        write(tmp_path / "trial_1.bag", ONCE + second(0)),
        write(tmp_path / "trial_2.bag", second(0)),  # a simulation that was started again
        write(tmp_path / "trial_3.bag", second(600)),
        write(tmp_path / "visit.bag", second(601)),
        str(tmp_path / "missing_4.bag"),
    ]
    assert recordings_among(paths) == paths
    assert (
        next(s for s in open_source(paths[2]).signals(0) if isinstance(s, Frame)).intrinsics is None
    )


def test_no_part_is_remembered_twice(tmp_path, monkeypatch, no_weights):
    paths, seen = split(tmp_path, [f"run_{n}.bag" for n in range(4)]), []

    def take(_, signal):
        seen.extend([signal.stamp_ns] * isinstance(signal, Frame))
        return []

    monkeypatch.setattr(ingest.Perceiver, "take", take)
    with Memory.open(tmp_path / "memory", Settings()) as memory:
        memory.ingest(paths[0], wait=False)
        summary = memory.ingest(paths[:3], wait=False)
        assert "1 of its 3 files were already remembered" in summary.warnings
        for again in (paths[2], paths[:2], paths[:3]):
            assert memory.ingest(again, wait=False).already_ingested
        memory.ingest(tmp_path, wait=False)
        assert len(memory.store.select(Recording)) == 3
    assert seen == [T0 + n * S // 4 for n in range(16)]
