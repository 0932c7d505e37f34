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
from robomem.recall.operator_table import MOST_FRAMES, MOST_HITS, SEARCH_TYPES, CountUnit
from robomem.recall.presence import ROBOT, last_presence
from robomem.recall.retractions import RetractionFilter
from robomem.recall.routines import current_routines, describe_routines
from robomem.recall.search import search
from robomem.recall.snapshot import Snapshot
from robomem.recall.temporal import TemporalQueries, Window
from robomem.recall.visual_qa import LIKELY, VisualQa
from robomem.records.answers import Answer, EntitySummary, Hit
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.language import Reranker
from robomem.records.profiles import History, Profile
from robomem.records.sensing import ImageTextEmbedder, TextEmbedder, VisionLanguageModel
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope
from robomem.store.search.index_text import SEARCHABLE_TYPES

MOST_CHARACTERS = 2000
_RECORD_TYPES = {record_type.type_name(): record_type for record_type in SEARCHABLE_TYPES}
#: In a search of several types, pictures take at most one hit in this many.
_HITS_A_PICTURE = 5


@dataclass(frozen=True)
class RecallModels:
    """Each is called when it is first needed, and not before."""

    text: Callable[[], TextEmbedder]
    image_text: Callable[[], ImageTextEmbedder]
    looker: Callable[[], VisionLanguageModel]
    reranker: Callable[[], Reranker | None] | None = None


def checked_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise BadInput(f"the {what} must be text, not {type(text).__name__}")
    if not text.strip():
        raise BadInput(f"the {what} is blank")
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"the {what} has {len(text)} characters; the limit is {MOST_CHARACTERS}")
    # Bytes that are not UTF-8 reach a command line as lone surrogates.
    return text.strip().encode(errors="replace").decode()


def checked_count(count: object, what: str, most: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= most:
        raise BadInput(f"{what} must be a whole number from 1 to {most}, not {count!r}")
    return count


def checked_types(types: str | Collection[str] | None) -> list[str]:
    """`types` may be one comma-separated text."""
    if types is None:
        return list(SEARCH_TYPES)
    given = types.split(",") if isinstance(types, str) else types
    names = [name for name in (str(name).strip().lower() for name in given) if name]
    for name in names or [""]:
        _check_choice(name, "type", SEARCH_TYPES)
    return list(dict.fromkeys(names))


def _check_choice(value: object, what: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise BadInput(f"there is no {what} {value!r}; choose from {', '.join(choices)}")


def _check_window(since: datetime | None, until: datetime | None) -> None:
    if since and until and since > until:
        raise BadInput(f"since ({since.isoformat()}) is after until ({until.isoformat()})")


class _Unresolved(BadInput):
    """Words that fit no entity, or several people. Operators that answer return `answer`."""

    def __init__(self, message: str, answer: Answer):
        super().__init__(message)
        self.answer = answer


class Recall:
    """The operators as of `at`. Make one for each question, as it keeps what it has read."""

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
        """Whether other robots share their history, but it could not be read."""
        return isinstance(self.snapshot.store, FleetView) and self.snapshot.store.local_only

    def withhold_retracted(self) -> None:
        """From now on, read no retracted fact, nor the words that state it. Call it to answer."""
        snapshot = self.snapshot
        if not any(isinstance(each, RetractionFilter) for each in snapshot.filters):
            snapshot.filters = (*snapshot.filters, RetractionFilter(snapshot, self._models.text))

    def resolve(self, text: str, kind: Kind | None = None) -> list[str]:
        """Canonical ids of the entities that the words may mean, best first."""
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
        """The best records that mention any of `entities`, but for the ids in `exclude`."""
        text, k = checked_text(text, "search text"), checked_count(k, "k", MOST_HITS)
        names, snapshot = checked_types(types), self.snapshot
        _check_window(since, until)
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
                and (match.probability >= LIKELY or not record_types)
            ]
            hits = _interleave(hits, pictures)
        return hits[:k]

    def entities(self, kind: Kind | None = None) -> list[EntitySummary]:
        if kind is not None:
            _check_choice(kind, "kind", get_args(Kind))
        known = self.snapshot.entity_index.entities(kind, self.snapshot.at)
        ids = [entity.id for entity in known if not self.snapshot.is_withheld(entity.id)]
        return profiles.summaries(self.snapshot, ids)

    def profile(self, entity: str) -> Profile:
        return profiles.profile(self.snapshot, self._one(entity)[0])

    def history(
        self, entity: str, since: datetime | None = None, until: datetime | None = None
    ) -> History:
        _check_window(since, until)
        return profiles.history(self.snapshot, self._one(entity)[0], since, until)

    def where(
        self,
        entity: str,
        usually: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """Now; or usually; or during a window; or, with `until` alone, at that time."""
        _check_window(since, until)
        if usually and (since or until):
            raise BadInput("ask where a thing is usually or where it was in some time, not both")
        self.withhold_retracted()
        try:
            entity_id, *look_alikes = self._one(entity)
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
        """Who was with a person or an object, or in a place."""
        return self._over_time(TemporalQueries.together, entity, None, since, until)

    def first(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        return self._over_time(TemporalQueries.first, entity, place, since, until)

    def last(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        return self._over_time(TemporalQueries.last, entity, place, since, until)

    def how_long(
        self,
        entity: str,
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """The entity "robot" stands for the robot's own visits, here and in `first` and `last`."""
        return self._over_time(TemporalQueries.how_long, entity, place, since, until)

    def count(
        self,
        what: str,
        unit: CountUnit = "entities",
        place: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Answer:
        """How many entities fit `what` ("cups", "people"), or how often they were seen."""
        _check_choice(unit, "unit", get_args(CountUnit))
        what = checked_text(what, "thing to count")
        entity_ids = [ROBOT] if self._is_robot(what) else self.resolve(what)
        try:
            return self._timeline(place, since, until).count(what, entity_ids, unit)
        except _Unresolved as error:
            return error.answer

    def nearest(self, what: str | None = None, to: str | Position | None = None) -> Answer:
        """The nearest `what` (any object, by default) to an entity, a position or the robot."""
        origin_id = None
        if isinstance(to, str) and not self._is_robot(to):
            try:
                origin_id = self._one(to)[0]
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
        """Put the question to the keyframes that fit it best. On board, each takes seconds."""
        question = checked_text(question, "question")
        frames = checked_count(frames, "frames", MOST_FRAMES)
        _check_window(since, until)
        try:
            about = None if entity is None else self.snapshot.members(self._one(entity)[0])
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
        """The planner's latest action of those that fit, and how many there were."""
        _check_window(since, until)
        try:
            entity_id = None if entity is None else self._one(entity)[0]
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
        """The latest unusual events: of all, or of one entity or place."""
        _check_window(since, until)
        snapshot = self.snapshot
        try:
            entity_id = None if entity is None else self._one(entity)[0]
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
        """The routines that hold: of all, or of one entity, place or part of the day."""
        if part is not None:
            _check_choice(part, "part of the day", list(PARTS_OF_DAY))
        self.withhold_retracted()
        try:
            entity_id = None if entity is None else self._one(entity)[0]
            place_id = None if place is None else self._one(place, "place")[0]
        except _Unresolved as error:
            return error.answer
        found = current_routines(self.snapshot, entity_id, place_id, part)
        return describe_routines(self.snapshot, found)

    def _over_time(
        self,
        operator: Callable[[TemporalQueries, str], Answer],
        entity: str,
        place: str | None,
        since: datetime | None,
        until: datetime | None,
    ) -> Answer:
        try:
            timeline = self._timeline(place, since, until)
            return operator(timeline, ROBOT if self._is_robot(entity) else self._one(entity)[0])
        except _Unresolved as error:
            return error.answer

    def _timeline(
        self, place: str | None, since: datetime | None, until: datetime | None
    ) -> TemporalQueries:
        _check_window(since, until)
        place_id = None if place is None else self._one(place, "place")[0]
        return TemporalQueries(self.snapshot, Window(place_id, since, until))

    def _is_robot(self, text: str) -> bool:
        name = checked_text(text, "name").lower().removeprefix("the ")
        return name == ROBOT and not self.snapshot.entity_index.named(name, at=self.snapshot.at)

    def _one(self, text: str, kind: Kind | None = None) -> list[str]:
        """The entity meant, and after it the others of its kind that the words also fit."""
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
    """Scores of texts and pictures do not compare, so pictures get fixed ranks: 2, 7, 12..."""
    merged = list(hits)
    for index, picture in enumerate(pictures):
        merged.insert(1 + index * _HITS_A_PICTURE, picture)
    return merged
