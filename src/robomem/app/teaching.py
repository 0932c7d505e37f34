"""Teaches objects from photos and from what is held up while speaking, and finds them again."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from robomem.app.ingestion.gallery_samples import from_box, photo_in
from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.memory.facts.learner import FactLearner
from robomem.memory.facts.subjects import split_owner
from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.indexing import Indexer
from robomem.memory.naming import new_entity
from robomem.memory.places.regions import RegionIndex
from robomem.memory.relabelling import RESERVED_LABELS
from robomem.memory.taught import likeness, teaching
from robomem.memory.taught.recognition import TaughtObjectRecogniser
from robomem.memory.taught.showing import MAX_OFFSET, read_showing
from robomem.perception.vision.naming import as_scanned
from robomem.recall.box_search import MIN_PROBABILITY, BoxHit, BoxSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import area, scaled
from robomem.records.entities import Sample
from robomem.records.errors import BadInput
from robomem.records.geometry import Xyxy
from robomem.records.ids import make_id
from robomem.records.images import decode_jpeg
from robomem.records.observations import Sighting, Utterance
from robomem.records.scans import Scan, scan_id
from robomem.records.times import now
from robomem.store.store import Store

log = logging.getLogger(__name__)

MAX_PHOTOS = 4
#: Somebody says that the thing is there, so it takes less evidence than in a search.
_MIN_SHOWN_PROBABILITY = 0.15
#: A photo that its thing fills this much may be a tight crop, whose best box is only a part.
_CLOSE_UP_SHARE = 0.25
_PAST_BOXES = 20


class ObjectTeacher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        models: Models,
        indexer: Indexer,
        galleries: Galleries,
        learner: Callable[[], FactLearner],
    ):
        self._store = store
        self._settings = settings
        self._models = models
        self._indexer = indexer
        self._galleries = galleries
        self._learner = learner
        self.recogniser = TaughtObjectRecogniser(store)

    def enrol(self, name: str, paths: Sequence[Path], owner_id: str | None, new: bool) -> str:
        """Teach an object from photos, look for it in the past, and return its id."""
        if len(paths) > MAX_PHOTOS:
            raise BadInput(f"an object takes up to {MAX_PHOTOS} photos, not {len(paths)}")
        store, time, pictures = self._store, now(), list(map(photo_in, paths))
        by_id = store.entity_index.get(name)
        owner, words = ("", by_id.label) if by_id else split_owner(name)
        label, photos, seen_as = self._label_for(words), [], []
        for rgb in pictures:
            boxes, classes = self._subject(rgb, label)
            photos += (from_box(self._models.get("appearance"), rgb, box, time) for box in boxes)
            seen_as += classes
        # A proper name says nothing of the class.
        label = label or next(iter(seen_as), "object")
        self._indexer.prepare()
        object_id = teaching.enrol_object(store, self._galleries, name, label, seen_as, photos, new)
        named = store.entity_index.named(owner, "person")
        if owner_id := owner_id or (named[0] if len(named) == 1 else None):
            note = teaching.note_owner(store, self._indexer, owner_id, object_id, words, time)
            self._learner().learn_ownership(note, owner_id, object_id, words)
        self._search_past(object_id, pictures[0])
        return object_id

    def learn_shown(self, utterance_id: str, scan: Callable[[str], None]) -> None:
        """Teach what was held up during a sentence, if anything. `scan` runs a keyframe's scan."""
        store = self._store
        if (said := store.get(utterance_id, Utterance)) is None:
            return
        if (shown := read_showing(self._models.get("reader"), store.entity_index, said)) is None:
            return
        since, until = said.time - MAX_OFFSET, said.end + MAX_OFFSET
        for waiting in store.select(Scan, since=since, until=until):
            scan(waiting.id)
        label = self._label_for(shown.words) or shown.words.lower()
        hits = self._boxes().find(
            label, since=since, until=until, min_probability=_MIN_SHOWN_PROBABILITY
        )
        # Of several, the one that is held towards the camera is the largest.
        hit = max(hits, key=lambda each: each.probability * area(each.box), default=None)
        if hit is None or (photo := self._sample(hit)) is None:
            log.warning("%s shows something, but it cannot be made out in the picture", said.id)
            return
        name = f"{shown.owner}'s {shown.words}" if shown.owner else shown.words
        self._indexer.prepare()
        with store.transaction():
            # The sentence may have been mended or erased while the models ran.
            if store.get(said.id) != said or store.get(hit.keyframe.id) is None:
                return
            object_id = teaching.enrol_shown(
                store, self._galleries, said, name, label, photo, hit.entity_id
            )
            if hit.entity_id is None:
                self._indexer.save(self._sighting(object_id, hit))
        if shown.owner_id:
            self._learner().learn_ownership(said, shown.owner_id, object_id, shown.words)
        self._search_past(object_id, decode_jpeg(photo.data or b""))

    def _label_for(self, words: str) -> str | None:
        """Return the class in a name, as "cup" is in "favourite mug". A proper name has none."""
        parts = words.split()
        endings = (" ".join(parts[start:]) for start in range(len(parts)))
        listed = next(filter(None, map(self._models.box_judge.label_of, endings)), None)
        return listed or (words if words.islower() and words not in RESERVED_LABELS else None)

    def _subject(self, rgb: np.ndarray, label: str | None) -> tuple[list[Xyxy], list[str]]:
        """Return the boxes of a photo that show the thing, and the class that it looks like."""
        whole: Xyxy = (0, 0, rgb.shape[1], rgb.shape[0])
        if not self._settings.open_vocabulary:
            return [whole], []
        box, classes = self._box_of(label, rgb) if label else None, []
        if box is None and (main := self._models.box_judge.main_thing(rgb)):
            box, classes = main.xyxy, [main.label]
        if box is None:
            return [whole], classes
        return [box, whole] if area(box) >= _CLOSE_UP_SHARE * area(whole) else [box], classes

    def _box_of(self, label: str, rgb: np.ndarray) -> Xyxy | None:
        """Return the most prominent box of this class in a photo, if there clearly is one."""
        namer = self._models.box_judge
        proposals = namer.detector().propose(rgb)
        boxes = [as_scanned(proposals, index) for index in range(len(proposals.boxes))]
        sides = np.sqrt([area(each.box) for each in boxes])
        best = boxes[int((namer.shortlist(label, boxes) * sides).argmax())]
        is_clear = namer.confirm(label, best, rgb) >= MIN_PROBABILITY
        return scaled(best.box, rgb.shape[1], rgb.shape[0]) if is_clear else None

    def _search_past(self, object_id: str, example: np.ndarray) -> None:
        """Match the objects seen so far and, if none fits, the boxes that became no object."""
        store = self._store
        self.recogniser.recognise()
        members = store.entity_index.members(object_id)
        if store.select(Sighting, about=members, limit=1) or not self._settings.open_vocabulary:
            return
        photos = self.recogniser.looks(store.select(Sample, about=members))
        scored = [
            (likeness.likeness(photos, [likeness.look_of(view)]), hit, view)
            for hit in self._boxes().find_like(example, k=_PAST_BOXES)
            if hit.entity_id is None and (view := self._sample(hit))
        ]
        score, hit, view = max(scored, key=lambda each: each[0], default=(-1.0, None, None))
        if hit and view and score >= likeness.LIKELY:
            with store.transaction():
                if store.get(hit.keyframe.id) and (taught := store.entity_index.get(object_id)):
                    found = new_entity(
                        store, "object", taught.label, view.time, hit.keyframe.id, hit.box
                    )
                    self._galleries.add_if_useful(found.id, view)
                    self._indexer.save(self._sighting(found.id, hit))
            self.recogniser.recognise()

    def _boxes(self) -> BoxSearch:
        models, snapshot = self._models, Snapshot(self._store, self._settings.zone)
        return BoxSearch(snapshot, lambda: models.box_judge, lambda: models.get("image_text"))

    def _sample(self, hit: BoxHit) -> GallerySample | None:
        if (jpeg := self._store.files.read(hit.keyframe)) is None:
            return None
        rgb = decode_jpeg(jpeg)
        box = scaled(hit.box, rgb.shape[1], rgb.shape[0])
        return from_box(self._models.get("appearance"), rgb, box, hit.keyframe.time)

    def _sighting(self, object_id: str, hit: BoxHit) -> Sighting:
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
