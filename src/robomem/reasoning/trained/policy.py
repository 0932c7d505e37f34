"""Plans a question, and takes it along the route for its kind."""

import re
from collections.abc import Callable
from dataclasses import replace as changed
from typing import Any

from msgspec.structs import replace

from robomem.reasoning.policy import Inquiry, Pursuit
from robomem.reasoning.trained import (
    choices,
    counts,
    events,
    facts,
    overviews,
    place_checks,
    place_history,
    presence,
    space,
    topics,
    whereabouts,
)
from robomem.reasoning.trained.case import Case, Rounds, unknown, with_asker
from robomem.reasoning.trained.evidence import BUDGET_CHARACTERS, gather
from robomem.reasoning.trained.names import with_known_spellings
from robomem.reasoning.trained.own_tasks import amounts, looking
from robomem.reasoning.trained.own_tasks.movements import or_own_stays
from robomem.reasoning.trained.own_tasks.routes import OWN_ROUTES
from robomem.reasoning.trained.own_tasks.scenery import or_as_described
from robomem.reasoning.trained.reading import read
from robomem.reasoning.trained.review import reviewed
from robomem.reasoning.trained.summaries import citable
from robomem.recall.operator_table import RELATIONS
from robomem.recall.presence import last_presence
from robomem.recall.query import STOP_WORDS
from robomem.records.answers import Answer, Hit
from robomem.records.text_models import QuestionPlanner

ROUTES: dict[str, presence.Route] = {
    "fact": facts.fact,
    "yesno": facts.yes_or_no,
    **dict.fromkeys(("list", "count_list"), facts.listing),
    **dict.fromkeys(("when", "ago"), events.when),
    **dict.fromkeys(("earlier", "later", "before", "after", "between"), amounts.order),
    "count_events": counts.count,
    "where": or_as_described(whereabouts.where),
    **dict.fromkeys(("where_usual", "where_then", "need"), whereabouts.where),
    "where_before": place_history.where_before,
    "is_at": place_checks.is_at,
    "seen": or_own_stays(or_as_described(presence.seen)),
    **dict.fromkeys(
        ("first_seen", "last_seen"), or_own_stays(or_as_described(presence.first_or_last))
    ),
    "time_spent": or_own_stays(presence.time_spent),
    "count_things": space.count_things,
    **dict.fromkeys(("count_visits", "count_days"), or_own_stays(presence.count)),
    "nearest": or_as_described(space.nearest),
    # "On" and "in" are `contents` and `is_at`, which also take a time.
    **dict.fromkeys((each for each in RELATIONS if each not in ("on", "in")), space.related),
    "distance": space.distance,
    "size": space.size,
    "look": presence.look,
    "unusual": presence.unusual,
    "routine": presence.routine,
    "company": overviews.company,
    **dict.fromkeys(("contents", "people", "objects"), overviews.entities),
    "places": looking.places,
    "happened": overviews.happened,
    "topic": topics.topic,
    "about": overviews.about,
    "instructions": overviews.instructions,
    **OWN_ROUTES,
}
#: "My keys" may be the only keys there are, so these can do without knowing who asks.
_WITHOUT_ASKER = (*(ROUTES[kind] for kind in ("where", "need", "is_at")), *OWN_ROUTES.values())
_READ_AT_ONCE = ("fact", "yesno", "list")
#: An operator answers exactly, but only what it is asked. So a doubtful plan is read instead.
_MIN_PLAN_PROBABILITY = 0.35
_MIN_LOOK_UP_PROBABILITY = 0.4
_MAX_NAME_WORDS = 4


class TrainedPolicy:
    """`models` returns the model of a role, and loads it at first need."""

    def __init__(self, models: Callable[[str], Any]):
        self._models = models

    def warm_up(self) -> None:
        """Load every model now, so that the first question is as quick as the rest."""
        text = "Who lives here?"
        self._models("planner").plan(text)
        self._models("reranker").score(text, [text])
        self._models("reader").replies([text], 1, lambda: None)

    def case(self, inquiry: Inquiry) -> Case:
        question = with_known_spellings(inquiry.question, inquiry.recall.snapshot)
        planner: QuestionPlanner = self._models("planner")
        plan = planner.plan(question)
        case = Case(inquiry, self._models, plan, with_asker(question, inquiry.asker))
        return _with_time_apart(case, question)

    def needs_search(self, inquiry: Inquiry) -> bool:
        """Return whether the question is answered from what was said, and by no exact operator."""
        return self.case(inquiry).plan.kind in _READ_AT_ONCE

    def review(self, inquiry: Inquiry, answer: Answer, exact: Answer | None) -> Answer:
        """Verify an answer of the endpoint policy."""
        return reviewed(self.case(inquiry), answer, exact)

    def pursue(self, inquiry: Inquiry) -> Pursuit:
        if not re.search(r"\w", inquiry.question):
            return unknown()
        case, grounds = yield from _with_description_looked_up(self.case(inquiry))
        if not inquiry.choices:
            answer = _ambiguity(case) or (yield from _answer(case))
        else:
            picked, is_unclear = None, case.lacks_asker or bool(_ambiguity(case))
            if case.plan.kind not in _READ_AT_ONCE and not is_unclear:
                inquiry.rounds_left -= 1  # Picking needs a search of its own.
                picked = choices.matched((yield from _answer(case)), inquiry.choices)
                inquiry.rounds_left += 1
            answer = picked or (yield from choices.pick(case, is_unclear))
        if answer.status != "answered":
            return answer
        # The answer is right only if the description was also looked up rightly.
        confidence = min(answer.confidence, case.signs.get("look_up", 1.0))
        return replace(answer, evidence=answer.evidence + grounds, confidence=round(confidence, 3))


def _answer(case: Case) -> Rounds[Answer]:
    route = ROUTES[case.plan.kind]
    if case.plan.probability < _MIN_PLAN_PROBABILITY and case.plan.kind not in _READ_AT_ONCE:
        route = facts.fact_or_verdict
    if case.lacks_asker and route not in _WITHOUT_ASKER:
        return Answer(status="unknown", answer="I do not know who is asking.")
    return (yield from route(case))


def _with_time_apart(case: Case, question: str) -> Case:
    """End each slot where the time parser's phrase starts, as in "the mug two hours ago"."""
    start = question.find(case.time.period.phrase) if case.time.period else -1
    slots = dict(case.plan.slots)
    for name in slots.keys() & {"thing", "place"}:
        if 0 <= (at := question.find(slots[name])) < start < at + len(slots[name]):
            slots[name] = question[at:start].strip()
    return changed(case, plan=changed(case.plan, slots=slots))


def look_up_question(description: str) -> str:
    return f"Who or what is {description}?"


def _with_description_looked_up(case: Case) -> Rounds[tuple[Case, tuple[Hit, ...]]]:
    """Put a name beside a description such as "whoever fixed the gate", with its evidence."""
    if (description := case.slot("via")) is None or description.lower() in STOP_WORDS:
        return case, ()
    asking = case.about(look_up_question(description), "fact")
    lines = yield from gather(asking, description)
    found = read(asking, "fact", lines, BUDGET_CHARACTERS * 2 // 3)
    slots = {"thing": description, **case.plan.slots}
    if (
        found is None
        or found.signs["answer"] < _MIN_LOOK_UP_PROBABILITY
        or found.signs["echoes"] == 1
        or len(found.value.split()) > _MAX_NAME_WORDS
    ):
        return changed(case, plan=changed(case.plan, slots=slots)), ()
    # A relative is often spoken of without the name, so "Ana's sister" stays beside it.
    is_relation = re.search(r"['\u2019]s \w+$", description)
    name = f"{description} {found.value}" if is_relation else found.value
    return changed(
        case,
        question=case.question.replace(description, name),
        plan=changed(case.plan, slots=slots | {"thing": case.plan.slots.get("thing", found.value)}),
        signs={"look_up": (sure := found.signs["answer"]), "look_up_doubt": 1 - sure},
    ), citable(case.snapshot, [found.lines[0].hit])


def _ambiguity(case: Case) -> Answer | None:
    """Return `ambiguous` if a name in the question is borne by several people."""
    snapshot = case.snapshot
    for name in case.names:
        bearers = [person for person in case.people if snapshot.display(person) == name]
        if len(bearers) > 1:
            latest = filter(None, (last_presence(snapshot, person) for person in bearers))
            return Answer(
                status="ambiguous",
                answer=f"I know {len(bearers)} people called {name}.",
                entities=tuple(map(snapshot.ref, bearers)),
                evidence=tuple(map(snapshot.hit, latest)),
            )
    return None
