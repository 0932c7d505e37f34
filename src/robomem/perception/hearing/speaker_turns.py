"""Split a stretch of speech where the speaker changes.

The stretch is cut between words into short phrases. The cut whose two sides sound most alike is
dropped, again and again, until the sides of every cut left differ by more than one voice does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from robomem.perception.hearing.vad_segmenter import FRAME_S, SpeechSegment, to_frames
from robomem.records.embedding import Embedding, Thresholds
from robomem.records.hearing import TimedWord
from robomem.records.sensing import VoiceModel

#: The most speech that is compared on each side of a cut.
_SIDE_S = 3.0
#: A model's threshold holds for sides this long; one voice's cosine falls for shorter ones.
_USUAL_SIDE_S = 2.0
#: This and each boundary's doubt are in widths of the model's unsure band.
_SHORTNESS_S = 0.9
_PAUSE_S = 0.15
#: Word times run early, by up to this much.
_WORD_LEAD_S = 0.2

_SENTENCE_ENDS = tuple(".?!\u2026\u3002\uff1f\uff01\u061f\u0964")
_CLAUSE_ENDS = tuple(",;:-\u2014\u3001\uff0c\u060c")


@dataclass(frozen=True)
class _Boundary:
    """What a change of speaker needs at one kind of place."""

    #: How much lower than the threshold the cosine must be.
    doubt: float
    min_side_s: float


_SENTENCE = _Boundary(doubt=0.0, min_side_s=0.3)
_CLAUSE = _Boundary(doubt=0.55, min_side_s=0.7)
#: Tried as well, since a transcriber may run two speakers' words into one sentence.
_WORD = _Boundary(doubt=1.1, min_side_s=1.2)


@dataclass(frozen=True)
class _Cut:
    #: The first word after it.
    word: int
    frame: int
    #: How many frames of speech lie before it.
    spoken: int
    boundary: _Boundary = _SENTENCE


@dataclass(frozen=True)
class SpeakerTurn:
    sound: SpeechSegment
    words: Sequence[TimedWord]


def split_turns(
    stretch: SpeechSegment,
    words: Sequence[TimedWord],
    voice_model: VoiceModel,
    thresholds: Thresholds,
) -> list[SpeakerTurn]:
    """Each word is in one turn, and the turns tile the stretch."""
    speech = stretch.frames[stretch.is_speech]

    @cache
    def voice(start: int, stop: int) -> Embedding:
        return voice_model.embed(speech[start:stop].reshape(-1))

    def likeness(before: _Cut, cut: _Cut, after: _Cut) -> float:
        """The cosine across a cut, put on the scale of the threshold."""
        left = min(cut.spoken - before.spoken, to_frames(_SIDE_S))
        right = min(after.spoken - cut.spoken, to_frames(_SIDE_S))
        cosine = voice(cut.spoken - left, cut.spoken).cosine(voice(cut.spoken, cut.spoken + right))
        shortness = sum(1 / (side * FRAME_S) - 1 / _USUAL_SIDE_S for side in (left, right))
        band = thresholds.same - thresholds.different
        return cosine + band * (_SHORTNESS_S * shortness + cut.boundary.doubt)

    def pruned(cuts: list[_Cut]) -> list[_Cut]:
        while len(cuts) > 2:
            scores = [likeness(*cuts[index : index + 3]) for index in range(len(cuts) - 2)]
            if max(scores) < thresholds.same:
                break
            del cuts[1 + int(np.argmax(scores))]
        return cuts

    gaps = [_cut_before(index, stretch, words) for index in range(1, len(words))]
    cuts = pruned(_phrase_cuts(stretch, gaps))
    # A cut near a change of speaker may outlast the one right at it.
    for index in range(1, len(cuts) - 1):
        before, cut, after = cuts[index - 1 : index + 2]
        rivals = [gap for gap in gaps if _is_rival(gap, cut) and _fits(before, gap, after)]
        cuts[index] = min([cut, *rivals], key=lambda rival: likeness(before, rival, after))
    return [
        SpeakerTurn(stretch.part(start.frame, stop.frame), words[start.word : stop.word])
        for start, stop in pairwise(pruned(cuts))
    ]


def _phrase_cuts(stretch: SpeechSegment, gaps: list[_Cut]) -> list[_Cut]:
    """In order, with the two ends. The likeliest places for a change of speaker are taken first."""
    cuts = [_Cut(0, 0, 0), _Cut(len(gaps) + 1, len(stretch), int(stretch.is_speech.sum()))]
    for gap in sorted(gaps, key=lambda gap: (gap.boundary.doubt, -stretch.quietness[gap.frame])):
        place = sum(cut.word < gap.word for cut in cuts)
        if _fits(cuts[place - 1], gap, cuts[place]):
            cuts.insert(place, gap)
    return cuts


def _fits(before: _Cut, cut: _Cut, after: _Cut) -> bool:
    shorter_side_s = min(cut.spoken - before.spoken, after.spoken - cut.spoken) * FRAME_S
    return before.word < cut.word < after.word and shorter_side_s >= cut.boundary.min_side_s


def _is_rival(gap: _Cut, cut: _Cut) -> bool:
    """Whether `gap` is nearby, and at least as likely a place for a change."""
    is_near = abs(gap.spoken - cut.spoken) * FRAME_S <= _SIDE_S / 2
    return is_near and gap.boundary.doubt <= cut.boundary.doubt


def _cut_before(index: int, stretch: SpeechSegment, words: Sequence[TimedWord]) -> _Cut:
    """At the quietest moment between a word and the one before it."""
    before, after = words[index - 1], words[index]
    first = min(to_frames(before.end_s), len(stretch) - 1)
    # A pause that no punctuation stands for counts into the word after it.
    latest_s = max(after.start_s + _WORD_LEAD_S, (after.start_s + after.end_s) / 2)
    between = slice(first, max(first, to_frames(latest_s)) + 1)
    frame = first + int(np.argmax(stretch.quietness[between]))

    ending = before.text.rstrip("\"')\u201d\u2019")
    pause_s = int(np.sum(~stretch.is_speech[between])) * FRAME_S
    if ending.endswith(_SENTENCE_ENDS):
        boundary = _SENTENCE
    elif ending.endswith(_CLAUSE_ENDS) or pause_s >= _PAUSE_S:
        boundary = _CLAUSE
    else:
        boundary = _WORD
    return _Cut(index, frame, int(stretch.is_speech[:frame].sum()), boundary)
