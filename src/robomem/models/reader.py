"""A small instruction-tuned model that reads a passage and replies in a few words."""

import math
from collections.abc import Sequence

import ctranslate2
from tokenizers import Tokenizer

from robomem.models.runtime import Runtime, first_line
from robomem.models.text import tokenizable
from robomem.models.weights import Weights
from robomem.records.errors import ModelUnavailable
from robomem.records.text_models import ScoredReply

_REPLY_TOKENS = 24
#: A reply whose first token is less likely than this is not decoded further.
_MIN_FIRST_TOKEN_PROBABILITY = 0.02


class T5Reader:
    """Generates replies with T5, in int8 on the CPU. An overlong prompt loses its beginning."""

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_file(str(weights["tokenizer.json"]))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens, direction="left")
        try:
            self._model = ctranslate2.Translator(
                str(weights.folder), compute_type="int8", intra_threads=runtime.threads
            )
        except (RuntimeError, ValueError) as error:
            raise ModelUnavailable(f"{self.name} does not load: {first_line(error)}") from error

    def _tokens(self, text: str) -> list[str]:
        return self._tokenizer.encode(tokenizable(text, self._max_tokens)).tokens

    def _text(self, tokens: Sequence[str]) -> str:
        return "".join(t for t in tokens if not t.startswith("<")).replace("\u2581", " ").strip()

    def replies(self, prompt: str, most: int) -> list[ScoredReply]:
        (result,) = self._model.translate_batch(
            [self._tokens(prompt)],
            beam_size=1,
            num_hypotheses=most,
            return_alternatives=True,
            min_alternative_expansion_prob=_MIN_FIRST_TOKEN_PROBABILITY,
            max_decoding_length=_REPLY_TOKENS,
            length_penalty=0,
            return_scores=True,
        )
        found = zip(result.hypotheses, result.scores, strict=True)
        return [ScoredReply(self._text(tokens), math.exp(score)) for tokens, score in found]
