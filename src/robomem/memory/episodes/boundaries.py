"""Says where one camera's stream changes, from global, entity and spatial cues (after MEMO)."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean, pstdev

from robomem.memory.view_context import ViewContext
from robomem.records.boxes import area, centre, iou
from robomem.records.embedding import Embedding
from robomem.records.geometry import Position, Xyxy
from robomem.records.times import NS_PER_S

_SPATIAL, _ENTITY, _GLOBAL = 0.35, 0.45, 0.20
_STEP_NS = int(0.9 * NS_PER_S)
_HISTORY = 30
_WARM_UP = 10
_DEVIATIONS = 1.3
#: However steady the stream has been, a smaller dip is no change.
_LEAST_DIP = 0.25
_WARM_UP_THRESHOLD = 0.45
#: Two frames with a lower cosine show different scenes.
_OTHER_SCENE = 0.45
_SURE_SCORE = 0.5
_STEADY_LOOKS = 3


@dataclass(frozen=True)
class _Thing:
    #: As shares of the image.
    box: Xyxy
    position: Position | None
    #: Its latest appearance, and how like the one before that was, in [0, 1].
    appearance: Embedding | None
    likeness: float


@dataclass(frozen=True)
class Boundary:
    #: The picture is another altogether, so even a very short episode ends.
    abrupt: bool


class BoundaryDetector:
    def __init__(self) -> None:
        self._stamp_ns: int | None = None
        self._scene: Embedding | None = None
        self._things: dict[int, _Thing] = {}
        self._scores: deque[float] = deque(maxlen=_HISTORY)
        self._head_counts: deque[int] = deque(maxlen=_STEADY_LOOKS)
        self._head_count: int | None = None

    def see(self, look: ViewContext) -> Boundary | None:
        company_changed = self._company_changed(look)
        view = look.view
        cosine = self._scene.cosine(view.scene) if self._scene and view.scene else 1.0
        due = self._stamp_ns is None or not 0 <= view.stamp_ns - self._stamp_ns < _STEP_NS
        if not due and cosine >= _OTHER_SCENE:
            return Boundary(abrupt=False) if company_changed else None
        before, things, first = self._things, self._things_in(look), self._stamp_ns is None
        self._stamp_ns, self._scene, self._things = view.stamp_ns, view.scene, things
        if first:
            return None
        score = (
            _SPATIAL * _spatial(before, things)
            + _ENTITY * _entity(before, things)
            + _GLOBAL * (cosine + 1) / 2
        )
        dipped = score < self._threshold()
        self._scores.append(score)
        if dipped or company_changed or cosine < _OTHER_SCENE:
            return Boundary(abrupt=cosine < _OTHER_SCENE and view.viewpoint.pose is None)
        return None

    def _threshold(self) -> float:
        if len(self._scores) < _WARM_UP:
            return _WARM_UP_THRESHOLD
        return fmean(self._scores) - max(_DEVIATIONS * pstdev(self._scores), _LEAST_DIP)

    def _company_changed(self, look: ViewContext) -> bool:
        """Someone came or went. They may be small in the picture, but they start an episode."""
        bodies = [
            seen
            for seen in look.view.objects
            if seen.label == "person" and (seen.score >= _SURE_SCORE or seen.track in self._things)
        ]
        self._head_counts.append(len(bodies))
        if len(self._head_counts) < _STEADY_LOOKS or len(set(self._head_counts)) > 1:
            return False
        before, self._head_count = self._head_count, len(bodies)
        return before not in (None, len(bodies))

    def _things_in(self, look: ViewContext) -> dict[int, _Thing]:
        things = {}
        for seen in look.view.objects:
            known = self._things.get(seen.track)
            if known is None and seen.score < _SURE_SCORE:
                continue
            earlier = known.appearance if known else None
            cosine = earlier.cosine(seen.appearance) if earlier and seen.appearance else 1.0
            things[seen.track] = _Thing(
                look.shares(seen.xyxy),
                look.position(seen.camera_xyz),
                seen.appearance or earlier,
                (cosine + 1) / 2,
            )
        return things


def _spatial(before: dict[int, _Thing], now: dict[int, _Thing]) -> float:
    shared = before.keys() & now.keys()
    if not shared:
        return 0.0 if before or now else 1.0
    return fmean(_stayed(before[track], now[track]) for track in shared)


def _stayed(before: _Thing, now: _Thing) -> float:
    # In the map where there is one, so that a turning robot changes nothing.
    if before.position and now.position:
        distance_m = before.position.distance_m(now.position)
        if distance_m is not None:
            return max(0.0, 1 - distance_m)
    shift = math.dist(centre(before.box), centre(now.box))
    return 0.6 * iou(before.box, now.box) + 0.4 * max(0.0, 1 - shift / 0.5)


def _entity(before: dict[int, _Thing], now: dict[int, _Thing]) -> float:
    def total_area(things: dict[int, _Thing], tracks: set[int]) -> float:
        return sum(area(things[track].box) for track in tracks) + 1e-9

    shared = before.keys() & now.keys()
    alike = sum(now[track].likeness * area(now[track].box) for track in shared)
    likeness = alike / total_area(now, shared) if shared else 1.0
    new_share = total_area(now, now.keys() - shared) / total_area(now, set(now)) if now else 0.0
    return likeness - 0.4 * new_share - 0.2 * min(1.0, total_area(before, before.keys() - shared))
