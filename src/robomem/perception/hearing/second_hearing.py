"""Decides which transcripts are doubtful, and hears their sound again with a larger model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robomem.perception.hearing.languages import Detection, allowed_languages, detect
from robomem.perception.hearing.transcription import Wording, transcribe_all, wording_of
from robomem.perception.hearing.vad_segmenter import whole_segment
from robomem.records.speech_models import ENGLISH, TimedWord, Transcriber, VoiceActivityDetector

#: A transcript is doubtful if the mean probability of its words is below the first value, or that
#: of any word is below the second.
_MIN_MEAN_PROBABILITY, _MIN_WORD_PROBABILITY = 0.9, 0.4
#: A second transcript with less than this share of the first one's letters has skipped speech.
_MIN_LENGTH_SHARE = 0.6


def is_doubtful(words: Sequence[TimedWord], detection: Detection) -> bool:
    """Return whether a larger model should hear the words again.

    Any other language counts, since the quick model's English renderings are rough.
    """
    probabilities = [word.probability for word in words]
    return (
        detection.language != ENGLISH
        or not detection.is_sure
        or float(np.mean(probabilities)) < _MIN_MEAN_PROBABILITY
        or min(probabilities) < _MIN_WORD_PROBABILITY
    )


class Context(NamedTuple):
    """What the memory knows that helps to hear an utterance."""

    hints: Sequence[str] = ()
    #: The languages of recent utterances, by anyone and by this speaker.
    at_site: Sequence[str] = ()
    by_speaker: Sequence[str] = ()


class SecondHearing:
    """`languages` are as in `HearingPipeline`."""

    def __init__(
        self,
        voice_activity: VoiceActivityDetector,
        transcriber: Transcriber,
        languages: Sequence[str],
    ) -> None:
        self._voice_activity = voice_activity
        self._transcriber = transcriber
        self._languages = allowed_languages(languages, transcriber.languages)

    def hear(self, samples: np.ndarray, first: Wording, context: Context) -> Wording:
        """Return the better wording of one turn's sound: a new one, or `first`."""
        transcriber, language = self._transcriber, self._languages[0]
        segment = whole_segment(samples, self._voice_activity)
        if len(self._languages) > 1:
            probabilities = transcriber.language_probabilities(segment.samples)
            language, _ = detect(
                probabilities, self._languages, context.at_site, context.by_speaker
            )
        words = transcribe_all(segment, transcriber, context.hints, language)
        second = wording_of(segment, words, transcriber, context.hints, language)
        is_shortened = len(second.spoken) < _MIN_LENGTH_SHARE * len(first.spoken)
        lacks_english = language != ENGLISH and second.original is None
        if not words or lacks_english or (is_shortened and language == first.language):
            return first
        return second
