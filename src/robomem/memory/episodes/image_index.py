"""Computes the embeddings by which text queries find keyframes, object crops and episodes."""

from collections.abc import Sequence

import numpy as np

from robomem.records.embedding import Embedding
from robomem.records.entities import Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.images import decode_jpeg
from robomem.records.perception_models import ImageTextEmbedder
from robomem.store.store import Store

_MIN_QUALITY_GAIN = 0.15


def embed_images(store: Store, model: ImageTextEmbedder, evidence_ids: Sequence[str]) -> None:
    done = store.vectors.get(evidence_ids, model.name)
    for evidence in store.get_many(evidence_ids, Evidence):
        if evidence.id in done or _is_redundant_crop(store, evidence, model.name):
            continue
        if jpeg := store.files.read(evidence):
            store.vectors.set(evidence.id, model.embed_images([decode_jpeg(jpeg)])[0])


def _is_redundant_crop(store: Store, evidence: Evidence, model: str) -> bool:
    """Return whether this is a crop whose object already has a nearly as good crop embedded."""
    if evidence.kind != "crop":
        return False
    samples = store.select(Sample, about=evidence.entity_ids)
    qualities = {sample.evidence_id: sample.quality for sample in samples if sample.evidence_id}
    own = qualities.get(evidence.id, 0.0)
    embedded = store.vectors.get(list(qualities), model)
    return any(own < qualities[other] + _MIN_QUALITY_GAIN for other in embedded)


def embed_scenes(store: Store, model: ImageTextEmbedder, episode_ids: Sequence[str]) -> None:
    """Give each episode a scene embedding, which is the mean of its keyframes' embeddings."""
    for episode in store.get_many(episode_ids, Episode):
        embed_images(store, model, episode.keyframe_ids)
        # The transaction keeps a keyframe from being erased between the read and the write.
        with store.transaction():
            if vectors := store.vectors.get(episode.keyframe_ids, model.name):
                mean = np.mean([vector.values for vector in vectors.values()], axis=0)
                store.vectors.set(episode.id, Embedding.from_values(model.name, mean))
