import os
import shutil

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame, Sound
from robomem.sources import media_file, media_source
from robomem.sources.opening import open_source
from robomem.sources.options import AudioFormat, SourceOptions
from tests.support.bag_messages import T0, S
from tests.support.media_files import corner_picture, joined, pitch_hz, write_media

FILES = {
    "a.mp4": {"video": "libx264", "audio": "aac"},
    "streamable.mp4": {"video": "libx264", "options": {"movflags": "faststart"}},
    "a.webm": {"video": "libvpx", "audio": "libopus"},
    "a.avi": {"video": "mjpeg", "audio": "pcm_s16le"},
    "a.gif": {"video": "gif"},
    "a.wav": {"audio": "pcm_s24le", "rate_hz": 96000, "layout": "7.1"},
    "a.flac": {"audio": "flac", "rate_hz": 8000, "layout": "mono"},
    "a.mp3": {"audio": "libmp3lame", "rate_hz": 22050},
    "a.ogg": {"audio": "libopus"},
    "surround.m4a": {"audio": "alac", "layout": "7.1(wide)", "rate_hz": 8000},
    "a.ts": {"video": "mpeg2video", "audio": "mp2"},
    "a.h264": {"video": "libx264"},
}
WITHOUT_STATED_LENGTH = {"a.ts", "a.h264"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    return {name: write_media(folder / name, **settings) for name, settings in FILES.items()}


def play(path, **options):
    signals = list(open_source(path, SourceOptions(**options)).signals(T0))
    stamps = [signal.stamp_ns for signal in signals]
    assert stamps == sorted(stamps) and T0 <= stamps[0] < T0 + S // 10
    return [[s for s in signals if isinstance(s, kind)] for kind in (Frame, Sound)]


def red_corner(rgb):
    corners = {"top left": (4, 4), "top right": (4, -4), "bottom left": (-4, 4)}
    return [name for name, at in corners.items() if rgb[at][0] > 150]


@pytest.mark.parametrize("name", FILES)
def test_formats(files, name):
    frames, sounds = play(files[name])
    assert open_source(files[name]).duration_s == pytest.approx(2, abs=0.15)
    assert len(frames) == (20 if "video" in FILES[name] else 0)
    assert all(red_corner(frame.rgb) == ["top left"] for frame in frames)
    assert bool(sounds) == ("audio" in FILES[name])
    if sounds:
        assert len(joined(sounds)) / 16000 == pytest.approx(2, abs=0.06)
        assert pitch_hz(sounds) == pytest.approx(440, abs=2)


@pytest.mark.parametrize("name", sorted(set(FILES) - WITHOUT_STATED_LENGTH))
def test_truncated_files_are_refused(files, tmp_path, name):
    data = files[name].read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 4 // 5])
    with pytest.raises(BadInput, match=f"{name}: .*truncated"):
        open_source(tmp_path / name)


def test_a_wav_written_to_a_pipe_is_not_truncated(files, tmp_path):
    data = bytearray(files["a.wav"].read_bytes())
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = b"\xff" * 4
    (tmp_path / "piped.wav").write_bytes(data)
    assert open_source(tmp_path / "piped.wav").duration_s == pytest.approx(2)


def test_variable_frame_rate_is_sampled_by_time(tmp_path):
    times_ms = [*range(0, 500, 10), 1500, 4000]
    frames, _ = play(write_media(tmp_path / "a.mkv", video="libx264", times_ms=times_ms))
    stamps_ms = [(frame.stamp_ns - T0) // 10**6 for frame in frames]
    assert stamps_ms == [0, 80, 180, 280, 380, 480, 1500, 4000]


def test_joined_recordings_run_on(files, tmp_path):
    (tmp_path / "twice.ts").write_bytes(files["a.ts"].read_bytes() * 2)
    frames, sounds = play(tmp_path / "twice.ts", frame_rate_hz=1)
    assert len(frames) == 4
    assert (sounds[-1].end_ns - T0) / S == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("rotation", "corner"), [(90, "bottom left"), (-90, "top right")])
def test_rotation_metadata(tmp_path, rotation, corner):
    frames, _ = play(write_media(tmp_path / "a.mp4", video="libx264", rotation=rotation))
    assert (frames[0].rgb.shape, red_corner(frames[0].rgb)) == ((64, 48, 3), [corner])


def test_large_frames_shrink(tmp_path):
    [frame], _ = play(write_media(tmp_path / "a.avi", video="mjpeg", size=(2560, 64), times_ms=[0]))
    assert frame.rgb.shape == (32, 1280, 3)


def test_cover_art_is_not_video(tmp_path):
    with av.open(tmp_path / "song.mp3", "w") as container:
        sound, cover = container.add_stream("libmp3lame", rate=16000), container.add_stream("png")
        cover.width, cover.height, cover.pix_fmt = 64, 48, "rgb24"
        container.mux(cover.encode(av.VideoFrame.from_ndarray(corner_picture(), "rgb24")))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "flt", "mono")
        silence.sample_rate = 16000
        container.mux(sound.encode(silence) + sound.encode(None))
    frames, sounds = play(tmp_path / "song.mp3")
    assert sounds and not frames


@pytest.mark.parametrize(
    ("written", "expected"), [("2026-03-02T08:00:00Z", T0), ("1970-01-02T00:00:00Z", None)]
)
def test_own_start(tmp_path, written, expected):
    path = write_media(tmp_path / "a.mkv", audio="flac", metadata={"creation_time": written})
    assert open_source(path).own_start_ns == expected


@pytest.mark.parametrize("name", ["été 12:30.mp4", "concat:a|b", "pipe:0", "-%d?.MP4", "clip.wav"])
def test_a_name_is_only_a_name(files, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files["a.mp4"], name)
    source = open_source(name)
    assert (source.name, source.digest) == (name, open_source(files["a.mp4"]).digest)
    assert len(play(name)[0]) == 20


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("notes.txt", "FFmpeg would draw this text as a video.\n" * 100),
        ("notes.mp3", "Not a song.\n" * 100),
    ],
    ids=["hls", "concat", "text", "misnamed"],
)
def test_playlists_and_text_are_refused(files, tmp_path, name, text):
    shutil.copy(files["a.ts"], tmp_path)
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=f"{name}: is not a video"):
        open_source(tmp_path / name)


@pytest.mark.parametrize(
    ("create", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "the file is empty"),
        (lambda path: path.mkdir(), "is a folder"),
        (os.mkfifo, "is not a regular file"),
    ],
)
def test_what_is_no_file(tmp_path, create, cause):
    create(tmp_path / "a.mp4")
    with pytest.raises(BadInput, match=f"a.mp4: {cause}"):
        open_source(tmp_path / "a.mp4")


def test_a_missing_channel_is_refused_at_open(files):
    with pytest.raises(BadInput, match="no audio channel 2: the sound has 2"):
        open_source(files["a.mp4"], SourceOptions(audio=AudioFormat(channel=2)))


def test_an_overlong_recording_is_refused(tmp_path):
    path = write_media(tmp_path / "a.mkv", video="libx264", times_ms=[0, 49 * 3600 * 1000])
    with pytest.raises(BadInput, match="over the limit of 48 hours"):
        open_source(path)


@pytest.mark.parametrize("name", [name for name in FILES if name not in WITHOUT_STATED_LENGTH])
def test_a_stated_length_over_the_limit_is_refused_before_any_scan(tmp_path, monkeypatch, name):
    path = write_media(tmp_path / name, **FILES[name])
    monkeypatch.setattr(media_source, "MAX_RECORDING_S", 1)
    monkeypatch.delattr(media_file, "_scan")
    with pytest.raises(BadInput, match=r"lasts 0 h 0 min [23] s, which is over the limit"):
        open_source(path)


@pytest.mark.parametrize("size", [0x7FFF_FFFF, 0xFFFF_FFFF])
def test_a_wav_written_to_a_pipe_is_not_taken_for_a_long_one(tmp_path, size):
    path = write_media(tmp_path / "a.wav", audio="pcm_u8", rate_hz=8000, layout="mono")
    content = bytearray(path.read_bytes())
    for at in (4, content.index(b"data") + 4):
        content[at : at + 4] = size.to_bytes(4, "little")
    path.write_bytes(content)
    assert open_source(path).duration_s == pytest.approx(2, abs=0.1)


def test_a_short_video_whose_stamps_start_late_is_taken(tmp_path):
    times_ms = [60 * 3600 * 1000 + ms for ms in range(0, 400, 40)]
    path = write_media(tmp_path / "a.mkv", video="libx264", times_ms=times_ms)
    assert open_source(path).duration_s < 1


def test_a_photo_is_upright_and_dated(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    details = exif.get_ifd(ExifTags.IFD.Exif)
    details[ExifTags.Base.DateTimeOriginal] = "2026:03:02 09:00:00"
    details[ExifTags.Base.OffsetTimeOriginal] = "+01:00"
    Image.fromarray(corner_picture()).save(tmp_path / "a.jpg", exif=exif)
    [frame], _ = play(tmp_path / "a.jpg")
    assert (frame.rgb.shape, red_corner(frame.rgb)) == ((64, 48, 3), ["top right"])
    assert open_source(tmp_path / "a.jpg").own_start_ns == T0


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("a.png", "P"), ("a.jpg", "CMYK")])
def test_photo_modes_whole_and_truncated(tmp_path, name, mode):
    path = tmp_path / name
    Image.fromarray(corner_picture()).convert(mode).save(path)
    assert red_corner(play(path)[0][0].rgb) == ["top left"]
    os.truncate(path, path.stat().st_size - 60)
    with pytest.raises(BadInput, match="truncated"):
        open_source(path)


def test_several_streams_give_one_picture_and_one_sound(data):
    frames, sounds = play(data / "UNSTATED_speech_video" / "nasa_narration.mp4", frame_rate_hz=1)
    assert [frame.rgb.shape for frame in frames] == [(270, 480, 3)] * 13
    assert len(joined(sounds)) / 16000 == pytest.approx(13, abs=0.1)


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_media(tmp_path / "a.mkv", audio="flac", metadata={"title": "caf?? noir"})
    path.write_bytes(path.read_bytes().replace(b"caf??", b"caf\xe9\xe9"))
    assert list(open_source(path).signals(0))
