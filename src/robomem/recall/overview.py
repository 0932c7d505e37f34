"""Lists what was seen, said or ordered, for questions that name no topic."""

import textwrap
from collections.abc import Sequence
from datetime import datetime

from robomem.recall import wording
from robomem.recall.presence import last_presence
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance

_MAX_CITED = 10
_MAX_QUOTED_CHARACTERS = 130
#: The robot sees only part of what happens, so no list is certain.
_LIST_CONFIDENCE = 0.85
#: The latest record is only one of the things that happened.
_LATEST_CONFIDENCE = 0.6


def seen(
    snapshot: Snapshot,
    entity_ids: Sequence[str],
    place_id: str | None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Answer:
    """List those of the entities that were seen or heard, the latest first."""
    found = {}
    for entity_id in entity_ids:
        snapshot.check()
        if last := last_presence(snapshot, entity_id, place_id=place_id, since=since, until=until):
            found[entity_id] = snapshot.hit(last)
    return _listed(snapshot, found, snapshot.phrases.in_place(place_id))


def _listed(snapshot: Snapshot, found: dict[str, Hit], where: str) -> Answer:
    if not found:
        return Answer(status="unknown", answer=wording.sentence("I have seen none", where))
    ids = sorted(found, key=lambda entity_id: found[entity_id].time, reverse=True)
    return Answer(
        status="answered",
        answer=wording.sentence(
            "I saw", wording.listed([snapshot.phrases.mention(i) for i in ids]), where
        ),
        value=", ".join(map(snapshot.display, ids)),
        confidence=_LIST_CONFIDENCE,
        entities=tuple(map(snapshot.ref, ids)),
        evidence=tuple(found[i] for i in ids[:_MAX_CITED]),
        count=len(ids),
    )


def happened(
    snapshot: Snapshot,
    about: Sequence[str],
    only_speech: bool,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Answer:
    """Quote the latest note, description or utterance that involves every entity in `about`."""
    groups = [set(snapshot.members(entity_id)) for entity_id in about]

    def latest(*types: type[Record]) -> list[Record]:
        return snapshot.latest(
            *types,
            about=groups[0] if groups else None,
            since=since,
            until=until,
            limit=_MAX_CITED,
            keep=lambda record: (
                bool(getattr(record, "text", None) or getattr(record, "description", None))
                and all(group.intersection(_involved(record)) for group in groups)
            ),
        )

    records = ([] if only_speech else latest(Note, Episode)) or latest(Utterance)
    if not records:
        return Answer(status="unknown", answer="I have no record of anything then.")
    hits = tuple(map(snapshot.hit, records))
    words = textwrap.shorten(hits[0].text, _MAX_QUOTED_CHARACTERS, placeholder=" ...")
    text = (
        f'{hits[0].speaker or "someone"} said "{words}"' if hits[0].type == "utterance" else words
    )
    return Answer(
        status="answered",
        answer=wording.sentence("the latest:" if len(hits) > 1 else "", text),
        value=words,
        confidence=_LATEST_CONFIDENCE,
        evidence=hits,
    )


def _involved(record: Record) -> Sequence[str | None]:
    """Someone who is only named in an utterance did not say it."""
    if isinstance(record, Utterance):
        return record.speaker_id, record.place_id
    return record.mentions()


def instructions(snapshot: Snapshot, teller_ids: Sequence[str]) -> Answer:
    """Give the latest standing instruction, optionally of some tellers, and cite them all."""
    tellers = {member for teller in teller_ids for member in snapshot.members(teller)}
    facts = snapshot.latest(
        Fact,
        about=tellers or None,
        limit=None,
        keep=lambda fact: (
            fact.kind == "instruction"
            and fact.stands
            and fact.polarity != "ended"
            and not (fact.expires and fact.expires < snapshot.now)
            and (not tellers or fact.teller_id in tellers)
        ),
    )
    if not facts:
        return Answer(status="unknown", answer="I know of no standing instruction.")
    latest = snapshot.hit(facts[0]).text.replace('."', '"')
    lead = f"of {len(facts)} instructions, the latest is that" if len(facts) > 1 else ""
    ids = (i for fact in facts for i in (fact.observation_ids[-1], fact.id))
    return Answer(
        status="answered",
        answer=wording.sentence(lead, latest),
        value=latest,
        confidence=_LIST_CONFIDENCE,
        evidence=tuple(map(snapshot.hit, snapshot.get(ids))),
        count=len(facts),
    )
