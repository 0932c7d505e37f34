"""Converts audio of any rate and channel count to one continuous mono stream at 16 kHz."""

import av
import numpy as np

from robomem.records.errors import BadInput
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S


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


def to_mono(samples: np.ndarray, channel: int | None) -> np.ndarray:
    """Return the chosen channel of (n, channels) samples, or the mean of all channels."""
    if channel is None:
        return samples.mean(axis=1, dtype=np.float32)
    if channel >= samples.shape[1]:
        raise BadInput(
            f"there is no audio channel {channel}: the sound has {samples.shape[1]}, counted from 0"
        )
    return samples[:, channel]


class SoundStream:
    """Resamples across chunk borders, and stamps sound by counting its samples.

    A source's stamps jitter. They are followed only when they stray from the count by more than
    `tolerance_ns`, as after a gap or a restart.
    """

    def __init__(self, tolerance_ns: int) -> None:
        self._tolerance_ns = tolerance_ns
        self._resampler: av.AudioResampler | None = None
        self._rate_hz = self._start_ns = self._samples_in = self._samples_out = 0

    def push(self, mono: np.ndarray, rate_hz: int, stamp_ns: int | None) -> list[Sound]:
        """Resample a chunk. `stamp_ns` is its first sample's time; None continues the stream."""
        if not len(mono):
            return []
        counted_ns = self._start_ns + self._samples_in * NS_PER_S // (self._rate_hz or 1)
        strayed = stamp_ns is not None and abs(stamp_ns - counted_ns) > self._tolerance_ns
        sounds = []
        if self._resampler is None or rate_hz != self._rate_hz or strayed:
            sounds = self.flush()
            self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE_HZ)
            self._start_ns = counted_ns if stamp_ns is None else stamp_ns
            self._rate_hz, self._samples_in, self._samples_out = rate_hz, 0, 0
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono)[None], "flt", "mono")
        frame.sample_rate = rate_hz
        self._samples_in += len(mono)
        return sounds + self._stamped(self._resampler.resample(frame))

    def flush(self) -> list[Sound]:
        resampler, self._resampler = self._resampler, None
        return self._stamped(resampler.resample(None)) if resampler else []

    def _stamped(self, frames: list[av.AudioFrame]) -> list[Sound]:
        sounds = []
        for frame in frames:
            stamp_ns = self._start_ns + self._samples_out * NS_PER_S // SAMPLE_RATE_HZ
            sounds.append(Sound(stamp_ns, frame_samples(frame)[:, 0]))
            self._samples_out += frame.samples
        return sounds
