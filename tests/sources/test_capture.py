import io
import threading
import time
from contextlib import closing
from itertools import pairwise

import cv2
import pytest

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame, Sound
from robomem.sources import capture
from robomem.sources.capture import Capture
from robomem.sources.capture_addresses import CaptureAddress, camera_address, stream_address
from robomem.sources.options import CameraOptions, SourceOptions
from tests.support.media_files import corner_picture, joined, pitch_hz, write_media
from tests.support.stream_server import serving


@pytest.fixture(scope="module")
def transport_stream():
    settings = {"video": "libx264", "audio": "aac", "container_format": "mpegts"}
    return write_media(io.BytesIO(), **settings).getvalue()


def take(address, options=None, enough=lambda signals: False):
    """Return the frames and sounds, having checked that none came from the future."""
    signals, stopping = [], threading.Event()
    deadline = threading.Timer(30, stopping.set)  # A lost stream is tried for ever.
    deadline.daemon = True
    deadline.start()
    with closing(Capture(address, options or SourceOptions())) as opened:
        for signal in opened.signals(stopping):
            assert signal.stamp_ns <= time.time_ns() + 4 * 10**8
            signals.append(signal)
            if enough(signals):
                stopping.set()
    assert deadline.is_alive()
    deadline.cancel()
    return [[each for each in signals if isinstance(each, kind)] for kind in (Frame, Sound)]


def test_a_stream_gives_frames_and_unbroken_sound_on_the_wall_clock(transport_stream):
    with serving([transport_stream]) as url:
        began_ns = time.time_ns()
        frames, sounds = take(stream_address(url), SourceOptions(camera=CameraOptions(roll_deg=90)))
    assert frames[0].rgb.shape == (64, 48, 3)
    assert frames[0].stamp_ns > began_ns - 10**9
    assert 2 <= len(frames) <= 30
    assert pitch_hz(sounds) == pytest.approx(440, abs=2)
    assert len(joined(sounds)) / 16000 == pytest.approx(2, abs=0.1)
    assert all(abs(b.stamp_ns - a.end_ns) <= 1 for a, b in pairwise(sounds))


def test_a_camera_that_falls_silent_is_opened_again(monkeypatch, caplog):
    monkeypatch.setattr(capture, "_TIMEOUTS_S", (10, 0.5))
    monkeypatch.setattr(capture, "_RETRY_S", 0.01)

    def part(width):
        jpeg = cv2.imencode(".jpg", corner_picture(width))[1].tobytes()
        return b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
            len(jpeg),
            jpeg,
        )

    replies = [part(64) * 200, 30], [part(32) * 200]
    with serving(*replies, content_type="multipart/x-mixed-replace; boundary=f") as url:
        frames, _ = take(stream_address(url), enough=lambda got: got[-1].rgb.shape[1] == 32)
    assert (frames[0].rgb.shape[1], frames[-1].rgb.shape[1]) == (64, 32)


def test_a_device_is_read_until_it_is_stopped():
    """FFmpeg's test pattern is an input device too, as a webcam is."""
    pattern = CaptureAddress("pattern", "testsrc=size=64x48:rate=30,realtime", "lavfi")
    frames, _ = take(pattern, enough=lambda signals: len(signals) >= 3)
    assert [frame.rgb.shape for frame in frames[:3]] == [(48, 64, 3)] * 3


def test_an_error_shows_no_password():
    with serving() as url, pytest.raises(BadInput, match=r"cannot be opened.*404") as caught:
        Capture(
            stream_address(url.replace("//", "//ana:hunter2@") + "?key=hunter2"), SourceOptions()
        )
    assert "hunter2" not in str(caught.value)


def test_a_playlist_cannot_name_a_file(tmp_path, transport_stream):
    (tmp_path / "private.ts").write_bytes(transport_stream)
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", "#EXTINF:2,", f"file:{tmp_path}/private.ts"]
    playlist = "\n".join([*lines, "#EXT-X-ENDLIST", ""]).encode()
    kind = "application/vnd.apple.mpegurl"
    with serving([playlist], content_type=kind) as url, pytest.raises(BadInput):
        Capture(stream_address(f"{url}.m3u8"), SourceOptions())


@pytest.mark.parametrize("address", ["film.mp4", "file:///film.mp4", "concat:a|b", "rtsp://"])
def test_only_network_addresses_are_streams(address):
    with pytest.raises(BadInput, match="robomem ingest"):
        stream_address(address)


def test_a_missing_camera_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"camera .*nowhere: cannot be opened"):
        Capture(camera_address(str(tmp_path / "nowhere")), SourceOptions())


@pytest.mark.parametrize("mark", "#/?@")
def test_a_streams_name_has_no_part_of_an_unescaped_password(mark):
    assert "Secret" not in stream_address(f"rtsp://admin:Secret{mark}1@127.0.0.1/s").name
