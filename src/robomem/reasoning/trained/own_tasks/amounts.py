"""When the robot did its tasks, in which order, for how long, how often, and to how many things."""

import re
from statistics import fmean

from robomem.language.calendar_words import CARDINAL, number
from robomem.language.stems import content_stems
from robomem.language.verb_forms import as_order, inflected, is_order
from robomem.reasoning.trained import counts, events, facts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.asking import (
    asks_for_one,
    by_outcome,
    carried_out,
    chosen,
    found_tasks,
    from_tasks,
    has_gone_wrong,
    of_latest_day,
)
from robomem.reasoning.trained.own_tasks.matching import Description, Matches, bearing_out, matching
from robomem.reasoning.trained.own_tasks.telling import brief, briefly_when, told, verb_of
from robomem.recall import wording
from robomem.recall.tasks import total_duration_s
from robomem.records.answers import Answer
from robomem.records.tasks import Task

_ASKS_AGE = re.compile(r"\b(ago|how long)\b", re.IGNORECASE)
#: A number, and the words that may say of what.
_AMOUNT = re.compile(rf"\b({CARDINAL})(?= (?:of (?:the )?\w+ )?(\w+(?: \w+)?))", re.IGNORECASE)


@from_tasks(events.when)
def when(case: Case, found: Matches) -> Answer | None:
    tasks, is_end = carried_out(case, found), case.marks("ended")
    if is_end:
        tasks = [task for task in tasks if not task.is_open]
    elif case.window and not (found.description or asks_for_one(case) or case.marks("failure")):
        tasks = tasks[-1:]  # "When did you start today?"
    if (task := chosen(case, tasks)) is None:
        return None
    time = task.last_time if is_end else task.time
    value = telling.moment(case, time)
    if _ASKS_AGE.search(case.question):
        days = (case.now.date() - case.snapshot.date_of(time)).days
        age = wording.duration((case.now - time).total_seconds())
        value = f"{wording.counted(days, 'day') if days > 1 else age} ago"
        text = f"{told(case, task)} {value}, {telling.moment(case, time)}"
    else:
        text = f"{told(case, task)}{', and ended' if is_end else ''} {value}"
    return telling.answer(case, text, value, [task], found.confidence, time=time)


@from_tasks(facts.fact)
def duration(case: Case, found: Matches) -> Answer | None:
    is_sum = case.marks("total") or (case.window and not asks_for_one(case))
    tasks = by_outcome(case, found) if is_sum else carried_out(case, found)
    if not (tasks := [task for task in tasks if task.duration_s]):
        return None
    if case.marks("usual"):
        tasks = [task for task in tasks if task.succeeded] or tasks
        seconds = fmean(task.duration_s or 0 for task in tasks)
        note = f" on average, over {wording.counted(len(tasks), 'time')}"
    elif is_sum and len(tasks) > 1:
        seconds = total_duration_s(tasks) or 0
        note = f" in all, over {wording.counted(len(tasks), 'task')}"
    elif (task := chosen(case, tasks)) is None:
        return None
    else:
        tasks, seconds = [task], task.duration_s or 0
        note = f" so far: {told(case, task)}"
        if task.outcome != "running":
            note = f": {told(case, task)} {briefly_when(case, task.time)}"
    value = wording.duration(seconds)
    return telling.answer(case, value + note, value, tasks, found.confidence, duration_s=seconds)


@from_tasks(counts.count)
def count(case: Case, found: Matches) -> Answer | None:
    tasks, wanted = by_outcome(case, found), found.description
    is_described = wanted.verb or wanted.thing
    if case.marks("tries"):  # The goes at one thing, and not those of other days.
        parents = {each.id for task in found.with_steps for each in found.log.above(task)}
        goes = [task for task in found.with_steps if task.id not in parents]
        tasks = of_latest_day(case, goes if is_described else tasks)
    # "How many times did you feed the cat?" does not count the times that it tried in vain.
    is_deeds = is_described and not (
        case.marks("tries") or case.marks("failure") or found.is_mishap
    )
    in_vain = [task for task in tasks if is_deeds and has_gone_wrong(task)]
    tasks = [task for task in tasks if task not in in_vain]
    text = wording.counted(len(tasks), "time" if is_described else "task")
    if in_vain:
        text += ", not counting attempts that failed"
    confidence = found.confidence if tasks else facts.SILENCE_CONFIDENCE
    cited = tasks or found.tasks or found.ever[:1]
    return telling.answer(case, text, str(len(tasks)), cited, confidence, count=len(tasks))


@from_tasks(facts.fact)
def amount(case: Case, found: Matches) -> Answer | None:
    """Add up the numbers that the tasks state, or else count their different things or places."""
    if case.marks("failure") and not found.is_mishap:
        return None  # No task states how many were left undone.
    log = found.log
    tasks = of_latest_day(case, [task for task in found.tasks if task.succeeded or task.reason])
    noun = content_stems(case.plan.slots.get("thing", ""))
    stated = {task: n for task in tasks if (n := _stated(case, found, task)) is not None}
    if stated:
        total = sum(stated.values())
        text = f"{total} {case.plan.slots['thing']}"
        return telling.answer(case, text, str(total), [*stated], found.confidence, count=total)
    done = [task for task in log.parts(tasks) if task.succeeded]
    ids = dict.fromkeys(filter(None, (task.entity_id or task.last_place_id for task in done[::-1])))
    if not ids or any(
        noun <= content_stems(name) and name.endswith("s")
        for name in map(case.snapshot.display, ids)
    ):
        return None  # "The plants" does not say how many.
    text = f"{len(ids)}: {telling.fitted(map(case.snapshot.phrases.mention, ids))}"
    return telling.answer(case, text, str(len(ids)), done, found.confidence, count=len(ids))


def _stated(case: Case, found: Matches, task: Task) -> int | None:
    """Return the number that the outcome gives for the deed, or else the one that was planned."""
    if not (task.succeeded or found.is_mishap):
        return None
    thing = case.plan.slots.get("thing", "")
    done = inflected(found.description.verb or verb_of(task), "past") or "handled"
    # A remark's number may count something else, as in "1 plate broke".
    for words in _numbers(task.reason, thing):
        if bearing_out(case, [task], f"I {done} {words} {thing}"):
            return number(words)
    if found.is_mishap:
        return None
    name = case.snapshot.display(task.entity_id) if task.entity_id else None
    return next(map(number, (*_numbers(task.goal, thing), *_numbers(name, thing))), None)


def _numbers(text: str | None, thing: str) -> list[str]:
    """Return the numbers that stand before the thing's noun."""
    noun = content_stems(thing)
    return [m[1].lower() for m in _AMOUNT.finditer(text or "") if noun & content_stems(m[2])]


def order(case: Case) -> Rounds[Answer]:
    """Compare two events by their tasks, if both are the robot's own."""
    names = [case.plan.slots.get(name, "") for name in ("a", "b")]
    is_own = all(names) and re.search(r"\byou\b", case.question, re.IGNORECASE)
    if is_own and not case.time.unread and (every := (yield from found_tasks(case))):
        sides = [matching(case, every.log, _event(name)) for name in names]
        tasks = [next(iter(side.tasks), None) for side in sides]
        if tasks[0] and tasks[1] and tasks[0].time != tasks[1].time:
            return _compared(case, tasks[0], tasks[1], min(side.confidence for side in sides))
    return (yield from events.order(case))


def _event(words: str) -> Description:
    verb, _, thing = as_order(words).partition(" ")
    return Description(verb, thing) if is_order(verb) else Description(thing=words)


def _compared(case: Case, a: Task, b: Task, confidence: float) -> Answer:
    kind, (first, last) = case.plan.kind, sorted((a, b), key=lambda task: task.time)
    if kind == "between":
        gap_s = max((last.time - first.last_time).total_seconds(), 0)
        value = wording.duration(gap_s)
        return telling.answer(case, value, value, [a, b], confidence, duration_s=gap_s)
    if kind in ("before", "after"):
        value = "yes" if (first is a) == (kind == "before") else "no"
        text = f"{value}, {told(case, first)} first"
        return telling.answer(case, text, value, [a, b], confidence)
    task, other = (first, last) if kind == "earlier" else (last, first)
    text = f"{told(case, task)} {'first' if task is first else 'last'}"
    return telling.answer(case, text, brief(case, task), [task, other], confidence)
