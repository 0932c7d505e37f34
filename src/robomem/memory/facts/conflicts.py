"""Decides whether a later fact repeats an earlier one, replaces it, or is independent of it."""

import re
from typing import Literal

from robomem.language.stems import content_stems
from robomem.records.facts import Fact
from robomem.records.predicates import PLACEMENTS, PREDICATES
from robomem.store.entity_index import EntityIndex

FactRelation = Literal["repeats", "replaces"] | None

_ARTICLE = re.compile(r"\b(?:the|an?) ")
#: Stems leave these out, but "before nine" is not "after nine".
_TELLING_PREPOSITION = re.compile(r"\b(?:before|after|until|above|below|under|over|on$|in$)\b")


def relation(earlier: Fact, later: Fact, entity_index: EntityIndex) -> FactRelation:
    """Return how `later` relates to `earlier`. Both must have the same `subject_id`, or none."""
    if earlier.kind != later.kind:
        return None
    if earlier.predicate not in PREDICATES or later.predicate not in PREDICATES:
        # A fact of format 1 has only its sentence. A thing is in one place at a time, though.
        is_same = _exact(earlier.text, entity_index) == _exact(later.text, entity_index)
        return "repeats" if is_same else "replaces" if later.kind in PLACEMENTS else None
    if _slot(earlier, entity_index) != _slot(later, entity_index):
        return None
    found = _relation_of_values(earlier, later, entity_index)
    # Hearsay does not override what a person said about themselves.
    return None if found == "replaces" and later.hearsay and not earlier.hearsay else found


def _relation_of_values(earlier: Fact, later: Fact, entity_index: EntityIndex) -> FactRelation:
    rule = PREDICATES[later.predicate or ""].replaces
    old, new = _value_stems(earlier, entity_index), _value_stems(later, entity_index)
    was_so, is_so = earlier.polarity == "positive", later.polarity == "positive"
    if was_so and not is_so:
        # An ending is told loosely: "I've stopped swimming" ends "swims on Fridays".
        overlaps = 2 * len(old & new) > min(len(old), len(new))
        return "replaces" if new <= old or (later.polarity == "ended" and overlaps) else None
    if is_so and not was_so:
        # "Open the door" does not withdraw "Never open the door to strangers".
        is_resumed = earlier.polarity == "ended" and new <= old
        return "replaces" if new == old or not old or is_resumed else None
    is_same_time = _is_same_time(earlier, later)
    if is_so and rule == "always":
        # Every word counts here, as "on the bed" is not "under the bed".
        values = {_exact(fact.value or "", entity_index) for fact in (earlier, later)}
        return (
            "repeats"
            if len(values) == 1 and is_same_time and earlier.day == later.day
            else "replaces"
        )
    is_change = is_so and later.replaces
    # "Now I work at the bakery" ends the other jobs, even if that one was known.
    if is_change and rule == "marked" and not earlier.replaces:
        return "replaces"
    # A telling with other words or another time is a new fact, so that those are not lost.
    if new == old and is_same_time and _prepositions(earlier) == _prepositions(later):
        return "repeats"
    has_same_verb = _verb(earlier) == _verb(later)
    is_rival = rule == "marked" or (rule == "same_verb" and has_same_verb)
    return "replaces" if is_change and is_rival else None


def _is_same_time(earlier: Fact, later: Fact) -> bool:
    if earlier.expires and earlier.expires < later.time:
        return False
    return later.when is None or content_stems(later.when) == content_stems(earlier.when or "")


def _prepositions(fact: Fact) -> list[str]:
    return _TELLING_PREPOSITION.findall((fact.value or "").casefold())


def _slot(fact: Fact, entity_index: EntityIndex) -> tuple[object, ...]:
    subject = content_stems(entity_index.render(fact.subject or ""))
    return subject, fact.predicate, content_stems(fact.qualifier or "")


def _value_stems(fact: Fact, entity_index: EntityIndex) -> frozenset[str]:
    if fact.value_id:
        return frozenset([entity_index.canonical(fact.value_id)])
    words = entity_index.render(fact.value or "")
    return content_stems(words) or frozenset(words.split())


def _verb(fact: Fact) -> frozenset[str]:
    return content_stems((fact.value or "").partition(" ")[0])


def _exact(text: str, entity_index: EntityIndex) -> str:
    return _ARTICLE.sub("", entity_index.render(text).casefold()).strip(" .")
