"""An IoU tracker that links any detector's boxes across sampled frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from robomem.perception.vision.optical_flow import Flow
from robomem.records.boxes import iou
from robomem.records.geometry import Xyxy
from robomem.records.perception_models import Box

_MIN_IOU = 0.25
#: A box may change class, as from cup to bowl, and keep its track if it overlaps this much.
_MIN_IOU_ACROSS_LABELS = 0.7
_MAX_MISSES = 3


@dataclass(eq=False)
class Track:
    id: int
    xyxy: Xyxy
    score: float = 0.0
    best_score: float = 0.0
    hits: int = 0
    misses: int = 0
    label_scores: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def label(self) -> str:
        return max(self.label_scores, key=self.label_scores.__getitem__)

    def hit(self, box: Box) -> None:
        self.xyxy, self.score = box.xyxy, box.score
        self.best_score = max(self.best_score, box.score)
        self.hits, self.misses = self.hits + 1, 0
        self.label_scores[box.label] += box.score


class Tracker:
    def __init__(self, track_ids: Iterator[int]):
        self._track_ids = track_ids
        self.tracks: list[Track] = []

    def follow(self, flow: Flow) -> None:
        if flow.is_cut:
            self.tracks = []
        for track in self.tracks:
            track.xyxy = flow.move(track.xyxy)

    def update(self, boxes: Sequence[Box]) -> list[Track]:
        """Match boxes to tracks greedily, and return each box's track in the order given."""
        pairs = sorted(
            (
                (_affinity(track, box), index, track)
                for index, box in enumerate(boxes)
                for track in self.tracks
            ),
            key=lambda pair: -pair[0],
        )
        matched: dict[int, Track] = {}
        for affinity, index, track in pairs:
            if affinity > 0 and index not in matched and track not in matched.values():
                matched[index] = track
        for track in self.tracks:
            track.misses += 1
        for index, box in enumerate(boxes):
            if index not in matched:
                matched[index] = Track(next(self._track_ids), box.xyxy)
                self.tracks.append(matched[index])
            matched[index].hit(box)
        self.tracks = [track for track in self.tracks if track.misses <= _MAX_MISSES]
        return [matched[index] for index in range(len(boxes))]


def _affinity(track: Track, box: Box) -> float:
    overlap = iou(track.xyxy, box.xyxy)
    if box.label == track.label:
        return 1 + overlap if overlap >= _MIN_IOU else 0
    if "person" in (box.label, track.label):
        return 0
    return overlap if overlap >= _MIN_IOU_ACROSS_LABELS else 0
