"""Detects episode boundaries in one camera's stream, from scene, object and position changes.

The continuity score that combines these three cues follows MEMO.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean, pstdev

from robomem.memory.view_context import ViewContext
from robomem.records.boxes import area, centre, iou
from robomem.records.embedding import Embedding
from robomem.records.geometry import Position, Xyxy
from robomem.records.times import NS_PER_S

_SPATIAL_WEIGHT, _ENTITY_WEIGHT, _SCENE_WEIGHT = 0.35, 0.45, 0.20
_STEP_NS = int(0.9 * NS_PER_S)
_HISTORY = 30
_WARM_UP = 10
_DEVIATIONS = 1.3
#: The continuity score must fall at least this far below its recent mean to mark a boundary.
_MIN_SCORE_DROP = 0.25
_WARM_UP_THRESHOLD = 0.45
#: Two frames whose scene embeddings have a lower cosine similarity show different scenes.
_SCENE_CUT_SIMILARITY = 0.45
_CONFIDENT_SCORE = 0.5
_STABLE_FRAMES = 3


@dataclass(frozen=True)
class _ObjectState:
    #: The box, in fractions of the image size.
    box: Xyxy
    position: Position | None
    #: The object's latest embedding, and its similarity to the one before, scaled to [0, 1].
    appearance: Embedding | None
    similarity: float


@dataclass(frozen=True)
class EpisodeBoundary:
    #: True for a scene cut, which ends even a very short episode.
    abrupt: bool


class BoundaryDetector:
    def __init__(self) -> None:
        self._stamp_ns: int | None = None
        self._scene: Embedding | None = None
        self._objects: dict[int, _ObjectState] = {}
        self._scores: deque[float] = deque(maxlen=_HISTORY)
        self._head_counts: deque[int] = deque(maxlen=_STABLE_FRAMES)
        self._head_count: int | None = None

    def update(self, context: ViewContext) -> EpisodeBoundary | None:
        head_count_changed = self._head_count_changed(context)
        view = context.view
        cosine = self._scene.cosine(view.scene) if self._scene and view.scene else 1.0
        due = self._stamp_ns is None or not 0 <= view.stamp_ns - self._stamp_ns < _STEP_NS
        if not due and cosine >= _SCENE_CUT_SIMILARITY:
            return EpisodeBoundary(abrupt=False) if head_count_changed else None
        before, objects, first = self._objects, self._objects_in(context), self._stamp_ns is None
        self._stamp_ns, self._scene, self._objects = view.stamp_ns, view.scene, objects
        if first:
            return None
        score = (
            _SPATIAL_WEIGHT * _spatial_score(before, objects)
            + _ENTITY_WEIGHT * _entity_score(before, objects)
            + _SCENE_WEIGHT * (cosine + 1) / 2
        )
        dipped = score < self._threshold()
        self._scores.append(score)
        if dipped or head_count_changed or cosine < _SCENE_CUT_SIMILARITY:
            return EpisodeBoundary(
                abrupt=cosine < _SCENE_CUT_SIMILARITY and view.viewpoint.pose is None
            )
        return None

    def _threshold(self) -> float:
        if len(self._scores) < _WARM_UP:
            return _WARM_UP_THRESHOLD
        return fmean(self._scores) - max(_DEVIATIONS * pstdev(self._scores), _MIN_SCORE_DROP)

    def _head_count_changed(self, context: ViewContext) -> bool:
        """Return whether the number of people in view has changed and stayed changed.

        That starts an episode, even if the person is too small in the image to affect the score.
        """
        bodies = [
            seen
            for seen in context.view.objects
            if seen.label == "person"
            and (seen.score >= _CONFIDENT_SCORE or seen.track in self._objects)
        ]
        self._head_counts.append(len(bodies))
        if len(self._head_counts) < _STABLE_FRAMES or len(set(self._head_counts)) > 1:
            return False
        before, self._head_count = self._head_count, len(bodies)
        return before not in (None, len(bodies))

    def _objects_in(self, context: ViewContext) -> dict[int, _ObjectState]:
        objects = {}
        for seen in context.view.objects:
            known = self._objects.get(seen.track)
            if known is None and seen.score < _CONFIDENT_SCORE:
                continue
            earlier = known.appearance if known else None
            cosine = earlier.cosine(seen.appearance) if earlier and seen.appearance else 1.0
            objects[seen.track] = _ObjectState(
                context.normalised(seen.xyxy),
                context.position(seen.camera_xyz),
                seen.appearance or earlier,
                (cosine + 1) / 2,
            )
        return objects


def _spatial_score(before: dict[int, _ObjectState], now: dict[int, _ObjectState]) -> float:
    """Return how well objects kept their positions between two frames, from 0 to 1."""
    shared = before.keys() & now.keys()
    if not shared:
        return 0.0 if before or now else 1.0
    return fmean(_position_score(before[track], now[track]) for track in shared)


def _position_score(before: _ObjectState, now: _ObjectState) -> float:
    # Prefer map positions to image positions, so that a turning robot does not cause a boundary.
    if before.position and now.position:
        distance_m = before.position.distance_m(now.position)
        if distance_m is not None:
            return max(0.0, 1 - distance_m)
    shift = math.dist(centre(before.box), centre(now.box))
    return 0.6 * iou(before.box, now.box) + 0.4 * max(0.0, 1 - shift / 0.5)


def _entity_score(before: dict[int, _ObjectState], now: dict[int, _ObjectState]) -> float:
    """Return the objects' similarity across two frames, less penalties for new and lost ones."""

    def total_area(objects: dict[int, _ObjectState], tracks: set[int]) -> float:
        return sum(area(objects[track].box) for track in tracks) + 1e-9

    shared = before.keys() & now.keys()
    weighted = sum(now[track].similarity * area(now[track].box) for track in shared)
    similarity = weighted / total_area(now, shared) if shared else 1.0
    new_fraction = total_area(now, now.keys() - shared) / total_area(now, set(now)) if now else 0.0
    return (
        similarity - 0.4 * new_fraction - 0.2 * min(1.0, total_area(before, before.keys() - shared))
    )
