"""A sequence-to-sequence model that reads a passage and replies in a few words."""

import math
import re
import time
from collections.abc import Callable, Sequence

import ctranslate2

from robomem.models.runtime import Runtime, first_line
from robomem.models.text import tokenizable, truncating_tokenizer
from robomem.models.weights import Weights
from robomem.records.errors import ModelUnavailable
from robomem.records.text_models import ScoredReply

_REPLY_TOKENS, _COMPLETION_TOKENS = 40, 72
#: A batch holds 0.2 MB for each of its prompts' tokens while it is decoded.
_BATCH_TOKENS = 1200
#: A reply whose first token is less likely than this is not decoded further.
_MIN_FIRST_TOKEN_PROBABILITY = 0.03
_POLL_S = 0.01
_WORD = re.compile(r"[^\s.,:;!?()\[\]\"]+")


class T5Reader:
    """Generates replies with T5, in int8 on the CPU. An overlong prompt loses its beginning."""

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._tokenizer = truncating_tokenizer(weights, max_tokens, direction="left")
        try:
            self._model = ctranslate2.Translator(
                str(weights.folder), compute_type="int8", intra_threads=runtime.threads
            )
        except (RuntimeError, ValueError) as error:
            raise ModelUnavailable(f"{self.name} does not load: {first_line(error)}") from error

    def replies(
        self, prompts: Sequence[str], most: int, check: Callable[[], None]
    ) -> list[list[ScoredReply]]:
        return [self._replies(tokenizable(p, self._max_tokens), most, check) for p in prompts]

    def _replies(self, prompt: str, most: int, check: Callable[[], None]) -> list[ScoredReply]:
        check()
        # The encoder cannot be interrupted, so it runs aside. A cancelled one ends by itself.
        (pending,) = self._model.translate_batch(
            [self._tokenizer.encode(prompt).tokens],
            asynchronous=True,
            beam_size=1,
            num_hypotheses=most,
            return_alternatives=True,
            min_alternative_expansion_prob=_MIN_FIRST_TOKEN_PROBABILITY,
            max_decoding_length=_REPLY_TOKENS,
            length_penalty=0,
            return_scores=True,
        )
        while not pending.done():
            time.sleep(_POLL_S)
            check()
        return self._scored(prompt, pending.result())

    def complete(self, prompts: Sequence[str]) -> list[ScoredReply]:
        prompts = [tokenizable(prompt, self._max_tokens) for prompt in prompts]
        results = self._model.translate_batch(
            [self._tokenizer.encode(prompt).tokens for prompt in prompts],
            max_batch_size=_BATCH_TOKENS,
            batch_type="tokens",
            beam_size=1,
            max_decoding_length=_COMPLETION_TOKENS,
            length_penalty=0,
            return_scores=True,
        )
        return [self._scored(*pair)[0] for pair in zip(prompts, results, strict=True)]

    def _scored(self, prompt: str, result: ctranslate2.TranslationResult) -> list[ScoredReply]:
        # T5's vocabulary lacks many letters, so a copied "Łucja" comes out as "ucja".
        rare = (word for word in _WORD.findall(prompt) if not word.isascii())
        spelt = {self._through_vocabulary(word): word for word in rare}
        replies = [
            ScoredReply(_WORD.sub(lambda w: spelt.get(w[0], w[0]), _text(tokens)), math.exp(score))
            for tokens, score in zip(result.hypotheses, result.scores, strict=True)
        ]
        return sorted(replies, key=lambda reply: -reply.probability)

    def _through_vocabulary(self, word: str) -> str:
        return self._tokenizer.decode(self._tokenizer.encode(word).ids).strip()


def _text(tokens: Sequence[str]) -> str:
    return "".join(t for t in tokens if not t.startswith("<")).replace("\u2581", " ").strip()
