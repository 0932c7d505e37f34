"""Judge what Whisper wrote. It writes something for any sound, speech or not."""

import difflib
import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from robomem.records.hearing import TimedWord

# Whisper's own limits.
_MAX_COMPRESSION_RATIO = 2.4
_DOUBTFUL_LOG_PROBABILITY = -1.0
#: Clear speech scores a few hundredths.
_POSSIBLE_SILENCE = 0.1
#: What Whisper invents with confidence is a stock phrase, such as "Thanks for watching!".
_STOCK_PHRASE_TOKENS = 10
#: For so short a text: the least chance that there is speech and that a token of it is right.
_MIN_JOINT_PROBABILITY = math.exp(_DOUBTFUL_LOG_PROBABILITY)
#: As in "Ahhhh" and "Mmmm", which spell a cry or a hum.
_DRAWN_OUT = re.compile(r"([^\W\d])\1{3}")
_HINT_LIKENESS = 0.6
_RESPELLING_LIKENESS = 0.75


@dataclass(frozen=True)
class Transcript:
    tokens: list[int]
    text: str
    #: The mean over the tokens.
    log_probability: float
    no_speech_probability: float
    #: The decoder was stopped, having written more than anyone can say in the time.
    overran: bool = False

    @property
    def loops(self) -> bool:
        data = self.text.encode()
        return self.overran or len(data) > _MAX_COMPRESSION_RATIO * len(zlib.compress(data))

    @property
    def is_speech(self) -> bool:
        """Doubt about the words alone, or about there being any, is usual in a real room."""
        if all(_DRAWN_OUT.search(word) for word in _words(self.text)):
            return False
        if self.no_speech_probability < _POSSIBLE_SILENCE:
            return True
        if len(self.tokens) > _STOCK_PHRASE_TOKENS:
            return self.log_probability >= _DOUBTFUL_LOG_PROBABILITY
        joint = math.exp(self.log_probability) * (1 - self.no_speech_probability)
        return joint >= _MIN_JOINT_PROBABILITY


def ends_in_invention(words: Sequence[TimedWord]) -> bool:
    """Whether the last words take no time. Whisper has then carried on after the speaker."""
    return len(words) > 3 and words[-1].end_s - words[-3].start_s < 0.1


def near_misses(text: str, hints: Sequence[str]) -> list[str]:
    """The hints with a word that the text lacks, but seems to hold in another spelling."""
    heard = _words(text)
    return [
        hint
        for hint in hints
        if any(
            word not in heard and difflib.get_close_matches(word, heard, 1, _HINT_LIKENESS)
            for word in _words(hint)
        )
    ]


def is_respelling(text: str, hinted_text: str) -> bool:
    """Whether hints changed only a few letters. A prompt can also make Whisper echo it."""
    before, after = (" ".join(_words(version)) for version in (text, hinted_text))
    likeness = difflib.SequenceMatcher(None, before, after, autojunk=False).ratio()
    return likeness >= _RESPELLING_LIKENESS


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
