"""Finds the facts that bear on a question, and the lines that they were learnt from.

A fact says plainly what a line only implies, as "Bo likes jazz" does for "Me too". So it leads the
search to that line, and tells the verifier whether an answer agrees with what is believed.
"""

import math
import re
from collections.abc import Sequence
from datetime import datetime

from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.prompt import Belief, Line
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


def beliefs_about(case: Case, query: str, since: datetime | None) -> list[Belief]:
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
            found.append(Belief(hit, relevance, sources, subject))
    return found


def is_of_a_relative(case: Case, line: Line) -> bool:
    """Return whether a line tells only of "Bo's boss", while the question is about Bo himself."""
    if not line.beliefs or _RELATIVE.search(case.question) or re.search(r"\b[Ii]\b", line.words):
        return False
    subjects = (belief.subject.partition("'s ") for belief in line.beliefs)
    return all(owner in case.names and _RELATIVE.fullmatch(role) for owner, _, role in subjects)


def belief_signs(case: Case, value: str, main: Hit, beliefs: Sequence[Belief]) -> dict[str, float]:
    """Measure whether the facts bear out a value that was read from the record `main`."""
    is_verdict = value.lower() in ("yes", "no")

    def says_so(text: str, is_from_main: bool) -> bool:
        return is_from_main if is_verdict else coverage(value, text) >= 0.5

    best = {True: 0.0, False: 0.0}
    for belief in beliefs:
        agrees = says_so(belief.hit.text, any(hit.id == main.id for hit in belief.sources))
        best[agrees] = max(best[agrees], 1 / (1 + math.exp(-belief.relevance / 2)))
    own = case.snapshot.select(Fact, about=[main.id])
    stated = [fact for fact in own if says_so(case.snapshot.hit(fact).text, True)]
    is_outdated = bool(stated) and not case.is_past and not any(fact.stands for fact in stated)
    return {
        "fact_agrees": best[True],
        "fact_differs": max(best[False] - best[True], 0.0),
        "fact_outdated": float(is_outdated),
    }
