import io
import os
import sys

import pytest

from robomem import Memory
from robomem.records.observations import Sighting, Utterance
from robomem.sources import capture_addresses
from robomem.sources.capture_addresses import CaptureAddress
from tests.support import ros_stand_ins
from tests.support.media_files import write_media
from tests.support.stream_server import serving

pytestmark = pytest.mark.usefixtures("no_learning")


@pytest.fixture(autouse=True)
def typed(monkeypatch):
    """Standard input, which ends after the text that is given. The models are stand-ins."""
    ros_stand_ins.stand_in(monkeypatch.setattr)
    read, write = os.pipe()
    with os.fdopen(read) as stdin, os.fdopen(write, "w") as keyboard:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda text: (keyboard.write(text), keyboard.close())


@pytest.fixture(scope="module")
def stream():
    settings = {"video": "libx264", "audio": "aac", "size": (160, 120)}
    return write_media(io.BytesIO(), container_format="mpegts", **settings).getvalue()


def stored(folder, *types):
    with Memory.open(folder / "memory") as memory:
        return [len(memory.store.select(each)) for each in types]


def test_a_stream_is_recorded_to_its_end_and_a_bad_question_does_not_stop_it(
    robomem, tmp_path, typed, stream
):
    typed("x" * 30_000)
    with serving([stream]) as url:
        result = robomem("live", url)
    assert "recording video and audio from http://127.0.0.1" in result.err
    assert "characters" in result.err
    assert all(stored(tmp_path, Sighting, Utterance))


def test_nothing_is_stored_during_a_pause(robomem, tmp_path, typed, stream):
    Memory.open(tmp_path / "memory").close()
    robomem("pause")
    typed("")
    with serving([stream]) as url:
        assert "from a private place, a pause" in robomem("live", url).err
    assert stored(tmp_path, Sighting, Utterance) == [0, 0]


def test_a_missing_default_device_is_left_out_but_one_that_is_named_is_not(
    robomem, tmp_path, typed, monkeypatch
):
    def microphone(given, _):
        return CaptureAddress("microphone", str(tmp_path / "no"), "oss", is_optional=not given)

    pattern = CaptureAddress("camera", "testsrc=size=64x48,realtime", "lavfi")
    monkeypatch.setattr(capture_addresses, "camera_address", lambda _: pattern)
    monkeypatch.setattr(capture_addresses, "microphone_address", microphone)
    typed("quit\n")
    assert "going on without it" in robomem("live").err
    assert "microphone: cannot be opened" in robomem("live", "--microphone", "1", status=2).err
    assert "microphone: cannot be opened" in robomem("live", "--camera", "none", status=2).err
