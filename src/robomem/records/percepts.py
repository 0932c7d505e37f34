"""The output of perception. Percepts carry no entity ids: the memory layer assigns those."""

import msgspec

from robomem.records.embedding import Embedding
from robomem.records.geometry import Intrinsics, Viewpoint, Xyxy, Xyz

#: A track becomes a new object once its detection scores add up to the first value, or one score
#: reaches the second.
CONFIRM_SCORE_SUM, CONFIRM_SCORE = 1.5, 0.7


class Identity(msgspec.Struct, frozen=True):
    """Who another recogniser, such as a ROS4HRI stack, takes a face or a voice to be."""

    #: Its lasting id for the person, and then any that it merged into that. Empty if it is unsure.
    ids: tuple[str, ...] = ()
    name: str | None = None


class SeenObject(msgspec.Struct, frozen=True, kw_only=True):
    """One detection, people's bodies included. Most carry no `appearance` and no crop."""

    #: The track id, which stays the same while this camera keeps the object in view.
    track: int
    label: str
    score: float
    xyxy: Xyxy
    colour: str | None = None
    appearance: Embedding | None = None
    crop_jpeg: bytes | None = None
    #: The object's centre in the camera's optical frame, in metres.
    camera_xyz: Xyz | None = None
    #: Width and height, as the camera sees them.
    size_m: tuple[float, float] | None = None


class SeenFace(msgspec.Struct, frozen=True, kw_only=True):
    track: int
    score: float
    xyxy: Xyxy
    embedding: Embedding | None = None
    #: In [0, 1]. From 0.5 up, the face is good enough to enrol.
    quality: float = 0.0
    crop_jpeg: bytes | None = None
    camera_xyz: Xyz | None = None
    #: (stamp_ns, gap between the lips in face heights), for each frame since the last percept.
    mouth: tuple[tuple[int, float], ...] = ()
    #: Given in place of `embedding`, if the face comes from another recogniser.
    identity: Identity | None = None


class ViewPercept(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    """The detections and embeddings from one camera frame."""

    stamp_ns: int
    camera: str
    width: int
    height: int
    objects: tuple[SeenObject, ...] = ()
    faces: tuple[SeenFace, ...] = ()
    #: The embedding of the whole frame.
    scene: Embedding | None = None
    #: The whole frame, when it differs from the last one sent.
    frame_jpeg: bytes | None = None
    #: The downsampled depth image: a 16-bit PNG in millimetres, with 0 for unknown.
    depth_png: bytes | None = None
    intrinsics: Intrinsics | None = None
    viewpoint: Viewpoint = Viewpoint()


class SpeechPercept(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    """A transcribed segment of one speaker's speech."""

    stamp_ns: int
    end_ns: int
    #: The words in English. For another language, a rendering of `original`.
    text: str
    #: The speaker's own words, if they were not English.
    original: str | None = None
    #: The code of the spoken language, such as "de".
    language: str | None = None
    confidence: float = 1.0
    #: The whole sound of the turn, if its words are doubtful enough to be heard a second time.
    sound_wav: bytes | None = None
    #: The speaker embedding, or None if the segment is too short to embed.
    voice: Embedding | None = None
    #: How many seconds of speech `voice` was computed from.
    voiced_s: float = 0.0
    #: The audio that `voice` was computed from, saved so that another model can embed it later.
    clip_wav: bytes | None = None
    #: The audio level in the vowel band, one value per `LOUDNESS_STEP_NS` from `stamp_ns`. It is
    #: compared with lip movement to find the speaker.
    loudness: tuple[float, ...] = ()
    #: Given in place of `voice`, if the words come from another recogniser.
    identity: Identity | None = None

    @property
    def spoken(self) -> str:
        """The speaker's own words."""
        return self.original or self.text


LOUDNESS_STEP_NS = 40_000_000

Percept = ViewPercept | SpeechPercept
