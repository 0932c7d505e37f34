"""The logic of the read operators, which `operator_table` declares and describes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import get_args

import numpy as np

from robomem.language.parts_of_day import PARTS_OF_DAY
from robomem.recall import landmarks, measurements, profiles, spatial, wording
from robomem.recall.actions import describe_actions, find_actions
from robomem.recall.anomalies import describe_anomalies, find_anomalies
from robomem.recall.appearance_matching import AppearanceMatcher
from robomem.recall.around import around
from robomem.recall.box_search import BoxSearch
from robomem.recall.coverage_answers import describe_place, describe_unseen
from robomem.recall.description_matching import (
    DescriptionMatch,
    DescriptionMatcher,
    Matches,
    matches_of,
)
from robomem.recall.descriptions import is_need
from robomem.recall.entity_resolution import EntityResolver
from robomem.recall.fleet_view import FleetView
from robomem.recall.landmarks import Landmark, with_choice_noted
from robomem.recall.locating import where_matched
from robomem.recall.navigation.navigator import Navigator
from robomem.recall.navigation.robot import Robot
from robomem.recall.navigation.search_target import Sought, sought_by
from robomem.recall.operator_table import (
    MAX_FRAMES,
    MAX_HITS,
    MAX_SEARCH_POSES,
    RELATIONS,
    CountUnit,
    Relation,
)
from robomem.recall.presence import ROBOT
from robomem.recall.recent_sightings import sighted
from robomem.recall.referents import Referents, Unresolved
from robomem.recall.retractions import RetractionFilter
from robomem.recall.routines import current_routines, describe_routines
from robomem.recall.search import search
from robomem.recall.snapshot import Snapshot
from robomem.recall.spatial_relations import DIRECTIONS, RelationQuery, SpatialRelations
from robomem.recall.tasks import explain_task, find_tasks, get_task, list_tasks
from robomem.recall.temporal import TemporalQueries, Window
from robomem.recall.track import describe_track
from robomem.recall.validation import (
    check_choice,
    check_radius,
    check_window,
    checked_count,
    checked_text,
    checked_types,
)
from robomem.recall.visual_qa import MIN_MATCH_PROBABILITY, VisualQa
from robomem.records.answers import Answer, EntitySummary, Hit
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.kinds import TaskOutcome
from robomem.records.perception_models import ImageTextEmbedder, TextEmbedder, VisionLanguageModel
from robomem.records.profiles import History, Profile
from robomem.records.scans import BoxJudge
from robomem.records.text_models import Reranker
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope
from robomem.store.search.index_text import SEARCHABLE_TYPES

_RECORD_TYPES = {record_type.type_name(): record_type for record_type in SEARCHABLE_TYPES}
#: In a search of several types, pictures take at most one hit in this many.
_HITS_PER_PICTURE = 5


@dataclass(frozen=True)
class RecallModels:
    """Factories for the models that reads use, so that each loads only when it is first needed."""

    text: Callable[[], TextEmbedder]
    image_text: Callable[[], ImageTextEmbedder]
    looker: Callable[[], VisionLanguageModel]
    boxes: Callable[[], BoxJudge]
    reranker: Callable[[], Reranker | None] | None = None
    #: Gives the detectors' label for another name of the same thing.
    label_of: Callable[[str], str | None] = lambda _: None


class Recall:
    """Runs the read operators as of `at`. It caches its reads, so make one for each question."""

    def __init__(
        self,
        store: StoreReader,
        models: RecallModels,
        zone: tzinfo,
        at: datetime | None = None,
        robot: Robot | None = None,
    ):
        self.snapshot = Snapshot(store, zone, at)
        self.snapshot.hide_records_dated_ahead()
        self.navigator = Navigator(self.snapshot, robot or Robot())
        self._models = models
        self._resolver = EntityResolver(self.snapshot, models.text, models.label_of)
        self._locator = EntityResolver(
            self.snapshot, models.text, models.label_of, for_locating=True
        )
        self._pictures = VisualQa(self.snapshot, models.image_text)
        self._relations = SpatialRelations(self.snapshot, self._resolver)
        self._boxes = BoxSearch(self.snapshot, models.boxes, models.image_text)
        appearance = AppearanceMatcher(self.snapshot, models.image_text)
        self._descriptions = DescriptionMatcher(
            self.snapshot, self._locator, self._relations, appearance, self._boxes
        )
        self._referents = Referents(self.snapshot, self._resolver, self._descriptions)

    @property
    def local_only(self) -> bool:
        """Whether results are local only, because the other robots' history could not be read."""
        return isinstance(self.snapshot.store, FleetView) and self.snapshot.store.local_only

    def withhold_retracted(self) -> None:
        """Hide retracted facts, and the words that state them, from all later reads."""
        snapshot = self.snapshot
        if not any(isinstance(each, RetractionFilter) for each in snapshot.filters):
            snapshot.filters = (*snapshot.filters, RetractionFilter(snapshot, self._models.text))

    def resolve(self, text: str, kind: Kind | None = None) -> list[str]:
        """Return the canonical ids of the entities that `text` may refer to, best first."""
        return self._resolver.resolve(checked_text(text, "name"), kind)

    def search(
        self,
        text: str,
        k: int = 10,
        types: str | Collection[str] | None = None,
        entities: Sequence[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        exclude: Collection[str] = (),
        rerank: bool = False,
    ) -> list[Hit]:
        """Return the `k` records that best match `text`, except those whose ids are in `exclude`.

        If `entities` is given, a record must mention at least one of them.
        """
        text, k = checked_text(text, "search text"), checked_count(k, "k", MAX_HITS)
        names, snapshot = checked_types(types), self.snapshot
        check_window(since, until)
        about = None
        if entities:
            given = [entities] if isinstance(entities, str) else entities
            about = [m for name in given for i in self.resolve(name) for m in snapshot.members(i)]
            if not about:
                return []
        hits: list[Hit] = []
        if record_types := [_RECORD_TYPES[name] for name in names if name in _RECORD_TYPES]:
            scope = Scope(record_types, about, since, snapshot.cutoff(until))
            reranker = self._models.reranker() if rerank and self._models.reranker else None
            hits = search(snapshot, text, scope, k, exclude, self._models.text(), reranker)
        if "keyframe" in names:
            matches = self._pictures.find(text, k + len(exclude), about, since, until)
            pictures = [
                self._pictures.hit(match)
                for match in matches
                if match.evidence.id not in exclude
                and (match.probability >= MIN_MATCH_PROBABILITY or not record_types)
            ]
            hits = _interleave(hits, pictures)
        return hits[:k]

    def entities(self, kind: Kind | None = None) -> list[EntitySummary]:
        if kind is not None:
            check_choice(kind, "kind", get_args(Kind))
        known = self.snapshot.entity_index.entities(kind, self.snapshot.at)
        ids = [entity.id for entity in known if not self.snapshot.is_withheld(entity.id)]
        return profiles.summaries(self.snapshot, ids)

    def profile(self, entity: str) -> Profile:
        return profiles.profile(self.snapshot, self._referents.best(entity)[0])

    def history(
        self, entity: str, since: datetime | None = None, until: datetime | None = None
    ) -> History:
        check_window(since, until)
        return profiles.history(self.snapshot, self._referents.best(entity)[0], since, until)

    def where(
        self,
        entity: str,
        usually: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Answer where an entity is now, usually, in a window, or at the time `until`."""
        check_window(since, until)
        if usually and (since or until):
            raise BadInput("ask where a thing is usually or where it was in some time, not both")
        self.withhold_retracted()
        name = checked_text(entity, "name")
        try:
            named = self._referents.unambiguous(name, self._locator.resolve(name))
        except Unresolved as error:
            return error.answer
        matches = Matches([DescriptionMatch(i) for i in named])
        if not matches.found and not is_need(name):
            matches = self._descriptions.match(
                name, in_keyframes=not usually, since=since, until=until
            )
        if not (matches.found or matches.others):
            matches = Matches([DescriptionMatch(i) for i in self.resolve(name)])
        if not matches.found:
            return self._referents.not_found(name, None, matches).answer
        return where_matched(self.snapshot, wording.the(name), matches, usually, since, until)

    def approach(
        self,
        entity: str | Position,
        stand_off_m: float | None = None,
        start: str | Position | None = None,
    ) -> Answer:
        """Give a navigation goal in front of an entity or a point, or say why there is none."""
        origin = self.navigator.start(start)
        if (point := self.navigator.point(entity)) is None:
            located = self.where(checked_text(entity, "name"))
        else:
            located = Answer(status="answered", answer="", confidence=1.0, position=point)
        return self.navigator.approach(located, stand_off_m, origin)

    def where_to_look(self, entity: str, k: int = 5, start: str | Position | None = None) -> Answer:
        """List the poses from which to search for a thing, in the order in which to visit them."""
        k, origin = checked_count(k, "k", MAX_SEARCH_POSES), self.navigator.start(start)
        try:
            sought = self.sought(entity)
        except Unresolved as error:
            return error.answer
        return self.navigator.where_to_look(sought, k, origin, self._models.text)

    def sought(self, words: str) -> Sought:
        """Return what a search for these words is for, which may never have been seen."""
        self.withhold_retracted()
        words = checked_text(words, "name")
        referents = Referents(self.snapshot, self._locator, self._descriptions)
        return sought_by(self.snapshot, referents, self._locator, words)

    def sighted(self, words: str, observed_ids: Collection[str]) -> Answer:
        """Answer where the thing is, if it is among the entities that were just observed."""
        self.withhold_retracted()
        return sighted(self.snapshot, self._locator, self._descriptions, words, observed_ids)

    def where_like(self, example: np.ndarray) -> Answer:
        """Answer where the sort of thing in an RGB picture is."""
        self.withhold_retracted()
        if not (hits := self._boxes.find_like(example)):
            return Answer(status="unknown", answer="I have seen nothing like that.")
        return where_matched(self.snapshot, "that", Matches(matches_of(hits)))

    def together(
        self, entity: str, since: datetime | None = None, until: datetime | None = None
    ) -> Answer:
        """Answer who was with a person or an object, or in a place."""
        return self._temporal(TemporalQueries.together, entity, None, since, until)

    def first(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        return self._temporal(TemporalQueries.first, entity, place, since, until)

    def last(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        return self._temporal(TemporalQueries.last, entity, place, since, until)

    def how_long(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Answer how long an entity was observed. "robot" means the robot's own visits."""
        return self._temporal(TemporalQueries.how_long, entity, place, since, until)

    def count(
        self,
        what: str,
        unit: CountUnit = "entities",
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Count the entities that fit `what` ("cups", "people"), or how often they were seen."""
        check_choice(unit, "unit", get_args(CountUnit))
        what = checked_text(what, "thing to count")
        entity_ids = [ROBOT] if self._referents.is_robot(what) else self.resolve(what)
        try:
            return self._temporal_queries(place, since, until).count(what, entity_ids, unit)
        except Unresolved as error:
            return error.answer

    def nearest(self, what: str | None = None, to: str | Position | None = None) -> Answer:
        """Find the nearest `what` (by default any object) to an entity, a position or the robot."""
        try:
            origin = self._referents.landmarks(ROBOT if to is None else to)[0]
        except Unresolved as error:
            return error.answer
        if origin.extent is None:
            whom = "myself" if to is None else origin.mention
            return Answer(status="unknown", answer=wording.sentence("I have no position for", whom))
        others = [i for i in self.resolve(what or "objects") if i != origin.entity_id]
        return spatial.nearest(self.snapshot, others, origin.extent.centre)

    def around(
        self,
        entity: str | Position,
        relation: Relation = "near",
        what: str | None = None,
        seen_from: str | Position | None = None,
        radius_m: float | None = None,
    ) -> Answer:
        """List what stands in a relation to an entity, a point or the robot."""
        check_choice(relation, "relation", RELATIONS)
        check_radius(radius_m)
        if seen_from is not None and relation not in DIRECTIONS:
            raise BadInput(f"a viewpoint goes only with {', '.join(DIRECTIONS)}")
        self.withhold_retracted()
        snapshot = self.snapshot
        try:
            viewpoint = None if seen_from is None else self._referents.landmarks(seen_from)[0]
            ids = (
                self._referents.believed_objects() if what is None else self._referents.every(what)
            )
        except Unresolved as error:
            return error.answer
        query = RelationQuery(relation, viewpoint, radius_m)
        things = [landmarks.of_entity(snapshot, entity_id) for entity_id in ids]
        # A log may say that a thing is on some furniture, and never sight the furniture.
        spots = [Landmark(wording.the(entity.strip()))] if isinstance(entity, str) else []
        try:
            fitting = self._referents.landmarks(entity)
        except Unresolved as error:
            found = around(snapshot, self._relations, query, spots, things, what)
            return found if found.status == "answered" else error.answer
        # "On the table" is on any table, but "left of the chair" needs one chair to look at.
        used = fitting if what or relation in ("on", "in") else fitting[:1]
        spots = [] if fitting[0].is_place else spots
        found = around(snapshot, self._relations, query, [*used, *spots], things, what)
        return with_choice_noted(found, entity, used, fitting)

    def measure(self, entity: str, to: str | Position | None = None) -> Answer:
        """Answer how large an entity is, or how far it is from `to`."""
        self.withhold_retracted()
        try:
            fitting = self._referents.landmarks(entity)
            others = None if to is None else self._referents.landmarks(to)
        except Unresolved as error:
            return error.answer
        if others is None:
            found = measurements.size(self.snapshot, fitting[0])
            return with_choice_noted(found, entity, fitting[:1], fitting)
        # The same words twice, as in "from chair to chair", mean two of them.
        other = next((each for each in others if each is not fitting[0]), others[0])
        found = measurements.distance(self.snapshot, fitting[0], other)
        found = with_choice_noted(found, entity, fitting[:1], fitting)
        return with_choice_noted(found, to, [other], others)

    def look(
        self,
        question: str,
        entity: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        frames: int = 1,
    ) -> Answer:
        """Ask a vision-language model about the best-matching keyframes. Each may take seconds."""
        question = checked_text(question, "question")
        frames = checked_count(frames, "frames", MAX_FRAMES)
        check_window(since, until)
        try:
            about = (
                None if entity is None else self.snapshot.members(self._referents.best(entity)[0])
            )
        except Unresolved as error:
            return error.answer
        matches = self._pictures.find(question, frames, about, since, until)
        return self._pictures.look(question, matches, self._models.looker)

    def actions(
        self,
        action: str | None = None,
        entity: str | None = None,
        succeeded: bool | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Describe the planner's latest matching action, and count the matches."""
        check_window(since, until)
        try:
            entity_id = None if entity is None else self._referents.best(entity)[0]
        except Unresolved as error:
            return error.answer
        found = find_actions(self.snapshot, action, entity_id, succeeded, since, until)
        return describe_actions(self.snapshot, found)

    def tasks(
        self,
        entity: str | None = None,
        action: str | None = None,
        outcome: TaskOutcome | None = None,
        place: str | None = None,
        asked_by: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """List the robot's matching tasks, or explain the one whose id is `entity`."""
        check_window(since, until)
        snapshot, best = self.snapshot, self._referents.best
        if outcome is not None:
            check_choice(outcome, "outcome", get_args(TaskOutcome))
        if entity is not None and (task := get_task(snapshot, checked_text(entity, "name"))):
            return explain_task(snapshot, task)
        try:
            found = find_tasks(
                snapshot,
                action=None if action is None else checked_text(action, "action"),
                entity_id=None if entity is None else best(entity)[0],
                place_id=None if place is None else best(place, "place")[0],
                asker_id=None if asked_by is None else best(asked_by, "person")[0],
                outcome=outcome,
                since=since,
                until=until,
                top_level=not (entity or action or outcome or place or asked_by),
            )
        except Unresolved as error:
            return error.answer
        return list_tasks(snapshot, found)

    def track(self, since: datetime | None = None, until: datetime | None = None) -> Answer:
        """Describe the robot's drive in a window, or its position at one time."""
        check_window(since, until)
        return describe_track(self.snapshot, since, until)

    def oddities(
        self,
        entity: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Describe the latest unusual events, optionally of one entity or place."""
        check_window(since, until)
        snapshot = self.snapshot
        try:
            entity_id = None if entity is None else self._referents.best(entity)[0]
        except Unresolved as error:
            return error.answer
        events = [
            event
            for event in find_anomalies(snapshot, since, until)
            if entity_id is None
            or (event.entity and snapshot.canonical(event.entity.id) == entity_id)
            or event.place == snapshot.display(entity_id)
        ]
        return describe_anomalies(snapshot, events)

    def coverage(
        self, place: str | None = None, since: datetime | None = None, until: datetime | None = None
    ) -> Answer:
        """Answer where the robot has not looked, or how well it has seen one place."""
        check_window(since, until)
        if place is None:
            return describe_unseen(self.snapshot, since, until)
        try:
            place_id = self._referents.best(place, "place")[0]
        except Unresolved as error:
            return error.answer
        return describe_place(self.snapshot, place_id, since, until)

    def routines(
        self, entity: str | None = None, place: str | None = None, part: str | None = None
    ) -> Answer:
        """Describe the current routines, optionally of one entity, place or part of the day."""
        if part is not None:
            check_choice(part, "part of the day", list(PARTS_OF_DAY))
        self.withhold_retracted()
        try:
            entity_id = None if entity is None else self._referents.best(entity)[0]
            place_id = None if place is None else self._referents.best(place, "place")[0]
        except Unresolved as error:
            return error.answer
        found = current_routines(self.snapshot, entity_id, place_id, part)
        return describe_routines(self.snapshot, found)

    def _temporal(
        self,
        operator: Callable[[TemporalQueries, str], Answer],
        entity: str,
        place: str | None,
        since: datetime | None,
        until: datetime | None,
    ) -> Answer:
        try:
            queries = self._temporal_queries(place, since, until)
            return operator(
                queries,
                ROBOT if self._referents.is_robot(entity) else self._referents.best(entity)[0],
            )
        except Unresolved as error:
            return error.answer

    def _temporal_queries(
        self, place: str | None, since: datetime | None, until: datetime | None
    ) -> TemporalQueries:
        check_window(since, until)
        place_id = None if place is None else self._referents.best(place, "place")[0]
        return TemporalQueries(self.snapshot, Window(place_id, since, until))


def _interleave(hits: Sequence[Hit], pictures: Sequence[Hit]) -> list[Hit]:
    """Insert pictures at ranks 2, 7, 12 and so on, as their scores do not compare with texts'."""
    merged = list(hits)
    for index, picture in enumerate(pictures):
        merged.insert(1 + index * _HITS_PER_PICTURE, picture)
    return merged
