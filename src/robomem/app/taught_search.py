"""Finds taught objects among the boxes of keyframes that no detector could name."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from robomem.app.object_photos import from_box
from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.indexing import Indexer
from robomem.memory.merge_links import are_kept_apart
from robomem.memory.naming import backdate, new_entity
from robomem.memory.places.regions import RegionIndex
from robomem.memory.taught import likeness
from robomem.recall.box_search import BoxHit
from robomem.records.boxes import iou, pixels, scaled
from robomem.records.episodes import Evidence
from robomem.records.geometry import Xyxy
from robomem.records.ids import make_id
from robomem.records.images import decode_jpeg
from robomem.records.observations import Sighting
from robomem.records.perception_models import ImageEmbedder
from robomem.records.scans import Scan, ScannedBox, scan_id
from robomem.store.store import Store

#: Hundreds of boxes of any kind are tried, so a match needs more than one of an object does.
_MIN_LIKENESS = 0.8
#: Colours cost a fiftieth of an embedding, so they choose the boxes that get one.
_MIN_COLOUR_OVERLAP = 0.75
_EMBEDDED_PER_KEYFRAME, _MAX_EMBEDDED = 8, 200
_SURE_BELIEF = 0.9
#: A box that a user draws shows the same thing as a detected box that it overlaps this much.
_SAME_BOX_IOU = 0.5


class TaughtBoxSearch:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        embedder: Callable[[], ImageEmbedder],
    ):
        self._store = store
        self._indexer = indexer
        self._galleries = galleries
        self._embedder = embedder

    def search(
        self, object_id: str, photos: Sequence[likeness.Look], scans: Sequence[Scan]
    ) -> None:
        """Store a sighting for each scan that shows a taught object in a box of no other object."""
        store = self._store
        colours = [photo.colours for photo in photos if photo.colours is not None]
        scans = [scan for scan in scans if colours and not self._is_sighted(object_id, scan)]
        shortlist = sorted(
            (hit for scan in scans for hit in self._shortlist(scan, np.stack(colours))),
            key=lambda hit: -hit.probability,
        )
        best: dict[str, tuple[float, BoxHit, GallerySample]] = {}
        for hit in shortlist[:_MAX_EMBEDDED]:
            if view := self.sample(hit):
                score = likeness.likeness(photos, [likeness.look_of(view)])
                if score >= best.get(hit.keyframe.id, (_MIN_LIKENESS,))[0]:
                    best[hit.keyframe.id] = score, hit, view
        if not best:
            return
        self._indexer.prepare()
        with store.transaction():
            for _, hit, view in sorted(best.values(), key=lambda each: each[1].keyframe.time):
                # Either may have been erased while the model ran.
                if store.get(hit.keyframe.id) and store.entity_index.get(object_id):
                    self._store_find(object_id, hit, view)

    def _store_find(self, object_id: str, hit: BoxHit, view: GallerySample) -> None:
        """Add a box to an object of its own, so that a user can split it from the taught one."""
        store, label = self._store, self._store.entity_index[object_id].label
        found = new_entity(store, "object", label, view.time, "found by looks", object_id)
        backdate(store, found.id, view.time)
        if not are_kept_apart(store, found.id, object_id):
            self._galleries.add_if_useful(found.id, view)
            self._indexer.save(self.sighting(found.id, hit))

    def _is_sighted(self, object_id: str, scan: Scan) -> bool:
        entity_index = self._store.entity_index
        about = entity_index.members(object_id)
        seen = self._store.select(Sighting, about=about, since=scan.time, until=scan.time, limit=1)
        return bool(seen) and entity_index.belief(object_id) >= _SURE_BELIEF

    def _shortlist(self, scan: Scan, colours: np.ndarray) -> Iterator[BoxHit]:
        """Yield the boxes that are closest in colour, with that overlap as their probability."""
        keyframe = self._store.get(scan.keyframe_id, Evidence)
        if keyframe is None or (rgb := self._picture(keyframe)) is None:
            return
        hits = []
        for each in (each for each in scan.boxes if each.entity_id is None):
            crop = rgb[pixels(scaled(each.box, rgb.shape[1], rgb.shape[0]), rgb.shape)]
            overlap = float((colours @ likeness.colour_histogram(crop)).max())
            if overlap >= _MIN_COLOUR_OVERLAP:
                hits.append(BoxHit(keyframe, each.box, overlap, each.camera_xyz, each.size_m, None))
        yield from sorted(hits, key=lambda hit: -hit.probability)[:_EMBEDDED_PER_KEYFRAME]

    def _picture(self, keyframe: Evidence) -> np.ndarray | None:
        jpeg = self._store.files.read(keyframe)
        return decode_jpeg(jpeg) if jpeg else None

    def marked(self, keyframe: Evidence, box: Xyxy) -> BoxHit:
        """Return a user's box, with any object and position that were detected there."""
        store = self._store
        scan = store.get(scan_id(keyframe.id), Scan)
        during = store.select(Sighting, since=keyframe.time, until=keyframe.time)
        detected: list[Sighting | ScannedBox] = [s for s in during if s.keyframe_id == keyframe.id]
        same = [
            each
            for each in (*detected, *(scan.boxes if scan else ()))
            if each.box and iou(each.box, box) >= _SAME_BOX_IOU
        ]
        same.sort(key=lambda each: -iou(each.box or box, box))
        entities = filter(None, (store.entity_index.get(each.entity_id or "") for each in same))
        seen_id = next((e.id for e in entities if e.kind == "object" and not e.dismissed), None)
        # A sighting's point may be from another frame than its keyframe, so only a scan's is used.
        located = next((e for e in same if isinstance(e, ScannedBox) and e.camera_xyz), None)
        xyz, size_m = (located.camera_xyz, located.size_m) if located else (None, None)
        seen_id = seen_id and store.entity_index.canonical(seen_id)
        return BoxHit(keyframe, box, 1.0, xyz, size_m, seen_id)

    def sample(self, hit: BoxHit) -> GallerySample | None:
        if (rgb := self._picture(hit.keyframe)) is None:
            return None
        box = scaled(hit.box, rgb.shape[1], rgb.shape[0])
        return from_box(self._embedder(), rgb, box, hit.keyframe.time)

    def sighting(self, object_id: str, hit: BoxHit) -> Sighting:
        keyframe, scan = hit.keyframe, self._store.get(scan_id(hit.keyframe.id), Scan)
        return Sighting(
            id=make_id("sighting", keyframe.id, object_id),
            time=keyframe.time,
            end=keyframe.time,
            entity_id=object_id,
            place_id=RegionIndex(self._store).place_containing(hit.position) or keyframe.place_id,
            viewpoint=keyframe.viewpoint,
            position=hit.position,
            size_m=hit.size_m,
            camera_xyz=hit.camera_xyz,
            camera=scan.camera if scan else None,
            box=hit.box,
            keyframe_id=keyframe.id,
        )
