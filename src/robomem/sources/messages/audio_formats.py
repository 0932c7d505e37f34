"""Reads raw PCM, and detects whether an audio message's bytes are PCM or MP3."""

import re

import numpy as np

from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.options import AudioFormat
from robomem.sources.resampling import to_float

#: Enough for three whole MP3 frames of the largest size, wherever the first begins.
MP3_PROBE_BYTES = 6000

_PCM = re.compile(r"(?:pcm)?(?:([su])(8|16|24|32)|(f)(32|64))(le|be)?")
_ALIASES = {"int8": "s8", "uint8": "u8", "int16": "s16", "int32": "s32", "float32": "f32"}
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
#: Rate and channels of microphones in common use, the likeliest first.
_COMMON_LAYOUTS = [
    *((rate, channels) for channels in (1, 2) for rate in (16000, 48000, 44100, 32000, 22050)),
    *((rate, channels) for channels in (4, 6, 8) for rate in (16000, 48000, 44100)),
    (8000, 1),
    (24000, 1),
]


def sample_bytes(encoding: str) -> int:
    return _parse(encoding)[1]


def read_pcm(data: bytes, encoding: str, channels: int) -> np.ndarray:
    """Return float32 samples of shape (n, channels). An incomplete last sample is left out."""
    kind, size, order = _parse(encoding)
    count = len(data) // (size * channels) * channels
    if size == 3:  # NumPy has no 24-bit type, so pad each sample to 32 bits.
        triples = np.frombuffer(data, np.uint8, count * 3).reshape(-1, 3)
        data, size = np.pad(triples, ((0, 0), (1, 0) if order == "<" else (0, 1))).tobytes(), 4
    return to_float(np.frombuffer(data, f"{order}{kind}{size}", count)).reshape(-1, channels)


def is_mp3(data: bytes) -> bool:
    return first_mp3_frame(data) is not None


def first_mp3_frame(data: bytes) -> int | None:
    """Return the offset of the first three consecutive MP3 frames, a pattern that PCM almost never
    has.
    """
    for sync in re.finditer(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb])", data[:MP3_PROBE_BYTES]):
        at = sync.start()
        for _ in range(3):
            length = _mp3_frame_bytes(data[at : at + 3])
            # Reject a frame whose header bytes repeat inside it. A steady PCM tone does that, and
            # real MP3 rarely does.
            if not length or data[at + 1] != data[sync.end()] or _repeats(data[at : at + length]):
                break
            at += length
        else:
            return sync.start()
    return None


def guess_pcm(data: bytes, bytes_per_s: float, given: AudioFormat) -> AudioFormat | None:
    """Return the common PCM format that fits the byte rate and does not decode to noise.

    Formats with the same byte rate, such as 32 kHz mono and 16 kHz stereo, give nearly the same 16
    kHz mono sound. Only a wrong sample type does harm, and that reads as full-scale noise.
    """
    encodings = ("f32le",) if _are_floats(data) else ("s16le", "s32le", "s24le")
    # Give up if one channel is wanted but the number of channels is not given, since the byte rate
    # cannot tell it.
    if given.channel is not None and not given.channels:
        return None
    for encoding in (given.encoding,) if given.encoding else encodings:
        for rate_hz, usual_channels in _COMMON_LAYOUTS:
            channels = given.channels or usual_channels
            if abs(rate_hz * channels * sample_bytes(encoding) / bytes_per_s - 1) < 0.02:
                steps = np.abs(np.diff(read_pcm(data, encoding, channels), axis=0))
                if len(steps) and steps.mean(axis=0).max() < 0.25:  # random bytes give 0.67
                    return AudioFormat(rate_hz, channels, encoding, given.channel)
    return None


def _parse(encoding: str) -> tuple[str, int, str]:
    """Return NumPy's kind, size and byte order for an FFmpeg, GStreamer or ALSA encoding name."""
    name = encoding.strip().lower().replace("_", "")
    match = _PCM.fullmatch(_ALIASES.get(name, name))
    if match is None:
        raise MalformedMessage(
            f"the audio encoding {encoding!r} is not supported: use one like s16le, f32le or mp3"
        )
    kind = {"s": "i", "u": "u", "f": "f"}[match[1] or match[3]]
    return kind, int(match[2] or match[4]) // 8, ">" if match[5] == "be" else "<"


def _mp3_frame_bytes(header: bytes) -> int:
    if len(header) < 3 or header[0] != 0xFF or (rate_index := header[2] >> 2 & 3) == 3:
        return 0
    version = header[1] >> 3 & 3
    rate_hz = (44100, 48000, 32000)[rate_index] // {3: 1, 2: 2}.get(version, 4)
    kbps = _MPEG1_KBPS[header[2] >> 4] * 2 if version == 3 else _MPEG2_KBPS[header[2] >> 4]
    return kbps and 72_000 * kbps // rate_hz + (header[2] >> 1 & 1)


def _repeats(frame: bytes) -> bool:
    return frame.count(frame[:3]) > 1


def _are_floats(data: bytes) -> bool:
    values = np.abs(np.frombuffer(data, "<f4", len(data) // 4))
    values = values[values != 0]
    with np.errstate(invalid="ignore"):
        return len(values) > 0 and bool(np.mean((values > 1e-12) & (values < 2)) > 0.99)
