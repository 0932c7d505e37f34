"""Finds keyframes by what they show, in past episodes and the open one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from robomem.records.embedding import Embedding
from robomem.records.episodes import Evidence
from robomem.records.perception_models import ImageTextEmbedder
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope

_MIN_SHORTLIST = 60
#: A text embedding is almost equally far from all pictures, so quantised codes rank them poorly.
#: The search therefore rescores more candidates than usual.
_OVERSAMPLING = 8
#: The weight of the best-matching entity crop in a frame's score, against the whole scene's.
_ENTITY_WEIGHT = 0.4
#: Against unrelated text, a crop's cosine is this much higher than a whole frame's.
_CROP_BIAS = 0.02
_MAX_FRAMES_PER_ENTITY = 5


@dataclass(frozen=True)
class FrameMatch:
    evidence: Evidence
    score: float
    #: The probability that the frame, or a thing in it, is what was asked for.
    probability: float

    @property
    def episode_id(self) -> str | None:
        return self.evidence.episode_id


class FrameSearch:
    def __init__(self, store: StoreReader, image_text: Callable[[], ImageTextEmbedder]):
        self._store = store
        self._image_text = image_text

    def find(
        self,
        text: str,
        *,
        at: datetime | None = None,
        since: datetime | None = None,
        k: int = 5,
        entity_ids: Collection[str] | None = None,
        use_entities: bool = True,
    ) -> list[FrameMatch]:
        """Return the `k` best keyframes. Every episode's best ranks above any episode's second."""
        store = self._store
        scope = Scope([Evidence], about=entity_ids, since=since, until=at)
        # The model is recorded with the first embedded keyframe. Without it, nothing can match.
        if store.meta("model.image_text") is None:
            return []
        model = self._image_text()
        query = model.embed_queries([text])[0]
        cosines = dict(
            store.vectors.search(query, scope, max(_MIN_SHORTLIST, 4 * k), _OVERSAMPLING)
        )
        shortlist = store.get_many(cosines, Evidence)
        keyframes = {found.id: found for found in shortlist if found.kind == "keyframe"}
        entity_cosines: dict[str, float] = {}
        for crop in reversed(shortlist) if use_entities else ():
            if crop.kind == "crop":
                entity_cosines[crop.entity_ids[0]] = cosines[crop.id] - _CROP_BIAS
        for entity_id in entity_cosines:
            keyframes.update({frame.id: frame for frame in self._keyframes_showing(entity_id, at)})

        vectors = store.vectors.get(keyframes, query.model)
        matches = [
            self._match(model, query, keyframe, vectors.get(keyframe.id), entity_cosines)
            for keyframe in keyframes.values()
            if since is None or keyframe.time >= since
        ]
        matches.sort(key=lambda match: (match.score, match.evidence.time), reverse=True)
        best_of_episode = {match.episode_id: match for match in reversed(matches)}
        return sorted(matches, key=lambda match: best_of_episode[match.episode_id] is not match)[:k]

    def _keyframes_showing(self, entity_id: str, at: datetime | None) -> list[Evidence]:
        # The entity's crops are `Evidence` too, so more is read than will be returned.
        recent = self._store.select(
            Evidence, about=[entity_id], until=at, newest_first=True, limit=20
        )
        return [found for found in recent if found.kind == "keyframe"][:_MAX_FRAMES_PER_ENTITY]

    @staticmethod
    def _match(
        model: ImageTextEmbedder,
        query: Embedding,
        keyframe: Evidence,
        vector: Embedding | None,
        entity_cosines: dict[str, float],
    ) -> FrameMatch:
        scene = query.cosine(vector) if vector else 0.0
        best = max([scene, *(entity_cosines.get(e, scene) for e in keyframe.entity_ids)])
        score = scene + _ENTITY_WEIGHT * (best - scene)
        return FrameMatch(keyframe, score, model.match_probability(best))
