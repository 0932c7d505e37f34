"""Chooses which frames to keep."""

from dataclasses import dataclass
from datetime import timedelta

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.builder import EpisodeBuilder
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou
from robomem.records.episodes import Evidence
from robomem.records.geometry import Xyxy
from robomem.records.ids import make_id
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenFace, SeenObject
from robomem.store.store import Store

#: A frame less like the last keyframe than this shows something new.
_NEW_VIEW = 0.7
_SHORTEST_SPACING = timedelta(seconds=1.9)


@dataclass(frozen=True)
class _Kept:
    id: str
    look: ViewContext

    def box_of(self, track: int) -> Xyxy | None:
        seen: list[SeenObject | SeenFace] = [*self.look.view.objects, *self.look.view.faces]
        return next((item.xyxy for item in seen if item.track == track), None)


class KeyframeSelector:
    def __init__(self, store: Store, timeline: EpisodeBuilder):
        self._store = store
        self._timeline = timeline
        self._last: dict[str, _Kept] = {}

    def see(self, look: ViewContext) -> None:
        """Keep the first frame of an episode, and each new view after it."""
        last = self._last.get(look.view.camera)
        if last is None or last.id not in self._timeline.current.keyframe_ids:
            self.keep(look)
        elif look.view.scene and last.look.view.scene:
            cosine = look.view.scene.cosine(last.look.view.scene)
            if cosine < _NEW_VIEW and (self._spaced(look) or cosine < _NEW_VIEW / 2):
                self.keep(look)

    def _spaced(self, look: ViewContext) -> bool:
        last = self._last.get(look.view.camera)
        return last is None or abs(look.time - last.look.time) >= _SHORTEST_SPACING

    def keep(self, look: ViewContext) -> str | None:
        """The id of this look's keyframe; None if no frame has arrived yet."""
        last = self._last.get(look.view.camera)
        if look.frame_jpeg is None or (last is not None and last.look is look):
            return last.id if last else None
        keyframe = Evidence(
            id=make_id("keyframe", *look.cause()),
            time=look.time,
            kind="keyframe",
            episode_id=self._timeline.current.id,
            place_id=look.place_id,
            viewpoint=look.view.viewpoint,
        )
        self._store.files.write(keyframe, look.frame_jpeg)
        self._store.put(keyframe)
        self._store.jobs.add(job_kinds.IMAGE_VECTOR, keyframe.id)
        self._timeline.add_keyframe(keyframe.id)
        self._last[look.view.camera] = _Kept(keyframe.id, look)
        return keyframe.id

    def illustrate(
        self, sighting: Sighting, look: ViewContext, seen: SeenObject | SeenFace
    ) -> Sighting:
        """Tie a sighting to a keyframe that shows it, keeping one if need be and allowed."""
        if sighting.keyframe_id is None and self._shown(look, seen) is None and self._spaced(look):
            self.keep(look)
        shown = self._shown(look, seen)
        if shown is None:
            return sighting
        keyframe_id, box = shown
        keyframe = self._store.get(keyframe_id, Evidence)
        if keyframe is not None and sighting.entity_id not in keyframe.entity_ids:
            self._store.put(
                replace(keyframe, entity_ids=(*keyframe.entity_ids, sighting.entity_id))
            )
        if sighting.keyframe_id is None:
            return replace(sighting, keyframe_id=keyframe_id, box=look.shares(box))
        return sighting

    def _shown(self, look: ViewContext, seen: SeenObject | SeenFace) -> tuple[str, Xyxy] | None:
        last = self._last.get(look.view.camera)
        box = last.box_of(seen.track) if last else None
        if last is None or box is None or iou(box, seen.xyxy) < 0.5:
            return None
        return last.id, box
