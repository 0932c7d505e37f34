"""A keyword index over a few texts that are not all in the store. It never touches the disk."""

import re
from collections.abc import Mapping

import apsw

from robomem.store.schema import TOKENIZER


class TemporaryKeywordIndex:
    """An in-memory index with the same stemming as `KeywordIndex`, and BM25 scores."""

    def __init__(self, texts: Mapping[str, str]):
        self._connection = apsw.Connection(":memory:")
        self._connection.execute(
            "CREATE VIRTUAL TABLE words USING fts5"
            f" (id UNINDEXED, text, tokenize='porter {' '.join(TOKENIZER)}')"
        )
        with self._connection:
            self._connection.executemany("INSERT INTO words VALUES (?, ?)", texts.items())

    def scores(self, text: str) -> dict[str, float]:
        """Return the BM25 score of each indexed text that contains any word of the query."""
        terms = dict.fromkeys(re.findall(r"\w+", text.lower()))
        if not terms:
            return {}
        query = " OR ".join(f'"{term}"' for term in terms)
        sql = "SELECT id, -bm25(words) FROM words WHERE words MATCH ?"
        return {str(row[0]): row[1] for row in self._connection.execute(sql, [query])}

    def close(self) -> None:
        self._connection.close()
