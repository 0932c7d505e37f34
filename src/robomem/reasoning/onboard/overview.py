"""Questions that name nothing but a place or a time: what was seen, heard or going on."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from robomem.reasoning.onboard.case import MOST_WORDS, Case
from robomem.recall import wording
from robomem.recall.presence import subject_of
from robomem.records.answers import Answer
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.episodes import Episode
from robomem.records.observations import Note, Observation, Sighting, Utterance

R = TypeVar("R", bound=Record)

_YOU = r"(did|do|have|can) you"
_SEEING = r"(see|seen|notice|noticed|spot|spotted|find|found)"
_SEEN = re.compile(rf"what {_YOU} {_SEEING}|what was seen")
_THINGS = re.compile(rf"(what|which) (objects|things|items) {_YOU} ({_SEEING}|know|remember)")
_PEOPLE = re.compile(rf"(who|whom|(what|which) people) {_YOU} (know|remember|recogni[sz]e)")
HEARD = re.compile(
    rf"what ({_YOU} (hear|heard)|(was|has been) said|did (they|people|anyone|someone) say)"
)
_HAPPENED = re.compile(rf"what ((has )?happened|went on|(was|is) going on|{_YOU} remember)")
_MOST_SIGHTINGS = 2000
_MOST_CITED = 10


def overview(case: Case) -> Answer | None:
    """None for any other question."""
    asked = _without_place(case)
    if _SEEN.fullmatch(asked):
        return seen(case, "person", "object")
    if _THINGS.fullmatch(asked):
        return seen(case, "object")
    if _PEOPLE.fullmatch(asked):
        return seen(case, "person")
    if HEARD.fullmatch(asked):
        return _told(case, _said(case))
    if _HAPPENED.fullmatch(asked):
        told = _latest(case, Note, Episode, keep=lambda r: bool(getattr(r, "description", True)))
        return _told(case, told or _said(case))
    return None


def seen(case: Case, *kinds: Kind) -> Answer | None:
    """Those of these kinds who were seen or heard, the latest first."""
    snapshot = case.snapshot
    latest: dict[str, Observation] = {}
    for observation in _latest(case, Sighting, Utterance, limit=_MOST_SIGHTINGS):
        who = subject_of(observation)
        if who and (entity := snapshot.entity_index.get(who)) and entity.kind in kinds:
            latest.setdefault(snapshot.canonical(who), observation)
    ids = list(latest)[:1] if case.question.order == "last" else list(latest)
    if not ids:
        return None
    lead = "I saw" if "object" in kinds else "I met"
    return Answer(
        status="answered",
        answer=wording.sentence(lead, wording.listed([snapshot.phrases.mention(i) for i in ids])),
        confidence=0.85,
        entities=tuple(map(snapshot.ref, ids)),
        evidence=tuple(snapshot.hit(latest[i]) for i in ids[:_MOST_CITED]),
    )


def _said(case: Case) -> list[Utterance]:
    """Of small talk, a summary keeps no words."""
    return _latest(case, Utterance, keep=lambda said: bool(said.text))


def _told(case: Case, records: Sequence[Record]) -> Answer | None:
    """One sentence cannot hold them all, so it gives the latest and cites the others too."""
    if not records:
        return None
    hits = tuple(map(case.snapshot.hit, records))
    words = re.split(r"(?<=[.!?])\s", hits[0].text)[0].split()
    room = MOST_WORDS - 8
    text = " ".join(words[:room]).rstrip(".") + " ..." * (len(words) > room)
    if isinstance(records[0], Utterance):
        text = f'{hits[0].speaker or "someone"} said "{text}"'
    answer = case.answer(f"The latest: {text}" if len(hits) > 1 else text, 0.6, [])
    return replace(answer, evidence=hits)


def _latest(
    case: Case, *types: type[R], keep: Callable[[R], bool] | None = None, limit: int = _MOST_CITED
) -> list[R]:
    places = case.links.places
    about = case.snapshot.members(places[0].entity_id) if places else None
    return case.snapshot.latest(*types, about=about, limit=limit, keep=keep, **case.window)


def _without_place(case: Case) -> str:
    lowers, places = case.question.lowers, case.links.places
    if not places or places[0].end != len(lowers):
        return " ".join(lowers)
    return re.sub(r" (in|on|at|inside)( the)?$", "", " ".join(lowers[: places[0].start]))
