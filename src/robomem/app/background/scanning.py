"""The job that runs the open-vocabulary detector on a keyframe, and stores what it finds."""

from collections.abc import Callable

import cv2

from robomem.app.models import Models
from robomem.app.settings import Settings, listed
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.objects.label_belief import is_settled
from robomem.memory.objects.scan_writer import ScanWriter
from robomem.perception.vision.scanning import KeyframeScanner
from robomem.perception.vision.vocabulary import plain
from robomem.records.episodes import Evidence
from robomem.records.images import decode_depth, decode_jpeg
from robomem.records.scans import PendingView, Scan
from robomem.records.sensor_data import Frame
from robomem.records.times import to_ns
from robomem.store.store import Store

_MAX_LEARNT_WORDS = 200


class ScanJob:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        models: Models,
        indexer: Indexer,
        galleries: Callable[[], Galleries],
    ):
        self._store = store
        self._settings = settings
        self._models = models
        self._indexer = indexer
        self._galleries = galleries

    def run(self, scan_id: str) -> None:
        store = self._store
        if (found := self._waiting(scan_id)) is None:
            return
        _, keyframe, pending = found
        if (jpeg := store.files.read(keyframe)) is None:
            store.delete(scan_id)  # It was imported without its picture.
            return
        namer, appearance = self._models.box_judge, self._models.get("appearance")
        result = KeyframeScanner(namer, appearance).scan(
            _frame(keyframe, pending, jpeg), pending.objects, self.words(), self._settled(pending)
        )
        self._indexer.prepare()
        with store.transaction():
            # The records are read again, as they may have been changed or erased meanwhile.
            if found := self._waiting(scan_id):
                writer = ScanWriter(
                    store, self._indexer, self._galleries(), *found[:2], result.finds
                )
                writer.write(namer.model, appearance.name, result.boxes)

    def _waiting(self, scan_id: str) -> tuple[Scan, Evidence, PendingView] | None:
        scan = self._store.get(scan_id, Scan)
        if scan is None or scan.pending is None or scan.origin != self._store.robot:
            return None
        keyframe = self._store.get(scan.keyframe_id, Evidence)
        return (scan, keyframe, scan.pending) if keyframe else None

    def words(self) -> list[str]:
        """Return the unlisted things that the user set, taught or logged, or people spoke of.

        They are read from the entities, so a thing that is forgotten leaves the list.
        """
        term = self._models.box_judge.vocabulary.term
        learnt = [
            entity.label
            for entity in reversed(self._store.entity_index.entities("object"))
            if entity.label != "object" and (entity.label_fixed or not entity.detected_as)
        ]
        unlisted = [word for word in dict.fromkeys(map(plain, learnt)) if not term(word)]
        given = [word for word in map(plain, listed(self._settings.object_words)) if not term(word)]
        return list(dict.fromkeys([*given, *unlisted[:_MAX_LEARNT_WORDS]]))

    def _settled(self, pending: PendingView) -> set[int]:
        index = self._store.entity_index
        entities = {track: index.get(index.canonical(i)) for track, i in pending.entity_ids.items()}
        return {track for track, entity in entities.items() if entity and is_settled(entity)}


def _frame(keyframe: Evidence, pending: PendingView, jpeg: bytes) -> Frame:
    rgb, depth_m = decode_jpeg(jpeg), None
    if pending.depth_png:
        small = decode_depth(pending.depth_png).astype("float32")
        depth_m = cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return Frame(to_ns(keyframe.time), rgb, depth_m=depth_m, intrinsics=pending.intrinsics)
