"""Transcribes a speech segment, and retries in parts where the transcriber skipped speech."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robomem.perception.hearing.vad_segmenter import FRAME_S, SpeechSegment, to_frames
from robomem.records.speech_models import ENGLISH, TimedWord, Transcriber

#: A word with a longer time span than this is taken to cover words that were skipped.
_MAX_WORD_S = 1.2
#: This much continuous speech without a word is a skipped sentence, not a laugh or a slow word.
_MIN_SKIPPED_S = 1.5
#: Splitting a segment with less speech than this does not improve its transcript.
_MIN_SPLITTABLE_S = 4.0
_MIN_PART_S = 1.0


class Wording(NamedTuple):
    """What was said in one turn. The fields are those of `SpeechPercept`."""

    text: str
    original: str | None
    language: str | None

    @property
    def spoken(self) -> str:
        return self.original or self.text


def wording_of(
    turn: SpeechSegment,
    words: Sequence[TimedWord],
    transcriber: Transcriber,
    hints: Sequence[str],
    language: str,
) -> Wording:
    """Return a turn's words, with an English rendering if they need one and one can be made."""
    spoken = "".join(word.text for word in words).strip()
    needs_english = bool(spoken) and language != ENGLISH
    if needs_english and (english := transcriber.translate(turn.samples, hints, language)):
        return Wording(english, spoken, language)
    return Wording(spoken, None, language)


def transcribe_all(
    segment: SpeechSegment,
    transcriber: Transcriber,
    hints: Sequence[str],
    language: str,
    max_depth: int = 2,
) -> list[TimedWord]:
    """Return the words of a segment.

    If speech was skipped, the segment is split at a nearby pause and each part is transcribed
    alone, up to `max_depth` levels deep.
    """
    words = transcriber.transcribe(segment.samples, hints, language)
    if not max_depth or segment.voiced_s < _MIN_SPLITTABLE_S:
        return words
    skipped = _longest_skipped(segment, words)
    if len(skipped) * FRAME_S < _MIN_SKIPPED_S:
        return words

    slack = to_frames(_MIN_PART_S)
    spoken = np.flatnonzero(segment.is_speech)
    first = int(max(skipped[0] - slack, spoken[slack]))
    last = int(min(skipped[-1] + slack, spoken[-slack]))
    cut = first + int(np.argmax(segment.quietness[first : last + 1]))
    early, late = (
        transcribe_all(part, transcriber, hints, language, max_depth - 1)
        for part in (segment.part(0, cut), segment.part(cut, len(segment)))
    )
    divided = early + [_delayed(word, cut * FRAME_S) for word in late]
    return max(words, divided, key=len)


def _longest_skipped(segment: SpeechSegment, words: Sequence[TimedWord]) -> np.ndarray:
    """Return the frame indices of the longest run of speech that no word covers."""
    covered = np.zeros(len(segment), dtype=bool)
    for word in words:
        start_s = max(word.start_s, word.end_s - _MAX_WORD_S)
        covered[to_frames(start_s) : to_frames(word.end_s) + 1] = True
    uncovered = np.flatnonzero(segment.is_speech & ~covered)
    if not len(uncovered):
        return uncovered
    gap_number = np.cumsum(covered)[uncovered]
    return uncovered[gap_number == np.argmax(np.bincount(gap_number))]


def _delayed(word: TimedWord, delay_s: float) -> TimedWord:
    return dataclasses.replace(word, start_s=word.start_s + delay_s, end_s=word.end_s + delay_s)
