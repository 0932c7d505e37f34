"""Where the robot did its tasks, where it put things, and where it took them from."""

from datetime import timedelta

from robomem.reasoning.trained import whereabouts
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.asking import (
    asks_for_one,
    carried_out,
    chosen,
    from_tasks,
    of_latest_day,
)
from robomem.reasoning.trained.own_tasks.matching import Matches
from robomem.reasoning.trained.own_tasks.telling import briefly_when, told
from robomem.reasoning.trained.own_tasks.transit import carries
from robomem.recall import presence, wording
from robomem.records.answers import Answer
from robomem.records.observations import Sighting
from robomem.records.tasks import Task

#: Someone may have moved a thing between its last sighting and the task.
_EARLIER_SIGHTING_CONFIDENCE = 0.6


def _spot(case: Case, task: Task) -> str:
    return case.snapshot.phrases.spot(task.on, (), task.last_place_id)


def _where_it_is(case: Case) -> Rounds[Answer]:
    """The robot has no record of moving the thing, but may have seen it."""
    return (yield from whereabouts.where(case.as_kind("where")))


@from_tasks(_where_it_is, asks_place=True)
def put_or_taken(case: Case, found: Matches) -> Answer | None:
    effect = "put" if case.plan.kind == "put" else "pick"
    tasks = found.with_steps
    # "Where did you put it?" and "Where did you put the shopping?" are about a task's steps.
    if not (found.description.thing and any(task.effect == effect for task in tasks)):
        jobs = found.tasks if found.description or case.window else found.tasks[:1]
        tasks = [step for job in jobs for step in found.log.with_steps(job)[::-1]]
    placed = [task for task in tasks if task.succeeded and _spot(case, task)]
    handled = [task for task in placed if task.effect == effect]
    # A planner may report a whole move, or a search, as one task with no effect.
    if effect == "put":
        whole = [task for task in placed if task.effect is None and task.on]
    else:
        whole = [task for task in tasks if task.succeeded and task.entity_id]
        whole = [task for task in whole if task in found.with_steps] or whole
        searches = [task for task in whole if _spot(case, task) and not carries(case, task)]
        carried = [task for task in whole if carries(case, task)]
        # A search tells where a move began only if it was part of that move.
        within = found.log.with_steps(found.log.outermost(whole)[0]) if whole else []
        whole = [task for task in searches if task in within] or carried
    if (task := chosen(case, handled or whole)) is None:
        return None
    if effect == "pick" and carries(case, task):  # Its place is where the thing was taken to.
        return _seen_before(case, task)
    phrases, spot = case.snapshot.phrases, _spot(case, task)
    thing = phrases.mention(task.entity_id) if task.entity_id else "it"
    # "The shopping" may have been put away in several steps.
    parts = [each for each in handled if each.parent_id == task.parent_id and task.parent_id]
    if len({each.entity_id for each in parts}) > 1:
        items = [told(case, each).removeprefix("I ") for each in parts[::-1]]
        text = f"I {telling.fitted(items)}"
        return telling.answer(case, text, ", ".join(items), parts, found.confidence)
    text = f"I put {thing} {spot}" if effect == "put" else f"I found {thing} {spot}"
    text += f" {briefly_when(case, task.last_time)}"
    fields = {"on": task.on, "position": task.position}
    return telling.answer(case, text, spot, [task], found.confidence, **fields)


def _seen_before(case: Case, task: Task) -> Answer:
    snapshot, thing_id = case.snapshot, task.entity_id or ""
    seen = presence.last_presence(snapshot, thing_id, until=task.time - timedelta(microseconds=1))
    text = f"I did not note where I took {snapshot.phrases.mention(thing_id)} from"
    if not (
        isinstance(seen, Sighting)
        and not seen.is_held
        and (spot := snapshot.phrases.spot(seen.on, seen.near, seen.place_id))
    ):
        return Answer(status="unknown", answer=wording.sentence(text))
    text += f", but before that it was {spot} {briefly_when(case, seen.time)}"
    return telling.answer(case, text, spot, [seen, task], _EARLIER_SIGHTING_CONFIDENCE)


@from_tasks()
def where(case: Case, found: Matches) -> Answer | None:
    tasks = of_latest_day(case, carried_out(case, found))
    if asks_for_one(case) or (found.is_mishap and not case.window):
        tasks = list(filter(None, [chosen(case, tasks)]))
    snapshot = case.snapshot
    spots: dict[str, Task] = {}
    for task in tasks[::-1]:
        steps = [] if case.marks("failure") else found.log.with_steps(task)
        placed = [s for s in steps if _spot(case, s) and (s is task or s.succeeded)]
        for each in placed or [t for t in (task, *found.log.above(task)) if _spot(case, t)][:1]:
            spots.setdefault(_spot(case, each), each)
        if not placed and task.entity_id and not found.description.thing and not task.place_id:
            spots.setdefault(snapshot.phrases.mention(task.entity_id), task)  # "Mop the hall."
    if not spots:
        return None
    if len(spots) > 1:
        spots = {snapshot.phrases.in_place(t.last_place_id) or spot: t for spot, t in spots.items()}
    text = telling.fitted(spots)
    return telling.answer(case, text, wording.listed([*spots]), [*spots.values()], found.confidence)
