"""What all questions about tasks share: finding them, choosing among them, and having none."""

from collections.abc import Callable, Sequence
from dataclasses import replace as changed
from functools import wraps

from msgspec.structs import replace

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.own_tasks.grammar import asks_ever
from robomem.reasoning.trained.own_tasks.matching import Matches, TaskLog, described, matching
from robomem.reasoning.trained.presence import Route
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall.tasks import MAX_TASKS
from robomem.records.answers import Answer
from robomem.records.tasks import Task

#: Returns None if the tasks do not settle the question.
Teller = Callable[[Case, Matches], Answer | None]

_NO_RECORD = Answer(status="unknown", answer="I have no record of that among my tasks.")
_THE_ASKER = ("i", "me", "myself", "us", "we")
#: The reader is quick to take another task, or the mere sight of a thing, for the deed.
_NOT_TOLD = ("action", "sighting", "absence")


def from_tasks(
    otherwise: Route = facts.fact_or_verdict, asks_place: bool = False
) -> Callable[[Teller], Route]:
    """Make a route that answers from the matching tasks, or else by `otherwise` from talk.

    With `asks_place`, a sighting may answer too.
    """
    not_from = ("action",) if asks_place else _NOT_TOLD

    def make(teller: Teller) -> Route:
        @wraps(teller)
        def route(case: Case) -> Rounds[Answer]:
            if case.plan.slots.get("person", "").lower() in _THE_ASKER and not case.inquiry.asker:
                return Answer(status="unknown", answer="I do not know who is asking.")
            refusal = unusable_time(case)
            if not refusal and (found := (yield from found_tasks(case))):
                if found.ever and (answer := teller(case, found)):
                    cut = f"Only the latest {MAX_TASKS} tasks are weighed."
                    return replace(answer, notice=cut) if found.log.is_cut else answer
                if not found.description:
                    return _NO_RECORD
            if case.lacks_asker and not asks_place:
                return refusal or _NO_RECORD
            told = yield from otherwise(case)
            is_told = told.evidence and told.evidence[0].type not in not_from
            return told if is_told else refusal or _NO_RECORD

        return route

    return make


def found_tasks(case: Case, **changes: str) -> Rounds[Matches | None]:
    """Return the tasks that the question describes, or None if the robot has recorded none."""
    if (yield from case.ask("tasks")).status != "answered":
        return None
    return matching(case, TaskLog(case), changed(described(case), **changes))


def has_gone_wrong(task: Task) -> bool:
    return task.outcome not in ("succeeded", "running")


def by_outcome(case: Case, found: Matches) -> list[Task]:
    """Return the tasks with the outcome that the question asks for, if it asks for one."""
    if case.marks("failure"):
        return [task for task in found.tasks if has_gone_wrong(task)] or found.log.outermost(
            [task for task in found.with_steps if has_gone_wrong(task)]
        )
    return [task for task in found.tasks if task.succeeded or not case.marks("success")]


def carried_out(case: Case, found: Matches) -> list[Task]:
    """Return the tasks asked about, without the attempts that failed if others did not."""
    tasks = by_outcome(case, found)
    if not found.description or found.is_mishap:
        return tasks
    return [task for task in tasks if not has_gone_wrong(task)] or tasks


def chosen(case: Case, tasks: Sequence[Task]) -> Task | None:
    """Return the one that is meant of some tasks, given newest first. By default the latest."""
    timed = [task for task in tasks if task.duration_s and not task.is_open]
    if case.marks("longest") or case.marks("shortest"):
        pick = max if case.marks("longest") else min
        done = [task for task in timed if task.succeeded or pick is max]
        return pick(done or timed, key=lambda task: task.duration_s or 0, default=None)
    if (period := case.time.period) and period.since == period.until and tasks:
        then = period.since
        return min(tasks, key=lambda task: max(task.time - then, then - task.last_time))
    return next(iter(tasks[::-1] if case.marks("first") else tasks), None)


def asks_for_one(case: Case) -> bool:
    is_instant = bool((period := case.time.period) and period.since == period.until)
    return is_instant or any(map(case.marks, ("first", "last", "longest", "shortest")))


def of_latest_day(case: Case, tasks: Sequence[Task]) -> list[Task]:
    """Keep to the last day that has any, unless the question names a time or asks for all."""
    if case.window or case.marks("total") or asks_ever(case) or not tasks:
        return list(tasks)
    day = case.snapshot.date_of(tasks[0].time)
    return [task for task in tasks if case.snapshot.date_of(task.time) == day]
