"""Splits a speech segment where the speaker changes.

The segment is first cut between words into short phrases. Neighbouring phrases are then merged,
most similar voices first, until the two sides of every remaining cut sound like different people.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from robomem.perception.hearing.vad_segmenter import FRAME_S, SpeechSegment, to_frames
from robomem.records.embedding import Embedding, Thresholds
from robomem.records.perception_models import VoiceModel
from robomem.records.speech_models import TimedWord

#: The longest speech that is embedded on each side of a candidate speaker change.
_MAX_SIDE_S = 3.0
#: A voice model's threshold holds for clips this long. Shorter clips of one voice are less similar.
_USUAL_SIDE_S = 2.0
#: Scales the bonus that is added to the similarity of short clips. Like `_BoundaryType.penalty`,
#: the bonus is in multiples of the gap between the voice model's `same` and `different` thresholds.
_SHORT_CLIP_BIAS_S = 0.9
#: The weight of the speaker activity's opinion, in the same unit.
_ACTIVITY_WEIGHT = 2.0
_PAUSE_S = 0.15
#: The transcriber's word time stamps are early by up to this much.
_WORD_LEAD_S = 0.2

_SENTENCE_ENDS = tuple(".?!\u2026\u3002\uff1f\uff01\u061f\u0964")
#: Full stops that end no sentence: an ellipsis, and the stop of a title such as "Mrs."
_UNFINISHED = re.compile(r"(?:\.\.\.|\u2026|\b(?:Mrs?|Ms|Dr|St)\.)$")
_CLOSERS = "\"')\u201c\u201d\u2019\u00bb "
_CLAUSE_ENDS = tuple(",;:-\u2014\u3001\uff0c\u060c")


@dataclass(frozen=True)
class _BoundaryType:
    """The evidence that a speaker change needs at a sentence, clause or word boundary."""

    #: How far below the same-speaker threshold the similarity must be for a speaker change.
    penalty: float
    min_side_s: float


_SENTENCE = _BoundaryType(penalty=0.0, min_side_s=0.3)
_CLAUSE = _BoundaryType(penalty=0.55, min_side_s=0.7)
#: Gaps between plain words are tried too, since a transcriber may run two speakers into one
#: sentence.
_WORD = _BoundaryType(penalty=1.1, min_side_s=1.2)


@dataclass(frozen=True)
class _Cut:
    """A candidate speaker change between two words."""

    #: The index of the first word after the cut.
    word: int
    frame: int
    #: The number of speech frames before the cut.
    speech_frames: int
    boundary: _BoundaryType = _SENTENCE


@dataclass(frozen=True)
class SpeakerTurn:
    sound: SpeechSegment
    words: Sequence[TimedWord]


def ends_sentence(text: str) -> bool:
    """Return whether a transcript ends with a whole sentence, and does not trail off."""
    ending = text.rstrip(_CLOSERS)
    return ending.endswith(_SENTENCE_ENDS) and not _UNFINISHED.search(ending)


def split_turns(
    segment: SpeechSegment,
    words: Sequence[TimedWord],
    voice_model: VoiceModel,
    thresholds: Thresholds,
    activity: np.ndarray | None = None,
) -> list[SpeakerTurn]:
    """Split a segment into speaker turns that cover it without gap or overlap.

    `activity`, of shape (frames, speakers), is a second opinion on where the speaker changes.
    """
    speech = segment.frames[segment.is_speech]
    talking = None if activity is None else activity[segment.is_speech]

    @cache
    def voice(start: int, stop: int) -> Embedding:
        return voice_model.embed(speech[start:stop].reshape(-1))

    def similarity(before: _Cut, cut: _Cut, after: _Cut) -> float:
        """Return the voice similarity across a cut, corrected for length and boundary type."""
        left = min(cut.speech_frames - before.speech_frames, to_frames(_MAX_SIDE_S))
        right = min(after.speech_frames - cut.speech_frames, to_frames(_MAX_SIDE_S))
        cosine = voice(cut.speech_frames - left, cut.speech_frames).cosine(
            voice(cut.speech_frames, cut.speech_frames + right)
        )
        shortness = sum(1 / (side * FRAME_S) - 1 / _USUAL_SIDE_S for side in (left, right))
        band = thresholds.same - thresholds.different
        bonus = _SHORT_CLIP_BIAS_S * shortness + cut.boundary.penalty
        if talking is not None:
            at = cut.speech_frames
            bonus += _ACTIVITY_WEIGHT * _agreement(
                talking[at - left : at], talking[at : at + right]
            )
        return cosine + band * bonus

    def pruned(cuts: list[_Cut]) -> list[_Cut]:
        while len(cuts) > 2:
            scores = [similarity(*cuts[index : index + 3]) for index in range(len(cuts) - 2)]
            if max(scores) < thresholds.same:
                break
            del cuts[1 + int(np.argmax(scores))]
        return cuts

    gaps = [_cut_before(index, segment, words) for index in range(1, len(words))]
    cuts = pruned(_phrase_cuts(segment, gaps))
    # Pruning may keep a cut that is only near the speaker change, so try the gaps around each one.
    for index in range(1, len(cuts) - 1):
        before, cut, after = cuts[index - 1 : index + 2]
        alternatives = [
            gap for gap in gaps if _is_alternative(gap, cut) and _fits(before, gap, after)
        ]
        cuts[index] = min(
            [cut, *alternatives], key=lambda option: similarity(before, option, after)
        )
    return [
        SpeakerTurn(segment.part(start.frame, stop.frame), words[start.word : stop.word])
        for start, stop in pairwise(pruned(cuts))
    ]


def _agreement(before: np.ndarray, after: np.ndarray) -> float:
    """Return from -1, if two activities are of different speakers, up to 1 for the same ones."""
    one, other = before.sum(axis=0), after.sum(axis=0)
    norms = float(np.linalg.norm(one) * np.linalg.norm(other))
    return 2 * float(one @ other) / norms - 1 if norms else 0.0


def _phrase_cuts(segment: SpeechSegment, gaps: list[_Cut]) -> list[_Cut]:
    """Return the cuts that divide a segment into phrases, in order and including both ends.

    Sentence boundaries and quiet gaps are chosen first, as speakers change most often there.
    """
    cuts = [_Cut(0, 0, 0), _Cut(len(gaps) + 1, len(segment), int(segment.is_speech.sum()))]
    for gap in sorted(gaps, key=lambda gap: (gap.boundary.penalty, -segment.quietness[gap.frame])):
        place = sum(cut.word < gap.word for cut in cuts)
        if _fits(cuts[place - 1], gap, cuts[place]):
            cuts.insert(place, gap)
    return cuts


def _fits(before: _Cut, cut: _Cut, after: _Cut) -> bool:
    shorter_side_s = (
        min(cut.speech_frames - before.speech_frames, after.speech_frames - cut.speech_frames)
        * FRAME_S
    )
    return before.word < cut.word < after.word and shorter_side_s >= cut.boundary.min_side_s


def _is_alternative(gap: _Cut, cut: _Cut) -> bool:
    """Return whether `gap` is near `cut`, and at least as likely to be a speaker change."""
    is_near = abs(gap.speech_frames - cut.speech_frames) * FRAME_S <= _MAX_SIDE_S / 2
    return is_near and gap.boundary.penalty <= cut.boundary.penalty


def _cut_before(index: int, segment: SpeechSegment, words: Sequence[TimedWord]) -> _Cut:
    """Return the cut at the quietest frame between word `index` and the word before it."""
    before, after = words[index - 1], words[index]
    first = min(to_frames(before.end_s), len(segment) - 1)
    # The transcriber counts an unpunctuated pause as part of the next word, so search into that
    # word.
    latest_s = max(after.start_s + _WORD_LEAD_S, (after.start_s + after.end_s) / 2)
    between = slice(first, max(first, to_frames(latest_s)) + 1)
    frame = first + int(np.argmax(segment.quietness[between]))

    ending = before.text.rstrip(_CLOSERS)
    pause_s = int(np.sum(~segment.is_speech[between])) * FRAME_S
    if ending.endswith(_SENTENCE_ENDS):
        boundary = _SENTENCE
    elif ending.endswith(_CLAUSE_ENDS) or pause_s >= _PAUSE_S:
        boundary = _CLAUSE
    else:
        boundary = _WORD
    return _Cut(index, frame, int(segment.is_speech[:frame].sum()), boundary)
