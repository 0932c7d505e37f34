"""Finds a thing by a phrase or an example picture, among the boxes kept for each keyframe."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robomem.recall.frame_search import FrameSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import iou
from robomem.records.episodes import Evidence
from robomem.records.geometry import Position, Xyxy, Xyz
from robomem.records.observations import Sighting
from robomem.records.perception_models import ImageTextEmbedder
from robomem.records.scans import BoxJudge, Scan, ScannedBox, scan_id

#: A box that is less likely than this to show a thing is no evidence of it.
MIN_PROBABILITY = 0.3
#: The least probability of a hit, in a search of few keyframes and of many. The more are searched,
#: the likelier it is that one of them holds something that merely looks like the thing.
_KEYFRAMES_SEARCHED, _MIN_PROBABILITIES = (20, 100, 400), (MIN_PROBABILITY, 0.45, 0.55)
#: The latest keyframes are all searched. Older ones are shortlisted by their whole picture.
_RECENT_KEYFRAMES, _OLDER_KEYFRAMES = 400, 100
#: A box that the detector finds less likely than this is not worth a second look.
_MIN_SHORTLISTED = 0.003
_MAX_PAGES = 10
_SAME_REGION_IOU = 0.3
#: A box this near a dismissed object is taken to show it.
_DISMISSED_RADIUS_M = 0.15


@dataclass(frozen=True)
class BoxHit:
    keyframe: Evidence
    #: Left, top, right and bottom, as fractions of the keyframe's size.
    box: Xyxy
    probability: float
    camera_xyz: Xyz | None
    size_m: tuple[float, float] | None
    #: The canonical id of the object that the box shows, if it is one.
    entity_id: str | None

    @property
    def position(self) -> Position | None:
        camera = self.keyframe.viewpoint.camera
        return camera.to_frame(self.camera_xyz) if camera and self.camera_xyz else None


class _Candidate(NamedTuple):
    keyframe: Evidence
    scanned: ScannedBox


class BoxSearch:
    """Searches as of the snapshot's time, in the keyframes that its asker may see."""

    def __init__(
        self,
        snapshot: Snapshot,
        judge: Callable[[], BoxJudge],
        image_text: Callable[[], ImageTextEmbedder],
    ):
        self._snapshot = snapshot
        self._judge = judge
        self._frames = FrameSearch(snapshot.store, image_text)

    def find(
        self,
        phrase: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        k: int = 5,
        min_probability: float | None = None,
    ) -> list[BoxHit]:
        """Return up to `k` boxes that show the phrase, likeliest first. Each takes a model run."""
        from robomem.records.images import decode_jpeg  # OpenCV is slow to import.

        snapshot = self._snapshot
        scans = self._recent_scans(since, until)
        if len(scans) == _RECENT_KEYFRAMES:
            older = self._frames.find(
                phrase, at=scans[-1].time, since=snapshot.start(since), k=_OLDER_KEYFRAMES
            )
            scans += snapshot.store.get_many((scan_id(m.evidence.id) for m in older), Scan)
        if not (candidates := self._candidates(scans)):
            return []
        judge, hits = self._judge(), []
        quick = judge.shortlist(phrase, [each.scanned for each in candidates])
        for (keyframe, scanned), _ in _best(candidates, quick, k, _MIN_SHORTLISTED):
            snapshot.check()
            # The picture is missing after an import without files, and then nothing confirms.
            if jpeg := snapshot.store.files.read(keyframe):
                probability = judge.confirm(phrase, scanned, decode_jpeg(jpeg))
                hits.append(self._hit(keyframe, scanned, probability))
        if min_probability is None:
            min_probability = float(np.interp(len(scans), _KEYFRAMES_SEARCHED, _MIN_PROBABILITIES))
        hits.sort(key=lambda hit: -hit.probability)
        return [hit for hit in hits if hit.probability >= min_probability]

    def find_like(
        self,
        example: np.ndarray,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        k: int = 5,
        min_probability: float = MIN_PROBABILITY,
    ) -> list[BoxHit]:
        """Return up to `k` recent boxes that show the kind of thing in an RGB picture."""
        if not (candidates := self._candidates(self._recent_scans(since, until))):
            return []
        likeness = self._judge().likeness(example, [each.scanned for each in candidates])
        best = _best(candidates, likeness, k, min_probability)
        return [self._hit(*candidate, probability) for candidate, probability in best]

    def _recent_scans(self, since: datetime | None, until: datetime | None) -> list[Scan]:
        """Return the latest scans that have run. A busy robot may have many that have not."""
        snapshot, found = self._snapshot, dict[str, Scan]()
        since, until = snapshot.start(since), snapshot.cutoff(until)
        for _ in range(_MAX_PAGES):
            page = snapshot.store.select(
                Scan, since=since, until=until, newest_first=True, limit=_RECENT_KEYFRAMES
            )
            found.update((scan.id, scan) for scan in page if scan.model)
            if len(page) < _RECENT_KEYFRAMES or len(found) >= _RECENT_KEYFRAMES:
                break
            until = page[-1].time
        return list(found.values())[:_RECENT_KEYFRAMES]

    def _candidates(self, scans: Iterable[Scan]) -> list[_Candidate]:
        snapshot = self._snapshot
        by_keyframe = {scan.keyframe_id: scan for scan in scans if scan.boxes}
        keyframes = snapshot.visible(snapshot.store.get_many(by_keyframe, Evidence))
        return [
            _Candidate(keyframe, scanned)
            for keyframe in keyframes
            if by_keyframe[keyframe.id].model == self._judge().model
            for scanned in by_keyframe[keyframe.id].boxes
            if not self._is_dismissed(keyframe, scanned)
        ]

    def _is_dismissed(self, keyframe: Evidence, box: ScannedBox) -> bool:
        if box.entity_id:
            return self._snapshot.entity_index.belief(box.entity_id) == 0
        if not (self._dismissed_spots and box.camera_xyz and keyframe.viewpoint.camera):
            return False
        distances_m = map(
            keyframe.viewpoint.camera.to_frame(box.camera_xyz).distance_m, self._dismissed_spots
        )
        return any(each is not None and each <= _DISMISSED_RADIUS_M for each in distances_m)

    @cached_property
    def _dismissed_spots(self) -> list[Position]:
        snapshot = self._snapshot
        objects = snapshot.entity_index.entities("object", with_hidden=True)
        latest = (
            snapshot.store.select(Sighting, about=[each.id], newest_first=True, limit=1)
            for each in objects
            if each.dismissed
        )
        return [seen.position for found in latest for seen in found if seen.position]

    def _hit(self, keyframe: Evidence, scanned: ScannedBox, probability: float) -> BoxHit:
        index, entity_id = self._snapshot.entity_index, scanned.entity_id
        is_object = entity_id and index.get(entity_id) and not index.is_hidden(entity_id)
        return BoxHit(
            keyframe,
            scanned.box,
            probability,
            scanned.camera_xyz,
            scanned.size_m,
            self._snapshot.canonical(entity_id) if entity_id and is_object else None,
        )


def _best(
    candidates: Sequence[_Candidate], scores: np.ndarray, k: int, floor: float
) -> list[tuple[_Candidate, float]]:
    """Return the `k` best candidates with their scores, and only one for a region of a picture."""
    best: list[tuple[_Candidate, float]] = []
    for index in np.argsort(-scores, kind="stable"):
        if len(best) >= k or scores[index] < floor:
            break
        keyframe, scanned = candidates[index]
        if not any(
            other.keyframe is keyframe and iou(other.scanned.box, scanned.box) > _SAME_REGION_IOU
            for other, _ in best
        ):
            best.append((candidates[index], float(scores[index])))
    return best
