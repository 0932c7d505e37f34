"""Queues keyframes for the open-vocabulary detector, and asks for one when a view changes."""

from collections import deque
from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.objects.view_coverage import CoarseView
from robomem.memory.view_context import ViewContext
from robomem.records.embedding import Embedding
from robomem.records.images import coarsen_depth
from robomem.records.scans import PendingView, Scan, scan_id
from robomem.store.store import Store

#: A keyframe shows a new view unless it is this like one of the latest new views.
_SEEN_SIMILARITY, _REMEMBERED_VIEWS = 0.85, 60
#: Nor is it new if those of the last few minutes show this share of it. A patrol's next round is
#: new again, as small things may have changed.
_SHOWN_SHARE, _SHOWN_FOR = 0.55, timedelta(minutes=10)
#: Keyframes for changes are spaced out, and limited by a token bucket, or a scene that never
#: rests would fill the disk.
_MIN_INTERVAL, _TOKEN_INTERVAL, _MAX_TOKENS = timedelta(seconds=4), timedelta(seconds=40), 5.0
#: These change by themselves, so a change inside their boxes does not count.
_RESTLESS = {"person", "tv", "laptop", "cell phone", "cat", "dog"}
#: A robot that has come this far sees small things that the last keyframe could not show.
_NEW_SPOT_M = 0.75


class ScanQueue:
    def __init__(self, store: Store, views: ViewComparer):
        self._store = store
        self._views = views
        self._new_views: deque[Embedding] = deque(maxlen=_REMEMBERED_VIEWS)
        self._scanned_first: deque[CoarseView] = deque(maxlen=_REMEMBERED_VIEWS)
        #: Each camera's latest keyframe, as its id and its view.
        self._latest: dict[str, tuple[str, ViewContext]] = {}
        #: The tracks in that keyframe whose entity is not known yet.
        self._unidentified: dict[str, set[int]] = {}
        self._tokens = _MAX_TOKENS
        self._changed: ViewContext | None = None
        self._counted: datetime | None = None

    def add(self, keyframe_id: str, context: ViewContext) -> None:
        view = context.view
        pending = PendingView(
            width=view.width,
            height=view.height,
            objects=tuple(replace(s, appearance=None, crop_jpeg=None) for s in view.objects),
            depth_png=view.depth_png and coarsen_depth(view.depth_png),
            intrinsics=view.intrinsics,
            pose_error_m=context.pose_error_m,
        )
        scan = Scan(
            id=scan_id(keyframe_id),
            time=context.time,
            keyframe_id=keyframe_id,
            camera=view.camera,
            pending=pending,
        )
        self._store.put(scan)
        self._store.jobs.add(job_kinds.SCAN, scan.id)
        coarse = CoarseView.of(context)
        if self._changed is context or (not self._is_shown(coarse) and self._is_new(view.scene)):
            self._store.jobs.add(job_kinds.SCAN_NEW_VIEW, scan.id)
            if coarse:
                self._scanned_first.append(coarse)
        self._latest[view.camera] = keyframe_id, context
        self._unidentified[view.camera] = {s.track for s in view.objects if s.label != "person"}

    def _is_shown(self, view: CoarseView | None) -> bool:
        if view is None:
            return False
        recent = (each for each in self._scanned_first if abs(view.time - each.time) <= _SHOWN_FOR)
        return view.share_shown_by(recent) >= _SHOWN_SHARE

    def _is_new(self, scene: Embedding | None) -> bool:
        if scene is None:
            return True
        if any(
            v.model == scene.model and v.cosine(scene) > _SEEN_SIMILARITY for v in self._new_views
        ):
            return False
        self._new_views.append(scene)
        return True

    def identify(self, camera: str, entity_ids: Mapping[int, str]) -> None:
        """Note which entities the tracks in the camera's latest keyframe turned out to show."""
        if not (tracks := self._unidentified.get(camera, set()) & entity_ids.keys()):
            return
        self._unidentified[camera] -= tracks
        scan = self._store.get(scan_id(self._latest[camera][0]), Scan)
        if scan is not None and scan.pending is not None:
            known = scan.pending.entity_ids | {track: entity_ids[track] for track in tracks}
            self._store.put(replace(scan, pending=replace(scan.pending, entity_ids=known)))

    def wants_keyframe(self, context: ViewContext, *, spot_emptied: bool) -> bool:
        """Return whether this frame may show a change that the fast detector cannot name."""
        if (latest := self._latest.get(context.view.camera)) is None or not context.frame_jpeg:
            return False
        keyframe_id, then = latest
        earned = abs(context.time - (self._counted or context.time)) / _TOKEN_INTERVAL
        self._tokens, self._counted = min(self._tokens + earned, _MAX_TOKENS), context.time
        # A turning robot has an empty spot in view for less than the interval.
        if abs(context.time - then.time) < _MIN_INTERVAL and not spot_emptied:
            return False
        here, there = context.view.viewpoint.camera, then.view.viewpoint.camera
        if here and there and (here.position.distance_m(there.position) or 0) >= _NEW_SPOT_M:
            self._changed = context if spot_emptied else None
            return True
        if self._tokens < 1:
            return False
        restless = [
            context.normalised(s.xyxy) for s in context.view.objects if s.label in _RESTLESS
        ]
        if spot_emptied or self._views.has_new_patch(context, keyframe_id, restless):
            self._tokens, self._changed = self._tokens - 1, context
            return True
        return False
