import os
import shutil
from collections import Counter
from contextlib import closing
from itertools import pairwise

import apsw
import numpy as np
import pytest

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame, RobotPose, Sound
from robomem.sources.bags import reader
from robomem.sources.opening import open_source
from robomem.sources.options import AudioFormat, SourceOptions
from tests.support import bag_messages as ros
from tests.support.bag_messages import T0, S, write_bag
from tests.support.media_files import joined, mp3_bytes, pcm16, pitch_hz, tone

PICTURE = np.zeros((6, 8, 3), np.uint8)
START = 5000 * S


def drive(clock_ns=T0):
    """Return 2 s of driving at 1 m/s. Depth and transforms are logged after their image."""
    entries = [
        ("/tf_static", T0 + S, ros.tf("base_link", "optical", 0, x=0.5)),
        ("/cam/color/camera_info", T0 + S, ros.camera_info(8, 6, 10)),
        ("/tf", T0, ros.tf("map", "odom", clock_ns, y=7)),
    ]
    for step in range(1, 41):
        offset_ns = step * S // 20
        logged_ns, stamp_ns = T0 + offset_ns, clock_ns + offset_ns
        depth = ros.image(np.full((6, 8), step, np.uint16), "16UC1", stamp_ns)
        entries += [
            ("/cam/color/image_raw", logged_ns, ros.image(PICTURE, "rgb8", stamp_ns)),
            ("/cam/aligned_depth_to_color/image_raw", logged_ns + S // 5, depth),
            ("/tf", logged_ns + S // 5, ros.tf("odom", "base_link", stamp_ns, x=step / 20)),
        ]
    return entries


def play(source):
    signals = list(source.signals(START))
    assert all(START <= a.stamp_ns <= b.stamp_ns for a, b in pairwise(signals))
    return [[s for s in signals if isinstance(s, kind)] for kind in (Frame, Sound, RobotPose)]


def without_definitions(path):
    """ROS 2 Humble records bags without message definitions."""
    [file] = write_bag(path, drive(), "sqlite3").glob("*.db3")
    with closing(apsw.Connection(str(file))) as database:
        database.execute("DELETE FROM message_definitions")
    return path


def lone_file(path, storage):
    [file] = write_bag(path, drive(), storage).glob("bag*")
    return file.rename(path.with_name("día 1?#%20.BAG"))


def split_without_metadata(path):
    path.mkdir()
    for index, part in enumerate((drive()[:60], drive()[60:])):
        folder = write_bag(path.with_name(f"part_{index}"), part)
        shutil.move(next(folder.glob("*.mcap")), path)
    return path


BAGS = {
    "mcap": lambda path: write_bag(path, drive()),
    "sqlite3": without_definitions,
    "compressed file": lambda path: write_bag(path, drive(), "sqlite3", "FILE"),
    "compressed messages": lambda path: write_bag(path, drive(), "mcap", "MESSAGE"),
    "lone mcap": lambda path: lone_file(path, "mcap"),
    "lone db3": lambda path: lone_file(path, "sqlite3"),
    "split": split_without_metadata,
    "ros 1": lambda path: ros.write_ros1_bag(path, drive()),
    "simulation stamps": lambda path: write_bag(path, drive(clock_ns=30 * S)),
}


@pytest.mark.parametrize("form", BAGS)
def test_every_form_of_bag_gives_the_same_frames(tmp_path, form):
    source = open_source(BAGS[form](tmp_path / "bag"))
    frames, _, poses = play(source)
    assert (source.own_start_ns, source.duration_s, source.warnings) == (T0, 2.2, [])
    assert (len(frames), len(poses)) == (20, 2)
    for frame in frames:
        seconds = (frame.stamp_ns - START) / S
        assert frame.depth_m[0, 0] == pytest.approx(seconds * 20 / 1000)
        assert frame.viewpoint.camera.xyz == pytest.approx((seconds + 0.5, 7, 0))
        assert frame.intrinsics.fx == 10


def test_one_topic_a_camera_unless_told(tmp_path):
    names = ["/front/image_raw", "/front/image_rect_color", "/front/debug_image", "/back/image_raw"]
    entries = [(name, T0, ros.image(PICTURE, "rgb8", frame=name.split("/")[1])) for name in names]
    depth = ros.image(np.ones((6, 8), np.float32), "32FC1", frame="back")
    bag = write_bag(tmp_path / "bag", [*entries, ("/back/depth", T0, depth)])
    frames = play(open_source(bag))[0]
    with_depth = {frame.camera: frame.depth_m is not None for frame in frames}
    assert with_depth == {"/front/image_rect_color": False, "/back/image_raw": True}
    [frame] = play(open_source(bag, SourceOptions(image_topics=("front/debug_image",))))[0]
    assert frame.camera == "/front/debug_image"
    with pytest.raises(BadInput, match=r"bag: has no image topic /side; it holds /back/depth"):
        open_source(bag, SourceOptions(image_topics=("/side",)))


def test_odometry_alone_gives_the_track_and_simulation_time_no_start(tmp_path):
    entries = [("/odom", n * S // 10, ros.odometry(n * S // 10, n / 10)) for n in range(10, 40)]
    source = open_source(write_bag(tmp_path / "bag", entries))
    assert source.own_start_ns is None
    assert [pose.pose.xyz[0] for pose in play(source)[2]] == [1, 2, 3]


def microphone(data, wrap=lambda chunk, _: ros.bare_audio(chunk)):
    """Return two seconds of audio, split into twenty messages."""
    chunks = np.array_split(ros.octets(data), 20)
    return [
        ("/audio", T0 + (n + 1) * S // 10, wrap(chunk.tobytes(), T0 + n * S // 10))
        for n, chunk in enumerate(chunks)
    ]


ODD_RATE = microphone(pcm16(tone(2, 19000)))
AUDIO = {
    "own": microphone(pcm16(tone(2)), ros.own_audio),
    "stamped by a slow clock": microphone(
        pcm16(tone(2)), lambda chunk, stamp_ns: ros.own_audio(chunk, stamp_ns - 3 * S)
    ),
    "typed": microphone(
        pcm16(tone(2)),
        lambda chunk, stamp_ns: ros.typed_audio(np.frombuffer(chunk, np.int16), stamp_ns, 16000),
    ),
    "late info": [*ODD_RATE, ("/audio_info", T0 + 2 * S, ros.audio_info(19000, 1))],
    "mp3": microphone(mp3_bytes(), ros.bare_audio),
    "guessed": microphone(pcm16(tone(2, 48000))),
}


@pytest.mark.parametrize("form", AUDIO)
def test_audio(tmp_path, form):
    source = open_source(write_bag(tmp_path / "bag", AUDIO[form]))
    sounds = play(source)[1]
    assert pitch_hz(sounds) == pytest.approx(440, abs=2)
    assert len(joined(sounds)) / 16000 == pytest.approx(2, abs=0.1)
    assert all(abs(b.stamp_ns - a.end_ns) <= 1 for a, b in pairwise(sounds))
    assert ["48000 Hz" in line for line in source.warnings] == [True] * (form == "guessed")


def test_audio_of_no_known_format_needs_the_options(tmp_path):
    bag = write_bag(tmp_path / "bag", ODD_RATE)
    with pytest.raises(BadInput, match="states no format and fits no common one"):
        open_source(bag)
    source = open_source(bag, SourceOptions(audio=AudioFormat(19000)))
    assert pitch_hz(play(source)[1]) == pytest.approx(440, abs=2)


def test_malformed_messages_are_counted_and_skipped(tmp_path):
    messages = [ros.image(PICTURE, "rgb8", 0), b"junk", ros.image(PICTURE, "hsv8", 0)] * 2
    entries = [("/image", T0 + n * S, message) for n, message in enumerate(messages)]
    source = open_source(write_bag(tmp_path / "bag", entries))
    assert [frame.stamp_ns for frame in play(source)[0]] == [START, START + 3 * S]
    assert [line.split(":")[0] for line in source.warnings] == [
        "skipped 2 of the messages on /image"
    ] * 2


@pytest.mark.parametrize("form", ["lone mcap", "lone db3", "ros 1"])
def test_a_bag_with_no_whole_message_is_refused(tmp_path, form):
    path = BAGS[form](tmp_path / "bag")
    os.truncate(path, 200)
    with pytest.raises(BadInput, match="or damaged"):
        open_source(path)


def test_each_topic_is_reported_as_used_or_not_and_why(tmp_path):
    speech = ros.own_audio(pcm16(tone(0.1)), T0)
    extra = [
        ("/cam/infra1/image_raw", T0, ros.image(PICTURE, "rgb8")),
        ("/tts/audio", T0, speech),
        ("/respeaker/audio", T0, speech),
        ("/chatter", T0, ros.make("std_msgs/String", data="")),
    ]
    source = open_source(write_bag(tmp_path / "bag", drive() + extra))
    play(source)
    topics = {use.name: (use.used, use.note) for use in source.inputs if use.kind == "topic"}
    assert topics == {
        "/cam/color/image_raw": (True, "colour"),
        "/cam/color/camera_info": (True, "calibration of /cam/color/image_raw"),
        "/cam/aligned_depth_to_color/image_raw": (True, "depth for /cam/color/image_raw"),
        "/respeaker/audio": (True, "sound"),
        "/tf": (True, "transforms"),
        "/tf_static": (True, "transforms"),
        "/cam/infra1/image_raw": (False, "by its name, infrared or drawn by a program"),
        "/tts/audio": (False, "by its name, the robot's own playback"),
        "/chatter": (False, "std_msgs/String is not read"),
    }
    assert {"map", "base_link", "optical"} <= {u.name for u in source.inputs if u.kind == "frame"}


def test_a_playback_topic_is_not_heard_unless_it_is_named(tmp_path):
    bag = write_bag(tmp_path / "bag", [("/speaker/audio", T0, ros.own_audio(pcm16(tone()), T0))])
    with pytest.raises(BadInput, match="the robot's own playback"):
        open_source(bag)
    assert play(open_source(bag, SourceOptions(audio_topic="/speaker/audio")))[1]


def cloud(height, width):
    sizes = {"height": height, "width": width, "point_step": 0, "row_step": 0}
    rest = {"fields": [], "is_bigendian": False, "is_dense": False, "data": ros.octets(b"")}
    return ros.make("sensor_msgs/PointCloud2", header=ros.header(), **sizes, **rest)


@pytest.mark.parametrize("has_depth_image", [True, False])
def test_an_organised_cloud_stands_in_for_a_depth_image(tmp_path, has_depth_image):
    entries = [entry for entry in drive() if has_depth_image or "depth" not in entry[0]]
    entries += [("/cam/points", T0, cloud(6, 8)), ("/cam/color/lidar", T0, cloud(64, 1024))]
    inputs = open_source(write_bag(tmp_path / "bag", entries)).inputs
    assert [use.name for use in inputs if use.note.startswith("depth for")] == [
        "/cam/aligned_depth_to_color/image_raw" if has_depth_image else "/cam/points"
    ]


def test_a_missing_part_is_named(tmp_path):
    bag = write_bag(tmp_path / "bag", drive()[:4])
    (bag / "bag.mcap").unlink()
    with pytest.raises(BadInput, match=r"bag\.mcap: no such file"):
        open_source(bag)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rosbags/ros1/aruco_images.bag", {"Frame": 1}),
        ("rosbags/ros2/images", {"Frame": 3}),
        ("GPL_rosbags_tf/nav2_turtlebot.mcap", {"RobotPose": pytest.approx(97, abs=1)}),
    ],
)
def test_recorded_bags(data, name, expected):
    signals = open_source(data / name).signals(START)
    assert dict(Counter(type(signal).__name__ for signal in signals)) == expected


def test_a_recorded_stereo_microphone_is_heard_whole(data):
    source = open_source(data / "rosbags/ros1/applause.bag")
    assert len(joined(play(source)[1])) / 16000 == pytest.approx(16, abs=0.1)
    assert not any("playback" in line for line in source.warnings)


def test_a_bag_with_nothing_usable_lists_what_it_holds(data):
    with pytest.raises(BadInput, match=r"no camera images.*/topic \(10 std_msgs/String\)"):
        open_source(data / "rosbags/ros2/talker_mcap")


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_bag_over_the_length_limit_is_refused_unread(tmp_path, monkeypatch, storage):
    def write(name, entries):
        if storage == "ros1":
            return ros.write_ros1_bag(tmp_path / f"{name}.bag", entries)
        return write_bag(tmp_path / name, entries, storage)

    stamps = [T0 + step * 360 * S for step in range(501)]
    frames = [("/cam/image_raw", stamp, ros.image(PICTURE, "rgb8", stamp)) for stamp in stamps]
    read, raw_message = [], reader.RawMessage
    monkeypatch.setattr(reader, "RawMessage", lambda *a: read.append(a) or raw_message(*a))
    with pytest.raises(BadInput, match="lasts 50 h 0 min 0 s"):
        open_source(write("long", frames), SourceOptions())
    assert len(read) < 20
    unused = ("/other/camera_info", stamps[-1], ros.camera_info(8, 6, 10))
    frames = [("/cam/camera_info", T0, ros.camera_info(8, 6, 10)), *frames[:3], unused]
    assert open_source(write("short", frames), SourceOptions()).duration_s == 720
