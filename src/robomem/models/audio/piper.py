"""Synthetic speech, for the demo and for tests. piper-tts is GPL, and only this module uses it."""

import json

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from robomem.models.runtime import Runtime
from robomem.models.weights import Weights
from robomem.records.errors import BadInput
from robomem.records.sensor_data import SAMPLE_RATE_HZ

_SENTENCE_PAUSE_S = 0.25
#: With no sampling noise, the same text always gives the same audio.
_SETTINGS = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)


class PiperSynthesiser:
    """Text to speech with Piper. Each voice is two files, `<voice>.onnx` and `<voice>.json`."""

    def __init__(self, weights: Weights, runtime: Runtime, voices: list[str]) -> None:
        self.voices = tuple(voices)
        on_cpu = Runtime(runtime.threads, "cpu")
        self._voices = {
            voice: PiperVoice(
                on_cpu.session(weights[f"{voice}.onnx"]),
                PiperConfig.from_dict(json.loads(weights[f"{voice}.json"].read_bytes())),
            )
            for voice in voices
        }

    def speak(self, text: str, voice: str) -> np.ndarray:
        if voice not in self._voices:
            raise BadInput(f"no voice {voice!r}; there are {', '.join(self.voices)}")
        pause = np.zeros(int(_SENTENCE_PAUSE_S * SAMPLE_RATE_HZ), dtype=np.float32)
        parts = [pause[:0]]
        for sentence in self._voices[voice].synthesize(text, _SETTINGS):
            sound = resample_poly(sentence.audio_float_array, SAMPLE_RATE_HZ, sentence.sample_rate)
            parts += [sound, pause]
        return np.concatenate(parts, dtype=np.float32)
