"""Detects that an object has disappeared from its position, or has moved to another."""

from datetime import timedelta

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.objects.empty_spots import absence_of, is_empty
from robomem.memory.objects.instances import ObjectIdentifier
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.objects.moves import MoveMerger
from robomem.memory.objects.scan_queue import ScanQueue
from robomem.memory.sightings import OpenSightings
from robomem.memory.view_context import ViewContext
from robomem.records.observations import Absence
from robomem.store.store import Store

#: How many frames must show an object's position empty before the object counts as gone.
_MIN_EMPTY_FRAMES = 3
#: Fewer frames are needed within this range, where depth is reliable and a passing robot gets few
#: views.
_CLOSE_M, _MIN_EMPTY_CLOSE_FRAMES = 2.5, 2
_EMPTY_FRAMES_WINDOW = timedelta(seconds=10)
#: For this long after an object first appears, each sighting of it checks whether it is an object
#: that went missing elsewhere.
_NEW_OBJECT_WINDOW = timedelta(seconds=30)
#: A scan is asked to check one object at most this often.
_CHECK_INTERVAL = timedelta(minutes=5)


class ObjectChangeDetector:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        objects: ObjectIdentifier,
        open_sightings: OpenSightings,
        keyframes: KeyframeSelector,
        scans: ScanQueue | None,
    ):
        self._store = store
        self._indexer = indexer
        self._objects = objects
        self._sightings = open_sightings
        self._keyframes = keyframes
        self._scans = scans
        self._moves = MoveMerger(store, galleries, open_sightings)

    def update(self, context: ViewContext) -> list[Absence]:
        if context.pose_error_m:
            return []
        absences, unchecked = [], []
        everything = self._objects.known.present()
        new_labels = {k.label for k in everything if _is_newly_seen(self._store, context, k)}
        model = context.view.scene.model if context.view.scene else ""
        for known in everything:
            if known.gone and any(map(known.answers_to, new_labels)):
                self._moves.merge(known, everything, model, context.time)
            if not self._is_found_empty(context, known):
                continue
            if known.needs_scans:
                unchecked.append(known)
                continue
            known.gone, known.empty_at = True, []
            self._sightings.end(known.id)
            if not self._moves.merge(known, everything, model, context.time):
                absences.append(absence_of(context, known, self._keyframes.keep(context)))
        self._indexer.save(*absences)
        if self._scans and self._scans.wants_keyframe(context, spot_emptied=bool(unchecked)):
            self._keyframes.keep(context)
            for known in unchecked:
                known.checked = context.time
        return absences

    def _is_found_empty(self, context: ViewContext, known: KnownObject) -> bool:
        """Count this frame, and return whether enough have shown the object's position empty."""
        if known.gone or known.dismissed or known.last.end >= context.time:
            return False
        if known.needs_scans and (
            known.last.position is None
            or (known.checked and abs(context.time - known.checked) < _CHECK_INTERVAL)
        ):
            return False
        empty = is_empty(context, known, self._objects.views)
        if empty is False:
            known.empty_at = []
        elif empty:
            recent = [t for t in known.empty_at if context.time - t <= _EMPTY_FRAMES_WINDOW]
            known.empty_at = [*recent, context.time]
        return bool(empty) and len(known.empty_at) >= _empty_frames_needed(context, known)


def _empty_frames_needed(context: ViewContext, known: KnownObject) -> int:
    camera, spot = context.view.viewpoint.camera, known.last.position
    range_m = camera.position.distance_m(spot) if camera and spot else None
    close = context.depth_m is not None and range_m is not None and range_m <= _CLOSE_M
    return _MIN_EMPTY_CLOSE_FRAMES if close else _MIN_EMPTY_FRAMES


def _is_newly_seen(store: Store, context: ViewContext, known: KnownObject) -> bool:
    return (
        known.last.end == context.time
        and context.time - store.entity_index[known.id].time <= _NEW_OBJECT_WINDOW
    )
