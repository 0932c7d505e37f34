"""What the robot did, whether it did, and what it is doing."""

from msgspec.structs import replace

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.asking import (
    asks_for_one,
    chosen,
    from_tasks,
    has_gone_wrong,
    of_latest_day,
)
from robomem.reasoning.trained.own_tasks.grammar import asks_ever
from robomem.reasoning.trained.own_tasks.matching import Matches
from robomem.reasoning.trained.own_tasks.reports import judged, listed, one
from robomem.reasoning.trained.own_tasks.telling import aim, briefly_when, clause, told
from robomem.recall import wording
from robomem.records.answers import Answer


def _not_then(case: Case, found: Matches) -> Answer | None:
    """Answer "no" for a time without such a task, if the robot has recorded one at another."""
    if found.with_steps or not (period := case.time.period):
        return None
    earlier = [task for task in found.log.outermost(found.ever) if task.time < period.since]
    other = (earlier or found.ever)[0]
    text = f"I have no record of that {period.phrase}"
    if found.description:
        text += f". {told(case, other)} {briefly_when(case, other.time)}"
    answer = telling.answer(case, text, "nothing", [other], facts.SILENCE_CONFIDENCE, count=0)
    return verdict if (verdict := judged(case, answer, False)) != answer else None


@from_tasks()
def what(case: Case, found: Matches) -> Answer | None:
    """List the tasks, or those that succeeded."""
    wants_success = case.plan.kind == "succeeded"
    if not found.tasks:
        return _not_then(case, found)
    tasks = [task for task in found.tasks if task.succeeded or not wants_success]
    if not tasks:
        return judged(case, one(case, found, found.tasks[0]), False)
    if case.marks("last") and case.is_past:
        tasks = [task for task in tasks if task.outcome != "running"] or tasks
    if not asks_for_one(case):
        if found.description.verb and not found.is_mishap:  # "Which plants did you water?"
            tasks = found.log.parts(tasks)
            tasks = [task for task in tasks if not has_gone_wrong(task)] or tasks
        is_narrow = not found.description.verb and (
            found.description.person or found.description.thing
        )
        tasks = tasks if is_narrow else of_latest_day(case, tasks)
        return judged(case, listed(case, found, tasks), True)
    is_by_length = case.marks("longest") or case.marks("shortest")
    if (task := chosen(case, of_latest_day(case, tasks) if case.marks("first") else tasks)) is None:
        return None
    answer = one(case, found, task)
    if is_by_length and task.duration_s:
        text = f"{told(case, task)}, which took {wording.duration(task.duration_s)}."
        answer = replace(answer, answer=text, duration_s=task.duration_s)
    return judged(case, answer, True)


@from_tasks()
def whether(case: Case, found: Matches) -> Answer | None:
    if not found.tasks:
        return _not_then(case, found)
    done = [task for task in found.tasks if task.succeeded]
    # In a given time, or ever, one success is enough. Otherwise the latest attempt is meant.
    is_any = (asks_ever(case) or (case.window and found.description)) and not asks_for_one(case)
    if (task := chosen(case, (is_any and done) or found.tasks)) is None:
        return None
    return judged(case, one(case, found, task), task.succeeded or found.is_mishap)


@from_tasks()
def beside(case: Case, found: Matches) -> Answer | None:
    """Tell the task that came next after the one that is described, or just before it."""
    if not found.description or (anchor := chosen(case, found.tasks)) is None:
        return None
    log = found.log
    for each in (anchor, *log.above(anchor)):
        parent = log.above(each)[:1]
        peers = log.steps(parent[0]) if parent else log.jobs(log.tasks)[::-1]
        if case.plan.kind == "did_next":
            others = [task for task in peers if task.time > each.time]
        else:
            others = [task for task in peers[::-1] if task.time < each.time]
        if others:
            answer = one(case, found, others[0])
            return replace(answer, evidence=(*answer.evidence, case.snapshot.hit(anchor)))
    return None


@from_tasks()
def doing(case: Case, found: Matches) -> Answer | None:
    log = found.log
    running = [task for task in log.tasks if task.outcome == "running"]
    meant = log.outermost([task for task in found.ever if task.outcome == "running"])
    is_free = case.marks("success")  # "Are you free?" is the opposite of "Are you busy?".
    if not running:
        last = max(log.jobs(log.tasks), key=lambda task: task.last_time)
        text = f"I am doing nothing now. {told(case, last)} {briefly_when(case, last.time)}"
        return judged(
            case, telling.answer(case, text, "nothing", [last], found.confidence), is_free
        )
    task = (meant or log.outermost(running))[0]
    value = clause(task, aim(case, task)).removeprefix("am ")
    step = next((each for each in running if task in log.above(each)), None)
    where = case.snapshot.phrases.in_place(task.last_place_id)
    text = f"I am {value}" + (f" {where}" if where.rpartition(" ")[2] not in value else "")
    text += f", and just now {told(case, step)}" if step else ""
    cited = [task, step] if step else [task]
    return judged(
        case, telling.answer(case, text, value, cited, found.confidence), bool(meant) != is_free
    )
