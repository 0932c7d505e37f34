"""Converts audio of any rate and channel count to one continuous mono stream at 16 kHz."""

import av
import numpy as np

from robomem.records.errors import BadInput
from robomem.records.reports import InputUse
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S
from robomem.sources.channels.mixer import ChannelMixer

#: The cost of comparing channels grows with the square of their number.
_MAX_MIXED_CHANNELS = 32


def frame_samples(frame: av.AudioFrame) -> np.ndarray:
    """Return the frame's float32 samples, of shape (n, channels)."""
    channels = len(frame.layout.channels)
    dtype = np.dtype(av.audio.frame.format_dtypes.get(frame.format.name, "i8"))
    if frame.format.is_planar:
        planes = [np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes[:channels]]  # type: ignore[call-overload]
        return to_float(np.stack(planes, axis=1))
    packed = np.frombuffer(frame.planes[0], dtype, frame.samples * channels)  # type: ignore[call-overload]
    return to_float(packed.reshape(-1, channels))


def to_float(samples: np.ndarray) -> np.ndarray:
    """Scale any PCM type to [-1, 1]."""
    if samples.dtype.kind == "f":
        return np.clip(np.nan_to_num(samples), -1, 1).astype(np.float32)
    half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
    return (samples / half_range - (samples.dtype.kind == "u")).astype(np.float32)


def check_channel(samples: np.ndarray, channel: int | None) -> None:
    if channel is not None and channel >= samples.shape[1]:
        raise BadInput(
            f"there is no audio channel {channel}: the sound has {samples.shape[1]}, counted from 0"
        )


class SoundStream:
    """Mixes to mono, resamples across chunk borders, and stamps sound by counting its samples.

    A source's stamps jitter. They are followed only when they stray from the count by more than
    `tolerance_ns`, as after a gap or a restart. Without a `channel`, the channels are chosen by
    what they hold.
    """

    def __init__(self, tolerance_ns: int, channel: int | None = None) -> None:
        self._tolerance_ns, self._channel = tolerance_ns, channel
        self._mixer: ChannelMixer | None = None
        self._resampler: av.AudioResampler | None = None
        self._rate_hz = self._start_ns = self._samples_in = self._samples_out = 0
        self._channels = 1

    @property
    def held_ns(self) -> int:
        """How far the sound that was returned is behind the sound that was pushed."""
        return self._mixer.held_samples * NS_PER_S // self._rate_hz if self._mixer else 0

    def push(self, samples: np.ndarray, rate_hz: int, stamp_ns: int | None) -> list[Sound]:
        """Take a chunk of shape (n, channels).

        `stamp_ns` is its first sample's time; None continues the stream.
        """
        if not len(samples):
            return []
        check_channel(samples, self._channel)
        counted_ns = self._start_ns + self._samples_in * NS_PER_S // (self._rate_hz or 1)
        strayed = stamp_ns is not None and abs(stamp_ns - counted_ns) > self._tolerance_ns
        has_changed = (rate_hz, samples.shape[1]) != (self._rate_hz, self._channels)
        sounds = []
        if self._resampler is None or has_changed or strayed:
            sounds = self.flush()
            self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE_HZ)
            self._start_ns = counted_ns if stamp_ns is None else stamp_ns
            self._rate_hz, self._channels = rate_hz, samples.shape[1]
            self._samples_in = self._samples_out = 0
        if has_changed:
            is_mixed = self._channel is None and 1 < self._channels <= _MAX_MIXED_CHANNELS
            self._mixer = ChannelMixer(self._channels, rate_hz) if is_mixed else None
        self._samples_in += len(samples)
        mono = self._mixer.push(samples) if self._mixer else samples[:, self._channel or 0]
        return sounds + self._resampled(mono)

    def flush(self) -> list[Sound]:
        sounds = self._resampled(self._mixer.flush()) if self._mixer else []
        resampler, self._resampler = self._resampler, None
        return sounds + (self._stamped(resampler.resample(None)) if resampler else [])

    def channel_uses(self) -> list[InputUse]:
        """Return what has become of each channel so far, if there are several."""
        if self._mixer:
            return self._mixer.roles.uses()
        heard = self._channel or 0
        cause = "there are too many to compare" if self._channel is None else "it was given"
        note = f"channel {heard} is heard, as {cause}"
        return [
            InputUse(kind="channel", name=str(channel), used=channel == heard, note=note)
            for channel in range(self._channels if self._channels > 1 else 0)
        ]

    def channel_warnings(self) -> list[str]:
        if not self._mixer or not (playback := sorted(self._mixer.roles.playback)):
            return []
        return [
            f"took audio channel {' and '.join(map(str, playback))} for the robot's own playback,"
            " and left it out; if that is wrong, give the channel to hear"
        ]

    def _resampled(self, mono: np.ndarray) -> list[Sound]:
        if not len(mono) or self._resampler is None:
            return []
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono)[None], "flt", "mono")
        frame.sample_rate = self._rate_hz
        return self._stamped(self._resampler.resample(frame))

    def _stamped(self, frames: list[av.AudioFrame]) -> list[Sound]:
        sounds = []
        for frame in frames:
            stamp_ns = self._start_ns + self._samples_out * NS_PER_S // SAMPLE_RATE_HZ
            sounds.append(Sound(stamp_ns, frame_samples(frame)[:, 0]))
            self._samples_out += frame.samples
        return sounds
