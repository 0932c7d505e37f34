"""Word overlap, which ties a value to the line that it was copied from."""

import re
from functools import lru_cache

from robomem.language.name_keys import name_key
from robomem.recall.query import STOP_WORDS

#: Comparing only the start of each word makes "watered" match "watering".
_STEM_LETTERS = 5


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """Return the stems of the text's content words, or of all its words if it has none."""
    words = re.findall(r"\w+", name_key(text))
    content = [word for word in words if word not in STOP_WORDS] or words
    return frozenset(w.removesuffix("s")[:_STEM_LETTERS] if w.isalpha() else w for w in content)


def coverage(wanted: str, text: str) -> float:
    """Return the share of the stems of `wanted` that `text` has."""
    return len(stems(wanted) & stems(text)) / max(len(stems(wanted)), 1)
