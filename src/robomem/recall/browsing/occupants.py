"""The place where each person and object last was. The map and a place's profile both list it."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from robomem.recall.browsing.items import Tag
from robomem.recall.placements import present_placement
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.entities import Entity
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting, Utterance
from robomem.records.profiles import Placement
from robomem.records.summaries import Summary

_LOCATION_TYPES: tuple[type[Record], ...] = (Sighting, Utterance, Absence, Summary)


class Occupant(msgspec.Struct, frozen=True):
    entity: Tag
    #: An id, since two rooms may share a name, and a room may be named later.
    place_id: str | None
    where: str
    time: datetime
    gone: bool


def occupants(snapshot: Snapshot, entities: Sequence[Entity]) -> list[Occupant]:
    """Return where these last were: people first, and then the most recently seen."""
    entities = [entity for entity in entities if entity.kind != "place"]
    # Working out a placement takes several queries. For most entities one shared query is enough,
    # as their latest record settles it: those that were never merged, and that no fact mentions.
    unmerged = [entity.id for entity in entities if len(snapshot.members(entity.id)) == 1]
    plain = snapshot.store.unmentioned(Fact, targets=unmerged)[Fact.type_name()]
    lasts = snapshot.store.last_about_each(*_LOCATION_TYPES, targets=plain, until=snapshot.at)
    found = []
    for entity in entities:
        tag, last = Tag(entity.id, entity.kind, snapshot.display(entity.id)), lasts.get(entity.id)
        if isinstance(last, Sighting) and last.place_id and (last.on or last.camera is None):
            where = snapshot.phrases.spot(last.on, last.near, last.place_id)
            time = snapshot.cutoff(last.end) or last.end
            found.append(Occupant(tag, snapshot.canonical(last.place_id), where, time, False))
        elif present := present_placement(snapshot, entity.id):
            place_id, gone = _place_of(snapshot, present), present.state == "gone"
            found.append(Occupant(tag, place_id, present.where, present.end, gone))
    return sorted(found, key=lambda each: (each.entity.kind == "person", each.time), reverse=True)


def _place_of(snapshot: Snapshot, placement: Placement) -> str | None:
    if placement.place is None:
        return None
    entity_index = snapshot.entity_index
    named = entity_index.named(placement.place, "place")
    if len(named) == 1 and snapshot.display(named[0]) == placement.place:
        return named[0]
    cited = snapshot.get([hit.id for hit in placement.evidence])
    ids = [each for record in reversed(cited) for each in record.mentions() if each]
    for entity in filter(None, map(entity_index.get, ids + named)):
        if entity.kind == "place" and snapshot.display(entity.id) == placement.place:
            return entity_index.canonical(entity.id)
    return None
