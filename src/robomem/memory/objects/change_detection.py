"""Decides that an object is gone from its spot, or has turned up elsewhere."""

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
from robomem.memory.sightings import SightingRuns
from robomem.memory.view_context import ViewContext
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting
from robomem.store.store import Store

_EMPTY_LOOKS = 3
#: Depth is sure from this near, and a robot that passes so close gets few looks.
_CLOSE_M, _EMPTY_CLOSE_LOOKS = 2.5, 2
_LOOKS_WITHIN = timedelta(seconds=10)
#: For this long, each look at a new object may show it to be one that is gone from elsewhere.
_NEW_FOR = timedelta(seconds=30)


class ObjectChangeDetector:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        objects: ObjectIdentifier,
        runs: SightingRuns,
        keyframes: KeyframeSelector,
    ):
        self._store = store
        self._indexer = indexer
        self._galleries = galleries
        self._objects = objects
        self._runs = runs
        self._keyframes = keyframes

    def see(self, look: ViewContext) -> list[Absence]:
        if look.pose_error_m:
            return []
        absences = []
        everything = self._objects.known.present()
        new_labels = {k.label for k in everything if _is_newly_seen(self._store, look, k)}
        by_label = defaultdict(list)
        for known in everything:
            by_label[known.label].append(known)
        for known in everything:
            if known.gone and known.label in new_labels:
                self._join_successor(look, known, by_label[known.label])
            if known.gone or known.last.end >= look.time:
                continue
            empty = is_empty(look, known, self._objects.views)
            if empty is False:
                known.empty_at = []
            elif empty:
                recent = [time for time in known.empty_at if look.time - time <= _LOOKS_WITHIN]
                known.empty_at = [*recent, look.time]
            if empty and len(known.empty_at) >= _looks_needed(look, known):
                known.gone, known.empty_at = True, []
                self._runs.end(known.id)
                if not self._join_successor(look, known, by_label[known.label]):
                    absences.append(self._absence(look, known))
        self._indexer.save(*absences)
        return absences

    def _join_successor(
        self, look: ViewContext, left: KnownObject, same_class: list[KnownObject]
    ) -> bool:
        """A lookalike that first appeared after this one was last seen is this one, moved."""
        model = look.view.scene.model if look.view.scene else ""
        centre = self._galleries.centre(left.id, model)
        entity_index = self._store.entity_index
        newcomers = {
            other.id: other
            for other in same_class
            if not other.gone
            and not colours_clash(other.colour, left.colour)
            and entity_index[entity_index.canonical(other.id)].time > left.last.end
        }
        if centre is None or not (matches := self._galleries.match(centre, among=newcomers)):
            return False
        thresholds = self._galleries.thresholds(model)
        # One thing leaving and just one of its kind arriving is evidence in itself.
        needed = (
            thresholds.same if len(matches) > 1 else (thresholds.same + thresholds.different) / 2
        )
        successor = newcomers[matches[0].entity_id]
        if matches[0].score < needed or not may_link(self._store, successor.id, left.id):
            return False
        link(self._store, successor.id, left.id, "likeness", look.time)
        for first in self._store.select(Sighting, about=[successor.id], limit=1):
            self._runs.amend(first, moved_from=left.last.id)
        return True

    def _absence(self, look: ViewContext, known: KnownObject) -> Absence:
        return Absence(
            id=make_id("absence", *look.cause(known.id)),
            time=look.time,
            end=look.time,
            entity_id=known.id,
            place_id=known.last.place_id,
            position=known.last.position,
            viewpoint=look.view.viewpoint,
            keyframe_id=self._keyframes.keep(look),
        )


def _looks_needed(look: ViewContext, known: KnownObject) -> int:
    camera, spot = look.view.viewpoint.camera, known.last.position
    range_m = camera.position.distance_m(spot) if camera and spot else None
    close = look.depth_m is not None and range_m is not None and range_m <= _CLOSE_M
    return _EMPTY_CLOSE_LOOKS if close else _EMPTY_LOOKS


def _is_newly_seen(store: Store, look: ViewContext, known: KnownObject) -> bool:
    return known.last.end == look.time and look.time - store.entity_index[known.id].time <= _NEW_FOR
