"""Tells FFmpeg how to open a webcam, a microphone or a network stream."""

import sys
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from robomem.records.errors import BadInput
from robomem.sources.media_file import FORMATS

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp")
_STREAM_OPTIONS = {
    # `file` is left out, so that a playlist cannot name a file on this computer.
    "protocol_whitelist": ",".join([*_SCHEMES, "tls", "crypto"]),
    "format_whitelist": f"{FORMATS},hls,live_flv,mpjpeg,rtp,rtsp,sdp",
    "tls_verify": "1",
    "rtsp_flags": "prefer_tcp",
    # In microseconds. Nothing is perceived until FFmpeg has looked at this much of the stream.
    "analyzeduration": "1000000",
}


@dataclass(frozen=True)
class CaptureAddress:
    #: Safe to show: it holds no password or token.
    name: str
    location: str = field(repr=False)
    #: The FFmpeg input device, or None for a network stream.
    device: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    #: Whether the user left it to the default, so that the rest may run without it.
    is_optional: bool = False
    with_sound: bool = True


def camera_address(given: str | None) -> CaptureAddress:
    """Take a webcam's number or its device's name. None is the first webcam."""
    which = given or "0"
    options: dict[str, str]
    if sys.platform == "darwin":
        # AVFoundation refuses FFmpeg's default of 29.97 frames a second.
        location, device, options = f"{which}:none", "avfoundation", {"framerate": "30"}
    else:
        which = f"/dev/video{which}" if which.isdigit() else which
        location, device, options = which, "v4l2", {}
    return CaptureAddress(f"camera {which}", location, device, options, is_optional=not given)


def microphone_address(given: str | None, channels: int | None = None) -> CaptureAddress:
    """Take a sound card's number or its device's name. None is the system's default."""
    which = given or "default"
    options: dict[str, str]
    if sys.platform == "darwin":
        location, device, options = f"none:{which}", "avfoundation", {}
    else:
        which = f"plughw:{which}" if which.isdigit() else which
        location, device, options = which, "alsa", {"channels": str(channels or 1)}
    return CaptureAddress(f"microphone {which}", location, device, options, is_optional=not given)


def stream_address(url: str) -> CaptureAddress:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise BadInput("the stream's address is malformed") from error
    if parts.scheme not in _SCHEMES or not parts.netloc:
        raise BadInput(
            f"a stream's address starts with one of {', '.join(f'{s}://' for s in _SCHEMES)};"
            " for a file, use `robomem ingest`"
        )
    # A "#", "/" or "?" in a password makes its start look like the host.
    is_cut = "@" in parts.path + parts.query + parts.fragment
    host = parts.netloc.rpartition("@")[2]
    name = f"the {parts.scheme} stream" if is_cut else f"{parts.scheme}://{host}"
    return CaptureAddress(name, url, options=_STREAM_OPTIONS)
