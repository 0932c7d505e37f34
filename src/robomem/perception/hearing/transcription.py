"""Get the words for all of a stretch. A transcriber may skip a sentence, or give up on the lot."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from robomem.perception.hearing.vad_segmenter import FRAME_S, SpeechSegment, to_frames
from robomem.records.hearing import TimedWord, Transcriber

#: A word that seems longer than this covers for others that are missing.
_MAX_WORD_S = 1.2
#: This much speech in a row with no word is a skipped sentence, not a laugh or a slow word.
_SKIPPED_S = 1.5
#: Less speech than this is heard no better in two parts.
_MIN_DIVISIBLE_S = 4.0
_MIN_PART_S = 1.0


def transcribe_all(
    stretch: SpeechSegment, transcriber: Transcriber, hints: Sequence[str], divisions: int = 2
) -> list[TimedWord]:
    """Where words are missing, divide the stretch at a pause there and hear each part alone."""
    words = transcriber.transcribe(stretch.samples, hints)
    if not divisions or stretch.voiced_s < _MIN_DIVISIBLE_S:
        return words
    skipped = _longest_skipped(stretch, words)
    if len(skipped) * FRAME_S < _SKIPPED_S:
        return words

    slack = to_frames(_MIN_PART_S)
    spoken = np.flatnonzero(stretch.is_speech)
    first = int(max(skipped[0] - slack, spoken[slack]))
    last = int(min(skipped[-1] + slack, spoken[-slack]))
    cut = first + int(np.argmax(stretch.quietness[first : last + 1]))
    early, late = (
        transcribe_all(part, transcriber, hints, divisions - 1)
        for part in (stretch.part(0, cut), stretch.part(cut, len(stretch)))
    )
    divided = early + [_delayed(word, cut * FRAME_S) for word in late]
    return max(words, divided, key=len)


def _longest_skipped(stretch: SpeechSegment, words: Sequence[TimedWord]) -> np.ndarray:
    """The indices of the most frames of speech that lie between two words."""
    covered = np.zeros(len(stretch), dtype=bool)
    for word in words:
        start_s = max(word.start_s, word.end_s - _MAX_WORD_S)
        covered[to_frames(start_s) : to_frames(word.end_s) + 1] = True
    bare = np.flatnonzero(stretch.is_speech & ~covered)
    if not len(bare):
        return bare
    gap_number = np.cumsum(covered)[bare]
    return bare[gap_number == np.argmax(np.bincount(gap_number))]


def _delayed(word: TimedWord, delay_s: float) -> TimedWord:
    return dataclasses.replace(word, start_s=word.start_s + delay_s, end_s=word.end_s + delay_s)
