"""Decodes topics of video packets, such as H.264 and H.265, into pictures.

| Message | Its codec is named in |
|---|---|
| `foxglove_msgs/CompressedVideo` | `format` |
| `ffmpeg_image_transport_msgs/FFMPEGPacket` | `encoding` |
| `sensor_msgs/CompressedImage`, as Isaac ROS uses it | `format` |
"""

import re
from dataclasses import dataclass
from types import SimpleNamespace
from typing import cast

import av
import numpy as np

from robomem.sources.limits import MAX_PIXELS
from robomem.sources.messages.fields import MalformedMessage, Message, decoding, uint8_array

VIDEO_TYPES = (
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)

#: Publishers name the codec ("h264") or their encoder ("libx264", "hevc_nvenc").
_DECODERS = {
    re.compile(r"[hx]\.?264|avc"): "h264",
    re.compile(r"[hx]\.?265|hevc|hvc1|hev1"): "hevc",
    re.compile(r"vp9"): "vp9",
    re.compile(r"vp8|^libvpx$"): "vp8",
    re.compile(r"av1"): "libdav1d",
}
#: More packets than any decoder holds back to reorder pictures.
_MAX_HEADERS = 64
_DAMAGED = "the video packet is damaged"
_TOO_EARLY = "the video packet cannot be decoded before a keyframe"


@dataclass(frozen=True, eq=False)
class VideoPicture:
    """Stands in for an image message. Its pixels are converted only if they are asked for."""

    header: Message
    width: int
    height: int
    frame: av.VideoFrame

    def rgb(self) -> np.ndarray:
        return self.frame.to_ndarray(format="rgb24").copy()


def is_video(message: Message) -> bool:
    if hasattr(message, "pts") or hasattr(message, "timestamp"):
        return True
    return hasattr(message, "format") and _decoder_name(message) is not None


class VideoDecoder:
    """Decodes one topic. It needs every packet in order, as each builds on those before it."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._packets = 0
        self._has_picture = False
        #: The headers of recent packets, by number, since pictures may come out in another order.
        self._headers: dict[int, Message] = {}

    def pictures(self, message: Message) -> list[Message]:
        """Return the pictures that this packet completes. An image is returned as it is."""
        if not is_video(message):
            return [message]
        with decoding("video packet"):
            codec, data = self._codec_for(message), uint8_array(message.data).tobytes()
            header = getattr(message, "header", None) or SimpleNamespace(
                stamp=message.timestamp, frame_id=message.frame_id
            )
        if not data:  # FFmpeg would take an empty packet for the end of the stream.
            return []
        packet = av.Packet(len(data))
        packet.update(data)
        packet.pts = self._packets = self._packets + 1
        self._headers[self._packets] = header
        self._headers.pop(self._packets - _MAX_HEADERS, None)
        try:
            pictures = self._pictures(codec.decode(packet))
        except av.FFmpegError as error:
            raise MalformedMessage(_DAMAGED if self._has_picture else _TOO_EARLY) from error
        # Some decoders drop such packets without an error. The first keyframe tells them the size.
        if not (self._has_picture or codec.width):
            raise MalformedMessage(_TOO_EARLY)
        return pictures

    def flush(self) -> list[Message]:
        """Return the pictures that the decoder still holds at the end of the stream."""
        codec, self._codec = self._codec, None
        try:
            return self._pictures(codec.decode(None)) if codec else []
        except av.FFmpegError:
            return []

    def _codec_for(self, message: Message) -> av.VideoCodecContext:
        name = _decoder_name(message)
        if name is None or name not in av.codecs_available:
            raise MalformedMessage(f"the video codec {_codec_named(message)!r} is not supported")
        if self._codec is None or self._codec.name != name:
            self._codec = cast(av.VideoCodecContext, av.CodecContext.create(name, "r"))
            # Each further thread would delay the pictures.
            self._codec.thread_count = 1
            self._codec.options = {"max_pixels": str(MAX_PIXELS)}
            self._has_picture = False
        return self._codec

    def _pictures(self, frames: list[av.VideoFrame]) -> list[Message]:
        self._has_picture |= bool(frames)
        return [
            VideoPicture(header, frame.width, frame.height, frame)
            for frame in frames
            if (header := self._headers.get(frame.pts or 0)) and not frame.is_corrupt
        ]


def _codec_named(message: Message) -> str:
    """Return the codec's name. ffmpeg_image_transport 3 adds pixel formats, after semicolons."""
    return message.format if hasattr(message, "format") else message.encoding


def _decoder_name(message: Message) -> str | None:
    named = _codec_named(message).strip().lower()
    return next((name for pattern, name in _DECODERS.items() if pattern.search(named)), None)
