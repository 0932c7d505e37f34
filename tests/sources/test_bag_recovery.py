"""Bags that were never closed, were cut short, or are damaged."""

import bz2
import os
import re
import shutil
import struct
from contextlib import closing

import apsw
import lz4.frame
import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import CompressionType, IndexType, Writer

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame
from robomem.sources.opening import open_source
from tests.support import bag_messages as ros
from tests.support.bag_messages import T0, S

COUNT = 40
#: Noise does not compress, so each picture takes the same share of any file.
PICTURES = np.random.default_rng(0).integers(0, 256, (COUNT, 96, 96, 3), np.uint8)
ENTRIES = [
    ("/image", T0 + n * S // 10, ros.image(rgb, "rgb8", T0 + n * S // 10))
    for n, rgb in enumerate(PICTURES)
]
IMAGE = "sensor_msgs/msg/Image"


def read(path):
    """Return the numbers of the pictures that are read, and the warnings about the files."""
    source, numbers = open_source(path), []
    for frame in source.signals(source.own_start_ns):
        assert isinstance(frame, Frame)
        numbers.append((frame.stamp_ns - T0) * 10 // S)
        np.testing.assert_array_equal(frame.rgb, PICTURES[numbers[-1]])
    return numbers, [line for line in source.warnings if "/image" not in line]


def mcap(path, entries=ENTRIES, **options):
    store = ros.typestore()
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 300_000, **options})
        writer.start("ros2")
        schema = writer.register_schema(
            IMAGE, "ros2msg", store.generate_msgdef(IMAGE, 2)[0].encode()
        )
        channel = writer.register_channel("/image", "cdr", schema)
        for _, logged_ns, message in entries:
            writer.add_message(channel, logged_ns, bytes(store.serialize_cdr(message, IMAGE)), 0)
        writer.finish()
    return path


def rosbag2(path, storage, compression=None):
    [file] = ros.write_bag(path, ENTRIES, storage, compression).glob(f"{path.name}.*")
    return file


FORMATS = {
    "mcap": lambda path: mcap(path, compression=CompressionType.NONE),
    "mcap zstd": mcap,
    "mcap lz4": lambda path: mcap(path, compression=CompressionType.LZ4),
    "mcap without chunks": lambda path: mcap(path, use_chunking=False),
    "mcap compressed whole": lambda path: rosbag2(path, "mcap", "FILE"),
    "mcap of compressed messages": lambda path: rosbag2(path, "mcap", "MESSAGE"),
    "sqlite3": lambda path: rosbag2(path, "sqlite3"),
    "sqlite3 compressed whole": lambda path: rosbag2(path, "sqlite3", "FILE"),
    "ros 1": lambda path: ros.write_ros1_bag(path, ENTRIES),
    "ros 1 lz4": lambda path: ros.write_ros1_bag(path, ENTRIES, "LZ4", chunk_bytes=300_000),
    "ros 1 bz2": lambda path: ros.write_ros1_bag(path, ENTRIES, "BZ2", chunk_bytes=200_000),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The bytes of the same recording in each format."""
    return {
        n: write(tmp_path_factory.mktemp("bag") / "bag").read_bytes()
        for n, write in FORMATS.items()
    }


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("zeros", [0, 100_000])
def test_a_cut_bag_gives_what_is_whole_and_says_so(tmp_path, whole, form, zeros):
    if zeros and "sqlite3" in form:
        zeros = 4096 * 30
    content = whole[form][: len(whole[form]) * 2 // 3 // 4096 * 4096] + bytes(zeros)
    (tmp_path / "run").write_bytes(content)
    numbers, [warning] = read(tmp_path / "run")
    assert numbers == list(range(len(numbers)))
    assert 20 <= len(numbers) <= 27
    assert re.match(rf"run is cut short.*; read its {len(numbers)} whole messages", warning)
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("run", content)]


@settings(max_examples=30)
@given(st.sampled_from(list(FORMATS)), st.floats(0, 1))
def test_a_cut_anywhere_gives_the_first_pictures_or_a_refusal(tmp_path_factory, whole, form, share):
    path = tmp_path_factory.mktemp("cut") / "run"
    path.write_bytes(whole[form][: int(len(whole[form]) * share)])
    try:
        numbers, warnings = read(path)
    except BadInput:
        assert share < 0.3
    else:
        assert numbers == list(range(len(numbers)))
        assert warnings or len(numbers) == COUNT


@pytest.mark.parametrize("form", ["mcap", "mcap zstd", "sqlite3", "ros 1 bz2"])
def test_damage_in_the_middle_costs_only_its_chunk(tmp_path, whole, form):
    content, at = bytearray(whole[form]), len(whole[form]) * 2 // 5 // 4096 * 4096
    size = 8192 if form == "sqlite3" else 64
    content[at : at + size] = b"\xee" * size
    (tmp_path / "run").write_bytes(content)
    numbers, [warning] = read(tmp_path / "run")
    assert (numbers[0], numbers[-1]) == (0, COUNT - 1)
    assert COUNT - 12 <= len(numbers) < COUNT
    assert "damage" in warning


@pytest.mark.parametrize(
    ("compression", "decompress"),
    [(None, bytes), ("LZ4", lz4.frame.decompress), ("BZ2", bz2.decompress)],
)
def test_a_ros_1_recorder_that_died_left_its_chunk_without_a_size(
    tmp_path, compression, decompress
):
    path = ros.write_ros1_bag(tmp_path / "run.bag.active", ENTRIES[:8], compression)
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, content.index(b"index_pos=") + 10, 0)
    at = content.index(b"size=") + 5
    (size,) = struct.unpack_from("<I", content, at + 4)
    assert len(decompress(content[at + 8 : at + 8 + size])) > 8 * PICTURES[0].size
    path.write_bytes(content[:at] + bytes(8) + content[at + 8 : at + 8 + size])
    numbers, [warning] = read(path)
    assert numbers == list(range(8))
    assert warning.startswith("run.bag.active was never closed")


def test_messages_that_are_still_in_the_write_ahead_log_are_read(tmp_path):
    file, killed = rosbag2(tmp_path / "bag", "sqlite3"), tmp_path / "killed"
    with closing(apsw.Connection(str(file))) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 30").fetchall()
        database.execute("DELETE FROM messages WHERE id > 30")
        database.execute("PRAGMA journal_mode = WAL").fetchall()
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        shutil.copytree(file.parent, killed, ignore=shutil.ignore_patterns("*.yaml", "*-shm"))
    before = {path: path.read_bytes() for path in killed.iterdir()}
    numbers, [warning] = read(killed)
    assert numbers == list(range(COUNT))
    assert "never closed" in warning
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


@pytest.mark.parametrize(
    "options", [{"index_types": IndexType.CHUNK}, {"index_types": IndexType.NONE}]
)
def test_an_mcap_file_with_a_partial_index_is_read_whole_and_in_order(tmp_path, options):
    path = mcap(tmp_path / "run.mcap", ENTRIES[20:] + ENTRIES[:20], **options)
    assert read(path) == (list(range(COUNT)), [])


def test_a_folder_as_a_power_cut_leaves_it(tmp_path):
    """The first file is compressed, the second half so, the third is cut and the fourth empty."""
    for n in range(3):
        mcap(tmp_path / f"run_{n}.mcap", ENTRIES[10 * n : 10 * n + 10])
    for n, share in enumerate((1, 0.5)):
        packed = zstandard.compress((tmp_path / f"run_{n}.mcap").read_bytes())
        (tmp_path / f"run_{n}.mcap.zstd").write_bytes(packed[: int(len(packed) * share)])
    (tmp_path / "run_0.mcap").unlink()
    os.truncate(tmp_path / "run_2.mcap", 200_000)
    (tmp_path / "run_3.mcap").touch()
    (tmp_path / "metadata.yaml").touch()
    numbers, warnings = read(tmp_path)
    assert numbers == list(range(len(numbers)))
    assert 24 <= len(numbers) < 30
    assert [line.split(";")[0] for line in warnings] == [
        "run_2.mcap is cut short",
        "left out metadata.yaml: is damaged, or is not the metadata of a ROS 2 bag",
        "left out run_3.mcap: the file is empty",
    ]


def test_metadata_that_is_out_of_date_loses_nothing(tmp_path):
    bag = ros.write_bag(tmp_path / "run", ENTRIES[:10])
    mcap(bag / "run_1.mcap", ENTRIES[10:20])
    assert read(bag) == (list(range(20)), [])
    (bag / "run.mcap").unlink()
    assert read(bag) == (list(range(10, 20)), ["left out run.mcap: no such file or folder"])


def test_a_compressed_file_that_is_no_bag_is_refused(tmp_path):
    (tmp_path / "notes.zst").write_bytes(zstandard.compress(b"Some notes. " * 99))
    with pytest.raises(BadInput, match=r"notes\.zst: is not a ROS bag"):
        open_source(tmp_path / "notes.zst")
