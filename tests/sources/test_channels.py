import wave

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robomem.sources.opening import open_source
from robomem.sources.options import AudioFormat, SourceOptions
from tests.support import bag_messages as ros
from tests.support.bag_messages import T0, S
from tests.support.media_files import joined, pcm16
from tests.support.microphone_arrays import RATE_HZ, Room, babble, layouts, mix, placed

#: The robot speaks, and then a person.
PERSON, OWN = placed(babble(1, 2), 3.5, 6), placed(babble(2, 2), 0.5, 6)
LAYOUTS = layouts(PERSON, OWN)
RESPEAKER = np.stack(LAYOUTS["processed, four microphones and playback"][0], axis=1)


def level_db(sound, start_s, end_s):
    return 10 * np.log10(np.mean(sound[int(start_s * RATE_HZ) : int(end_s * RATE_HZ)] ** 2) + 1e-12)


def assert_only_the_person_is_heard(mono):
    assert level_db(mono, 3.5, 5.5) > -50
    assert level_db(mono, 3.5, 5.5) - level_db(mono, 0.5, 2.5) > 25


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_person_is_heard_and_the_playback_is_not(name):
    channels, playback = LAYOUTS[name]
    mono, stream = mix(channels)
    assert len(mono) == len(PERSON)
    assert [int(u.name) for u in stream.channel_uses() if "playback" in u.note] == playback
    assert len(stream.channel_warnings()) == bool(playback)
    if "hiss" in name:  # Hiss cannot be told from a loud room until someone speaks.
        assert level_db(mono, 3.5, 5.5) < -30
    else:
        assert_only_the_person_is_heard(mono)


def test_a_person_who_talks_over_the_playback_is_kept():
    person, own = placed(babble(3, 4), 0.5, 5), placed(babble(4, 4), 0.5, 5)
    alone = Room(person, 0 * own).microphones(1)[0]
    microphone = Room(person, own).microphones(1)[0]
    assert np.corrcoef(microphone, alone)[0, 1] < 0.6
    assert np.corrcoef(mix([microphone, own])[0], alone)[0, 1] > 0.9


@pytest.mark.parametrize("order", ["pmo", "mmmpo", "pmmo", "mmomm"])
def test_with_no_delay_or_noise_to_go_by_the_person_is_not_taken_for_playback(order):
    person, own = placed(babble(3, 3), 0.5, 4), placed(babble(4, 3), 0.5, 4)
    sounds = {"p": person, "o": own, "m": 0.1 * (person + own)}
    mono, stream = mix([sounds[letter] for letter in order])
    assert [u.name for u in stream.channel_uses() if "playback" in u.note] == [
        str(order.index("o"))
    ]
    assert np.corrcoef(mono, person)[0, 1] > 0.9


def test_both_sides_of_a_call_are_heard():
    mono, stream = mix([OWN, PERSON])
    assert min(level_db(mono, 0.5, 2.5), level_db(mono, 3.5, 5.5)) > -35
    assert [use.used for use in stream.channel_uses()] == [True, True]


def test_a_spaced_pair_that_starts_with_digital_silence_has_no_playback():
    noise = np.random.default_rng(0).normal(0, 3e-4, (2, len(PERSON)))
    pair = noise + np.stack([np.roll(PERSON + OWN, 32), PERSON + OWN])
    _, stream = mix(list(np.pad(pair, ((0, 0), (RATE_HZ // 2, 0)))))
    assert [use.note for use in stream.channel_uses()] == ["mixed", "mixed"]


def test_plain_stereo_is_averaged_and_hardly_held_back():
    _, stream = mix([PERSON, PERSON])
    for at in range(0, len(PERSON), 1000):
        stream.push(np.stack([PERSON[at : at + 1000]] * 2, axis=1, dtype="f4"), RATE_HZ, None)
        assert stream.held_ns < S // 8
    left, right = Room(PERSON, 0 * OWN).microphones(2)
    np.testing.assert_allclose(mix([left, right])[0], (left + right) / 2, atol=1e-6)


@settings(max_examples=5)
@given(st.integers(300, 40_000))
def test_chunking_does_not_change_the_mix(chunk):
    channels = [each[: 2 * RATE_HZ + 7] for each in LAYOUTS["a microphone and playback"][0]]
    np.testing.assert_allclose(mix(channels, chunk)[0], mix(channels)[0], atol=1e-6)


@given(st.integers(1, 3000), st.integers(2, 5), st.integers(0, 99))
def test_no_sample_is_lost_from_a_short_sound(count, channels, seed):
    mono, _ = mix(list(np.random.default_rng(seed).normal(0, 0.1, (channels, count))))
    assert len(mono) == count
    assert np.isfinite(mono).all()


def array_wav(folder):
    with wave.open(str(folder / "array.wav"), "wb") as file:
        file.setparams((6, 2, 3 * RATE_HZ, 0, "NONE", ""))
        file.writeframes(pcm16(np.repeat(RESPEAKER, 3, axis=0)))
    return folder / "array.wav"


def array_bag(folder):
    entries = [
        (
            "/respeaker/audio",
            T0 + (n + 1) * S // 10,
            ros.own_audio(pcm16(c), T0 + n * S // 10, 16000, 6),
        )
        for n, c in enumerate(np.split(RESPEAKER, 60))
    ]
    poses = [("/odom", T0 + n * S // 10, ros.odometry(T0 + n * S // 10, 0)) for n in range(60)]
    return ros.write_bag(folder / "bag", entries + poses)


@pytest.mark.parametrize("write", [array_wav, array_bag])
def test_files_and_bags_say_what_they_heard(tmp_path, write):
    source = open_source(write(tmp_path))
    sounds = [signal for signal in source.signals(0) if hasattr(signal, "samples")]
    assert_only_the_person_is_heard(joined(sounds))
    counted_ns = np.cumsum([0, *(len(sound.samples) for sound in sounds[:-1])]) * S // RATE_HZ
    assert [sound.stamp_ns for sound in sounds] == pytest.approx(counted_ns, abs=S // 1000)
    assert [use.name for use in source.inputs if use.kind == "channel" and use.used] == ["0"]
    assert ["channel 5 for the robot's own playback" in w for w in source.warnings] == [True]


def test_a_given_channel_is_heard_as_it_is(tmp_path):
    source = open_source(array_wav(tmp_path), SourceOptions(audio=AudioFormat(channel=5)))
    assert level_db(joined(list(source.signals(0))), 0.5, 2.5) > -30
    assert source.warnings == []
