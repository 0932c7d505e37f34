"""What a front end needs, beside `Memory`'s own methods, to let a person look through it."""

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

_DOUBTS_A_PAGE, _STRANGERS_A_PAGE = 6, 8


class NotFound(BadInput):
    """No record has that id. It may have been erased."""


class State(msgspec.Struct, frozen=True):
    #: Grows with every change.
    sequence: int
    #: Grows with every erasure, after which nothing that was read before may be shown.
    erasures: int
    robot: str
    time_zone: str
    paused_since: datetime | None


class Pair(msgspec.Struct, frozen=True):
    """Two that may be one. A merge would best keep the first."""

    one: Card
    other: Card
    reason: str
    likeness: float | None


class Unsure(msgspec.Struct, frozen=True):
    pairs: tuple[Pair, ...]
    more_pairs: bool
    #: People with no name, the newest first.
    strangers: Page[Card]


class Illustrated(msgspec.Struct, frozen=True):
    answer: Answer
    entities: tuple[Tag, ...]
    evidence: tuple[Item, ...]


class File(NamedTuple):
    data: bytes
    is_sound: bool
    #: The part of the picture that was asked for.
    box: tuple[float, float, float, float] | None


class Browsing:
    """It reads this robot's own store, loads no model and never waits for a fleet."""

    def __init__(self, memory: Memory):
        self.memory = memory
        self._doubts = merge_candidates.MergeCandidateFinder(memory.store, thresholds_for)

    def state(self) -> State:
        store, zone = self.memory.store, self.memory.settings.zone
        paused_since = privacy_rules.paused_since(store)
        return State(store.sequence, len(store.tombstones), store.robot, zone.key, paused_since)

    def overview(self) -> Overview:
        return self._read(overview)

    def cards(self, kind: Kind | None, words: str, page: int, size: int) -> Page[Card]:
        return self._read(lambda snapshot: cards(snapshot, kind, words, page, size))

    def profile_page(
        self, entity_id: str, facts_page: int = 1, former_page: int = 1
    ) -> ProfilePage:
        return self._read(lambda m: profile_page(m, _known(m, entity_id), facts_page, former_page))

    def neighbourhood(self, entity_id: str) -> Neighbourhood:
        return self._read(lambda snapshot: neighbourhood(snapshot, _known(snapshot, entity_id)))

    def timeline_page(
        self, about: str | None = None, until: When = None, skip: int = 0
    ) -> TimelinePage:
        """A day as `until` counts up to its end."""

        def read(snapshot: Snapshot) -> TimelinePage:
            start = Cursor(window(None, until, snapshot)[1], skip)
            return timeline_page(snapshot, _known(snapshot, about) if about else None, start)

        return self._read(read)

    def floor(self, at: When = None, words: str = "") -> FloorPlan:
        return self._read(lambda snapshot: floor(snapshot, words), at)

    def unsure(self, pairs_page: int = 1, strangers_page: int = 1) -> Unsure:
        def read(snapshot: Snapshot) -> Unsure:
            first, entity_index = (pairs_page - 1) * _DOUBTS_A_PAGE, snapshot.entity_index
            found = list(islice(self._doubts.open(), first, first + _DOUBTS_A_PAGE + 1))
            pairs = (
                Pair(card(snapshot, one), card(snapshot, other), reason, likeness)
                for one, other, reason, likeness in found[:_DOUBTS_A_PAGE]
            )
            # The roster does not list undecided voices as people.
            people = (
                e.id for e in snapshot.select(Entity, newest_first=True) if e.kind == "person"
            )
            nameless = [
                i for i in people if entity_index.canonical(i) == i and not entity_index.names(i)
            ]
            page = page_of(nameless, strangers_page, _STRANGERS_A_PAGE)
            strangers = with_items(page, (card(snapshot, each) for each in page.items))
            return Unsure(tuple(pairs), len(found) > _DOUBTS_A_PAGE, strangers)

        return self._read(read)

    def illustrated(self, answer: Answer) -> Illustrated:
        def read(snapshot: Snapshot) -> Illustrated:
            entities = tags(snapshot, (entity.id for entity in answer.entities))
            return Illustrated(answer, entities, items_for(snapshot, answer.evidence))

        return self._read(read)

    def file(self, record_id: str) -> File:
        """A keyframe, crop or voice clip; or for a sighting, its keyframe with its box."""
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
        except KeyError:  # an entity may have come or gone between two queries
            if store.sequence == sequence:
                raise
            return read(Snapshot(store, zone, instant(at, zone)))


def _known(snapshot: Snapshot, entity_id: str) -> str:
    if snapshot.entity_index.get(entity_id) is None:
        raise NotFound("nobody and nothing has that id; they may have been forgotten")
    return entity_id
