"""Summary cards for people, objects and places, each with a picture if there is one."""

import re
from datetime import datetime

import msgspec

from robomem.recall.browsing.items import Page, page_of, pinned_among, with_items
from robomem.recall.placements import present_placement
from robomem.recall.presence import presences
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Entity, Kind, Sample
from robomem.records.episodes import Evidence
from robomem.records.observations import Sighting
from robomem.store.entity_index import name_key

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
    last_seen: datetime | None
    #: The location in words, such as "on the desk in the study".
    where: str
    gone: bool
    pinned: bool
    private: bool


def card(snapshot: Snapshot, entity_id: str) -> Card:
    members = snapshot.members(entity_id)
    entity = snapshot.entity_index[members[0]]
    present = None if entity.kind == "place" else present_placement(snapshot, entity.id)
    last = presences(snapshot, entity.id, newest_first=True, limit=1)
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
        last_seen=last[0].end if last else None,
        where=present.where if present else "",
        gone=present is not None and present.state == "gone",
        pinned=bool(pinned_among(snapshot, members)),
        private=any(
            member.private for member in filter(None, map(snapshot.entity_index.get, members))
        ),
    )


def cards(snapshot: Snapshot, kind: Kind | None, words: str, number: int, size: int) -> Page[Card]:
    """Return a page of cards sorted by name, unnamed last, so that their order stays stable."""

    def order(entity: Entity) -> tuple[bool, list[str]]:
        pieces = re.split(r"(\d+)", name_key(snapshot.display(entity.id)))
        is_unnamed = snapshot.entity_index.name(entity.id, snapshot.at) is None
        return is_unnamed, [piece.zfill(12) if piece.isdigit() else piece for piece in pieces]

    page = page_of(sorted(matching(snapshot, kind, words), key=order), number, size)
    return with_items(page, (card(snapshot, entity.id) for entity in page.items))


def matching(snapshot: Snapshot, kind: Kind | None, words: str) -> list[Entity]:
    """Return the entities whose names, colour and label contain every word as a substring."""
    entities = snapshot.entity_index.entities(kind, snapshot.at)
    if not (wanted := name_key(words).split()):
        return entities

    def fits(entity: Entity) -> bool:
        names = [name.name for name in snapshot.entity_index.names(entity.id, snapshot.at)]
        known_as = names or [snapshot.display(entity.id)]
        text = name_key(" ".join((*known_as, entity.label, entity.colour or "")))
        return words.strip() == entity.id or all(word in text for word in wanted)

    return list(filter(fits, entities))


def _keyframe_picture_id(snapshot: Snapshot, entity: Entity, members: list[str]) -> str | None:
    if entity.kind == "place":
        files = snapshot.latest(Evidence, about=members, limit=_MAX_PICTURE_CANDIDATES)
        return next((file.id for file in files if file.kind == "keyframe"), None)
    sightings = snapshot.store.select(
        Sighting, about=members, newest_first=True, limit=_MAX_PICTURE_CANDIDATES
    )
    return next((s.id for s in sightings if s.box and snapshot.store.get(s.keyframe_id)), None)
