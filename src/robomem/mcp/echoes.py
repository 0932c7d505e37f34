"""Keeps what the memory has just said from being stored as news."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

_MOST_KEPT = 512
#: After this, the same words may tell of something that happened again.
_KEPT_S = 600.0
#: Rewording adds these without adding news. "Not" and "no" are news.
_FILLERS = frozenset(
    """a according also an and are at be currently found has have he her his i in is it its last
    located memory my now of on remember s said says seen she so that the their there they to was
    were""".split()  # noqa: SIM905
)


class Echoes:
    """A copy of an answer would be cited as fresh evidence, and give its fact more weight."""

    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._clock = clock
        self._said: deque[tuple[float, frozenset[str]]] = deque(maxlen=_MOST_KEPT)
        self._lock = threading.Lock()

    def add(self, texts: Iterable[str]) -> None:
        with self._lock:
            self._said.extend((self._clock(), _words(text)) for text in texts)

    def repeats(self, text: str) -> bool:
        """Whether one thing that was said lately holds all of the text's words."""
        words, since = _words(text), self._clock() - _KEPT_S
        with self._lock:
            return bool(words) and any(words <= said for when, said in self._said if when >= since)


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold())) - _FILLERS
