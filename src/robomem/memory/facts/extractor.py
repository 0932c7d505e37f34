"""Extracts facts on board. A small gate picks the lines that the reader then writes out as facts.

Both models were trained on the texts made here, so a change to those needs `make train`.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from robomem.language.stems import content_stems
from robomem.memory.facts import notation
from robomem.memory.facts.grounding import lines_needed
from robomem.records.statements import Statement
from robomem.records.text_models import Line, QuestionPlanner, Reader, Stretch

#: The gate's two classes, and the reader's reply for a line with no fact.
FACT, NO_FACT = "fact", "none"
SEPARATOR = " ; "
#: The reader calls the speaker this, which is one token whatever their name.
SPEAKER = "I"
MAX_EARLIER_LINES = 3
#: Neither extractor reads more of one turn.
MAX_TURN_CHARACTERS = 4000
#: The gate's probability times the reader's.
MIN_PROBABILITY = 0.4
_CHANGE = re.compile(r"\b(instead|these days|nowadays)\b|\bnow[.!]?$", re.IGNORECASE)
_STANDING = re.compile(
    r"\b(always|every\w*|each|any\w*|when\w*|if|before|after|until|only|keep|must|rule|now on"
    r"|in future|\w+days|\w+(night|morning|evening)s?|at night|robot)\b",
    re.IGNORECASE,
)
_ADDITION = re.compile(r"\b(also|too|as well|another|second)\b", re.IGNORECASE)
_MAX_LINE_CHARACTERS, _MAX_EARLIER_CHARACTERS = 320, 260


class OnboardExtractor:
    """A `FactExtractor`. `models` returns the model of a role, and loads it at first need."""

    def __init__(self, models: Callable[[str], Any]):
        self._models = models

    def extract(self, stretches: Sequence[Stretch]) -> list[list[Statement]]:
        found: list[list[Statement]] = [[] for _ in stretches]
        passed = [
            (index, part, probability)
            for index, stretch in enumerate(stretches)
            for part in _parts(stretch)
            if (probability := self.gate_probability(part)) >= MIN_PROBABILITY
        ]
        if passed:
            reader: Reader = self._models("reader")
            replies = reader.complete([reader_prompt(part) for _, part, _ in passed])
            for (index, part, probability), reply in zip(passed, replies, strict=True):
                # A longer reply is less likely, but its facts are not independent of each other.
                count = reply.text.count(SEPARATOR.strip()) + 1
                if probability * reply.probability ** (count**-0.5) >= MIN_PROBABILITY:
                    told = _statements_in(reply.text, part)
                    found[index] += (each for each in told if each not in found[index])
        return found

    def gate_probability(self, stretch: Stretch) -> float:
        gate: QuestionPlanner = self._models("fact_gate")
        verdict = gate.plan(gate_text(stretch))
        return verdict.probability if verdict.kind == FACT else 1 - verdict.probability


def gate_text(stretch: Stretch) -> str:
    before = stretch[-2].text[-_MAX_EARLIER_CHARACTERS // 3 :] if len(stretch) > 1 else ""
    return f"{stretch[-1].text} << {before}" if stretch[-1].is_speech else _shown(stretch[-1])


def reader_prompt(stretch: Stretch) -> str:
    earlier: list[str] = []
    for line in reversed(stretch[-MAX_EARLIER_LINES - 1 : -1]):
        if (room := _MAX_EARLIER_CHARACTERS - sum(map(len, earlier))) > 0:
            earlier.insert(0, _shown(replace(line, text=line.text[-max(room, 60) :])))
    return f"{' | '.join(earlier)} Facts in: {_shown(stretch[-1])}".lstrip()


def _statements_in(reply: str, stretch: Stretch) -> list[Statement]:
    """Return the facts of a reply that are well formed and in the talk's own words."""
    found, last = [], stretch[-1]
    for text in reply.split(SEPARATOR.strip()):
        with suppress(ValueError):
            found.append(_mended(_with_speaker(notation.parse(text), last.speaker), last.text))
    said = " ".join(line.text for line in stretch[-2:])
    found = [s for s in found if s.predicate != "must" or _is_standing(s, said)]
    return [statement for statement in found if lines_needed(statement, stretch) is not None]


def _is_standing(instruction: Statement, said: str) -> bool:
    """Return whether anything makes it more than an order for this one time."""
    is_rule = instruction.polarity != "positive" or instruction.replaces or _STANDING.search(said)
    return instruction.subject == "robot" and bool(is_rule)


def _with_speaker(statement: Statement, speaker: str | None) -> Statement:
    def named(words: str) -> str:
        if words != SPEAKER and not re.search(r"\bmy\b", words):
            return words
        if speaker is None:
            raise ValueError("the speaker is not known")
        return speaker if words == SPEAKER else re.sub(r"\bmy\b", lambda _: f"{speaker}'s", words)

    return replace(statement, subject=named(statement.subject), value=named(statement.value))


def _mended(statement: Statement, text: str) -> Statement:
    """Mend two slips of the reader: a change without its mark, and a qualifier said twice."""
    is_change = bool(_CHANGE.search(text)) and not _ADDITION.search(text)
    subject = statement.subject.removesuffix(f" {statement.qualifier}").removesuffix("'s")
    return replace(
        statement,
        subject=subject if content_stems(subject) else statement.subject,
        replaces=statement.replaces or (is_change and statement.polarity == "positive"),
    )


def _shown(line: Line) -> str:
    return f"{line.speaker or 'Someone'}: {line.text}" if line.is_speech else f"({line.text})"


def _parts(stretch: Stretch) -> Iterator[Stretch]:
    """Cut a long last line at its sentences, and yield each part after the lines before it."""
    *lines, last = stretch
    parts = [""]
    for sentence in re.split(r"(?<=[.!?])\s+", last.text[:MAX_TURN_CHARACTERS]):
        for piece in textwrap.wrap(sentence, _MAX_LINE_CHARACTERS):
            if len(parts[-1]) + len(piece) > _MAX_LINE_CHARACTERS:
                parts.append("")
            parts[-1] = f"{parts[-1]} {piece}".lstrip()
    for part in filter(None, parts):
        lines = [*lines, replace(last, text=part)]
        yield lines
