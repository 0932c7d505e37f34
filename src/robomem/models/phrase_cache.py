"""Keeps the vectors of a fixed list of phrases on disk, as hundreds take a minute to compute."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from robomem.models.checksums import short_hash
from robomem.records.perception_models import PhraseEmbedder


def phrase_vectors(cache: Path, model: PhraseEmbedder, texts: Sequence[str]) -> np.ndarray:
    """Return one row for each text. The texts must hold nothing private."""
    path = cache / model.name / f"phrases-{short_hash(list(texts))}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path).astype(np.float32)
    vectors = np.stack([embedding.values for embedding in model.embed_queries(texts)])
    # With a read-only cache, each process computes them again.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npy")
        np.save(partial, vectors.astype(np.float16))
        partial.replace(path)
    return vectors
