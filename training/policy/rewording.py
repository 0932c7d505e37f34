"""Multiplies the planner's questions, by putting parts of one into another."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence

from robomem.reasoning.trained.markers import MARKERS
from robomem.recall.operator_table import RELATIONS
from training.policy.corpus import Question, Slot

#: A remark that leads up to a question, such as "I'm late, " or "Quick one. ".
_PREAMBLE = re.compile(
    r"(?!.{0,3}\b(wh|how|is|are|was|do|did|has|have|can))[^,.?]{6,60}[,.] ", re.I
)
_NAME = re.compile(r"(?<=\b(?:does|.did) )[A-Z][a-z]+(?= [a-z])")
#: These fit only their own sentence, as "your" does "on your left".
_PRONOUNS = ("you", "your", "here", "me", "my", "I")
_SPATIAL = (*RELATIONS, "distance")
#: The things of these kinds are of a sort of their own, such as bare plurals.
_OWN_THINGS = ("need", "count_things", "nearest", "company", "did_amount")
_REFILLED, _DESCRIBED, _LED_IN, _SPOKEN = 0.6, 0.08, 0.1, 0.25


class Rewording:
    def __init__(self, questions: Sequence[Question], rng: random.Random):
        self._rng = rng
        self._fillers = defaultdict(list)
        self._preambles = []
        for question in questions:
            for slot in question.slots:
                self._fillers[_pool(question, slot)].append(question.text[slot.start : slot.end])
                if _pool(question, slot) == "thing":  # Any thing can be a landmark.
                    self._fillers["landmark"].append(question.text[slot.start : slot.end])
            lead = _PREAMBLE.match(question.text)
            if lead and all(slot.start >= lead.end() for slot in question.slots):
                self._preambles.append(lead[0])

    def __call__(self, question: Question) -> Question:
        """Return a variant of the same kind."""
        rng, marked = self._rng, question.slots
        if not marked and (name := _NAME.search(question.text)) and rng.random() < 2 * _DESCRIBED:
            marked = (Slot("via", *name.span()),)
        is_spoken = rng.random() < _SPOKEN

        def frame(words: str) -> str:
            return re.sub(r"[?.,!]", "", words) if is_spoken else words

        text = frame(rng.choice(self._preambles)) if rng.random() < _LED_IN else ""
        slots, done = [], 0
        for slot in marked:
            pool, words = _pool(question, slot), question.text[slot.start : slot.end]
            if slot not in question.slots or (pool == "thing" and rng.random() < _DESCRIBED):
                pool, words = "via", rng.choice(self._fillers["via"])
            elif rng.random() < _REFILLED:
                words = rng.choice(self._fillers[pool])
            text += frame(question.text[done : slot.start])
            slots.append(Slot(pool if pool == "via" else slot.name, len(text), len(text + words)))
            text, done = text + words, slot.end
        return Question(question.kind, text + frame(question.text[done:]), tuple(slots))


def _pool(question: Question, slot: Slot) -> str:
    """Return the name of the pool whose words can stand in a slot without changing the kind."""
    words = question.text[slot.start : slot.end]
    if words in _PRONOUNS or slot.name in MARKERS:
        return words
    if slot.name == "action":
        return "action" + next((end for end in ("ing", "ed") if words.split()[0].endswith(end)), "")
    if slot.name == "place" and words[0] in "(-0123456789":
        return "point"
    if slot.name == "place" and question.kind in _SPATIAL:
        return "landmark"
    if slot.name == "thing" and question.kind in _OWN_THINGS:
        return question.kind
    is_habit = slot.name == "time" and question.kind in ("routine", "where_usual")
    return "habit" if is_habit else slot.name
