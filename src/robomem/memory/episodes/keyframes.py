"""Selects the camera frames that are stored as keyframes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.segmenter import EpisodeSegmenter
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou
from robomem.records.episodes import Evidence
from robomem.records.geometry import Xyxy
from robomem.records.ids import make_id
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenFace, SeenObject
from robomem.store.store import Store

#: A frame whose cosine similarity to the last keyframe is below this shows a new view.
_NEW_VIEW_SIMILARITY = 0.7
_MIN_INTERVAL = timedelta(seconds=1.9)


@dataclass(frozen=True)
class _LastKeyframe:
    id: str
    context: ViewContext

    def box_of(self, track: int) -> Xyxy | None:
        seen: list[SeenObject | SeenFace] = [*self.context.view.objects, *self.context.view.faces]
        return next((item.xyxy for item in seen if item.track == track), None)


class KeyframeSelector:
    """`on_kept` is called with each new keyframe's id and view."""

    def __init__(
        self,
        store: Store,
        episodes: EpisodeSegmenter,
        on_kept: Callable[[str, ViewContext], None] | None = None,
    ):
        self._on_kept = on_kept
        self._store = store
        self._episodes = episodes
        self._last: dict[str, _LastKeyframe] = {}

    def update(self, context: ViewContext) -> None:
        """Store the frame as a keyframe if it is the episode's first or shows a new view."""
        last = self._last.get(context.view.camera)
        if last is None or last.id not in self._episodes.current.keyframe_ids:
            self.keep(context)
        elif context.view.scene and last.context.view.scene:
            cosine = context.view.scene.cosine(last.context.view.scene)
            if cosine < _NEW_VIEW_SIMILARITY and (
                self._interval_elapsed(context) or cosine < _NEW_VIEW_SIMILARITY / 2
            ):
                self.keep(context)

    def _interval_elapsed(self, context: ViewContext) -> bool:
        last = self._last.get(context.view.camera)
        return last is None or abs(context.time - last.context.time) >= _MIN_INTERVAL

    def keep(self, context: ViewContext) -> str | None:
        """Store the current frame as a keyframe and return its id.

        With no frame, return the id of the previous keyframe, if any.
        """
        last = self._last.get(context.view.camera)
        if context.frame_jpeg is None or (last is not None and last.context is context):
            return last.id if last else None
        keyframe = Evidence(
            id=make_id("keyframe", *context.cause()),
            time=context.time,
            kind="keyframe",
            episode_id=self._episodes.current.id,
            place_id=context.place_id,
            viewpoint=context.view.viewpoint,
        )
        self._store.files.write(keyframe, context.frame_jpeg)
        self._store.put(keyframe)
        self._store.jobs.add(job_kinds.IMAGE_VECTOR, keyframe.id)
        self._episodes.add_keyframe(keyframe.id)
        self._last[context.view.camera] = _LastKeyframe(keyframe.id, context)
        if self._on_kept:
            self._on_kept(keyframe.id, context)
        return keyframe.id

    def attach_keyframe(
        self, sighting: Sighting, context: ViewContext, seen: SeenObject | SeenFace
    ) -> Sighting:
        """Link a sighting to a keyframe that shows it, storing one if the rate limit allows."""
        if (
            sighting.keyframe_id is None
            and self._find_in_keyframe(context, seen) is None
            and self._interval_elapsed(context)
        ):
            self.keep(context)
        shown = self._find_in_keyframe(context, seen)
        if shown is None:
            return sighting
        keyframe_id, box = shown
        keyframe = self._store.get(keyframe_id, Evidence)
        if keyframe is not None and sighting.entity_id not in keyframe.entity_ids:
            self._store.put(
                replace(keyframe, entity_ids=(*keyframe.entity_ids, sighting.entity_id))
            )
        if sighting.keyframe_id is None:
            return replace(sighting, keyframe_id=keyframe_id, box=context.normalised(box))
        return sighting

    def _find_in_keyframe(
        self, context: ViewContext, seen: SeenObject | SeenFace
    ) -> tuple[str, Xyxy] | None:
        last = self._last.get(context.view.camera)
        box = last.box_of(seen.track) if last else None
        if last is None or box is None or iou(box, seen.xyxy) < 0.5:
            return None
        return last.id, box
