from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from robomem.perception.hearing.overlap import talk_of
from robomem.perception.hearing.speaker_turns import SpeakerTurn
from robomem.perception.hearing.vad_segmenter import FRAME_NS, SpeechSegment
from robomem.records.speech_models import FRAME_SAMPLES

FRAMES = 120
SEGMENT = SpeechSegment(0, np.zeros((FRAMES, FRAME_SAMPLES), np.float32), np.ones(FRAMES))


def talk(cuts, activity):
    turns = [SpeakerTurn(SEGMENT.part(*ends), []) for ends in pairwise([0, *cuts, FRAMES])]
    return talk_of(SEGMENT, turns, activity)


def frames(part):
    return part.stamp_ns // FRAME_NS, part.stamp_ns // FRAME_NS + len(part)


def test_an_interruption_overlaps_and_its_voice_comes_from_lone_speech():
    activity = np.zeros((FRAMES, 3))
    activity[:75, 0] = activity[50:, 2] = 0.9
    activity[110:, 0] = 0.9  # A later murmur is no part of the first turn.
    first, second = talk([60], activity)
    assert (frames(first.span), frames(second.span)) == ((0, 75), (50, FRAMES))
    assert (first.alone.is_speech.sum(), second.alone.is_speech.sum()) == (50, 35)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sets(st.integers(1, FRAMES - 1), max_size=5), st.integers(0, 999))
def test_turns_keep_their_words_and_never_start_together(cuts, seed):
    activity = np.repeat(np.random.default_rng(seed).random((FRAMES // 10, 3)), 10, axis=0)
    spans = [frames(each.span) for each in talk(sorted(cuts), activity)]
    assert all(earlier[0] < later[0] for earlier, later in pairwise(spans))
    for (start, stop), worded in zip(spans, pairwise([0, *sorted(cuts), FRAMES]), strict=True):
        assert 0 <= start <= worded[0] < worded[1] <= stop <= FRAMES
