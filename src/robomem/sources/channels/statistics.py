"""Measures the channels of a few seconds of sound, and how they relate to each other."""

from functools import cached_property
from itertools import combinations

import numpy as np

#: Digital silence: no more than one step of 16-bit sound. A live microphone always has more noise.
SILENT_POWER = 1e-9
FRAME_S = 0.032

#: The band that both small loudspeakers and microphones carry.
_BAND_HZ = (300, 3400)
#: Cross-correlations are evaluated at this rate.
_CORRELATION_HZ = 16_000
_MAX_DELAY_S = 0.25


class ChannelStatistics:
    """Its arrays are indexed by channel, or by two channels."""

    def __init__(self, samples: np.ndarray, rate_hz: int) -> None:
        self._samples, self._rate_hz = samples - samples.mean(axis=0), rate_hz
        size = min(len(samples), round(FRAME_S * rate_hz))
        self._frames = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
        #: Shape (frames, channels).
        self.power = self._frames.var(axis=1)
        self.floor, self.peak = np.maximum(
            np.percentile(self.power, [10, 95], axis=0), SILENT_POWER
        )
        #: Speech rises and falls by 15 dB or more, and hum or hiss by a few.
        self.range_db = 10 * np.log10(self.peak / self.floor)
        #: `similarity` is the peak of GCC-PHAT: 1 for copies, -1 for inverted ones, and near 0 for
        #: unrelated sounds. `delay_s[a, b]` is how much later a sound comes on `b` than on `a`.
        self.similarity, self.delay_s = self._correlate()

    def missing_share(self, whole: int, part: int) -> float:
        """Return the share of the sound on `whole` that `part` lacks, over time and frequency."""
        if not self._cells.size:
            return 0.0
        first, second = self._cells[..., whole], self._cells[..., part]
        is_loud = first > 0.1 * first.mean()
        both = is_loud & (second > 0.1 * second.mean())
        if not both.any():
            return 0.0
        gain = np.median(second[both] / first[both])
        return float(np.mean(second[is_loud] < 0.01 * gain * first[is_loud]))

    @cached_property
    def _cells(self) -> np.ndarray:
        size = self._frames.shape[1]
        spectra = np.fft.rfft(self._frames * np.hanning(size)[:, None], axis=1)
        return np.abs(spectra[:, self._in_band(size)]) ** 2

    def _in_band(self, size: int) -> np.ndarray:
        frequencies_hz = np.fft.rfftfreq(size, 1 / self._rate_hz)
        return (frequencies_hz >= _BAND_HZ[0]) & (frequencies_hz <= _BAND_HZ[1])

    def _correlate(self) -> tuple[np.ndarray, np.ndarray]:
        count, channels = self._samples.shape
        size = 1 << count.bit_length()
        # Without the taper, the edges that all channels share would correlate.
        taper = np.minimum(1, 4 * np.hanning(count))[:, None]
        phases = np.fft.rfft(self._samples * taper, size, axis=0)
        band = self._in_band(size)
        phases *= band[:, None] / np.maximum(np.abs(phases), 1e-20)
        points = 1 << max(1, size * _CORRELATION_HZ // self._rate_hz - 1).bit_length()
        step_s = size / self._rate_hz / points
        reach = min(round(_MAX_DELAY_S / step_s), points // 4)
        lags = np.arange(-reach, reach + 1)
        similarity, delay_s = np.eye(channels), np.zeros((channels, channels))
        for a, b in combinations(np.flatnonzero(self.peak > SILENT_POWER), 2):
            correlation = np.fft.irfft(phases[:, b] * phases[:, a].conj(), points)[lags]
            best = np.abs(correlation).argmax()
            scale = points / 2 / max(1, band.sum())
            similarity[a, b] = similarity[b, a] = correlation[best] * scale
            delay_s[a, b], delay_s[b, a] = lags[best] * step_s, -lags[best] * step_s
        return similarity, delay_s
