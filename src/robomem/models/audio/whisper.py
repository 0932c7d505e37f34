"""Whisper speech recognition on CTranslate2, with a short window and word time stamps."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from robomem.models.audio.transcripts import (
    Transcript,
    ends_in_hallucination,
    is_respelling,
    near_misses,
)
from robomem.models.runtime import Runtime, first_line
from robomem.models.weights import Weights
from robomem.records.errors import BadInput, ModelUnavailable
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import TimedWord

logger = logging.getLogger(__name__)

_FULL_WINDOW_S = 30
_HOP_SAMPLES = 160
_SILENT_SAMPLES = 5 * _HOP_SAMPLES
_ALIGNMENT_STEP_S = 0.02
_MIN_SAMPLES = SAMPLE_RATE_HZ // 10
#: Fast English takes 7 tokens a second, and some other scripts three times as many.
_MAX_TOKENS_PER_S = 24
_MAX_TOKENS = 224
_MAX_HINT_TOKENS = 48
_NO_SPEECH_THRESHOLD = 0.6


class WhisperTranscriber:
    """Transcribes speech.

    A `window_s` under Whisper's 30 s is faster, but under 15 s the text loops.
    """

    def __init__(self, weights: Weights, runtime: Runtime, window_s: float) -> None:
        self.name = weights.name
        self.window_s = window_s
        self._model = _open_model(str(weights.folder), runtime)
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._vocabulary = tokenizers.Tokenizer.from_file(str(weights["tokenizer.json"]))
        self._tokenizer = self._tokenizer_for("en")

    def in_language(self, language: str) -> WhisperTranscriber:
        """Return a transcriber that shares these weights, for a language code such as "pt-BR"."""
        other = copy.copy(self)
        other._tokenizer = self._tokenizer_for(language)
        return other

    def transcribe(self, samples: np.ndarray, hints: Sequence[str] = ()) -> list[TimedWord]:
        duration_s = len(samples) / SAMPLE_RATE_HZ
        if duration_s > self.window_s:
            raise ValueError(f"{duration_s:.1f} s of sound do not fit a {self.window_s} s window")
        if len(samples) < _MIN_SAMPLES or not samples.any():
            return []
        # Try the short window, then the full one if needed. In a short window, Whisper now and then
        # misses the end of the speech and repeats itself.
        for window_s in (self.window_s, _FULL_WINDOW_S):
            encoded = self._encode(samples, window_s)
            transcript = self._decode(encoded, duration_s)
            words: list[TimedWord] = []
            if not transcript.is_speech:
                # A short window also makes Whisper doubt real speech, so a borderline result is
                # retried with the full window.
                if transcript.no_speech_probability > _NO_SPEECH_THRESHOLD:
                    break
            elif not transcript.loops:
                transcript = self._respell(encoded, duration_s, transcript, hints)
                words = self._align(encoded, transcript.tokens, len(samples))
                if not ends_in_hallucination(words):
                    break
        return words

    def _respell(
        self,
        encoded: ctranslate2.StorageView,
        duration_s: float,
        transcript: Transcript,
        hints: Sequence[str],
    ) -> Transcript:
        """Decode again with the hints that the text nearly contains, to correct their spelling.

        Hints are not used on the first pass, since Whisper would then hear them in any noise.
        """
        if likely := near_misses(transcript.text, hints):
            hinted = self._decode(encoded, duration_s, likely)
            if not hinted.loops and is_respelling(transcript.text, hinted.text):
                return hinted
        return transcript

    def _tokenizer_for(self, language: str) -> Tokenizer:
        code = language.strip().lower().replace("_", "-").partition("-")[0]
        unknown = BadInput(f"{self.name} knows no language {language!r}; use a code such as 'en'")
        try:
            tokenizer = Tokenizer(self._vocabulary, True, "transcribe", code)
        except ValueError:
            raise unknown from None
        if tokenizer.language is None:
            raise unknown
        return tokenizer

    def _encode(self, samples: np.ndarray, window_s: float) -> ctranslate2.StorageView:
        mel = np.ascontiguousarray(log_mel(self._features, samples, window_s)[None], np.float32)
        return self._model.encode(ctranslate2.StorageView.from_array(mel))

    def _decode(
        self,
        encoded: ctranslate2.StorageView,
        duration_s: float,
        hints: Sequence[str] = (),
    ) -> Transcript:
        tokenizer = self._tokenizer
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        if hints:
            hinted = tokenizer.encode(f" {', '.join(hints)}.".encode(errors="replace").decode())
            # Drop control tokens, so that a hint that spells one cannot steer the decoder.
            plain = [token for token in hinted if token < tokenizer.eot]
            prompt = [tokenizer.sot_prev, *plain[:_MAX_HINT_TOKENS], *prompt]
        limit = min(int(_MAX_TOKENS_PER_S * (duration_s + 1)), _MAX_TOKENS)
        (result,) = self._model.generate(
            encoded,
            [prompt],
            beam_size=1,  # A beam of five was no more accurate.
            max_length=2 * limit,  # CTranslate2 keeps half of this for the prompt.
            return_scores=True,
            return_no_speech_prob=True,
        )
        written = result.sequences_ids[0]
        tokens = [token for token in written if token < tokenizer.eot]
        return Transcript(
            tokens,
            tokenizer.decode(tokens),
            result.scores[0],
            result.no_speech_prob,
            overran=len(written) >= limit,
        )

    def _align(
        self, encoded: ctranslate2.StorageView, tokens: list[int], sample_count: int
    ) -> list[TimedWord]:
        tokenizer = self._tokenizer
        (result,) = self._model.align(
            encoded, tokenizer.sot_sequence, [tokens], sample_count // _HOP_SAMPLES
        )
        # The alignment pairs tokens with time steps. A token starts at its first step.
        token_index, step = np.array(result.alignments).T
        firsts = np.searchsorted(token_index, np.arange(len(tokens) + 1))
        starts_s = (step[np.minimum(firsts, len(step) - 1)] * _ALIGNMENT_STEP_S).tolist()

        words: list[TimedWord] = []
        first = 0
        for text, word_tokens in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
            last = first + len(word_tokens)
            if words and not text.startswith(" ") and not any(map(str.isalnum, text)):
                # Punctuation is appended to its word, without extending the word's end time.
                word = words.pop()
                words.append(
                    TimedWord(word.text + text, word.start_s, word.end_s, word.probability)
                )
            else:
                probability = float(np.mean(result.text_token_probs[first:last]))
                words.append(TimedWord(text, starts_s[first], starts_s[last], probability))
            first = last
        return words


def log_mel(features: FeatureExtractor, samples: np.ndarray, window_s: float) -> np.ndarray:
    """Return the log mel spectrogram, padded with silence to the window.

    Its shape is (bands, steps).
    """
    window = int(window_s * SAMPLE_RATE_HZ)
    # Every step of silence is the same, so only the first few are computed.
    mel = features(np.pad(samples, (0, min(window - len(samples), _SILENT_SAMPLES))), padding=0)
    return np.pad(mel, ((0, 0), (0, window // _HOP_SAMPLES - mel.shape[1])), mode="edge")


def _open_model(folder: str, runtime: Runtime) -> ctranslate2.models.Whisper:
    ctranslate2.set_log_level(logging.ERROR)
    if runtime.device != "cpu" and ctranslate2.get_cuda_device_count():
        try:
            model = ctranslate2.models.Whisper(folder, "cuda", compute_type="auto")
            # Encode some silence as a test, since a missing CUDA library shows only on first use.
            silence = np.zeros((1, model.n_mels, 100), dtype=np.float32)
            model.encode(ctranslate2.StorageView.from_array(silence))
            return model
        except (RuntimeError, ValueError) as error:
            if runtime.device == "cuda":
                raise
            logger.warning("Whisper runs on the CPU, as CUDA fails: %s", first_line(error))
    elif runtime.device == "cuda":
        raise ModelUnavailable("device is cuda, but CTranslate2 finds no GPU")
    return ctranslate2.models.Whisper(
        folder, "cpu", compute_type="int8", intra_threads=runtime.threads
    )
