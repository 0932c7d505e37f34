"""Answers that report one task or several, and how they went."""

import re
from collections.abc import Sequence

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.asking import has_gone_wrong
from robomem.reasoning.trained.own_tasks.matching import Matches
from robomem.reasoning.trained.own_tasks.telling import aim, brief, briefly_when, clause, told
from robomem.reasoning.trained.presence import with_verdict
from robomem.records.answers import Answer
from robomem.records.tasks import Task

_ASKS_OPENLY = re.compile(r"\b(wh(at|ich|y|o|ere|en)\w*|how|tell|list|name|explain)\b", re.I)


def asks_whether(case: Case) -> bool:
    return facts.asks_yes_or_no(case) or not _ASKS_OPENLY.search(case.question)


def judged(case: Case, answer: Answer, is_so: bool) -> Answer:
    """Put "Yes" or "No" first, if the question asks for that."""
    return with_verdict(answer, is_so) if asks_whether(case) else answer


def one(case: Case, found: Matches, task: Task) -> Answer:
    text = f"I {clause(task, aim(case, task))}"
    why = cause(found, task) if has_gone_wrong(task) or found.is_mishap else None
    if why or not task.goal or found.description.place:
        text = told(case, task)
    when = "" if task.outcome == "running" else f" {briefly_when(case, task.time)}"
    sentence = f"{text}{when}: {why}" if why else f"{text}{when}"
    value = text.removeprefix("I ")
    return telling.answer(case, sentence, value, [task], found.confidence)


def cause(found: Matches, task: Task) -> str | None:
    """Return the task's own reason, and that of the step at which it failed."""
    steps = (step for step in found.log.with_steps(task)[:0:-1] if has_gone_wrong(step))
    reasons = (telling.cause(task), next(filter(None, map(telling.cause, steps)), None))
    return "; ".join(dict.fromkeys(filter(None, reasons))) or None


def listed(case: Case, found: Matches, tasks: Sequence[Task]) -> Answer:
    if len(tasks) == 1:
        return one(case, found, tasks[0])
    is_one_verb = bool(found.description.verb) and not found.description.place
    orders = [brief(case, task, is_one_verb) for task in tasks]
    if len(set(orders)) == 1:  # Only their goals tell them apart.
        orders = [aim(case, task) for task in tasks]
    items = list(map(clause, tasks, orders))[::-1]
    day = "" if case.window else briefly_when(case, tasks[0].time)
    lead = "I" if not day or day.startswith("at ") else f"{day} I"
    text, value = f"{lead} {telling.fitted(items)}", ", ".join(dict.fromkeys(items))
    return telling.answer(case, text, value, tasks, found.confidence, count=len(tasks))
