from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.sources.messages.audio import AudioDecoder
from robomem.sources.messages.audio_formats import guess_pcm, is_mp3
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.options import AudioFormat
from tests.support.bag_messages import T0, S, audio_info, bare_audio, own_audio, typed_audio
from tests.support.media_files import joined, mp3_bytes, pcm16, pitch_hz, tone


def feed(decoder, data, chunk_bytes, seconds=1, wrap=lambda chunk, _: bare_audio(chunk)):
    sounds = []
    for at in range(0, len(data), chunk_bytes):
        start_ns, end_ns = (T0 + n * seconds * S // len(data) for n in (at, at + chunk_bytes))
        sounds += decoder.decode(wrap(data[at : at + chunk_bytes], start_ns), end_ns)
    return sounds + decoder.flush()


def assert_is_the_tone(sounds, seconds=1):
    assert len(joined(sounds)) / 16000 == pytest.approx(seconds, abs=0.12 * (seconds - 1) + 0.002)
    assert pitch_hz(sounds) == pytest.approx(440, abs=2)
    assert joined(sounds).std() == pytest.approx(0.354, abs=0.03)
    assert all(abs(b.stamp_ns - a.end_ns) <= 1 for a, b in pairwise(sounds))


WIDE = (tone(1, 44100) * 2**31).astype("<i4")


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        ("s16le", pcm16(tone(1, 44100))),
        ("S16_BE", (WIDE >> 16).astype(">i2").tobytes()),
        ("s24le", WIDE.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()),
        ("s32le", WIDE.tobytes()),
        ("F32LE", tone(1, 44100).tobytes()),
        ("s24be", WIDE.astype(">i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes()),
        ("f64be", tone(1, 44100).astype(">f8").tobytes()),
        ("s8", (WIDE >> 24).astype("i1").tobytes()),
        ("u8", ((WIDE >> 24) + 128).astype("u1").tobytes()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_own_message_in_chunks_that_end_mid_sample(encoding, data):
    def wrap(chunk, stamp_ns):
        return own_audio(chunk, stamp_ns, 44100, 1, encoding)

    sounds = feed(AudioDecoder(), data, 4001, wrap=wrap)
    assert_is_the_tone(sounds)
    assert sounds[0].stamp_ns == T0


def test_the_given_format_fills_the_fields_that_a_message_leaves_unset():
    def wrap(chunk, stamp_ns):
        return own_audio(chunk, stamp_ns, 44100, 0, "")

    decoder = AudioDecoder(AudioFormat(8000, 1, "s16le"))
    assert_is_the_tone(feed(decoder, pcm16(tone(1, 44100)), 4001, wrap=wrap))


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("float32", 1), ("int32", 2**31), ("int16", 2**15), ("int8", 2**7), ("uint8", 2**7)],
)
def test_typed_arrays(dtype, scale):
    decoder = AudioDecoder()
    message = typed_audio(((tone(1, 48000) + (dtype == "uint8")) * scale).astype(dtype), T0, 48000)
    assert_is_the_tone(decoder.decode(message, 0) + decoder.flush())


@given(st.integers(700, 9000))
def test_chunking_does_not_change_the_sound(chunk_bytes):
    data = pcm16(np.repeat(tone(0.25, 22050), 2))

    def hear(size):
        return joined(feed(AudioDecoder(AudioFormat(22050, 2, "s16le")), data, size, 0))

    np.testing.assert_allclose(hear(chunk_bytes), hear(len(data)), atol=1e-5)


def test_format_from_the_info_topic_and_arrival_times():
    decoder = AudioDecoder()
    decoder.set_info(audio_info(8000, 1))
    sounds = feed(decoder, pcm16(tone(1, 8000)), 1600)
    assert_is_the_tone(sounds)
    assert sounds[0].stamp_ns == T0


@pytest.mark.parametrize("rate_hz", [16000, 44100])
@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("missed_bytes", [50, 131, 333])
def test_mp3_even_when_joined_mid_frame(rate_hz, announced, missed_bytes):
    decoder = AudioDecoder(AudioFormat(sample_rate_hz=16000))
    if announced:
        decoder.set_info(audio_info(rate_hz, 1, coding="mp3"))
    assert_is_the_tone(feed(decoder, mp3_bytes(rate_hz)[missed_bytes:], 700, 2), 2)


def test_one_channel_of_an_array():
    array = np.stack([tone(pitch_hz=1000), tone(), tone(pitch_hz=2000)], axis=1)
    assert_is_the_tone(feed(AudioDecoder(AudioFormat(16000, 3, channel=1)), pcm16(array), 999))


def test_jitter_is_smoothed_but_gaps_and_restarts_are_followed():
    decoder, chunk = AudioDecoder(), pcm16(tone(0.1))
    stamps_ms = [9000, 9130, 9180, 15000, 100]
    sounds = [s for ms in stamps_ms for s in decoder.decode(own_audio(chunk, ms * 10**6), 0)]
    assert [sound.stamp_ns // 10**6 for sound in sounds] == [9000, 9100, 9200, 15000, 100]


@pytest.mark.parametrize(
    ("given_format", "message", "cause"),
    [
        (None, bare_audio(pcm16(tone())), "no known format"),
        (None, own_audio(b"ab", T0, rate_hz=0), "0 Hz"),
        (None, own_audio(b"ab", T0, encoding="opus"), "'opus' is not supported"),
        (AudioFormat(channel=2), own_audio(b"ab", T0), "no audio channel 2"),
        (None, object(), "malformed audio"),
    ],
)
def test_malformed_audio(given_format, message, cause):
    with pytest.raises(MalformedMessage, match=cause):
        AudioDecoder(given_format).decode(message, T0)


def test_pcm_is_not_taken_for_mp3():
    noise = np.random.default_rng(0).integers(-2000, 2000, (50, 3000)).astype("<i2")
    assert not any(is_mp3(row.tobytes()) for row in noise)
    assert not is_mp3(b"\xff\xfb\x90\x00" * 2000)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (pcm16(tone()), AudioFormat(16000, 1, "s16le")),
        (pcm16(np.repeat(tone(1, 44100), 2)), AudioFormat(44100, 2, "s16le")),
        (tone(1, 44100).tobytes(), AudioFormat(44100, 1, "f32le")),
        ((tone() * 32767).astype(">i2").tobytes(), None),
        (pcm16(tone(1, 19000)), None),
    ],
    ids=["mono", "stereo", "float", "big-endian", "odd rate"],
)
def test_guessing_from_one_second_of_bytes(data, expected):
    assert guess_pcm(data, len(data), AudioFormat()) == expected
