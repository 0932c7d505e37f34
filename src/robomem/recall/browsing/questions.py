"""The questions that were asked lately, with their answers and whether those proved right."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.recall.browsing.items import Item, Page, Tag, items_for, page_of, tags, with_items
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.ids import make_id
from robomem.records.outcomes import Outcome, Trace
from robomem.store.scope import Scope

_QUESTIONS_PER_PAGE = 10

QuestionChoice = Literal["all", "unjudged", "right", "wrong"]


class IllustratedAnswer(msgspec.Struct, frozen=True):
    answer: Answer
    entities: tuple[Tag, ...]
    evidence: tuple[Item, ...]


class Question(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    time: datetime
    text: str
    asker: str | None
    choices: tuple[str, ...]
    result: IllustratedAnswer
    #: Whether a user marked the answer right. None if it has no mark.
    mark: bool | None
    #: A planner's latest report on the answer.
    report: Outcome | None


def mark_id(robot: str, answer_id: str) -> str:
    """Return the id of the outcome that holds a user's mark. An answer has at most one."""
    return make_id("outcome", "mark", robot, answer_id)


def illustrated(snapshot: Snapshot, answer: Answer) -> IllustratedAnswer:
    entities = tags(snapshot, (entity.id for entity in answer.entities))
    return IllustratedAnswer(answer, entities, items_for(snapshot, answer.evidence))


def questions_page(snapshot: Snapshot, choice: QuestionChoice, number: int) -> Page[Question]:
    """Return a page of questions, newest first. The latest outcome says if one is right."""
    store = snapshot.store
    held = {} if choice == "all" else {o.answer_id: o.held for o in store.select(Outcome)}
    if choice in ("right", "wrong"):
        judged = store.get_many((i for i in held if held[i] == (choice == "right")), Trace)
        traces = sorted(judged, key=lambda trace: trace.time, reverse=True)
        total = len(traces)
    else:
        # A memory holds thousands of traces, and they are large, so read no further than the page.
        total = store.count(Scope([Trace])) - len(store.get_many(held))
        latest = store.select(
            Trace, newest_first=True, limit=number * _QUESTIONS_PER_PAGE + len(held)
        )
        traces = [trace for trace in latest if trace.id not in held]
    page = page_of(range(total), number, _QUESTIONS_PER_PAGE)
    shown = traces[(page.number - 1) * _QUESTIONS_PER_PAGE :][:_QUESTIONS_PER_PAGE]
    return with_items(page, (question(snapshot, trace) for trace in shown))


def question(snapshot: Snapshot, trace: Trace) -> Question:
    store = snapshot.store
    outcomes = {o.id: o for o in store.select(Outcome, about=[trace.id]) if o.answer_id == trace.id}
    mark = outcomes.pop(mark_id(store.robot, trace.id), None)
    is_id = snapshot.entity_index.get(trace.asker or "") is not None
    return Question(
        id=trace.id,
        time=trace.time,
        text=trace.question,
        asker=snapshot.display(trace.asker) if trace.asker and is_id else trace.asker,
        choices=trace.choices,
        result=illustrated(snapshot, trace.answer),
        mark=mark.held if mark else None,
        report=next(reversed(outcomes.values()), None),
    )
