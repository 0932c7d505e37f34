"""Records of episodes, their image and audio files, and the recordings that were ingested."""

from typing import Literal

from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.geometry import Viewpoint


class Episode(Record, frozen=True, kw_only=True):
    """A continuous period of activity. Its scene and entity vectors are in the vector index."""

    end: Time
    #: Whether the episode is still being recorded.
    open: bool = False
    place_id: str | None = None
    entity_ids: tuple[str, ...] = ()
    observation_ids: tuple[str, ...] = ()
    keyframe_ids: tuple[str, ...] = ()
    #: What happened, with entities as `ids.tag` placeholders.
    description: str | None = None
    #: "records" if the description was made from observations, and "endpoint" if a model was asked
    #: for more. None for the unchecked caption of an earlier release.
    described_by: Literal["records", "endpoint"] | None = None
    #: How many characters at the end of the description are the endpoint's checked caption.
    caption_length: int = 0

    @property
    def is_captioned(self) -> bool:
        """Whether the description holds a model's words, which may say more than the records."""
        return bool(self.description) and (self.described_by is None or self.caption_length > 0)

    def undescribed(self) -> "Episode":
        return replace(self, description=None, described_by=None, caption_length=0)

    def mentions(self) -> tuple[str | None, ...]:
        return (self.place_id, *self.entity_ids)


class Evidence(Record, frozen=True, kw_only=True):
    """The record of a file stored beside the database: a WAV voice clip or a JPEG image."""

    kind: Literal["keyframe", "crop", "face", "voice"]
    episode_id: str | None = None
    #: The entities that are seen or heard in the file.
    entity_ids: tuple[str, ...] = ()
    place_id: str | None = None
    viewpoint: Viewpoint = Viewpoint()

    def mentions(self) -> tuple[str | None, ...]:
        return (self.episode_id, self.place_id, *self.entity_ids)


class Recording(Record, frozen=True, kw_only=True):
    """A media file that was ingested. `time` is the start time that was assigned to it."""

    name: str
    digest: str
    end: Time | None = None
    complete: bool = False

    def mentions(self) -> tuple[str | None, ...]:
        return (self.digest,)
