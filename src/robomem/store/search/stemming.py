"""The keyword index's stemmer, for text that is not in the index."""

import threading
from functools import cache, lru_cache

import apsw

from robomem.store.schema import TOKENIZER

_LOCK = threading.Lock()


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", list(TOKENIZER))


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Return a word's Porter stem: "fitted" and "Fits" both give "fit"."""
    with _LOCK:
        stems = _tokenizer()(
            word.encode(errors="replace"),
            apsw.FTS5_TOKENIZE_DOCUMENT,
            None,
            include_offsets=False,
            include_colocated=False,
        )
    return " ".join(map(str, stems)) or word
