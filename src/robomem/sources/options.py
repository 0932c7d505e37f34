"""Options for reading sources."""

import math
from dataclasses import dataclass
from datetime import timezone, tzinfo

from robomem.records.errors import BadInput
from robomem.records.geometry import DEFAULT_MAP_ID


@dataclass(frozen=True)
class FrameNames:
    """The names of the tf frames. Each also matches under a prefix, as in `robot1/base_link`."""

    map: str = "map"
    odom: str = "odom"
    base: str = "base_link"
    map_id: str = DEFAULT_MAP_ID


@dataclass(frozen=True)
class CameraOptions:
    """What a user says of a camera. None means that it is worked out from tf."""

    optical_frame: str | None = None
    #: How far its pictures must be turned clockwise to stand upright.
    roll_deg: float | None = None

    def __post_init__(self) -> None:
        if self.roll_deg is not None and not math.isfinite(self.roll_deg):
            raise BadInput(f"a camera's roll must be a number of degrees, not {self.roll_deg}")


@dataclass(frozen=True)
class AudioFormat:
    """The format of audio messages that do not carry their own. None means not given."""

    sample_rate_hz: int | None = None
    channels: int | None = None
    #: "s16le", "f32le", "u8" and the like, or "mp3".
    encoding: str | None = None
    #: The one channel to use, counted from 0, for any source. None chooses by what they hold.
    channel: int | None = None

    def __post_init__(self) -> None:
        if self.channel is not None and self.channel < 0:
            raise BadInput(f"audio channels are counted from 0, so there is no {self.channel}")


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    frame_rate_hz: float = 10.0
    #: The time zone assumed for times that state none.
    time_zone: tzinfo = timezone.utc
    #: A bag's topics. Those not given are found by their types and names.
    image_topics: tuple[str, ...] = ()
    depth_topic: str | None = None
    audio_topic: str | None = None
    #: The topic with the localiser's covariance. Empty reads none.
    localiser_topic: str | None = None
    audio: AudioFormat = AudioFormat()
    frames: FrameNames = FrameNames()
    camera: CameraOptions = CameraOptions()

    def __post_init__(self) -> None:
        if not 0.001 <= self.frame_rate_hz <= 1000:
            raise BadInput(
                f"the frame rate must be from 0.001 to 1000 a second, not {self.frame_rate_hz}"
            )
