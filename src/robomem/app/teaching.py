"""Teaches objects from photos, marked boxes and what is held up, and finds them again."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from robomem.app.models import Models
from robomem.app.object_photos import from_box, photo_in
from robomem.app.settings import Settings
from robomem.app.taught_search import TaughtBoxSearch
from robomem.memory.facts.learner import FactLearner
from robomem.memory.facts.subjects import split_owner
from robomem.memory.galleries import GALLERY_SIZES, Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.relabelling import RESERVED_LABELS, reindex_records_of
from robomem.memory.taught import teaching
from robomem.memory.taught.recognition import TaughtObjectRecogniser
from robomem.memory.taught.showing import MAX_OFFSET, read_showing
from robomem.perception.vision.naming import as_scanned
from robomem.recall.box_search import MIN_PROBABILITY, BoxSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import area, scaled
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.geometry import Xyxy
from robomem.records.observations import Utterance
from robomem.records.scans import Scan
from robomem.records.times import now
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: As many as an object's gallery holds.
MAX_PHOTOS = GALLERY_SIZES["appearance"]
#: Somebody says that the thing is there, so it takes less evidence than in a search.
_MIN_SHOWN_PROBABILITY = 0.15
#: Older keyframes are not searched box by box, but all the objects that were seen in them are.
_PAST_KEYFRAMES = 300
#: As a fraction of the picture. It is about ten pixels of a keyframe.
_MIN_BOX_SIDE = 0.015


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
        self._recogniser = TaughtObjectRecogniser(store)
        self._boxes = TaughtBoxSearch(store, indexer, galleries, lambda: models.get("appearance"))

    def enrol(self, name: str, paths: Sequence[Path], owner_id: str | None, new: bool) -> str:
        """Teach an object from photos, look for it in the past, and return its id."""
        if len(paths) > MAX_PHOTOS:
            raise BadInput(f"an object takes up to {MAX_PHOTOS} photos, not {len(paths)}")
        store, time, pictures = self._store, now(), list(map(photo_in, paths))
        by_id = store.entity_index.get(name)
        owner, words = ("", by_id.label) if by_id else split_owner(name)
        label, photos, seen_as = self._label_for(words), [], []
        for rgb in pictures:
            box, classes = self._subject(rgb, label)
            photos.append(from_box(self._models.get("appearance"), rgb, box, time))
            seen_as += classes
        # A proper name says nothing of the class.
        label = label or next(iter(seen_as), "object")
        self._indexer.prepare()
        object_id = teaching.enrol_object(store, self._galleries, name, label, seen_as, photos, new)
        self._learn_owner(object_id, owner_id, owner, words)
        self._search_past(object_id)
        return object_id

    def enrol_box(self, name: str, keyframe_id: str, box: Xyxy, new: bool) -> str:
        """Teach the object that a user marked in a keyframe, and return its id."""
        store, (left, top, right, bottom) = self._store, box
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise BadInput("a box is left, top, right and bottom, as fractions of the picture")
        if min(right - left, bottom - top) < _MIN_BOX_SIDE:
            raise BadInput("that box is too small to learn from")
        keyframe = store.get(keyframe_id, Evidence)
        if keyframe is None or keyframe.kind != "keyframe":
            raise BadInput(f"no keyframe has the id {keyframe_id!r}")
        hit = self._boxes.marked(keyframe, box)
        if (photo := self._boxes.sample(hit)) is None:
            raise BadInput("that keyframe's picture is no longer kept")
        by_id, seen = store.entity_index.get(name), store.entity_index.get(hit.entity_id or "")
        owner, words = ("", by_id.label) if by_id else split_owner(name)
        seen_as = [seen.label] if seen else []
        label = self._label_for(words) or next(iter(seen_as), "object")
        self._indexer.prepare()
        with store.transaction():
            if store.get(keyframe.id) is None:
                raise BadInput("that keyframe was erased meanwhile")
            taught = teaching.enrol_object(
                store, self._galleries, name, label, seen_as, [photo], new
            )
            teaching.confirm_seen(store, taught, hit.entity_id, keyframe.time)
            if hit.entity_id not in store.entity_index.members(taught):
                self._indexer.save(self._boxes.sighting(taught, hit))
            reindex_records_of(store, taught)
        self._learn_owner(taught, None, owner, words)
        self._search_past(taught)
        return taught

    def _learn_owner(self, object_id: str, owner_id: str | None, owner: str, words: str) -> None:
        """Store who owns a taught object: `owner_id`, or else the one person called `owner`."""
        named = self._store.entity_index.named(owner, "person")
        if owner_id := owner_id or (named[0] if len(named) == 1 else None):
            note = teaching.note_owner(
                self._store, self._indexer, owner_id, object_id, words, now()
            )
            self._learner().learn_ownership(note, owner_id, object_id, words)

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
        models, snapshot = self._models, Snapshot(store, self._settings.zone)
        hits = BoxSearch(snapshot, lambda: models.box_judge, lambda: models.get("image_text")).find(
            label, since=since, until=until, min_probability=_MIN_SHOWN_PROBABILITY
        )
        # Of several, the one that is held towards the camera is the largest.
        hit = max(hits, key=lambda each: each.probability * area(each.box), default=None)
        if hit is None or (photo := self._boxes.sample(hit)) is None:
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
                self._indexer.save(self._boxes.sighting(object_id, hit))
        if shown.owner_id:
            self._learner().learn_ownership(said, shown.owner_id, object_id, shown.words)
        self._search_past(object_id)

    def _label_for(self, words: str) -> str | None:
        """Return the class in a name, as "cup" is in "favourite mug". A proper name has none."""
        parts = words.split()
        endings = (" ".join(parts[start:]) for start in range(len(parts)))
        listed = next(filter(None, map(self._models.box_judge.label_of, endings)), None)
        return listed or (words if words.islower() and words not in RESERVED_LABELS else None)

    def _subject(self, rgb: np.ndarray, label: str | None) -> tuple[Xyxy, list[str]]:
        """Return the box of a photo that shows the thing, and the class that it looks like."""
        whole: Xyxy = (0, 0, rgb.shape[1], rgb.shape[0])
        if not self._settings.open_vocabulary:
            return whole, []
        if label and (box := self._box_of(label, rgb)):
            return box, []
        main = self._models.box_judge.main_thing(rgb)
        return (main.xyxy, [main.label]) if main else (whole, [])

    def _box_of(self, label: str, rgb: np.ndarray) -> Xyxy | None:
        """Return the most prominent box of this class in a photo, if there clearly is one."""
        namer = self._models.box_judge
        proposals = namer.detector().propose(rgb)
        boxes = [as_scanned(proposals, index) for index in range(len(proposals.boxes))]
        sides = np.sqrt([area(each.box) for each in boxes])
        best = boxes[int((namer.shortlist(label, boxes) * sides).argmax())]
        is_clear = namer.confirm(label, best, rgb) >= MIN_PROBABILITY
        return scaled(best.box, rgb.shape[1], rgb.shape[0]) if is_clear else None

    def recognise(self, record_ids: Sequence[str]) -> None:
        """Match the taught objects to all objects, and to the boxes of the scans among the ids."""
        self._search(None, self._store.get_many(record_ids, Scan))

    def _search_past(self, object_id: str) -> None:
        self._search(object_id, self._store.select(Scan, newest_first=True, limit=_PAST_KEYFRAMES))

    def _search(self, only_id: str | None, scans: Sequence[Scan]) -> None:
        store, recogniser = self._store, self._recogniser
        recogniser.recognise()
        sequence = store.sequence
        for object_id, photos in recogniser.photos().items() if scans else ():
            if only_id is None or only_id in store.entity_index.members(object_id):
                self._boxes.search(object_id, recogniser.looks(photos), scans)
        if store.sequence != sequence:
            recogniser.recognise()
