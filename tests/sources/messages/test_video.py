import numpy as np
import pytest

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame
from robomem.sources.messages.fields import MalformedMessage, stamp_ns
from robomem.sources.messages.images import decode_colour
from robomem.sources.messages.video import VideoDecoder
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions
from tests.support import bag_messages as ros
from tests.support.bag_messages import T0, S
from tests.support.video_messages import encode, ffmpeg_packet, foxglove

#: A picture's red tells its number.
PICTURES = [np.full((64, 96, 3), (20 + 15 * n, 90, 40), np.uint8) for n in range(12)]
FORMS = {
    "Foxglove H.264": (foxglove, "libx264", "h264"),
    "Foxglove H.265": (foxglove, "libx265", "h265"),
    "Foxglove VP9": (foxglove, "libvpx-vp9", "vp9"),
    "ffmpeg, by encoder": (ffmpeg_packet, "libx265", "hevc_nvenc"),
    "ffmpeg, with pixel formats": (ffmpeg_packet, "libx264", "h264;nv12;bgr8;bgr8"),
    "CompressedImage": (ros.compressed, "libx264", "h264"),
}


def number_of(rgb):
    assert rgb[32, 48, 1:] == pytest.approx((90, 40), abs=8)
    return round((int(rgb[32, 48, 0]) - 20) / 15)


def messages(form, options=None):
    wrap, encoder, codec = FORMS[form]
    return [wrap(data, codec, T0 + n * S // 10) for n, data in encode(PICTURES, encoder, options)]


def bag_of(folder, packets, *others):
    entries = [("/cam/image_raw/ffmpeg", T0 + n * S // 10, m) for n, m in enumerate(packets)]
    return ros.write_bag(folder / "bag", [*entries, *others])


def frames_of(source):
    return [signal for signal in source.signals(0) if isinstance(signal, Frame)]


@pytest.mark.parametrize("form", FORMS)
def test_a_video_topic_is_a_camera_even_if_few_frames_are_taken(tmp_path, form):
    info = ("/cam/camera_info", T0, ros.camera_info(96, 64, 50))
    source = open_source(
        bag_of(tmp_path, messages(form), info), SourceOptions(frame_rate_hz=10 / 3)
    )
    frames = frames_of(source)
    assert [(f.stamp_ns * 10 // S, number_of(f.rgb)) for f in frames] == [
        (n, n) for n in (0, 3, 6, 9)
    ]
    assert {(f.camera, f.intrinsics.fx) for f in frames} == {("/cam/image_raw", 50)}


def test_reordered_pictures_keep_their_own_stamps():
    packets = messages("ffmpeg, with pixel formats", {"x264-params": "bframes=2:b-adapt=0"})
    assert sorted(packets, key=lambda m: stamp_ns(m, 0))[1] is not packets[1]
    decoder = VideoDecoder()
    pictures = [each for packet in packets for each in decoder.pictures(packet)] + decoder.flush()
    found = [((stamp_ns(p, 0) - T0) * 10 // S, number_of(decode_colour(p))) for p in pictures]
    assert found == [(n, n) for n in range(12)]


@pytest.mark.parametrize("form", ["Foxglove H.264", "Foxglove H.265"])
def test_a_recording_that_starts_between_keyframes_says_what_it_lost(tmp_path, form):
    source = open_source(bag_of(tmp_path, messages(form)[1:]))
    numbers = [number_of(frame.rgb) for frame in frames_of(source)]
    assert numbers == list(range(numbers[0], 12))
    assert 1 < numbers[0] <= 5
    [warning] = [line for line in source.warnings if "skipped" in line]
    assert f"skipped {numbers[0] - 1} " in warning
    assert "before a keyframe" in warning


def test_still_images_of_the_same_view_are_preferred(tmp_path):
    still = ("/cam/image_raw", T0, ros.image(PICTURES[7], "rgb8"))
    source = open_source(bag_of(tmp_path, messages("Foxglove H.264"), still))
    assert [number_of(frame.rgb) for frame in frames_of(source)] == [7]
    [unused] = [use for use in source.inputs if use.kind == "topic" and not use.used]
    assert unused.note == "/cam/image_raw shows the same view"


def test_an_unknown_codec_is_named(tmp_path):
    with pytest.raises(BadInput, match="codec 'dirac' is not supported"):
        open_source(bag_of(tmp_path, [foxglove(b"abc", "dirac", T0)]))


def test_junk_is_malformed_and_the_stream_goes_on():
    decoder, packets = VideoDecoder(), messages("Foxglove H.264")
    assert len(decoder.pictures(packets[0])) == 1
    assert decoder.pictures(foxglove(b"", "h264", T0)) == []
    with pytest.raises(MalformedMessage, match="damaged"):
        decoder.pictures(foxglove(b"junk" * 9, "h264", T0))
    assert number_of(decode_colour(decoder.pictures(packets[1])[0])) == 1
