"""What went wrong in the robot's tasks and why, or that nothing did."""

import re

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
from robomem.reasoning.trained.own_tasks.matching import Matches
from robomem.reasoning.trained.own_tasks.reports import asks_whether, cause, judged, listed, one
from robomem.reasoning.trained.own_tasks.telling import brief, clause, told
from robomem.records.answers import Answer
from robomem.records.tasks import Task

_ASKS_WHY = re.compile(r"\b(why|how come)\b", re.IGNORECASE)


@from_tasks()
def trouble(case: Case, found: Matches) -> Answer | None:
    tasks = found.tasks
    if asks_whether(case) and asks_for_one(case):
        tasks = list(filter(None, [chosen(case, tasks)]))
    elif asks_whether(case):
        tasks = of_latest_day(case, tasks)
    if not tasks:
        return None
    # "Did you finish everything?" is the opposite of "Did anything go wrong?".
    asks_all_well = case.marks("success")
    # A step that failed was a problem, even if a second try saved the task.
    weighed = tasks if asks_all_well else [s for t in tasks for s in found.log.with_steps(t)]
    wrong = tasks if found.is_mishap else found.log.outermost([*filter(has_gone_wrong, weighed)])
    if wrong:
        wrong = sorted(wrong, key=lambda task: task.time, reverse=True)
        return judged(case, _failures(case, found, wrong), not asks_all_well)
    if asks_all_well and (running := [task for task in tasks if task.is_open]):
        return judged(case, listed(case, found, running), False)
    if _ASKS_WHY.search(case.question):  # "Why did it take so long?"
        if not (remark := tasks[0].reason):
            return None
        text = f"{told(case, tasks[0])}: {telling.quoted(remark)}"
        return telling.answer(case, text, remark, tasks[:1], found.confidence)
    text = "I noted no problem" + (f": {told(case, tasks[0])}" if len(tasks) == 1 else "")
    answer = telling.answer(case, text, "nothing", tasks, facts.SILENCE_CONFIDENCE, count=0)
    return judged(case, answer, asks_all_well)


def _failures(case: Case, found: Matches, wrong: list[Task]) -> Answer:
    wanted = found.description
    is_pointed = _ASKS_WHY.search(case.question) or (wanted.verb and wanted.thing)
    if asks_for_one(case) or (is_pointed and not case.window):
        wrong = [chosen(case, wrong) or wrong[0]]
    if len(wrong := of_latest_day(case, wrong)) == 1:
        answer = one(case, found, wrong[0])
        return replace(answer, value=cause(found, wrong[0]) or answer.value)
    aims = [brief(case, task) for task in wrong[::-1]]
    causes = [cause(found, task) for task in wrong[::-1]]
    parts = zip(wrong[::-1], aims, causes, strict=True)
    full = [clause(task, aim) + (f" ({why})" if why else "") for task, aim, why in parts]
    terse = [f"{aim} ({why})" if why else aim for aim, why in zip(aims, causes, strict=True)]
    # The more there is to tell, the less is said of each.
    forms = (("I", full), ("I could not", terse), ("I could not", aims))
    lead, items = next((form for form in forms if telling.fits(form[1], 24)), forms[-1])
    text, value = f"{lead} {telling.fitted(items, 25)}", ", ".join(dict.fromkeys(full))
    return telling.answer(case, text, value, wrong, found.confidence, count=len(wrong))
