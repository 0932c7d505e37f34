"""Words the robot's tasks briefly enough to be said aloud."""

import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from robomem.language.verb_forms import inflected, is_order
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.records.answers import Answer
from robomem.records.base import Record
from robomem.records.tasks import NAVIGATE, Task

#: The most words of a list, and the most characters of a goal or a reason.
_LIST_WORDS, _QUOTED_CHARACTERS = 26, 90
_MAX_CITED = 20
#: The verb for driving somewhere.
GO = "go"


def verb_of(task: Task) -> str:
    return GO if task.action == NAVIGATE else task.action_words


def quoted(text: str) -> str:
    return textwrap.shorten(text, _QUOTED_CHARACTERS, placeholder=" ...").rstrip(".")


def brief(case: Case, task: Task, with_spot: bool = False) -> str:
    """Return the verb with its thing or else its place, as in "water the ferns"."""
    phrases, place_id = case.snapshot.phrases, task.last_place_id
    thing = phrases.mention(task.entity_id) if task.entity_id else ""
    if task.action == NAVIGATE and (thing or place_id):
        return f"go to {thing or phrases.mention(place_id or '')}"
    if not thing and task.goal and is_order(task.goal) and not (with_spot or place_id):
        return quoted(task.goal)
    if place_id and coverage(phrases.display(place_id), thing) == 1:
        place_id = None
    on = task.on if task.effect != "pick" else None
    spot = phrases.spot(on, (), place_id) if with_spot or not thing else ""
    return " ".join(filter(None, (verb_of(task), thing, spot)))


def aim(case: Case, task: Task) -> str:
    """Return what the task was to do, in its planner's own words if those are an order."""
    if not (task.goal and is_order(task.goal)):
        return brief(case, task, with_spot=True)
    return quoted(task.goal[0].lower() + task.goal[1:])


def clause(task: Task, order: str) -> str:
    """Return what follows "I": "fed the cat", "failed to feed the cat"."""
    if task.outcome == "succeeded":
        return inflected(order, "past") or f"managed to {order}"
    if task.outcome == "running":
        return f"am {inflected(order, 'ing') or f'trying to {order}'}"
    return f"failed to {order}" if task.outcome == "failed" else f"did not get to {order}"


def told(case: Case, task: Task) -> str:
    return f"I {clause(task, brief(case, task, with_spot=True))}"


def cause(task: Task) -> str | None:
    """Return why a task did not succeed, as far as that is known."""
    if task.outcome in ("cancelled", "interrupted"):
        return f"it was {task.outcome}" + (f", as {quoted(task.reason)}" if task.reason else "")
    return quoted(task.reason) if task.reason else None


def day_of(case: Case, time: datetime) -> str:
    local = time.astimezone(case.snapshot.zone)
    date = f"{local:%A} {local.day} {local:%B}"
    days = (case.now.date() - local.date()).days
    if days in (0, 1):
        return f"{('today', 'yesterday')[days]} ({date})"
    return f"on {date}" + (f" {local.year}" if local.year != case.now.year else "")


def clock_of(case: Case, time: datetime) -> str:
    return f"{time.astimezone(case.snapshot.zone):%H:%M}"


def moment(case: Case, time: datetime) -> str:
    return f"{day_of(case, time)} at {clock_of(case, time)}"


def briefly_when(case: Case, time: datetime) -> str:
    is_today = case.snapshot.date_of(time) == case.now.date()
    return f"at {clock_of(case, time)}" if is_today else day_of(case, time).partition(" (")[0]


def fits(items: Iterable[str], most_words: int) -> bool:
    """Return whether `fitted` can keep all the items."""
    return sum(len(item.replace(" the ", " ").split()) for item in set(items)) < most_words


def fitted(items: Iterable[str], most_words: int = _LIST_WORDS) -> str:
    """Join the items. If they are too long, drop their articles, and then the earliest items."""
    kept = list(dict.fromkeys(items))
    if sum(len(item.split()) for item in kept) >= most_words:
        kept = [item.replace(" the ", " ") for item in kept]
    total = len(kept)

    def joined() -> str:
        parts = [*kept, f"{total - len(kept)} more"] if len(kept) < total else kept
        return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))

    while len(kept) > 1 and len(joined().split()) > most_words:
        del kept[0]
    return joined()


def answer(
    case: Case, text: str, value: str, records: Sequence[Record], confidence: float, **fields: Any
) -> Answer:
    """Return an answer that cites the records. The first gives its time, place and entity."""
    snapshot, main = case.snapshot, records[0]
    hits = tuple(map(snapshot.hit, records[:_MAX_CITED]))
    entity_id = getattr(main, "entity_id", None)
    place = snapshot.place_name(main.last_place_id) if isinstance(main, Task) else hits[0].place
    fields.setdefault("time", main.time)
    return Answer(
        status="answered",
        answer=wording.sentence(text),
        value=value,
        confidence=round(confidence, 3),
        entities=(snapshot.ref(entity_id),) if entity_id else (),
        evidence=hits,
        place=place,
        **fields,
    )
