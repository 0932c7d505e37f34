"""Filters out Whisper's hallucinations: it writes text for any sound, speech or not."""

import difflib
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from robomem.records.speech_models import TimedWord

# These two thresholds are Whisper's own defaults.
_MAX_COMPRESSION_RATIO = 2.4
_MIN_LOG_PROBABILITY = -1.0
#: Below this no-speech probability, the audio is taken as speech. Clear speech scores a few
#: hundredths.
_CLEAR_SPEECH_THRESHOLD = 0.1
#: Whisper's confident hallucinations are stock phrases up to this long, such as "Thanks for
#: watching!".
_STOCK_PHRASE_TOKENS = 10
#: A text as short as a stock phrase needs at least this P(speech) times P(token).
_MIN_JOINT_PROBABILITY = math.exp(_MIN_LOG_PROBABILITY)
#: Matches words such as "Ahhhh" and "Mmmm", which transcribe a cry or a hum.
_DRAWN_OUT = re.compile(r"([^\W\d])\1{3}")
_MIN_HINT_SIMILARITY = 0.6
_MIN_RESPELLING_SIMILARITY = 0.75
#: A fuller transcript must keep this share of the words.
_MIN_KEPT_SHARE = 0.7


@dataclass(frozen=True)
class Transcript:
    tokens: list[int]
    text: str
    #: The mean log probability of the tokens.
    log_probability: float
    no_speech_probability: float
    #: Whether decoding hit the token limit, with more text than anyone could say in the time.
    overran: bool = False

    @property
    def loops(self) -> bool:
        data = self.text.encode()
        return self.overran or len(data) > _MAX_COMPRESSION_RATIO * len(zlib.compress(data))

    @property
    def is_speech(self) -> bool:
        """Whether the text is real speech.

        Whisper is often unsure of the words, or unsure that there is speech, in a real room. A text
        is rejected for low confidence only if the two doubts together are large.
        """
        if all(_DRAWN_OUT.search(word) for word in _words(self.text)):
            return False
        if self.no_speech_probability < _CLEAR_SPEECH_THRESHOLD:
            return True
        if len(self.tokens) > _STOCK_PHRASE_TOKENS:
            return self.log_probability >= _MIN_LOG_PROBABILITY
        joint = math.exp(self.log_probability) * (1 - self.no_speech_probability)
        return joint >= _MIN_JOINT_PROBABILITY


def ends_in_hallucination(words: Sequence[TimedWord]) -> bool:
    """Return whether the last words have no duration, which shows that Whisper invented them."""
    return len(words) > 3 and words[-1].end_s - words[-3].start_s < 0.1


def near_misses(text: str, hints: Sequence[str]) -> list[str]:
    """Return the hints with a word that the text seems to have misspelt."""
    heard = _words(text)
    return [
        hint
        for hint in hints
        if any(
            word not in heard and difflib.get_close_matches(word, heard, 1, _MIN_HINT_SIMILARITY)
            for word in _words(hint)
        )
    ]


def is_respelling(text: str, hinted_text: str) -> bool:
    """Return whether decoding with hints changed only a few letters of the text.

    A larger change means that Whisper merely echoed the hints.
    """
    before, after = (" ".join(_words(version)) for version in (text, hinted_text))
    similarity = difflib.SequenceMatcher(None, before, after, autojunk=False).ratio()
    return similarity >= _MIN_RESPELLING_SIMILARITY


def is_fuller(transcript: Transcript, other: Transcript) -> bool:
    """Return whether `other` keeps most of a transcript's words, and adds some with confidence."""
    before, after = _words(transcript.text), _words(other.text)
    blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return (
        len(after) > len(before)
        and sum(block.size for block in blocks) >= _MIN_KEPT_SHARE * len(before)
        and other.log_probability >= _MIN_LOG_PROBABILITY
        and not other.loops
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
