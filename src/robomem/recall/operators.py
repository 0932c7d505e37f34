"""The logic of the read operators, which `operator_table` declares and describes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import get_args

from robomem.language.parts_of_day import PARTS_OF_DAY
from robomem.recall import profiles, spatial, whereabouts, wording
from robomem.recall.actions import describe_actions, find_actions
from robomem.recall.anomalies import describe_anomalies, find_anomalies
from robomem.recall.entity_resolution import EntityResolver
from robomem.recall.fleet_view import FleetView
from robomem.recall.operator_table import MAX_FRAMES, MAX_HITS, CountUnit
from robomem.recall.presence import ROBOT, last_presence
from robomem.recall.retractions import RetractionFilter
from robomem.recall.routines import current_routines, describe_routines
from robomem.recall.search import search
from robomem.recall.snapshot import Snapshot
from robomem.recall.temporal import TemporalQueries, Window
from robomem.recall.validation import (
    check_choice,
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
from robomem.records.perception_models import ImageTextEmbedder, TextEmbedder, VisionLanguageModel
from robomem.records.profiles import History, Profile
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
    reranker: Callable[[], Reranker | None] | None = None


class _Unresolved(BadInput):
    """Raised when a name fits no entity, or several people.

    An operator that returns an `Answer` catches it and returns its `answer`.
    """

    def __init__(self, message: str, answer: Answer):
        super().__init__(message)
        self.answer = answer


class Recall:
    """Runs the read operators as of `at`. It caches its reads, so make one for each question."""

    def __init__(
        self, store: StoreReader, models: RecallModels, zone: tzinfo, at: datetime | None = None
    ):
        self.snapshot = Snapshot(store, zone, at)
        self.snapshot.hide_records_dated_ahead()
        self._models = models
        self._resolver = EntityResolver(self.snapshot, models.text)
        self._pictures = VisualQa(self.snapshot, models.image_text)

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
        return profiles.profile(self.snapshot, self._resolve_or_raise(entity)[0])

    def history(
        self, entity: str, since: datetime | None = None, until: datetime | None = None
    ) -> History:
        check_window(since, until)
        return profiles.history(self.snapshot, self._resolve_or_raise(entity)[0], since, until)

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
        try:
            entity_id, *look_alikes = self._resolve_or_raise(entity)
        except _Unresolved as error:
            is_unknown = error.answer.status == "unknown" and not usually
            name = checked_text(entity, "name")
            return (is_unknown and self._pictures.where(name, since, until)) or error.answer
        if self.snapshot.entity_index[entity_id].kind == "place":
            return spatial.where_place(self.snapshot, entity_id)
        if usually:
            return whereabouts.where_usually(self.snapshot, entity_id)
        if since or until:
            return whereabouts.where_then(self.snapshot, entity_id, since, until)
        return whereabouts.where_now(self.snapshot, entity_id, look_alikes)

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
        entity_ids = [ROBOT] if self._is_robot(what) else self.resolve(what)
        try:
            return self._temporal_queries(place, since, until).count(what, entity_ids, unit)
        except _Unresolved as error:
            return error.answer

    def nearest(self, what: str | None = None, to: str | Position | None = None) -> Answer:
        """Find the nearest `what` (by default any object) to an entity, a position or the robot."""
        origin_id = None
        if isinstance(to, str) and not self._is_robot(to):
            try:
                origin_id = self._resolve_or_raise(to)[0]
            except _Unresolved as error:
                return error.answer
            origin = spatial.position_of(self.snapshot, origin_id)
        else:
            origin = to if isinstance(to, Position) else spatial.robot_position(self.snapshot)
        if origin is None:
            whom = self.snapshot.phrases.mention(origin_id) if origin_id else "myself"
            return Answer(status="unknown", answer=wording.sentence("I have no position for", whom))
        others = [i for i in self.resolve(what or "objects") if i != origin_id]
        return spatial.nearest(self.snapshot, others, origin)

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
                None if entity is None else self.snapshot.members(self._resolve_or_raise(entity)[0])
            )
        except _Unresolved as error:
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
            entity_id = None if entity is None else self._resolve_or_raise(entity)[0]
        except _Unresolved as error:
            return error.answer
        found = find_actions(self.snapshot, action, entity_id, succeeded, since, until)
        return describe_actions(self.snapshot, found)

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
            entity_id = None if entity is None else self._resolve_or_raise(entity)[0]
        except _Unresolved as error:
            return error.answer
        events = [
            event
            for event in find_anomalies(snapshot, since, until)
            if entity_id is None
            or (event.entity and snapshot.canonical(event.entity.id) == entity_id)
            or event.place == snapshot.display(entity_id)
        ]
        return describe_anomalies(snapshot, events)

    def routines(
        self, entity: str | None = None, place: str | None = None, part: str | None = None
    ) -> Answer:
        """Describe the current routines, optionally of one entity, place or part of the day."""
        if part is not None:
            check_choice(part, "part of the day", list(PARTS_OF_DAY))
        self.withhold_retracted()
        try:
            entity_id = None if entity is None else self._resolve_or_raise(entity)[0]
            place_id = None if place is None else self._resolve_or_raise(place, "place")[0]
        except _Unresolved as error:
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
                queries, ROBOT if self._is_robot(entity) else self._resolve_or_raise(entity)[0]
            )
        except _Unresolved as error:
            return error.answer

    def _temporal_queries(
        self, place: str | None, since: datetime | None, until: datetime | None
    ) -> TemporalQueries:
        check_window(since, until)
        place_id = None if place is None else self._resolve_or_raise(place, "place")[0]
        return TemporalQueries(self.snapshot, Window(place_id, since, until))

    def _is_robot(self, text: str) -> bool:
        name = checked_text(text, "name").lower().removeprefix("the ")
        return name == ROBOT and not self.snapshot.entity_index.named(name, at=self.snapshot.at)

    def _resolve_or_raise(self, text: str, kind: Kind | None = None) -> list[str]:
        """Return the best entity for `text`, followed by the other matches of the same kind."""
        snapshot, text = self.snapshot, checked_text(text, "name")
        found = self.resolve(text, kind)
        if not found:
            what = kind or "person, object or place"
            raise _Unresolved(
                f"no {what} is known as {text!r}; `robomem entities` lists them",
                Answer(status="unknown", answer=f'I know of no {what} called "{text}".'),
            )
        alike = [
            i
            for i in found
            if snapshot.entity_index[i].kind == snapshot.entity_index[found[0]].kind
        ]
        if len(alike) > 1 and snapshot.entity_index[alike[0]].kind == "person":
            latest = filter(None, (last_presence(snapshot, person) for person in alike))
            raise _Unresolved(
                f"{text!r} fits {len(alike)} people; give an id: {wording.listed(alike)}",
                Answer(
                    status="ambiguous",
                    answer=f'I know {len(alike)} people who could be "{text}".',
                    entities=tuple(map(snapshot.ref, alike)),
                    evidence=tuple(map(snapshot.hit, latest)),
                ),
            )
        return alike


def _interleave(hits: Sequence[Hit], pictures: Sequence[Hit]) -> list[Hit]:
    """Insert pictures at ranks 2, 7, 12 and so on, as their scores do not compare with texts'."""
    merged = list(hits)
    for index, picture in enumerate(pictures):
        merged.insert(1 + index * _HITS_PER_PICTURE, picture)
    return merged
