"""Why the robot did a task, for whom, how, and how it knew what it needed to."""

from robomem.language.stems import content_stems
from robomem.reasoning.trained import facts, whereabouts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.asking import (
    asks_for_one,
    carried_out,
    chosen,
    found_tasks,
    from_tasks,
)
from robomem.reasoning.trained.own_tasks.matching import Matches
from robomem.reasoning.trained.own_tasks.telling import aim, brief, clause, told
from robomem.reasoning.trained.presence import with_verdict
from robomem.reasoning.trained.review import read_from
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.verifier import drafted, verified
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.records.answers import Answer, Hit
from robomem.records.base import Record
from robomem.records.observations import ROBOT, Sighting
from robomem.records.outcomes import Trace
from robomem.records.tasks import Task

_MAX_READ_TASKS = 3


@from_tasks()
def why(case: Case, found: Matches) -> Answer | None:
    if (task := chosen(case, found.tasks)) is None:
        return None
    above = found.log.above(task)
    whole = above[-1] if above else task
    own = content_stems(brief(case, task, with_spot=True))
    parts = []
    if asker_id := found.log.asker_of(task):
        parts.append(f"{case.snapshot.phrases.mention(asker_id)} asked me to {_goal(case, whole)}")
    elif above:
        parts.append(f"it was a step in trying to {_goal(case, whole)}")
    # A goal says why only if it says more than the task's name.
    if task.goal and not content_stems(task.goal) <= own and (above or not parts):
        parts.append(f"my aim was to {_goal(case, task)}")
    if task.reason and (task.succeeded or found.is_mishap):
        parts.append(telling.quoted(task.reason))
    if not parts:
        return None
    text = "; ".join(parts)
    return telling.answer(case, text, text, [task, *above], found.confidence)


def _goal(case: Case, task: Task) -> str:
    text = aim(case, task)
    return text if not task.goal or coverage(task.goal, text) > 0.5 else f"{text} ({task.goal})"


@from_tasks()
def who_asked(case: Case, found: Matches) -> Answer | None:
    tasks = found.tasks
    if asks_for_one(case) or not case.window:
        tasks = list(filter(None, [chosen(case, tasks)]))
    asked = {task: person for task in tasks if (person := found.log.asker_of(task))}
    if not asked:
        return None
    names = list(dict.fromkeys(map(case.snapshot.phrases.mention, asked.values())))[::-1]
    text = f"{wording.listed(names)} asked me"
    text += f" to {brief(case, tasks[0])}" if len(tasks) == 1 else ""
    answer = telling.answer(case, text, ", ".join(names), [*asked], found.confidence)
    return with_verdict(answer, True) if facts.asks_yes_or_no(case) else answer


@from_tasks()
def for_whom(case: Case, found: Matches) -> Answer | None:
    """Name the person whom a task involves, or else the one who asked for it."""
    if (task := chosen(case, carried_out(case, found))) is None:
        return None
    snapshot, asker_id = case.snapshot, found.log.asker_of(task)
    whole = [*found.log.with_steps(task), *found.log.above(task)]
    ids = (i for each in whole for i in (each.entity_id, *each.involved_ids, *each.named_ids) if i)
    people = [i for i in ids if (known := snapshot.entity_index.get(i)) and known.kind == "person"]
    person = next((i for i in people if i != asker_id), None) or next(iter(people), asker_id)
    if person is None:
        return None
    name = snapshot.phrases.mention(person)
    text = f"{name}: I {clause(task, aim(case, task))}"
    return telling.answer(case, text, name, [task], found.confidence)


@from_tasks()
def how(case: Case, found: Matches) -> Answer | None:
    if (task := chosen(case, carried_out(case, found))) is None:
        return None
    if steps := found.log.steps(task):
        text = telling.fitted(clause(step, brief(case, step)) for step in steps)
        return telling.answer(case, f"I {text}", text, [task, *steps], found.confidence)
    return _read_detail(case, found, [task])


@from_tasks()
def detail(case: Case, found: Matches) -> Answer | None:
    """Have the reader answer from the words of the matching tasks alone."""
    tasks = carried_out(case, found)
    if not (found.description or asks_for_one(case)):  # "Which detergent did you use?"
        asked = content_stems(case.question)
        tasks = [t for t in tasks if asked & content_stems(f"{t.goal} {t.reason}")] or tasks
    one = chosen(case, tasks)
    is_one = one and (asks_for_one(case) or not case.window)
    return _read_detail(case, found, [one] if one and is_one else tasks[:_MAX_READ_TASKS])


def _read_detail(case: Case, found: Matches, tasks: list[Task]) -> Answer | None:
    family = (each for task in tasks for each in found.log.with_steps(task))
    hits = [case.snapshot.hit(task) for task in family]
    asks_if = facts.asks_yes_or_no(case)
    if not hits or (reading := read_from(case, "yesno" if asks_if else "fact", hits)) is None:
        return None
    text = reading.value.title() if asks_if else reading.value
    answer = verified(case, drafted(case, reading, text), reading.signs)
    return answer if answer.status == "answered" else None


def how_known(case: Case) -> Rounds[Answer]:
    """Give the evidence behind the answer that a task relied on, or behind a thing's place."""
    if refusal := unusable_time(case):
        return refusal
    # The verb and the place say what was known. The task that needed it may have other ones.
    found = yield from found_tasks(case, verb="", place="", person="")
    if found and (grounds := _grounds(case, found)):
        return grounds
    # What the robot knows now says nothing of what it went by then.
    if case.slot("thing") and not case.is_past:
        seen = yield from whereabouts.where(case.as_kind("where", "place"))
        records = case.snapshot.get(hit.id for hit in seen.evidence[:1])
        if seen.status == "answered" and records:
            text = _as_grounds(case, records[0])
            return telling.answer(case, text, text, records, seen.confidence)
    return unknown()


def _grounds(case: Case, found: Matches) -> Answer | None:
    if not case.is_past and found.description:  # "How do you know where it is?"
        return None
    # What an earlier fetch relied on is not the grounds of the latest one.
    latest = {task.action: task for task in found.tasks[::-1]}
    meant = [task for task in found.tasks if latest[task.action] is task]
    for task in meant if found.description else meant[:1]:
        if trace := _trace_meant(case, found, task):
            # No asker may be told a trace's words. Only its evidence is taken, and read as the
            # asker. The answer rested on the first piece, so no other can stand in for that.
            ids = [hit.id for hit in trace.answer.evidence]
            if not (records := case.snapshot.get(ids[:1])):
                return unknown()
            text = _as_grounds(case, records[0])
            cited = [*records, *case.snapshot.get(ids[1:]), task]
            return telling.answer(case, text, text, cited, found.confidence)
    return None


def _trace_meant(case: Case, found: Matches, task: Task) -> Trace | None:
    """Return the answer that the task relied on, and that is closest to the question."""
    family = (*found.log.with_steps(task), *found.log.above(task))
    traces = case.snapshot.store.get_many((i for t in family for i in t.answer_ids), Trace)
    if thing := found.description.thing:
        name = case.snapshot.display(task.entity_id) if task.entity_id else ""
        stems = content_stems(f"{thing} {name}")
        traces = [t for t in traces if stems & content_stems(f"{t.question} {t.answer.answer}")]
    return max(traces, key=lambda trace: coverage(trace.question, case.question), default=None)


def _as_grounds(case: Case, record: Record) -> str:
    hit: Hit = case.snapshot.hit(record)
    words, when = telling.quoted(hit.in_english), telling.briefly_when(case, hit.time)
    if isinstance(record, Task):
        return f"{told(case, record)} {when}"
    if isinstance(record, Sighting) and record.handler_id == ROBOT:
        return f"{words} {when}"
    if isinstance(record, Sighting):
        phrases = case.snapshot.phrases
        spot = phrases.spot(record.on, record.near, record.place_id)
        return " ".join(filter(None, ("I saw", phrases.mention(record.entity_id), spot, when)))
    if hit.type == "utterance":
        return f'{hit.speaker or "someone"} said {when}, "{words}"'
    return f"{hit.speaker} told me {when}: {words}" if hit.speaker else f"I noted {when}: {words}"
