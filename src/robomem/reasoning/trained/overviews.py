"""Open questions with no topic: who and what is there, what happened, what is known of someone."""

import re
import textwrap

from msgspec.structs import replace

from robomem.reasoning.trained import facts, space
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.presence import ask_or_read, else_read
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall import overview, wording
from robomem.records.answers import Answer
from robomem.records.entities import Kind

_KINDS: dict[str, Kind] = {"people": "person", "company": "person", "places": "place"}
_ASKS_SPEECH = re.compile(r"\b(sa(y|id)|hear|heard|talk\w*)\b", re.IGNORECASE)
_ASKS_ALL_SEEN = re.compile(r"\bwhat (did|have) you\b", re.IGNORECASE)
_MAX_FACTS_TOLD = 2
_MAX_CHARACTERS = 160


def company(case: Case) -> Rounds[Answer]:
    entity = case.entity("thing") or case.entity("place")
    if entity is None:
        return (yield from entities(case))
    if case.slot("thing") and case.slot("place"):
        return (yield from facts.listing(case))
    return (yield from ask_or_read(case, facts.listing, "together", entity=entity))


def entities(case: Case) -> Rounds[Answer]:
    """List the people, objects or places that were seen, in a place and a time if given."""
    if refusal := unusable_time(case):
        return refusal
    kind, spot = _KINDS.get(case.plan.kind, "object"), case.slot("place")
    asks_all = kind == "object" and bool(_ASKS_ALL_SEEN.search(case.question))
    if case.plan.kind == "contents" and spot and not (case.window or asks_all):
        return (yield from space.contents(case))
    known = yield from case.call("entities", kind=None if asks_all else kind)
    place_id = next(iter(case.inquiry.recall.resolve(spot, "place")), None) if spot else None
    ids = [entity.id for entity in known or () if entity.kind != "place" or kind == "place"]
    if spot and place_id is None:
        found = unknown()
    else:
        found = overview.seen(case.snapshot, ids, place_id, **case.window)
    if found.status == "answered":
        return found
    return (yield from else_read(case, facts.listing, found))


def happened(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    about = []
    for words in filter(None, (case.entity("thing"), case.entity("place"))):
        if not (found := case.inquiry.recall.resolve(words)):
            return (yield from facts.fact(case))
        about.append(found[0])
    only_speech = bool(_ASKS_SPEECH.search(case.question))
    return overview.happened(case.snapshot, about, only_speech, **case.window)


def about(case: Case) -> Rounds[Answer]:
    thing = case.entity("thing")
    profile = (yield from case.call("profile", entity=thing)) if thing else None
    if profile is None or any(case.time):
        return (yield from facts.fact(case))
    if not profile.facts:
        return (yield from case.ask("where", entity=thing))
    snapshot = case.snapshot
    told = " ".join(fact.text for fact in profile.facts[:_MAX_FACTS_TOLD])
    text = wording.sentence(textwrap.shorten(told, _MAX_CHARACTERS, placeholder=" ..."))
    ids = [i for fact in profile.facts for i in (fact.id, *fact.observation_ids[-1:])]
    return Answer(
        status="answered",
        answer=text,
        value=text,
        confidence=profile.facts[0].confidence,
        entities=(snapshot.ref(profile.id),),
        evidence=tuple(map(snapshot.hit, snapshot.get(ids[:10]))),
    )


def instructions(case: Case) -> Rounds[Answer]:
    # "Give me your instructions" names the asker, but does not ask for theirs alone.
    tellers = [i for i in case.people if i in case.named_in(case.inquiry.question)]
    found = overview.instructions(case.snapshot, tellers)
    if found.status != "answered" or any(case.time):
        return (yield from facts.listing(case))
    return replace(found, answer=f"Yes. {found.answer}") if facts.asks_yes_or_no(case) else found
