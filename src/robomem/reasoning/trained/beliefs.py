"""Finds the facts that bear on a question, and the lines that they were learnt from.

A fact says plainly what a line only implies, as "Bo likes jazz" does for "Me too". So it leads the
search to that line, and says whom the line is about and whether it still holds.
"""

import re
from collections.abc import Iterable
from datetime import datetime

from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.prompt import PromptLine, RelevantFact
from robomem.reasoning.trained.words import coverage
from robomem.recall.routines import routine_of
from robomem.records.answers import Hit
from robomem.records.facts import Fact

_SEARCHED, _TELLINGS = 6, 2
#: Below this logit of the reranker, a fact is about something else.
_MIN_RELEVANCE = -4.0
_RELATIVE = re.compile(
    r"\b((grand|step)?(mother|father|m[uoa]m?|dad|pa|son|daughter|child|children|parent)|brother"
    r"|sister|sibling|wife|husband|partner|(boy|girl)(friend)?|kid|baby|gran|aunt|uncle|cousin|niece"
    r"|nephew|family|relative|boss|manager|colleague|friend|neighbou?r)s?\b",
    re.IGNORECASE,
)


def beliefs_about(case: Case, query: str, since: datetime | None) -> list[RelevantFact]:
    """Return the standing facts that fit the query, and those that no line can stand in for."""
    snapshot = case.snapshot
    if not snapshot.store.select(Fact, limit=1):
        return []
    hits = {h.id: h for h in case.inquiry.recall.search(query, _SEARCHED, ["fact"], since=since)}
    found = []
    for fact in (record for record in snapshot.get(hits) if isinstance(record, Fact)):
        case.inquiry.check()
        hit, tellings = hits[fact.id], () if routine_of(fact) else fact.sources[-_TELLINGS:]
        (relevance,) = case.models("reranker").score(query, [hit.text])
        told = snapshot.get(source.observation_id for source in tellings)
        if relevance >= _MIN_RELEVANCE or not told:
            sources = tuple(snapshot.hit(line, hit.score) for line in told)
            subject = snapshot.entity_index.render(fact.subject or "", snapshot.at)
            found.append(
                RelevantFact(hit, relevance, sources, subject, fact.polarity == "positive")
            )
    return found


def is_of_a_relative(case: Case, line: PromptLine) -> bool:
    """Return whether a line tells only of "Bo's boss", while the question is about Bo himself."""
    if not line.beliefs or _RELATIVE.search(case.question) or re.search(r"\b[Ii]\b", line.words):
        return False
    subjects = (belief.subject.partition("'s ") for belief in line.beliefs)
    return all(owner in case.names and _RELATIVE.fullmatch(role) for owner, _, role in subjects)


def is_outdated(case: Case, value: str, main: Hit, beliefs: Iterable[RelevantFact]) -> bool:
    """Return whether a later fact has replaced the value that was read from the record `main`."""
    if case.is_past or any(
        coverage(value, belief.hit.text) == 1 for belief in beliefs if belief.is_so
    ):
        return False
    learnt = case.snapshot.select(Fact, about=[main.id])
    stated = [fact for fact in learnt if coverage(value, fact.value or "") == 1]
    return bool(stated) and all(fact.superseded_by for fact in stated)
