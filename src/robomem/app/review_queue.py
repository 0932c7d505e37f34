"""What a user is asked to settle: pairs that may be one, and people with no name."""

from itertools import islice

import msgspec

from robomem.memory.merge_candidates import MergeCandidateFinder, kept_apart
from robomem.models.thresholds import thresholds_for
from robomem.recall.browsing.cards import Card, by_name, card, cards_page, filtered
from robomem.recall.browsing.items import Page, page_of, with_items
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Entity
from robomem.store.store import Store

_PAIRS_PER_PAGE, _STRANGERS_PER_PAGE, _CANDIDATES_PER_PAGE = 6, 8, 12


class MergeCandidatePair(msgspec.Struct, frozen=True):
    """Two entities that may be the same. A merge should keep `one`."""

    one: Card
    other: Card
    reason: str
    likeness: float | None


class ReviewPage(msgspec.Struct, frozen=True):
    pairs: tuple[MergeCandidatePair, ...]
    more_pairs: bool
    #: People with no name, the newest first.
    strangers: Page[Card]
    #: The pairs that a user split or called different, the latest first.
    apart: Page[tuple[Card, Card]]


class ReviewQueue:
    def __init__(self, store: Store):
        self._store = store
        self._finder = MergeCandidateFinder(store, thresholds_for)

    def page(self, snapshot: Snapshot, pairs: int, strangers: int, apart: int) -> ReviewPage:
        """Return the page with these page numbers for its three lists."""
        first, entity_index = (pairs - 1) * _PAIRS_PER_PAGE, snapshot.entity_index
        found = list(islice(self._finder.open(), first, first + _PAIRS_PER_PAGE + 1))
        # Read the store, since the entity index does not list voices that are not yet assigned to a
        # person.
        nameless = [
            entity
            for entity in snapshot.select(Entity, newest_first=True)
            if entity.kind == "person"
            and entity_index.canonical(entity.id) == entity.id
            and not entity_index.names(entity.id)
        ]
        settled = page_of(kept_apart(self._store), apart, _PAIRS_PER_PAGE)
        return ReviewPage(
            tuple(
                MergeCandidatePair(card(snapshot, one), card(snapshot, other), reason, likeness)
                for one, other, reason, likeness in found[:_PAIRS_PER_PAGE]
            ),
            len(found) > _PAIRS_PER_PAGE,
            cards_page(snapshot, nameless, strangers, _STRANGERS_PER_PAGE),
            with_items(settled, ((card(snapshot, a), card(snapshot, b)) for a, b in settled.items)),
        )

    def candidates(self, snapshot: Snapshot, entity_id: str, words: str, number: int) -> Page[Card]:
        """Return all that an entity can be merged with: the likely, then those of its class."""
        entity_index = snapshot.entity_index
        own = entity_index[entity_index.canonical(entity_id)]
        likely = [
            entity_index[pair.other if pair.one == own.id else pair.one]
            for pair in self._finder.open(own.id)
        ]
        rest = by_name(snapshot, entity_index.entities(own.kind))
        rest.sort(key=lambda entity: entity.label != own.label)
        others = {entity.id: entity for entity in (*likely, *rest) if entity.id != own.id}
        found = filtered(snapshot, list(others.values()), words)
        return cards_page(snapshot, found, number, _CANDIDATES_PER_PAGE)
