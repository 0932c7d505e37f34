"""Verifies another policy's answer, by having the reader answer from the records that it cites."""

import re
from collections.abc import Sequence
from dataclasses import replace as changed

from msgspec.structs import replace

from robomem.language.spoken_numbers import in_digits
from robomem.reasoning.trained.case import Case, unknown
from robomem.reasoning.trained.evidence import as_line
from robomem.reasoning.trained.prompt import Task
from robomem.reasoning.trained.reading import ReaderAnswer, read
from robomem.reasoning.trained.timing import unread_time
from robomem.reasoning.trained.verifier import verified
from robomem.reasoning.trained.words import coverage
from robomem.records.answers import Answer, Hit

_TASKS: dict[str, Task] = {"list": "list", "count_list": "list", "when": "when", "ago": "when"}
#: The selector's probability that a cited record is given. The selector's best lines get as much.
_CITED_PROBABILITY = 0.6
_MIN_AGREEMENT = 0.5
_NEGATION = re.compile(r"\b(no|not|never)\b|n't\b", re.IGNORECASE)


def reviewed(case: Case, answer: Answer, exact: Answer | None) -> Answer:
    """Return the answer with its confidence, or `unknown`. `exact` is an operator's own answer."""
    checked = _checked(case, answer, exact)
    if checked.status == "answered" or not case.inquiry.choices:
        return checked
    return replace(
        answer, confidence=round(1 / len(case.inquiry.choices), 3), notice=checked.notice
    )


def _checked(case: Case, answer: Answer, exact: Answer | None) -> Answer:
    if unread := unread_time(case, answer.evidence):
        return unread
    value = answer.value or answer.answer
    if exact and exact.status == "answered" and _agree(value, exact.value or exact.answer):
        return replace(answer, confidence=exact.confidence)
    task = "yesno" if value.lower() in ("yes", "no") else _TASKS.get(case.plan.kind, "fact")
    if (reading := read_from(case, task, answer.evidence)) is None:
        return unknown()
    own = [reading.value]
    if case.plan.kind.startswith("count"):
        own += [str(len(reading.items)), in_digits(reading.value) or reading.value]
    if not any(_agree(value, each) for each in own):
        return unknown()
    return verified(case, answer, reading.signs)


def read_from(case: Case, task: Task, hits: Sequence[Hit]) -> ReaderAnswer | None:
    """Have the reader answer from some records alone, with no search."""
    lines = [as_line(case, hit) for hit in hits]
    logits = case.models("reranker").score(case.question, [line.text for line in lines])
    lines = [
        changed(line, probability=_CITED_PROBABILITY, relevance=logit)
        for line, logit in zip(lines, logits, strict=True)
    ]
    return read(case, task, lines)


def _agree(one: str, other: str) -> bool:
    """Return whether two values overlap, with no number or negation that sets them apart."""
    numbers = sorted((set(re.findall(r"\d+", text)) for text in (one, other)), key=len)
    if not numbers[0] <= numbers[1] or bool(_NEGATION.search(one)) != bool(_NEGATION.search(other)):
        return False
    return max(coverage(one, other), coverage(other, one)) > _MIN_AGREEMENT
