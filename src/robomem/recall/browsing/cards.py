"""Summary cards for people, objects and places, each with a picture if there is one."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec

from robomem.recall.browsing.filters import filter_by, folded
from robomem.recall.browsing.items import Page, page_of, pinned_among, with_items
from robomem.recall.placements import present_placement
from robomem.recall.presence import presences
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Entity, Kind, Sample
from robomem.records.episodes import Evidence
from robomem.records.facts import Fact
from robomem.records.observations import Note, Sighting, Utterance

#: How many of the latest sightings or keyframes are tried for a picture.
_MAX_PICTURE_CANDIDATES = 8


class Card(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    label: str
    title: str
    #: Whether `title` is a name. If not, it is a description such as "red cup".
    named: bool
    #: The id of a crop or a keyframe, or of a sighting that has a bounding box in a keyframe.
    picture_id: str | None
    clip_id: str | None
    #: When it was last seen or heard. If it never was, when it was last spoken of.
    last_time: datetime | None
    last_sensed: Literal["seen", "heard", "mentioned"] | None
    #: The location in words, such as "on the desk in the study".
    where: str
    gone: bool
    pinned: bool
    private: bool
    #: Whether a user said that this is no object.
    dismissed: bool


def card(snapshot: Snapshot, entity_id: str) -> Card:
    members = snapshot.members(entity_id)
    entity = snapshot.entity_index[members[0]]
    present = None if entity.kind == "place" else present_placement(snapshot, entity.id)
    stored = list(filter(None, map(snapshot.entity_index.get, members)))
    last_time, last_sensed = _last_sensed(snapshot, members)
    samples = [s for s in snapshot.select(Sample, about=members) if s.evidence_id]
    samples.sort(key=lambda sample: (sample.enrolled, sample.quality), reverse=True)
    crop_id = next((s.evidence_id for s in samples if s.modality != "voice"), None)
    return Card(
        id=entity.id,
        kind=entity.kind,
        label=entity.label,
        title=snapshot.display(entity.id),
        named=snapshot.entity_index.name(entity.id, snapshot.at) is not None,
        picture_id=crop_id or _keyframe_picture_id(snapshot, entity, members),
        clip_id=next((s.evidence_id for s in samples if s.modality == "voice"), None),
        last_time=last_time,
        last_sensed=last_sensed,
        where=present.where if present else "",
        gone=present is not None and present.state == "gone",
        pinned=bool(pinned_among(snapshot, members)),
        private=any(member.private for member in stored),
        dismissed=any(member.dismissed for member in stored),
    )


def _last_sensed(
    snapshot: Snapshot, members: list[str]
) -> tuple[datetime | None, Literal["seen", "heard", "mentioned"] | None]:
    for last in presences(snapshot, members[0], newest_first=True, limit=1):
        return last.end, "heard" if isinstance(last, Utterance) else "seen"
    times = [said.time for said in snapshot.latest(Utterance, Note, about=members)]
    times += (fact.last_told for fact in snapshot.latest(Fact, about=members))
    return (max(times), "mentioned") if times else (None, None)


def cards(snapshot: Snapshot, kind: Kind | None, words: str, number: int, size: int) -> Page[Card]:
    return cards_page(snapshot, by_name(snapshot, matching(snapshot, kind, words)), number, size)


def cards_page(
    snapshot: Snapshot, entities: Sequence[Entity], number: int, size: int
) -> Page[Card]:
    page = page_of(entities, number, size)
    return with_items(page, (card(snapshot, entity.id) for entity in page.items))


def by_name(snapshot: Snapshot, entities: Sequence[Entity]) -> list[Entity]:
    """Sort entities by name, unnamed last, so that their order stays stable."""

    def order(entity: Entity) -> tuple[bool, list[str]]:
        pieces = re.split(r"(\d+)", folded(snapshot.display(entity.id)))
        is_unnamed = snapshot.entity_index.name(entity.id, snapshot.at) is None
        return is_unnamed, [piece.zfill(12) if piece.isdigit() else piece for piece in pieces]

    return sorted(entities, key=order)


def dismissed_objects(snapshot: Snapshot) -> list[Entity]:
    """Return the objects that a user dismissed as false detections."""
    everything = snapshot.entity_index.entities("object", with_hidden=True)
    return [entity for entity in everything if entity.dismissed]


def namesakes(snapshot: Snapshot, kind: Kind, name: str) -> list[Entity]:
    """Return the entities with this name, whatever its case and accents."""
    key, entity_index = folded(name), snapshot.entity_index
    return [
        entity
        for entity in entity_index.entities(kind)
        if any(folded(each.name) == key for each in entity_index.names(entity.id))
    ]


def matching(snapshot: Snapshot, kind: Kind | None, words: str) -> list[Entity]:
    return filtered(snapshot, snapshot.entity_index.entities(kind, snapshot.at), words)


def filtered(snapshot: Snapshot, entities: list[Entity], words: str) -> list[Entity]:
    """Return the entities whose names, colour and label contain every word as a substring."""
    if not words.strip():
        return entities
    has_words = filter_by(words)

    def fits(entity: Entity) -> bool:
        names = [name.name for name in snapshot.entity_index.names(entity.id, snapshot.at)]
        known_as = names or [snapshot.display(entity.id)]
        text = " ".join((*known_as, entity.label, entity.colour or ""))
        return words.strip() == entity.id or has_words(text)

    return list(filter(fits, entities))


def _keyframe_picture_id(snapshot: Snapshot, entity: Entity, members: list[str]) -> str | None:
    if entity.kind == "place":
        files = snapshot.latest(Evidence, about=members, limit=_MAX_PICTURE_CANDIDATES)
        return next((file.id for file in files if file.kind == "keyframe"), None)
    sightings = snapshot.store.select(
        Sighting, about=members, newest_first=True, limit=_MAX_PICTURE_CANDIDATES
    )
    return next((s.id for s in sightings if s.box and snapshot.store.get(s.keyframe_id)), None)
