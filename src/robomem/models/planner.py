"""A small encoder that classifies a question and tags its slots."""

import json
from itertools import groupby

import numpy as np

from robomem.language.prepositions import split_at_preposition
from robomem.models.runtime import Runtime
from robomem.models.text import tokenizable, truncating_tokenizer
from robomem.models.weights import Weights
from robomem.records.text_models import Plan


class SlotTagger:
    """Joint intent classification and slot filling. Slot 0 stands for a word in no slot."""

    def __init__(self, weights: Weights, runtime: Runtime, max_tokens: int) -> None:
        self.name = weights.name
        self._max_tokens = max_tokens
        self._session = runtime.session(weights["model.onnx"])
        self._tokenizer = truncating_tokenizer(weights, max_tokens)
        labels = json.loads(weights["labels.json"].read_text(encoding="utf-8"))
        self._kinds, self._slots = labels["kinds"], labels["slots"]

    def plan(self, question: str) -> Plan:
        encoded = self._tokenizer.encode(tokenizable(question, self._max_tokens))
        logits = self._session.run(None, {"ids": np.array([encoded.ids], dtype=np.int64)})[0][0]
        kinds = logits[:, : len(self._kinds)].mean(axis=0)
        shares = np.exp(kinds - kinds.max())
        words = []
        for word, group in groupby(range(len(logits)), key=encoded.word_ids.__getitem__):
            if word is not None:
                tokens = list(group)
                slot = int(logits[tokens, len(self._kinds) :].mean(axis=0).argmax())
                words.append((slot, encoded.offsets[tokens[0]][0], encoded.offsets[tokens[-1]][1]))
        slots: dict[str, str] = {}
        probability = float(1 / shares.sum())
        for slot, run in groupby(words, key=lambda word: word[0]):
            spans, name = list(run), self._slots[slot]
            text = question[spans[0][1] : spans[-1][2]].strip(" ?.!,")
            if text.lower() == "the":  # Words are tagged one by one, so an article may stray.
                continue
            if name == "place" and name in slots:
                text = _joined(question[: spans[0][1]], slots[name], text)
            if name in ("thing", "place") and slots.get(name, text) not in text:
                probability /= 3  # A plan holds one of each, so it would drop the other.
            if slot and len(text) > len(slots.get(name, "")):
                slots[name] = text
        return Plan(self._kinds[int(kinds.argmax())], probability, slots)


def _joined(before: str, first: str, second: str) -> str:
    """Return "the shelf in the hall" for two places with only a preposition between them."""
    rest = before.rpartition(first)[2] + second
    parts = split_at_preposition(rest)
    return first + rest if parts and not parts[0] and parts[2] == second else second
