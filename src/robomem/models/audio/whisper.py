"""Whisper speech recognition on CTranslate2, with a short window and word time stamps."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer

from robomem.models.audio.transcripts import (
    Transcript,
    ends_in_hallucination,
    is_fuller,
    is_respelling,
    near_misses,
)
from robomem.models.cuda_libraries import load_for_ctranslate2
from robomem.models.runtime import Runtime, first_line
from robomem.models.weights import Weights
from robomem.records.errors import ModelUnavailable
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import ENGLISH, TimedWord

logger = logging.getLogger(__name__)

_FULL_WINDOW_S = 30
_HOP_SAMPLES = 160
_SILENT_SAMPLES = 5 * _HOP_SAMPLES
_ALIGNMENT_STEP_S = 0.02
_MIN_SAMPLES = SAMPLE_RATE_HZ // 10
#: Fast English takes 7 tokens a second, and some other scripts three times as many.
_MAX_TOKENS_PER_S = 24
_MAX_TOKENS = 224
_MAX_PROMPT_TOKENS = 80
_NO_SPEECH_THRESHOLD = 0.6
#: Quieter sound is amplified to this level, since Whisper skips words in faint speech.
_MIN_LEVEL_RMS = 0.05
#: Whisper continues in the style of its prompt, so after this it keeps restarts and short replies.
_VERBATIM_PROMPT = "So, um, I, I think we, we should, uh, like, you know. Yeah. Okay. Mm-hmm."
#: When a translation loops, it is decoded again with no run of this many tokens allowed twice.
_LOOP_TOKENS = 3
_LANGUAGE_TOKEN = re.compile(r"<\|([a-z]{2,3})\|>")


class WhisperTranscriber:
    """Transcribes and translates speech.

    A `window_s` under Whisper's 30 s is faster, but under 15 s the text loops. With `verbatim`,
    English is decoded a second time, to recover the words that Whisper tidies away.
    """

    def __init__(
        self,
        weights: Weights,
        runtime: Runtime,
        window_s: float,
        beam_size: int = 1,
        verbatim: bool = False,
    ) -> None:
        self.name = weights.name
        self.window_s = window_s
        self._beam_size = beam_size
        self._verbatim = verbatim
        self._model = _open_model(str(weights.folder), runtime)
        self._features = FeatureExtractor(feature_size=self._model.n_mels)
        self._vocabulary = tokenizers.Tokenizer.from_file(str(weights["tokenizer.json"]))
        added = self._vocabulary.get_added_tokens_decoder().values()
        self.languages = [
            m[1] for token in added if (m := _LANGUAGE_TOKEN.fullmatch(token.content))
        ]
        #: The last short window's input and encoding, which detection and translation share.
        self._latest: tuple[np.ndarray, ctranslate2.StorageView] | None = None

    def language_probabilities(self, samples: np.ndarray) -> dict[str, float]:
        if self._is_empty(samples):
            return dict.fromkeys(self.languages, 1 / len(self.languages))
        (found,) = self._model.detect_language(self._encode(samples, self.window_s))
        return {token.strip("<|>"): probability for token, probability in found}

    def transcribe(
        self, samples: np.ndarray, hints: Sequence[str] = (), language: str = ENGLISH
    ) -> list[TimedWord]:
        if self._is_empty(samples):
            return []
        tokenizer = Tokenizer(self._vocabulary, True, "transcribe", language)
        # Try the short window, then the full one if needed. In a short window, Whisper now and then
        # misses the end of the speech and repeats itself.
        for window_s in (self.window_s, _FULL_WINDOW_S):
            encoded = self._encode(samples, window_s)
            decode = partial(self._decode, encoded, tokenizer, len(samples))
            transcript = decode("")
            words: list[TimedWord] = []
            if not transcript.is_speech:
                # A short window also makes Whisper doubt real speech, so a borderline result is
                # retried with the full window.
                if transcript.no_speech_probability > _NO_SPEECH_THRESHOLD:
                    break
            elif not transcript.loops:
                style = _VERBATIM_PROMPT if self._verbatim and language == ENGLISH else ""
                if style and is_fuller(transcript, fuller := decode(style)):
                    transcript = fuller
                else:
                    style = ""
                transcript = _respelt(transcript, hints, decode, style)
                words = self._align(encoded, tokenizer, transcript.tokens, len(samples))
                if not ends_in_hallucination(words):
                    break
        return words

    def translate(self, samples: np.ndarray, hints: Sequence[str], language: str) -> str:
        if self._is_empty(samples):
            return ""
        tokenizer = Tokenizer(self._vocabulary, True, "translate", language)
        decode = partial(
            self._decode, self._encode(samples, self.window_s), tokenizer, len(samples)
        )
        if (transcript := decode("")).loops:
            decode = partial(decode, no_repeat_ngram_size=_LOOP_TOKENS)
            transcript = decode("")
        return "" if transcript.loops else _respelt(transcript, hints, decode).text.strip()

    def _is_empty(self, samples: np.ndarray) -> bool:
        """Return whether there is nothing to hear. Raise `ValueError` if there is too much."""
        duration_s = len(samples) / SAMPLE_RATE_HZ
        if duration_s > self.window_s:
            raise ValueError(f"{duration_s:.1f} s of sound do not fit a {self.window_s} s window")
        return len(samples) < _MIN_SAMPLES or not samples.any()

    def _encode(self, samples: np.ndarray, window_s: float) -> ctranslate2.StorageView:
        is_short, latest = window_s == self.window_s, self._latest
        if is_short and latest is not None and np.array_equal(latest[0], samples):
            return latest[1]
        gain = max(1.0, _MIN_LEVEL_RMS / max(float(np.sqrt(np.mean(np.square(samples)))), 1e-6))
        mel = log_mel(self._features, samples * gain, window_s)
        view = ctranslate2.StorageView.from_array(np.ascontiguousarray(mel[None], np.float32))
        encoded = self._model.encode(view)
        if is_short:
            self._latest = samples.copy(), encoded
        return encoded

    def _decode(
        self,
        encoded: ctranslate2.StorageView,
        tokenizer: Tokenizer,
        sample_count: int,
        prompt: str,
        no_repeat_ngram_size: int = 0,
    ) -> Transcript:
        """`prompt` is text that Whisper takes for what was said just before."""
        start = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        if prompt:
            prompted = tokenizer.encode(f" {prompt}".encode(errors="replace").decode())
            # Drop control tokens, so that a hint that spells one cannot steer the decoder.
            plain = [token for token in prompted if token < tokenizer.eot]
            start = [tokenizer.sot_prev, *plain[:_MAX_PROMPT_TOKENS], *start]
        limit = min(int(_MAX_TOKENS_PER_S * (sample_count / SAMPLE_RATE_HZ + 1)), _MAX_TOKENS)
        (result,) = self._model.generate(
            encoded,
            [start],
            beam_size=self._beam_size,
            no_repeat_ngram_size=no_repeat_ngram_size,
            max_length=2 * max(limit, len(start)),  # CTranslate2 keeps half of this for the prompt.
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
        self,
        encoded: ctranslate2.StorageView,
        tokenizer: Tokenizer,
        tokens: list[int],
        sample_count: int,
    ) -> list[TimedWord]:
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


def _respelt(
    transcript: Transcript,
    hints: Sequence[str],
    decode: Callable[[str], Transcript],
    style: str = "",
) -> Transcript:
    """Decode again with the hints that the text nearly contains, to correct their spelling.

    Hints are not used on the first pass, since Whisper would then hear them in any noise.
    """
    if likely := near_misses(transcript.text, hints):
        hinted = decode(f"{style} {', '.join(likely)}.".strip())
        if not hinted.loops and is_respelling(transcript.text, hinted.text):
            return hinted
    return transcript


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
        load_for_ctranslate2()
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
