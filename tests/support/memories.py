"""Small builders for tests that need a store but no weights."""

import re
import zlib
from datetime import datetime, timedelta, timezone

import numpy as np

from robomem.memory.indexing import Indexer
from robomem.records.embedding import Embedding
from robomem.records.secrecy import Sensitivity

START = datetime(2026, 3, 2, 8, 0, tzinfo=timezone.utc)


def at(seconds=0.0):
    return START + timedelta(seconds=seconds)


class BagOfWords:
    """A text embedder for which texts are alike when they share words."""

    name = "bag-of-words"

    def embed_texts(self, texts):
        vectors = np.full((len(texts), 256), 1e-3)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(word.encode()) % 256] += 1
        return [Embedding.from_values(self.name, vector) for vector in vectors]


class NothingIsSecret:
    """Stands in for the sensitivity classifier, which cannot read `BagOfWords` vectors."""

    def classify(self, vector):
        return Sensitivity(0, 0, 0)

    screen = classify


def indexer_for(store):
    return Indexer(store, BagOfWords)
