"""Chooses, for a question, which operators to call and which models read what they find."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from robomem.memory.facts.conversation import people_in
from robomem.memory.facts.grammar import parse
from robomem.reasoning.onboard import (
    attempts,
    customs,
    events,
    hops,
    judging,
    overview,
    placing,
    quoting,
    reading,
    roles,
    timing,
    watching,
)
from robomem.reasoning.onboard.case import UNKNOWN, Case, Rounds
from robomem.reasoning.onboard.linking import Links, link
from robomem.reasoning.onboard.passages import Passages
from robomem.reasoning.onboard.question import read_question
from robomem.reasoning.onboard.toolkit import Toolkit
from robomem.reasoning.policy import Inquiry, Pursuit
from robomem.recall.decay import Decay
from robomem.recall.presence import last_presence
from robomem.records.answers import Answer
from robomem.records.text_models import Line


class OnboardPolicy:
    """`models` gives the model for a role. Linking is off only for the ablation table."""

    def __init__(self, models: Callable[[str], Any], links_entities: bool = True):
        self._tools = Toolkit(models, links_entities)

    def warm_up(self) -> None:
        """Load every model now, so that the first question is as quick as the rest."""
        tools, text = self._tools, "Who lives here?"
        parse(text)
        tools.intents.label(text)
        tools.meanings.personhood("guest")
        tools.meanings.judge(text, text)
        tools.relevance(text, text)
        tools.reader.replies(text, 1)

    def pursue(self, inquiry: Inquiry) -> Pursuit:
        case = self._case(inquiry)
        if timing.is_spoken_of(case):  # "I moved here in 2019" was not said in 2019.
            as_words = self._case(inquiry, reads_time=False)
            answer = timing.checked(as_words, (yield from self._pursue(as_words)))
            if answer.status == "answered":
                return answer
        return timing.checked(case, (yield from self._pursue(case)))

    def _pursue(self, case: Case) -> Pursuit:
        if not case.question.words:
            return UNKNOWN
        if self._tools.links_entities and not _is_ambiguous(case):
            case = yield from hops.with_names(case)
        if _is_ambiguous(case):
            return _ambiguity(case)
        answer = (yield from _answer(case)) or UNKNOWN
        if answer.status != "answered":
            return answer
        grounds = tuple(hit for hit in case.grounds if hit not in answer.evidence)
        confidence = answer.confidence
        if answer.age_s is None and not case.question.is_past:  # `where` has its own ageing
            freshness = Decay(case.snapshot).of_evidence([hit.id for hit in answer.evidence])
            if not freshness:
                return UNKNOWN
            confidence *= freshness
        return replace(answer, evidence=answer.evidence + grounds, confidence=round(confidence, 3))

    def _case(self, inquiry: Inquiry, reads_time: bool = True) -> Case:
        recall, snapshot = inquiry.recall, inquiry.recall.snapshot
        names = people_in([Line(None, inquiry.question)], snapshot.entity_index, snapshot.at)
        now = snapshot.now.astimezone(snapshot.zone)
        question = read_question(
            inquiry.question, sorted(names), inquiry.asker, now, reads_time=reads_time
        )
        links = Links()
        if self._tools.links_entities:
            question, links = link(question, recall)
        return Case(inquiry, self._tools, question, links, Passages(snapshot, self._tools.meanings))


def _is_ambiguous(case: Case) -> bool:
    return any(len(bearers) > 1 for bearers in case.links.people.values())


def _ambiguity(case: Case) -> Answer:
    snapshot = case.snapshot
    name, bearers = next(item for item in case.links.people.items() if len(item[1]) > 1)
    latest = filter(None, (last_presence(snapshot, person) for person in bearers))
    return Answer(
        status="ambiguous",
        answer=f"I know {len(bearers)} people called {name}.",
        entities=tuple(map(snapshot.ref, bearers)),
        evidence=tuple(map(snapshot.hit, latest)),
    )


def _answer(case: Case) -> Rounds[Answer | None]:
    for route in (attempts.attempts, customs.unusual, customs.routine):
        if answer := (yield from route(case)):
            return answer
    if (
        answer := (yield from watching.nearest(case))
        or watching.contents(case)
        or quoting.orders(case)
        or overview.overview(case)
    ):
        return answer
    if answer := (yield from quoting.said(case)) or (yield from quoting.gist(case)):
        return answer
    if sought := placing.sought(case):
        answer = yield from placing.where(case, *sought)
        if answer and (answer.status != "unknown" or answer.gone):
            return answer
        return (yield from reading.read(case)) or answer
    if case.question.lacks_asker and case.question.form != "where":
        return Answer(status="unknown", answer="I do not know who is asking.")
    return (yield from _by_form(case)) or (yield from watching.look(case))


def _by_form(case: Case) -> Rounds[Answer | None]:
    question, form = case.question, case.question.form
    if form == "choice" and (answer := (yield from events.which_first(case))):
        return answer
    if form == "yes_no" and (answer := (yield from placing.is_it_there(case))):
        return answer
    if form == "count" and (answer := (yield from watching.count_things(case))):
        return answer
    if roles.asks_for_relation(case) and (answer := (yield from roles.relation(case))):
        return answer
    if roles.asks_for_role(case):
        return (yield from roles.role(case)) or (yield from roles.work(case))
    happened = question.is_past or question.order is not None or form == "count"
    if happened and form != "open" and watching.asks_of_presence(case):
        answer = yield from watching.presence(case)
        if answer and answer.status != "unknown":
            return answer
    if form == "yes_no":
        return (yield from judging.yes_or_no(case)) or (yield from timing.not_then(case))
    route = {"when": events.when, "who": events.who, "count": events.count}.get(form)
    if happened and route and (answer := (yield from route(case))):
        return answer
    return (yield from reading.read(case))
