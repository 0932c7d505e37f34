"""Finds how long each speaker really talks, since turns overlap and their words cannot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robomem.perception.hearing.percepts import MIN_VOICED_S
from robomem.perception.hearing.speaker_turns import SpeakerTurn
from robomem.perception.hearing.vad_segmenter import FRAME_NS, SpeechSegment, to_frames

#: A speaker who is talking goes on while their activity stays above this.
_TALKING = 0.3
_ACTIVE = 0.5
#: A speaker's silence up to this long does not end their turn.
_MAX_GAP_S = 0.3


class _Span(NamedTuple):
    """Frames of a segment, from `start` up to `stop`."""

    start: int
    stop: int


class Talk(NamedTuple):
    """One speaker's part in a segment."""

    #: From their first to their last sound, which may lie under another speaker's words.
    span: SpeechSegment
    #: The sound to take their voice from: where possible, only the frames in which they talk alone.
    alone: SpeechSegment


def talk_of(
    segment: SpeechSegment, turns: Sequence[SpeakerTurn], activity: np.ndarray | None
) -> list[Talk]:
    """Return each turn's talk, widened for as long as its speaker's `activity` lasts.

    `activity` has the shape (frames, speakers). The spans start in the order of the turns, and no
    two start together, as an utterance's id comes from its start.
    """
    if activity is None:
        return [Talk(turn.sound.trimmed(), turn.sound) for turn in turns]
    worded = [_span_of(turn.sound.trimmed(), segment) for turn in turns]
    speakers = [int(activity[start:stop].sum(axis=0).argmax()) for start, stop in worded]
    spans: list[_Span] = []
    for index, ((start, stop), speaker) in enumerate(zip(worded, speakers, strict=True)):
        # Turns that the network gives to one speaker must not both claim the same frames.
        same = [i for i, other in enumerate(speakers) if other == speaker]
        earliest = max([spans[i].stop for i in same if i < index], default=0)
        latest = min([worded[i].start for i in same if i > index], default=len(segment))
        if spans:
            earliest = max(earliest, spans[-1].start + 1)
        is_talking = activity[:, speaker] >= _TALKING
        before, after = is_talking[earliest:start][::-1], is_talking[stop:latest]
        spans.append(_Span(start - _run(before), stop + _run(after)))
    return [
        Talk(segment.part(*span), _alone(segment, span, activity, speaker) or turn.sound)
        for turn, span, speaker in zip(turns, spans, speakers, strict=True)
    ]


def _alone(
    segment: SpeechSegment, span: _Span, activity: np.ndarray, speaker: int
) -> SpeechSegment | None:
    """Return the span with only its speaker's lone frames as speech, or None if they are few."""
    part, is_active = segment.part(*span), activity[span.start : span.stop] >= _ACTIVE
    is_alone = is_active[:, speaker] & (is_active.sum(axis=1) == 1)
    alone = SpeechSegment(part.stamp_ns, part.frames, is_alone.astype(np.float32))
    return alone if alone.voiced_s >= MIN_VOICED_S else None


def _span_of(part: SpeechSegment, segment: SpeechSegment) -> _Span:
    start = (part.stamp_ns - segment.stamp_ns) // FRAME_NS
    return _Span(start, start + len(part))


def _run(is_talking: np.ndarray) -> int:
    """Return how many frames pass until the last one of talk before a long gap."""
    length = 0
    for frame in np.flatnonzero(is_talking).tolist():
        if frame - length > to_frames(_MAX_GAP_S):
            break
        length = frame + 1
    return length
