"""How many times something happened. The reader judges each line alone, and code adds up."""

import math
from datetime import timedelta

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.evidence import as_line, gather
from robomem.reasoning.trained.prompt import PromptLine, ReaderPrompt
from robomem.reasoning.trained.reading import logit
from robomem.reasoning.trained.summaries import unfolded
from robomem.reasoning.trained.timing import fits_period, unusable_time
from robomem.reasoning.trained.verifier import verified
from robomem.recall import wording
from robomem.recall.operator_table import MAX_HITS
from robomem.records.answers import Answer

_MAX_QUERY_CHARACTERS = 500
_MAX_JUDGED, _MIN_JUDGED_PROBABILITY = 12, 0.015
#: If the least likely of the judged lines still count, there are probably more.
_TAIL = 3
#: Speech this soon after an event is about that event.
_SAME_OCCASION = timedelta(minutes=30)
_TOO_MANY = "That happened too often for me to count. Ask about a shorter time."


def count(case: Case) -> Rounds[Answer]:
    # "How often does it jam?" asks for a habit, and "...in the mornings?" for more than a window.
    if not case.is_past or (case.time.period and not case.past_period):
        return (yield from facts.fact(case))
    if refusal := unusable_time(case):
        return refusal
    lines = yield from gather(case, case.question)
    # A routine or a fact is no occasion of its own.
    likely = [line for line in lines if line.hit.type != "fact" and fits_period(case, line.hit)]
    verdicts = _verdicts(case, likely, {line.hit.id: line for line in lines})
    told = [line for line in likely if verdicts.get(line.text, 0.0) >= 0.5]
    if not told:  # Somebody may have stated the number.
        return (yield from facts.fact(case))
    if len(verdicts) == _MAX_JUDGED and sum([*verdicts.values()][-_TAIL:]) > _TAIL / 2:
        return unknown(_TOO_MANY)
    notes = [line.words for line in told if line.hit.type == "note"]
    if len(notes) > len(set(notes)):
        if (repeats := (yield from _repeats(case, sorted(set(notes))))) is None:
            return unknown(_TOO_MANY)
        told = list({line.hit.id: line for line in (*repeats, *told)}.values())
    occasions = _occasions(told)
    answer = Answer(
        status="answered",
        answer=wording.sentence(wording.counted(len(occasions), "time")),
        value=str(len(occasions)),
        count=len(occasions),
        evidence=tuple(line.hit for line in reversed(occasions[-_MAX_JUDGED:])),
    )
    sure = math.prod(max(probability, 1 - probability) for probability in verdicts.values())
    signs = {"task_count": 1.0, "answer": sure, "answer_odds": logit(sure), "copied": 1.0}
    return verified(case, answer, signs)


def _verdicts(
    case: Case, likely: list[PromptLine], by_id: dict[str, PromptLine]
) -> dict[str, float]:
    """Return, by their text, the probability that each of the first lines tells of an occasion."""
    question = case.past_period.rest if case.past_period else case.question
    prompts: dict[str, ReaderPrompt] = {}
    for line in likely:
        if len(prompts) < _MAX_JUDGED and line.probability >= _MIN_JUDGED_PROBABILITY:
            before = by_id.get(line.previous or "") if line.hit.type == "utterance" else None
            shown = [before, line] if before else [line]
            prompts.setdefault(line.text, ReaderPrompt("judge", question, shown, case.now))
    return {
        text: sum(reply.probability for reply in replies if reply.text.lower() == "yes")
        for text, replies in zip(prompts, case.read(list(prompts.values()), 2), strict=True)
    }


def _repeats(case: Case, notes: list[str]) -> Rounds[list[PromptLine] | None]:
    """Return every note with these words, as a program may note one event many times.

    None if they could not all be found.
    """
    query, types = " ".join(notes)[:_MAX_QUERY_CHARACTERS], ["note", "summary"]
    hits = yield from case.call(
        "search", text=query, k=MAX_HITS, types=types, rerank=False, **case.window
    )
    if hits is None or (len(hits) == MAX_HITS and hits[-1].text in notes):
        return None
    lines = (as_line(case, hit) for hit in unfolded(case.snapshot, hits))
    return [line for line in lines if line.words in notes and fits_period(case, line.hit)]


def _occasions(lines: list[PromptLine]) -> list[PromptLine]:
    found: list[PromptLine] = []
    for line in sorted(lines, key=lambda line: line.time):
        is_soon = bool(found) and line.time - found[-1].time < _SAME_OCCASION
        if not (is_soon and {line.hit.type, found[-1].hit.type} != {"note"}):
            found.append(line)
    return found
