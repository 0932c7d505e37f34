"""Encodes voice clips as WAV, and computes the loudness curve that is matched to lip movement."""

import io
import wave

import numpy as np

from robomem.records.percepts import LOUDNESS_STEP_NS
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.times import NS_PER_S

_FULL_SCALE = 32767
_LOUDNESS_STEP_SAMPLES = LOUDNESS_STEP_NS * SAMPLE_RATE_HZ // NS_PER_S
#: Vowels, spoken with an open mouth, lie in this band. A hum through closed lips lies below it.
_VOWEL_BAND_HZ = (500, 3000)


def encode_wav(samples: np.ndarray) -> bytes:
    """Encode samples as a mono, 16-bit, 16 kHz WAV file."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE_HZ)
        file.writeframes(np.round(np.clip(samples, -1, 1) * _FULL_SCALE).astype(np.int16).tobytes())
    return buffer.getvalue()


def decode_wav(clip_wav: bytes) -> np.ndarray:
    """Return the samples of a clip that `encode_wav` made."""
    with wave.open(io.BytesIO(clip_wav)) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), dtype=np.int16)
    return pcm.astype(np.float32) / _FULL_SCALE


def loudness(samples: np.ndarray) -> tuple[float, ...]:
    """Return the RMS level of the vowel band for each step of `LOUDNESS_STEP_NS`."""
    step = _LOUDNESS_STEP_SAMPLES
    steps = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step)
    window = np.hanning(step)
    frequencies_hz = np.fft.rfftfreq(step, 1 / SAMPLE_RATE_HZ)
    in_band = (frequencies_hz >= _VOWEL_BAND_HZ[0]) & (frequencies_hz < _VOWEL_BAND_HZ[1])
    power = np.square(np.abs(np.fft.rfft(steps * window)[:, in_band])).sum(axis=1)
    return tuple(np.sqrt(2 * power / (step * np.square(window).sum())).tolist())
