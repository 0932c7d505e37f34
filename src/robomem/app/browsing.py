"""The reads behind the viewer's pages."""

from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypeVar

import msgspec

from robomem.app.memory import Memory
from robomem.app.time_arguments import When, instant, window
from robomem.memory import merge_candidates
from robomem.models.thresholds import thresholds_for
from robomem.recall.browsing.cards import Card, card, cards
from robomem.recall.browsing.floor_plan import FloorPlan, floor
from robomem.recall.browsing.items import Item, Page, Tag, items_for, page_of, tags, with_items
from robomem.recall.browsing.neighbours import Neighbourhood, neighbourhood
from robomem.recall.browsing.overview import Overview, overview
from robomem.recall.browsing.profile import ProfilePage, profile_page
from robomem.recall.browsing.timeline import Cursor, TimelinePage, timeline_page
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.entities import Entity, Kind
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import Sighting
from robomem.store import privacy_rules

T = TypeVar("T")

_PAIRS_PER_PAGE, _STRANGERS_PER_PAGE = 6, 8


class NotFound(BadInput):
    """No record has that id. It may have been erased."""


class BrowsingState(msgspec.Struct, frozen=True):
    #: A counter that grows with every change.
    sequence: int
    #: The number of erasures. When it grows, a page must discard all that it read before.
    erasures: int
    robot: str
    time_zone: str
    paused_since: datetime | None


class MergeCandidatePair(msgspec.Struct, frozen=True):
    """Two entities that may be the same. A merge should keep `one`."""

    one: Card
    other: Card
    reason: str
    likeness: float | None


class ReviewQueue(msgspec.Struct, frozen=True):
    pairs: tuple[MergeCandidatePair, ...]
    more_pairs: bool
    #: People with no name, the newest first.
    strangers: Page[Card]


class IllustratedAnswer(msgspec.Struct, frozen=True):
    answer: Answer
    entities: tuple[Tag, ...]
    evidence: tuple[Item, ...]


class File(NamedTuple):
    data: bytes
    is_sound: bool
    #: The sighting's bounding box in the keyframe, if a sighting was asked for.
    box: tuple[float, float, float, float] | None


class Browsing:
    """Reads only this robot's own store, so it loads no model and never waits for the fleet."""

    def __init__(self, memory: Memory):
        self.memory = memory
        self._merge_candidates = merge_candidates.MergeCandidateFinder(memory.store, thresholds_for)

    def state(self) -> BrowsingState:
        store, zone = self.memory.store, self.memory.settings.zone
        paused_since = privacy_rules.paused_since(store)
        return BrowsingState(
            store.sequence, len(store.tombstones), store.robot, zone.key, paused_since
        )

    def overview(self) -> Overview:
        return self._read(overview)

    def cards(self, kind: Kind | None, words: str, page: int, size: int) -> Page[Card]:
        return self._read(lambda snapshot: cards(snapshot, kind, words, page, size))

    def profile_page(
        self, entity_id: str, facts_page: int = 1, former_page: int = 1
    ) -> ProfilePage:
        return self._read(
            lambda snapshot: profile_page(
                snapshot, _require_entity(snapshot, entity_id), facts_page, former_page
            )
        )

    def neighbourhood(self, entity_id: str) -> Neighbourhood:
        return self._read(
            lambda snapshot: neighbourhood(snapshot, _require_entity(snapshot, entity_id))
        )

    def timeline_page(
        self, about: str | None = None, until: When = None, skip: int = 0
    ) -> TimelinePage:
        """Return one page of the timeline, back from `until`. A date includes its whole day."""

        def read(snapshot: Snapshot) -> TimelinePage:
            start = Cursor(window(None, until, snapshot)[1], skip)
            return timeline_page(
                snapshot, _require_entity(snapshot, about) if about else None, start
            )

        return self._read(read)

    def floor(self, at: When = None, words: str = "") -> FloorPlan:
        return self._read(lambda snapshot: floor(snapshot, words), at)

    def unsure(self, pairs_page: int = 1, strangers_page: int = 1) -> ReviewQueue:
        def read(snapshot: Snapshot) -> ReviewQueue:
            first, entity_index = (pairs_page - 1) * _PAIRS_PER_PAGE, snapshot.entity_index
            found = list(islice(self._merge_candidates.open(), first, first + _PAIRS_PER_PAGE + 1))
            pairs = (
                MergeCandidatePair(card(snapshot, one), card(snapshot, other), reason, likeness)
                for one, other, reason, likeness in found[:_PAIRS_PER_PAGE]
            )
            # Read the store, since the entity index does not list voices that are not yet assigned
            # to a person.
            people = (
                e.id for e in snapshot.select(Entity, newest_first=True) if e.kind == "person"
            )
            nameless = [
                i for i in people if entity_index.canonical(i) == i and not entity_index.names(i)
            ]
            page = page_of(nameless, strangers_page, _STRANGERS_PER_PAGE)
            strangers = with_items(page, (card(snapshot, each) for each in page.items))
            return ReviewQueue(tuple(pairs), len(found) > _PAIRS_PER_PAGE, strangers)

        return self._read(read)

    def illustrated(self, answer: Answer) -> IllustratedAnswer:
        def read(snapshot: Snapshot) -> IllustratedAnswer:
            entities = tags(snapshot, (entity.id for entity in answer.entities))
            return IllustratedAnswer(answer, entities, items_for(snapshot, answer.evidence))

        return self._read(read)

    def file(self, record_id: str) -> File:
        """Return a keyframe, crop or voice clip. For a sighting, return its keyframe and box."""
        store = self.memory.store
        record, box = store.get(record_id), None
        if isinstance(record, Sighting):
            box, record = record.box, store.get(record.keyframe_id)
        if not isinstance(record, Evidence) or (data := store.files.read(record)) is None:
            raise NotFound("no picture or clip has that id")
        return File(data, record.kind == "voice", box)

    def _read(self, read: Callable[[Snapshot], T], at: When = None) -> T:
        store, zone = self.memory.store, self.memory.settings.zone
        sequence = store.sequence
        try:
            return read(Snapshot(store, zone, instant(at, zone)))
        # Retry if the store has changed: another process may have added or erased an entity between
        # two queries.
        except KeyError:
            if store.sequence == sequence:
                raise
            return read(Snapshot(store, zone, instant(at, zone)))


def _require_entity(snapshot: Snapshot, entity_id: str) -> str:
    if snapshot.entity_index.get(entity_id) is None:
        raise NotFound("nobody and nothing has that id; they may have been forgotten")
    return entity_id
