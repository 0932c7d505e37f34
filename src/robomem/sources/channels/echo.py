"""Removes the echo of the robot's own playback from what its microphones heard."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

#: The result is final only this far before the end of the sound that was given.
LOOKAHEAD_S = 0.16

_HOP_S = 0.016
_HOPS_A_FRAME = 4
#: The echo is modelled from the playback at these delays, in hops: from -16 to 176 ms.
_DELAYS = (-1, 0, 1, 2, 4, 6, 8, 11)
_MAX_HZ = 8000
#: How fast the echo that the model misses dies away: about 60 dB in 0.6 s.
_DECAY_A_HOP = 0.7
#: What is left counts as a person only above this share of the echo's power. The threshold
#: follows how well the echo cancels, within these limits.
_THRESHOLDS = (0.003, 0.2)


def remove_echo(heard: np.ndarray, played: np.ndarray, rate_hz: int) -> np.ndarray:
    """Subtract the linear echo, and mute where what is left is likely to be only echo too."""
    hop = round(_HOP_S * rate_hz)
    window = np.hanning(hop * _HOPS_A_FRAME + 1)[:-1].astype(np.float32)
    spectra, reference = _stft(heard, window, hop), _stft(played, window, hop)
    bins = round(_MAX_HZ * len(window) / rate_hz) + 1
    echo = _estimate_echo(spectra[:, :bins], reference[:, :bins])
    spectra[:, :bins] -= echo
    spectra[:, bins:] = 0
    spectra *= _gate(spectra, echo)[:, None]
    frames = (np.fft.irfft(spectra) * window).reshape(len(spectra), _HOPS_A_FRAME, hop)
    hops = np.zeros((len(frames) + _HOPS_A_FRAME, hop), np.float32)
    for offset in range(_HOPS_A_FRAME):
        hops[offset : offset + len(frames)] += frames[:, offset]
    return hops.ravel()[len(window) :][: len(heard)] * np.float32(hop / np.sum(window**2))


def _stft(samples: np.ndarray, window: np.ndarray, hop: int) -> np.ndarray:
    frames = sliding_window_view(np.pad(samples, len(window)), len(window))[::hop]
    return np.fft.rfft(frames * window).astype(np.complex64)


def _estimate_echo(heard: np.ndarray, played: np.ndarray) -> np.ndarray:
    """Fit a short filter at each frequency, by iteratively reweighted least squares.

    The weights discount the moments at which a person talks over the playback.
    """
    # Shape (bins, frames, delays). The padding of the frames keeps the wrap-around nearly silent.
    inputs = np.stack([np.roll(played.T, delay, axis=1) for delay in _DELAYS], axis=2)
    target = heard.T[..., None]
    echo = np.zeros_like(target)
    for _ in range(3):
        power = np.abs(target - echo) ** 2
        weights = 1 / (power + 0.03 * power.mean(axis=1, keepdims=True) + 1e-12)
        weighted = (inputs.conj() * weights).transpose(0, 2, 1)
        normal = (weighted @ inputs).astype(np.complex128)
        ridge = 1e-4 * np.trace(normal, axis1=1, axis2=2).real + 1e-9
        normal += ridge[:, None, None] * np.eye(len(_DELAYS))
        echo = inputs @ np.linalg.solve(normal, weighted @ target).astype(np.complex64)
    return echo[..., 0].T


def _gate(residual: np.ndarray, echo: np.ndarray) -> np.ndarray:
    """Return each frame's gain, from 0 to 1."""
    echo_power = np.sum(np.abs(echo) ** 2, axis=1)
    echo_power = np.convolve(echo_power, _DECAY_A_HOP ** np.arange(40))[: len(echo)]
    echo_power = _smoothed(echo_power * (1 - _DECAY_A_HOP), 9) + 1e-12
    ratio = _smoothed(np.sum(np.abs(residual) ** 2, axis=1), 9) / echo_power
    leak = np.percentile(ratio[echo_power >= 0.1 * echo_power.mean()], 20)
    return _smoothed((ratio > np.clip(10 * leak, *_THRESHOLDS)).astype(np.float32), 3)


def _smoothed(values: np.ndarray, width: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, width // 2, "edge"), width).mean(axis=1)
