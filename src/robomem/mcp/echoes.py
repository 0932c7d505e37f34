"""Stops a model from storing the memory's own recent answers as new observations."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

_MAX_RESULTS = 512
#: After this many seconds, the same words may describe a new event, and can be stored.
_EXPIRY_S = 600.0
#: Words that a paraphrase adds without changing the meaning. "Not" and "no" are left out on
#: purpose.
_STOP_WORDS = frozenset(
    """a according also an and are at be currently found has have he her his i in is it its last
    located memory my now of on remember s said says seen she so that the their there they to was
    were""".split()  # noqa: SIM905
)


class EchoDetector:
    """Recognises repeats of recent results.

    A stored copy of an answer would be cited as fresh evidence, and would give its fact more
    weight.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._clock = clock
        self._recent: deque[tuple[float, frozenset[str]]] = deque(maxlen=_MAX_RESULTS)
        self._lock = threading.Lock()

    def add(self, texts: Iterable[str]) -> None:
        with self._lock:
            self._recent.extend((self._clock(), _words(text)) for text in texts)

    def repeats(self, text: str) -> bool:
        """Return whether a single recent result contains all of the text's words."""
        words, since = _words(text), self._clock() - _EXPIRY_S
        with self._lock:
            return bool(words) and any(
                words <= said for when, said in self._recent if when >= since
            )


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold())) - _STOP_WORDS
