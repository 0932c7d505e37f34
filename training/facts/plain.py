"""Multiplies the corpus's facts into short, plain statements, by the patterns in `plain.txt`."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from robomem.language.stems import lemmas
from robomem.memory.facts import notation
from robomem.records.predicates import PREDICATES
from robomem.records.statements import Statement
from robomem.records.text_models import Line
from training.facts.corpus import FOLDER, Conversation

_INTRODUCTIONS = ("Hello, I'm {}. ", "My name is {} and ", "Oh, ", "By the way, ")
_INTRODUCED_SHARE, _NOTE_SHARE = 0.15, 0.3


def plain_statements(
    conversations: Sequence[Conversation], count: int, rng: random.Random
) -> list[Conversation]:
    """Return `count` conversations of one line for each pattern."""
    told = defaultdict(list)
    for statement in (s for c in conversations for each in c.statements for s in each):
        if statement.polarity == "positive" and "'s" not in statement.value:
            told[statement.predicate].append(replace(statement, when=None))
    names = sorted({line.speaker for c in conversations for line in c.lines if line.speaker})
    rows = (FOLDER / "plain.txt").read_text(encoding="utf-8").splitlines()
    patterns = [row.split(": ", 1) for row in rows if not row.startswith("#")]
    return [
        _filled(verb, sentence, rng.choice(told[verb.split()[-1]]), rng.sample(names, 2), rng)
        for verb, sentence in patterns * count
    ]


def _filled(
    verb: str, sentence: str, fact: Statement, names: Sequence[str], rng: random.Random
) -> Conversation:
    (speaker, other), party = names, PREDICATES[fact.predicate].subject
    is_personal = party in ("person", "either")
    subject = (other if "{s}" in sentence else speaker) if is_personal else fact.subject
    first, _, rest = fact.value.partition(" ")
    base = f"{lemmas(first).get('VERB', first)} {rest}".strip()
    text = sentence.format(s=subject, v=fact.value, q=fact.qualifier, base=base)
    text = text[0].upper() + text[1:]
    if subject == speaker and rng.random() < _INTRODUCED_SHARE:
        text = rng.choice(_INTRODUCTIONS).format(speaker) + text
    is_note = sentence.startswith("{s}") and rng.random() < _NOTE_SHARE
    stated = notation.parse(f"{subject} | {verb} {fact.qualifier or ''} | {fact.value}")
    return Conversation("", [Line(None if is_note else speaker, text, not is_note)], [[stated]])
