import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robomem.perception.hearing.clips import decode_wav
from robomem.perception.hearing.enrolment import embed_recording
from robomem.records.percepts import LOUDNESS_STEP_NS
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S
from tests.support.hearing import (
    ToneDetector,
    ToneTranscriber,
    ToneVoices,
    chunks,
    hear_all,
    say,
    silence,
    tone_pipeline,
)

START_NS = 1_770_000_000 * NS_PER_S
DIALOGUE = np.concatenate([silence(1), say("low", 5), say("high", 4), silence(2), say("low", 2)])


def hear(*parts, transcriber=None):
    return hear_all(tone_pipeline(transcriber), [Sound(0, np.concatenate(parts))])


def turns(percepts):
    """Each percept as (its voices' words, how many)."""
    spoken = [percept.text.replace(".", "").replace(",", "").split() for percept in percepts]
    return [("+".join(sorted(set(words))), len(words)) for words in spoken]


def test_percepts_are_stamped_tightly_and_filled():
    percepts = hear_all(tone_pipeline(), chunks(DIALOGUE, 1600, START_NS))
    assert turns(percepts) == [("low", 5), ("high", 4), ("low", 2)]
    spans_s = np.array([(p.stamp_ns - START_NS, p.end_ns - START_NS) for p in percepts]) / NS_PER_S
    np.testing.assert_allclose(spans_s, [(1, 3), (3, 4.6), (6.6, 7.4)], atol=0.07)
    for percept in percepts:
        clip = decode_wav(percept.clip_wav)
        assert len(clip) / SAMPLE_RATE_HZ == percept.voiced_s
        assert ToneVoices().embed(clip).cosine(percept.voice) > 0.999
        steps = (percept.end_ns - percept.stamp_ns) / LOUDNESS_STEP_NS
        assert len(percept.loudness) == np.ceil(steps)
    # Only the high tone lies in the vowel band.
    medians = [np.median(percept.loudness) for percept in percepts]
    assert medians == pytest.approx([0, 0.3 / np.sqrt(2), 0], abs=0.004)


@settings(max_examples=12)
@given(size=st.integers(50, 130_000))
def test_chunk_size_changes_nothing_and_settled_time_holds(size):
    pipeline, percepts = tone_pipeline(), []
    assert pipeline.settled_ns is None
    settled_ns = START_NS
    for sound in chunks(DIALOGUE, size, START_NS):
        percepts += (new := pipeline.hear(sound))
        assert all(percept.stamp_ns >= settled_ns for percept in new)
        assert settled_ns <= pipeline.settled_ns <= sound.end_ns
        settled_ns = pipeline.settled_ns
    percepts += pipeline.flush()
    assert percepts[-1].stamp_ns >= settled_ns
    assert percepts == hear_all(tone_pipeline(), [Sound(START_NS, DIALOGUE)])


@settings(max_examples=10)
@given(pauses_s=st.lists(st.floats(0, 1.2), min_size=1, max_size=4), size=st.integers(500, 4000))
def test_anticipating_changes_no_percept(pauses_s, size):
    talk = np.concatenate([part for s in pauses_s for part in (say("low", 2), silence(s))])
    pipeline, percepts = tone_pipeline(), []
    for sound in chunks(talk, size):
        percepts += pipeline.hear(sound)
        pipeline.anticipate()
    assert percepts + pipeline.flush() == hear_all(tone_pipeline(), chunks(talk, size))


def test_an_anticipated_segment_is_transcribed_once_and_before_it_ends():
    transcriber = ToneTranscriber()
    pipeline = tone_pipeline(transcriber)
    runs, percepts = [], []
    for sound in chunks(np.concatenate([say("low", 4), silence(1.6)]), 3200):
        runs += [len(transcriber.hints)] * (not percepts)
        percepts += pipeline.hear(sound)
        pipeline.anticipate()
    assert turns(percepts) == [("low", 4)]
    assert runs[-1] == len(transcriber.hints) == 1


def test_silence_settles_and_is_never_transcribed():
    transcriber = ToneTranscriber()
    pipeline = tone_pipeline(transcriber)
    click = say("high", 1)[:800]
    assert pipeline.hear(Sound(0, np.concatenate([silence(5), click, silence(5)]))) == []
    assert pipeline.settled_ns > 9.5 * NS_PER_S
    assert transcriber.hints == []


@pytest.mark.parametrize(
    ("skew_s", "starts_s"), [(0.05, [100]), (-0.05, [100]), (30, [100, 131.2]), (-60, [100, 41.2])]
)
def test_a_jump_in_stamps_ends_the_segment_but_jitter_does_not(skew_s, starts_s):
    first = Sound(100 * NS_PER_S, say("low", 3))
    second = Sound(first.end_ns + int(skew_s * NS_PER_S), say("low", 3))
    percepts = hear_all(tone_pipeline(), [first, second])
    assert [p.stamp_ns / NS_PER_S for p in percepts] == pytest.approx(starts_s)


@pytest.mark.parametrize("pace", [0.99, 1.01])
def test_a_drifting_clock_is_followed_between_utterances_and_chops_none(pace):
    talk = np.tile(np.concatenate([say("low", 10), silence(1.5)]), 12)
    sounds = [Sound(int(sound.stamp_ns * pace), sound.samples) for sound in chunks(talk, 1600)]
    percepts = hear_all(tone_pipeline(), sounds)
    assert turns(percepts) == [("low", 10)] * 12
    assert percepts[-1].stamp_ns / NS_PER_S == pytest.approx(11 * 5.5 * pace, abs=0.1)


def test_endless_speech_is_cut_at_its_pauses_and_loses_no_word():
    percepts = hear(np.tile(np.concatenate([say("low", 9), silence(0.25)]), 10))
    counts = [count for _, count in turns(percepts)]
    assert sum(counts) == 90
    assert len(counts) >= 3
    assert all(count % 9 == 0 for count in counts)
    assert max(percept.voiced_s for percept in percepts) == 8


@pytest.mark.parametrize("stop", [".", ",", ""])
@pytest.mark.parametrize("pause_s", [0, 0.2])
def test_turns_split_with_or_without_pause_or_punctuation(stop, pause_s):
    parts = (say("low", 8), silence(pause_s), say("high", 9), silence(pause_s), say("low", 7))
    percepts = hear(*parts, transcriber=ToneTranscriber(stop))
    assert turns(percepts) == [("low", 8), ("high", 9), ("low", 7)]


def test_one_speaker_who_pauses_is_not_chopped():
    assert turns(hear(say("low", 6), silence(0.6), say("low", 6))) == [("low", 12)]


@pytest.mark.parametrize(("samples", "has_voice"), [(4000, False), (8000, True)])
def test_a_short_utterance_is_kept(samples, has_voice):
    (percept,) = hear(silence(1), say("low", 2)[:samples], silence(1))
    assert percept.text == "low."
    assert (percept.voice is not None) == (percept.clip_wav is not None) == has_voice
    assert percept.voiced_s == pytest.approx(samples / SAMPLE_RATE_HZ, abs=0.05)


@pytest.mark.parametrize("kept", [slice(0, 0), slice(0, 10), slice(10, None)])
def test_words_that_the_transcriber_skips_are_recovered(kept):
    class Skipping(ToneTranscriber):
        def transcribe(self, samples, hints=(), language="en"):
            words = super().transcribe(samples, hints)
            return words[kept] if len(words) == 20 else words

    percepts = hear(say("low", 10), silence(0.3), say("high", 10), transcriber=Skipping())
    assert turns(percepts) == [("low", 10), ("high", 10)]


@given(times=st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9)), min_size=12, max_size=12))
def test_wild_word_times_lose_no_word_and_keep_turns_in_order(times):
    class Wild(ToneTranscriber):
        def transcribe(self, samples, hints=(), language="en"):
            return [
                dataclasses.replace(word, start_s=start_s, end_s=end_s)
                for word, (start_s, end_s) in zip(super().transcribe(samples), times, strict=False)
            ]

    percepts = hear(say("low", 6), say("high", 6), transcriber=Wild())
    assert sum(count for _, count in turns(percepts)) == 12
    stamps = [stamp for percept in percepts for stamp in (percept.stamp_ns, percept.end_ns)]
    assert stamps == sorted(stamps)


def test_broken_samples_and_empty_chunks_do_no_harm():
    broken = np.array([np.nan, np.inf, -np.inf], dtype=np.float32)
    sound = Sound(0, np.concatenate([broken, silence(2), say("low", 3)]))
    assert turns(hear_all(tone_pipeline(), [Sound(5, silence(0)), sound])) == [("low", 3)]


def test_hints_reach_the_transcriber():
    transcriber = ToneTranscriber()
    pipeline = tone_pipeline(transcriber)
    pipeline.hints = ["Ana"]
    hear_all(pipeline, [Sound(0, say("low", 2))])
    assert transcriber.hints == [["Ana"]]


def test_enrolment_gives_a_voice_for_each_segment_that_is_long_enough():
    samples = np.concatenate([say("low", 5), silence(2), say("low", 1)[:4000], silence(2)])
    (percept,) = embed_recording(samples, ToneDetector(), ToneVoices())
    assert percept.text == ""
    assert percept.voice.cosine(ToneVoices().embed(say("low", 1))) > 0.99
    assert embed_recording(silence(3), ToneDetector(), ToneVoices()) == []


@pytest.mark.parametrize(
    ("stop", "pause_s", "utterances"), [("", 1.2, 1), ("...", 1.2, 1), (".", 1.2, 2), ("", 1.7, 2)]
)
def test_a_pause_inside_a_sentence_does_not_end_it(stop, pause_s, utterances):
    samples = np.concatenate([say("low", 3), silence(pause_s), say("low", 3), silence(2)])
    whole, chunked = (
        hear_all(tone_pipeline(ToneTranscriber(stop)), chunks(samples, size))
        for size in (len(samples), 700)
    )
    assert len(whole) == utterances
    assert whole == chunked
