"""Detects that an object has disappeared from its position, or has moved to another."""

from collections import defaultdict
from datetime import timedelta

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.merge_links import link, may_link
from robomem.memory.objects.absence import is_empty
from robomem.memory.objects.association import colours_clash
from robomem.memory.objects.instances import ObjectIdentifier
from robomem.memory.objects.known_objects import KnownObject
from robomem.memory.sightings import OpenSightings
from robomem.memory.view_context import ViewContext
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting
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


class ObjectChangeDetector:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        objects: ObjectIdentifier,
        open_sightings: OpenSightings,
        keyframes: KeyframeSelector,
    ):
        self._store = store
        self._indexer = indexer
        self._galleries = galleries
        self._objects = objects
        self._sightings = open_sightings
        self._keyframes = keyframes

    def update(self, context: ViewContext) -> list[Absence]:
        if context.pose_error_m:
            return []
        absences = []
        everything = self._objects.known.present()
        new_labels = {k.label for k in everything if _is_newly_seen(self._store, context, k)}
        by_label = defaultdict(list)
        for known in everything:
            by_label[known.label].append(known)
        for known in everything:
            if known.gone and known.label in new_labels:
                self._merge_if_moved(context, known, by_label[known.label])
            if known.gone or known.last.end >= context.time:
                continue
            empty = is_empty(context, known, self._objects.views)
            if empty is False:
                known.empty_at = []
            elif empty:
                recent = [
                    time for time in known.empty_at if context.time - time <= _EMPTY_FRAMES_WINDOW
                ]
                known.empty_at = [*recent, context.time]
            if empty and len(known.empty_at) >= _empty_frames_needed(context, known):
                known.gone, known.empty_at = True, []
                self._sightings.end(known.id)
                if not self._merge_if_moved(context, known, by_label[known.label]):
                    absences.append(self._absence(context, known))
        self._indexer.save(*absences)
        return absences

    def _merge_if_moved(
        self, context: ViewContext, missing: KnownObject, same_class: list[KnownObject]
    ) -> bool:
        """Merge a missing object with a look-alike that appeared later. Return True if merged."""
        model = context.view.scene.model if context.view.scene else ""
        centre = self._galleries.centre(missing.id, model)
        entity_index = self._store.entity_index
        newcomers = {
            other.id: other
            for other in same_class
            if not other.gone
            and not colours_clash(other.colour, missing.colour)
            and entity_index[entity_index.canonical(other.id)].time > missing.last.end
        }
        if centre is None or not (matches := self._galleries.match(centre, among=newcomers)):
            return False
        thresholds = self._galleries.thresholds(model)
        # One object leaving and exactly one of its class arriving suggests a move, so less
        # similarity is needed.
        min_similarity = (
            thresholds.same if len(matches) > 1 else (thresholds.same + thresholds.different) / 2
        )
        successor = newcomers[matches[0].entity_id]
        if matches[0].score < min_similarity or not may_link(self._store, successor.id, missing.id):
            return False
        link(self._store, successor.id, missing.id, "likeness", context.time)
        for first in self._store.select(Sighting, about=[successor.id], limit=1):
            self._sightings.amend(first, moved_from=missing.last.id)
        return True

    def _absence(self, context: ViewContext, known: KnownObject) -> Absence:
        return Absence(
            id=make_id("absence", *context.cause(known.id)),
            time=context.time,
            end=context.time,
            entity_id=known.id,
            place_id=known.last.place_id,
            position=known.last.position,
            viewpoint=context.view.viewpoint,
            keyframe_id=self._keyframes.keep(context),
        )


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
