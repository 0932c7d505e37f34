"""What the open-vocabulary detector found in a keyframe, kept so that any phrase can be scored."""

from collections.abc import Sequence
from typing import Protocol

import msgspec
import numpy as np

from robomem.records.base import Record
from robomem.records.entities import LabelVote
from robomem.records.geometry import Intrinsics, Xyxy, Xyz
from robomem.records.ids import make_id
from robomem.records.percepts import SeenObject

#: A box that is less likely than this to show its label is not even a tentative object.
MIN_FIND_PROBABILITY = 0.25


class ScannedBox(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A region of a keyframe that probably shows a thing."""

    #: Left, top, right and bottom, as fractions of the image's size.
    box: Xyxy
    #: The direction of the detector's class embedding, as one signed byte for each dimension.
    vector: bytes
    #: The logit for a phrase is `scale * (cosine + shift)`.
    shift: float
    scale: float
    #: The point is in the optical frame, so it follows the keyframe's pose if the map is corrected.
    camera_xyz: Xyz | None = None
    size_m: tuple[float, float] | None = None
    #: The object that the region shows, if it became one.
    entity_id: str | None = None
    #: What the region was taken for, if that was too unsure to make an object without another view.
    tentative: LabelVote | None = None


class PendingView(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a keyframe's percept that the scan needs. It is dropped after the scan."""

    width: int
    height: int
    #: The fast detector's boxes, and the entities that their tracks were found to show.
    objects: tuple[SeenObject, ...] = ()
    entity_ids: dict[int, str] = {}
    depth_png: bytes | None = None
    intrinsics: Intrinsics | None = None
    pose_error_m: float = 0.0


class Scan(Record, frozen=True, kw_only=True):
    """A keyframe's boxes. Its time is the keyframe's, and it is deleted with the keyframe."""

    keyframe_id: str
    camera: str
    pending: PendingView | None = None
    #: The name of the model that made the boxes' vectors, or None until the scan has run.
    model: str | None = None
    boxes: tuple[ScannedBox, ...] = ()

    def mentions(self) -> tuple[str | None, ...]:
        tracked = self.pending.entity_ids.values() if self.pending else ()
        return (self.keyframe_id, *dict.fromkeys([*tracked, *(b.entity_id for b in self.boxes)]))


def scan_id(keyframe_id: str) -> str:
    return make_id("scan", keyframe_id)


class BoxJudge(Protocol):
    """Scores stored boxes against a phrase or an example picture."""

    @property
    def model(self) -> str: ...

    def shortlist(self, phrase: str, boxes: Sequence[ScannedBox]) -> np.ndarray:
        """Return a quick probability for each box that it shows the phrase."""

    def confirm(self, phrase: str, box: ScannedBox, rgb: np.ndarray) -> float:
        """Return the probability after a second model has looked at the box in its picture."""

    def likeness(self, example: np.ndarray, boxes: Sequence[ScannedBox]) -> np.ndarray:
        """Return a probability for each box that it shows the kind of thing in the example."""
