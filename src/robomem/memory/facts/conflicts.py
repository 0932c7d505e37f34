"""Decides whether a later fact repeats an earlier one, replaces it, or is independent of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import first_verb, marks_change, parse, stems
from robomem.memory.facts.meanings import Meanings
from robomem.memory.facts.word import Word
from robomem.records.facts import Fact
from robomem.records.ids import ENTITY_TAG
from robomem.store.entity_index import EntityIndex

FactRelation = Literal["repeats", "replaces"] | None

PLACEMENTS = ("location", "belongs")
_NLI_THRESHOLD = 0.8
_MAX_WORDS = 16
#: Two values count as alternatives, as "red" and "blue" do, from this similarity up. The first
#: threshold applies if the sentences share a verb or a calendar word, and the second otherwise.
_MIN_SIMILARITY_SAME_CONTEXT, _MIN_SIMILARITY = 0.2, 0.5
_EXCLUSIVE = {"best", "favourite", "favorite", "prefer", "instead", "switch"}
_ADDITIVE = ("also", "too", "another", "second", "well")


@dataclass(frozen=True)
class _Sentence:
    text: str
    words: tuple[Word, ...]

    @property
    def values(self) -> list[Word]:
        """The sentence's content words, without its subject and verbs."""
        return [w for w in self.words if w.is_content and w.tag != "VERB" and w.text != "Sam"]

    @property
    def slot(self) -> frozenset[str]:
        """The words that name a single-valued attribute, or the empty set if there is none.

        In "the password is x", the slot is "password".
        """
        verb = first_verb(self.words)
        if not verb or self.words[verb].lower not in ("is", "are", "has"):
            return frozenset()
        if self.words[0].text != "Sam" and self.words[0].lower in ("a", "an", "this", "that"):
            return frozenset()
        subject = self.words[:verb]
        return frozenset(stems(w for w in subject if w.text != "Sam") - {"new"})

    @property
    def is_negative(self) -> bool:
        return any(word.lower in lexicon.NEGATIONS for word in self.words)


class FactComparer:
    """Compares two facts, with rules and a natural language inference (NLI) model."""

    def __init__(self, meanings: Meanings):
        self._meanings = meanings

    def relation(self, earlier: Fact, later: Fact, entity_index: EntityIndex) -> FactRelation:
        """Return how `later` relates to `earlier`. Both must have the same subject, or none."""
        if earlier.kind != later.kind and {earlier.kind, later.kind} & {*PLACEMENTS, "instruction"}:
            return None
        old, new = _sentence(earlier, entity_index), _sentence(later, entity_index)
        if later.kind in PLACEMENTS:
            return "repeats" if stems(new.values) == stems(old.values) else "replaces"
        if old.text == new.text or self._repeats(old, new):
            return "repeats"
        # Hearsay does not override what a person said about themselves.
        if later.hearsay and not earlier.hearsay:
            return None
        return "replaces" if self._replaces(old, new, earlier.kind, later.kind) else None

    def _repeats(self, old: _Sentence, new: _Sentence) -> bool:
        ours, theirs = _topic(old), _topic(new)
        # A later sentence that adds information is a new fact, since counting it as a repeat would
        # lose that.
        says_more = not theirs <= ours and stems(new.words) != stems(old.words)
        if says_more or _numbers(old) != _numbers(new) or (ours and not theirs):
            return False
        judge = self._meanings.judge
        forward, backward = judge(old.text, new.text), judge(new.text, old.text)
        return max(forward.entails, backward.entails) > _NLI_THRESHOLD and forward.contradicts < 0.5

    def _replaces(self, old: _Sentence, new: _Sentence, old_kind: str, new_kind: str) -> bool:
        # A long sentence makes several claims, so one contradiction is not enough to replace all of
        # it.
        if len(old.words) > _MAX_WORDS or any(word.lower in _ADDITIVE for word in new.words):
            return False
        if not self._compete(old, new, old_kind, new_kind):
            return False
        judge = self._meanings.judge
        backward, forward = judge(new.text, old.text), judge(old.text, new.text)
        differ = _topic(old) - _topic(new) and _topic(new) - _topic(old)
        renumbered = _numbers(old) and _numbers(new) and _numbers(old) != _numbers(new)
        # A changed number is enough to replace only an instruction or an attribute. Other facts,
        # such as two weekly classes or two trips, may both be true.
        if renumbered and (new_kind in ("instruction", "attribute") or old.slot):
            return True
        if marks_change(new.words) or (old.slot and new.slot):
            # Check for negation here, since the NLI model says that "no longer allergic" entails
            # "allergic".
            denies = _topic(old) == _topic(new) and new.is_negative and not old.is_negative
            return bool(differ) or denies or backward.entails < 0.5
        return max(backward.contradicts, forward.contradicts) > _NLI_THRESHOLD

    def _compete(self, old: _Sentence, new: _Sentence, old_kind: str, new_kind: str) -> bool:
        """Return whether two sentences compete, so that at most one can be true.

        Rules decide this, since the NLI model would call any two preferences contradictory.
        """
        ours, theirs = _topic(old), _topic(new)
        if old_kind == "instruction":
            verbs = [stems(w for w in s.words if w.tag == "VERB") for s in (old, new)]
            return bool(verbs[0] & verbs[1]) and (ours <= theirs or theirs <= ours)
        if old.slot and new.slot:
            head = old.words[(first_verb(old.words) or 1) - 1]
            single = "best" in old.slot or not self._meanings.is_person(head.lemma)
            return single and (old.slot <= new.slot or new.slot <= old.slot)
        if ours and theirs and (ours <= theirs or theirs <= ours):
            # One topic contains the other. They compete if the topics are equal or the attitude
            # changed. Otherwise one only refines the other, as "green tea" refines "tea".
            return ours == theirs or _attitude(old) != _attitude(new)
        titles = all([w.tag for w in s.words[1:3]] == ["AUX", "DET"] for s in (old, new))
        if (old_kind == new_kind == "role" and titles) or _same_but_for_place(old.words, new.words):
            return not old.is_negative and not new.is_negative
        if not marks_change(new.words):
            return False
        tastes = {"preference", "habit"}
        if old_kind != new_kind and not {old_kind, new_kind} <= tastes:
            return bool(ours & theirs)
        if new.is_negative or old.is_negative:
            return bool(ours & theirs)
        # "Now I like coffee" adds a preference, whereas "now I drink coffee" replaces a habit.
        exclusive = new_kind != "preference" or any(
            {word.lower, word.lemma} & _EXCLUSIVE or word.tag == "POSS" for word in new.words
        )
        likeness = self._meanings.likeness
        pairs = [(a, b) for a in ours - old.slot - theirs for b in theirs - new.slot - ours]
        frames = [
            stems(w for w in s.words if w.tag == "VERB" or w.is_calendar) - {"day"}
            for s in (old, new)
        ]
        min_similarity = (
            _MIN_SIMILARITY_SAME_CONTEXT
            if frames[0] & frames[1] - lexicon.FEELINGS
            else _MIN_SIMILARITY
        )
        return exclusive and any(likeness(a, b) >= min_similarity for a, b in pairs)


def _sentence(fact: Fact, entity_index: EntityIndex) -> _Sentence:
    """Parse a fact's text, with the placeholder name "Sam" for any id of its subject."""
    subject = entity_index.members(fact.subject_id) if fact.subject_id else []
    text = ENTITY_TAG.sub(
        lambda m: "Sam" if m[1] in subject else entity_index.display(m[1]), fact.text
    )
    text = text.split(': "', 1)[-1].rstrip('"') if fact.kind == "instruction" else text
    return _Sentence(text, tuple(parse(text, ["Sam"])))


def _topic(sentence: _Sentence) -> set[str]:
    """Return the stems of the nouns and adjectives, without times and states like "fond of"."""
    words = [word for word in sentence.words if word.tag != "ADV"]
    states = {w for before, w in pairwise(words) if before.tag in ("AUX", "NEG")}
    followed = {w for w, after in pairwise(words) if after.tag == "PREP"}
    return stems(
        word
        for word in sentence.values
        if not word.is_calendar and word.tag != "NUM" and word not in states & followed
    )


def _numbers(sentence: _Sentence) -> set[str]:
    return {w.lemma for w in sentence.values if w.tag == "NUM" or w.lemma in lexicon.WEEKDAYS}


def _attitude(sentence: _Sentence) -> tuple[bool, set[str]]:
    return sentence.is_negative, stems(sentence.words) - _topic(sentence)


def _same_but_for_place(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """Return whether two sentences differ only in a place, as "lives in Porto/Leeds" do."""

    def frame(words: Sequence[Word]) -> tuple[str, ...]:
        lemmas = [word.lemma for word in words if word.tag != "ADV"]
        if lemmas[1:4] == ["have", "move", "to"] and words[4:5] and words[4].tag == "NAME":
            return lemmas[0], "live", "in"
        return tuple(lemmas[:3]) if lemmas[2:3] in (["in"], ["at"]) and lemmas[1] != "be" else ()

    return bool(frame(old)) and frame(old) == frame(new)
