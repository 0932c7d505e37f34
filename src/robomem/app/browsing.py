"""The reads behind the viewer's pages."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

import msgspec

from robomem.app.memory import Memory
from robomem.app.review_queue import ReviewPage, ReviewQueue
from robomem.app.time_arguments import When, instant, window
from robomem.memory.places.stored_maps import stored_grid
from robomem.recall.browsing.cards import (
    Card,
    card,
    cards,
    cards_page,
    dismissed_objects,
    filtered,
    namesakes,
)
from robomem.recall.browsing.facts import FactChoice, SupportedFact, facts_page, supported
from robomem.recall.browsing.floor_coverage import FloorCoverage, floor_coverage
from robomem.recall.browsing.floor_plan import TIMED_TYPES, FloorPlan, floor
from robomem.recall.browsing.items import Item, Page, item, page_of, with_items
from robomem.recall.browsing.neighbours import Neighbourhood, neighbourhood
from robomem.recall.browsing.overview import Overview, overview
from robomem.recall.browsing.pictures import KeyframesPage, keyframes_page, pictures_like
from robomem.recall.browsing.profile import ProfilePage, profile_page
from robomem.recall.browsing.questions import (
    IllustratedAnswer,
    Question,
    QuestionChoice,
    illustrated,
    question,
    questions_page,
)
from robomem.recall.browsing.task_list import TasksPage, tasks_page
from robomem.recall.browsing.time_stops import time_stops
from robomem.recall.browsing.timeline import Cursor, TimelinePage, timeline_page
from robomem.recall.browsing.track_lines import TrackLines, track_lines
from robomem.recall.browsing.word_search import Group, SearchResults, search_results
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import read_track
from robomem.recall.validation import checked_text
from robomem.records.answers import Answer
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.grid import Grid
from robomem.records.observations import Sighting
from robomem.records.outcomes import Trace
from robomem.records.summaries import summary_id_of
from robomem.records.tasks import TaskOutcome
from robomem.store import privacy_rules

T = TypeVar("T")
R = TypeVar("R", bound=Record)

_MAX_NAMESAKES = 6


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


class File(NamedTuple):
    data: bytes
    is_sound: bool
    #: The sighting's bounding box in the keyframe, if a sighting was asked for.
    box: tuple[float, float, float, float] | None


class Browsing:
    """Reads only this robot's own store, so it never waits for the fleet.

    Only `pictures_like` loads a model.
    """

    def __init__(self, memory: Memory):
        self.memory = memory
        self._review_queue = ReviewQueue(memory.store)

    def state(self) -> BrowsingState:
        store, zone = self.memory.store, self.memory.settings.zone
        paused_since = privacy_rules.paused_since(store)
        return BrowsingState(
            store.sequence, len(store.tombstones), store.robot, zone.key, paused_since
        )

    def overview(self) -> Overview:
        return self._read(overview)

    # People, objects and places

    def cards(self, kind: Kind | None, words: str, page: int, size: int) -> Page[Card]:
        return self._read(lambda snapshot: cards(snapshot, kind, words, page, size))

    def dismissed(self, words: str, page: int, size: int) -> Page[Card]:
        def read(snapshot: Snapshot) -> Page[Card]:
            found = filtered(snapshot, dismissed_objects(snapshot), words)
            return cards_page(snapshot, found[::-1], page, size)

        return self._read(read)

    def namesakes(self, kind: Kind, name: str) -> list[Card]:
        def read(snapshot: Snapshot) -> list[Card]:
            found = namesakes(snapshot, kind, name)[:_MAX_NAMESAKES]
            return [card(snapshot, entity.id) for entity in found]

        return self._read(read)

    def profile_page(self, entity_id: str, facts: int, former: int, contents: int) -> ProfilePage:
        """Return the profile with these page numbers for its three lists."""
        pages = facts, former, contents
        return self._read(lambda s: profile_page(s, _require_entity(s, entity_id), *pages))

    def neighbourhood(self, entity_id: str) -> Neighbourhood:
        return self._read(lambda s: neighbourhood(s, _require_entity(s, entity_id)))

    def unsure(self, pairs_page: int, strangers_page: int, apart_page: int) -> ReviewPage:
        pages = pairs_page, strangers_page, apart_page
        return self._read(lambda snapshot: self._review_queue.page(snapshot, *pages))

    def candidates(self, entity_id: str, words: str, page: int) -> Page[Card]:
        find = self._review_queue.candidates
        return self._read(lambda s: find(s, _require_entity(s, entity_id), words, page))

    # Records

    def search(self, words: str, pages: Mapping[Group, int]) -> SearchResults:
        found = self.memory.store.words.with_all_words(checked_text(words, "search text"))
        return self._read(lambda snapshot: search_results(snapshot, words, found, pages))

    def pictures_like(self, words: str) -> list[Item]:
        words, models = checked_text(words, "search text"), self.memory.models
        return self._read(lambda s: pictures_like(s, words, lambda: models.get("image_text")))

    def keyframes(self, page: int) -> KeyframesPage:
        return self._read(lambda snapshot: keyframes_page(snapshot, page))

    def keyframe(self, keyframe_id: str) -> Item:
        if (keyframe := self._require(keyframe_id, Evidence)).kind != "keyframe":
            raise NotFound("no keyframe has that id")
        return self._read(lambda snapshot: item(snapshot, keyframe))

    def facts(self, choice: FactChoice, words: str, page: int) -> Page[SupportedFact]:
        return self._read(lambda snapshot: facts_page(snapshot, choice, words, page))

    def fact(self, fact_id: str) -> Page[SupportedFact]:
        page = page_of([self._require(fact_id, Fact)], 1, 1)
        return self._read(lambda snapshot: with_items(page, supported(snapshot, page.items)))

    def timeline_page(
        self, about: str | None, until: When, skip: int, marked_id: str | None
    ) -> TimelinePage:
        """Return one page of the timeline, back from `until` or from a marked record.

        A date includes its whole day.
        """
        marked = self._require(summary_id_of(marked_id), Record) if marked_id else None

        def read(snapshot: Snapshot) -> TimelinePage:
            start = Cursor(window(None, until, snapshot)[1], skip)
            entity_id = _require_entity(snapshot, about) if about else None
            return timeline_page(snapshot, entity_id, start, marked)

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

    # The map

    def floor(self, at: When = None, words: str = "") -> FloorPlan:
        return self._read(lambda snapshot: floor(snapshot, words), at)

    def time_stops(self) -> list[datetime]:
        return time_stops(self.memory.store.end_times_us(*TIMED_TYPES))

    def whole_track(self) -> tuple[TrackLines, ...]:
        return self._read(lambda snapshot: track_lines(read_track(snapshot)))

    def coverage(self, map_id: str, at: When = None) -> FloorCoverage:
        return self._read(lambda snapshot: floor_coverage(snapshot, map_id), at)

    def grid(self, map_id: str) -> Grid:
        if (grid := stored_grid(self.memory.store, map_id)) is None:
            raise NotFound("no map has that id")
        return grid

    # The robot's answers and tasks

    def illustrated(self, answer: Answer) -> IllustratedAnswer:
        return self._read(lambda snapshot: illustrated(snapshot, answer))

    def questions(self, choice: QuestionChoice, page: int) -> Page[Question]:
        return self._read(lambda snapshot: questions_page(snapshot, choice, page))

    def question(self, answer_id: str) -> Page[Question]:
        trace = self._require(answer_id, Trace)
        return self._read(lambda snapshot: page_of([question(snapshot, trace)], 1, 1))

    def tasks(self, about: str | None, outcome: TaskOutcome | None, page: int) -> TasksPage:
        return self._read(
            lambda s: tasks_page(s, about and _require_entity(s, about), outcome, page)
        )

    def _require(self, record_id: str, record_type: type[R]) -> R:
        if (record := self.memory.store.get(record_id, record_type)) is None:
            raise NotFound("that is no longer kept; it may have been erased")
        return record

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
