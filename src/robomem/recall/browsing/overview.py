"""The viewer's overview: how much the memory holds, and its most recent entities and records."""

from typing import get_args

import msgspec

from robomem.recall.browsing.cards import Card, card
from robomem.recall.browsing.items import Item, item
from robomem.recall.presence import subject_of
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Entity, Kind
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance
from robomem.store.scope import Scope

_LISTED_TYPES = (Utterance, Note, Sighting, Absence)
_CARDS_PER_KIND, _MAX_RECENT, _MAX_RECORDS = 6, 10, 200


class Overview(msgspec.Struct, frozen=True):
    #: The count of each kind of entity, and of "observation", "episode" and "fact".
    counts: dict[str, int]
    cards: dict[str, tuple[Card, ...]]
    #: The latest records, newest first.
    lately: tuple[Item, ...]


def overview(snapshot: Snapshot) -> Overview:
    store, entities = snapshot.store, snapshot.entity_index.entities()
    latest = latest_observations(snapshot, _MAX_RECORDS)
    entities = latest_first(snapshot, entities, latest)
    by_kind = {kind: [e for e in entities if e.kind == kind] for kind in get_args(Kind)}
    recent: list[Observation | Fact] = [*latest[:_MAX_RECENT]]
    recent += (fact for fact in snapshot.latest(Fact, limit=_MAX_RECENT) if not fact.is_retracted)
    recent.sort(key=lambda record: (record.time, isinstance(record, Fact)), reverse=True)
    return Overview(
        counts={
            **{kind: len(found) for kind, found in by_kind.items()},
            "observation": store.count(Scope(_LISTED_TYPES)),
            "episode": store.count(Scope([Episode])),
            "fact": store.count(Scope([Fact])),
        },
        cards={
            kind: tuple(card(snapshot, entity.id) for entity in found[:_CARDS_PER_KIND])
            for kind, found in by_kind.items()
        },
        lately=tuple(item(snapshot, record) for record in recent[:_MAX_RECENT]),
    )


def latest_observations(snapshot: Snapshot, limit_per_type: int) -> list[Observation]:
    """Return the latest observations of each listed type, newest first."""
    found: list[Observation] = []
    for record_type in _LISTED_TYPES:
        found += snapshot.latest(record_type, limit=limit_per_type)
    return sorted(found, key=lambda observation: observation.time, reverse=True)


def latest_first(
    snapshot: Snapshot, entities: list[Entity], latest: list[Observation]
) -> list[Entity]:
    """Sort entities by their first mention in `latest`. The others follow, newest first."""
    seen = dict.fromkeys(i for o in latest for i in (subject_of(o), o.place_id) if i)
    rank = {i: n for n, i in enumerate(dict.fromkeys(map(snapshot.canonical, seen)))}
    newest_first = entities[::-1]
    return sorted(newest_first, key=lambda entity: rank.get(entity.id, len(rank)))
