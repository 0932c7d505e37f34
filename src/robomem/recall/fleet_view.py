"""The store as one question reads it in a fleet: with the other robots' history beside its own."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.errors import GraphUnavailable
from robomem.records.observations import Visit
from robomem.records.sharing import HISTORY_TYPES, SHARED_TYPES, entities_in
from robomem.records.summaries import Summary
from robomem.store.entity_index import EntityIndex
from robomem.store.queries import Repeats
from robomem.store.reader import FileReader, StoreReader, VectorReader, WordReader
from robomem.store.scope import Scope
from robomem.store.search.hits import Hits

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Record)
T = TypeVar("T")

#: Ids that start so are in the store, or nowhere.
_NEVER_ELSEWHERE = tuple(
    f"{prefix}_"
    for prefix in (
        *("person", "object", "place", "keyframe", "evidence", "visit"),
        *(record_type.type_name() for record_type in SHARED_TYPES),
    )
)


class Elsewhere(Protocol):
    """The other robots' history. Each method may raise `GraphUnavailable`."""

    def select(self, scope: Scope, newest_first: bool, limit: int | None) -> list[Record]: ...

    def get_many(self, record_ids: Collection[str]) -> list[Record]: ...

    def search(
        self, terms: Sequence[str], vector: Embedding, scope: Scope, k: int
    ) -> list[tuple[Record, float | None]]: ...

    def turns_around(
        self, utterance_ids: Sequence[str], reach: int, vector: Embedding
    ) -> list[list[tuple[Record, float | None]]]: ...


class FleetView:
    """A `StoreReader` for one question. What it fetches from other robots stays in RAM.

    Records come from both the local store and the other robots. The indexes, files, counts and
    latest time are the local store's alone.
    """

    def __init__(self, store: StoreReader, elsewhere: Elsewhere | None):
        self.local = store
        self._elsewhere = elsewhere
        self._fetched: dict[str, Record | None] = {}
        self._selections: dict[object, list[Record]] = {}

    @property
    def local_only(self) -> bool:
        """Whether some of what was asked of the other robots' history could not be had."""
        return self._elsewhere is None

    @property
    def robot(self) -> str:
        return self.local.robot

    @property
    def entity_index(self) -> EntityIndex:
        return self.local.entity_index

    @property
    def words(self) -> WordReader:
        return self.local.words

    @property
    def vectors(self) -> VectorReader:
        return self.local.vectors

    @property
    def hits(self) -> Hits:
        return self.local.hits

    @property
    def files(self) -> FileReader:
        return self.local.files

    def meta(self, name: str) -> str | None:
        return self.local.meta(name)

    def derived(
        self, name: str, types: Collection[type[Record]], make: Callable[[], T], *given: object
    ) -> T:
        return self.local.derived(name, types, make, *given)

    def count(self, scope: Scope) -> int:
        return self.local.count(scope)

    def latest_time(self, *types: type[Record]) -> datetime | None:
        return self.local.latest_time(*types)

    def is_barred(self, record: Record) -> bool:
        return self.local.is_barred(record)

    def get(self, record_id: str | None, record_type: type[Record] = Record) -> Any:
        return next(iter(self.get_many([record_id] if record_id else [], record_type)), None)

    def get_many(self, record_ids: Iterable[str], record_type: type[Record] = Record) -> list[Any]:
        ids = list(record_ids)
        held = {record.id: record for record in self.local.get_many(ids)}
        if lacking := [
            i
            for i in ids
            if not (i in held or i in self._fetched or i.startswith(_NEVER_ELSEWHERE))
        ]:
            self._fetched.update(dict.fromkeys(lacking))
            self._admit(self._ask(lambda elsewhere: elsewhere.get_many(lacking)))
        found = (held.get(i) or self._fetched.get(i) for i in ids)
        return [record for record in found if isinstance(record, record_type)]

    def select(
        self,
        *types: type[R],
        about: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[R]:
        own = self.local.select(
            *types, about=about, since=since, until=until, newest_first=newest_first, limit=limit
        )
        if Visit in types and about is None:  # it asks where this robot was
            return own
        scope = _of_history(Scope(types, None if about is None else tuple(about), since, until))
        if not scope.types or scope.about == ():
            return own
        key = scope, newest_first, limit
        if key not in self._selections:
            found = self._ask(lambda elsewhere: elsewhere.select(scope, newest_first, limit))
            self._selections[key] = self._admit(found)
        theirs = [record for record in self._selections[key] if isinstance(record, types)]
        return sorted([*own, *theirs], key=lambda r: r.time, reverse=newest_first)[:limit]

    def repeats(self, scope: Scope, among: int) -> list[Repeats]:
        """One by one, as Neo4j sends whole records in any case."""
        latest = self.select(
            *scope.types, about=scope.about, until=scope.until, newest_first=True, limit=among
        )
        return list(map(Repeats.of_one, latest))

    def last_about_each(
        self, *types: type[R], targets: Iterable[str], until: datetime | None
    ) -> dict[str, R]:
        """None is known to be the last, as another robot may have a later one."""
        return {}

    def unmentioned(self, *types: type[Record], targets: Iterable[str]) -> dict[str, set[str]]:
        """Nothing is known of the types that another robot may hold."""
        return self.local.unmentioned(
            *(t for t in types if t not in HISTORY_TYPES), targets=targets
        )

    def search_elsewhere(
        self, terms: Sequence[str], vector: Embedding, scope: Scope, k: int
    ) -> dict[str, float | None]:
        """The ids that Neo4j's full-text and vector indexes offer, with their cosines."""
        if not (scope := _of_history(scope)).types:
            return {}
        found = self._ask(lambda elsewhere: elsewhere.search(terms, vector, scope, k))
        return self._cosines(found)

    def is_from_elsewhere(self, record_id: str) -> bool:
        return self._fetched.get(record_id) is not None

    def turns_around(
        self, utterance_ids: Sequence[str], reach: int, vector: Embedding
    ) -> list[dict[str, float | None]]:
        """For each, the ids and cosines of itself and the turns on both sides, oldest first."""
        if not utterance_ids:
            return []
        found = self._ask(lambda elsewhere: elsewhere.turns_around(utterance_ids, reach, vector))
        return [self._cosines(stretch) for stretch in found]

    def _cosines(self, found: list[tuple[Record, float | None]]) -> dict[str, float | None]:
        admitted = {record.id for record in self._admit([record for record, _ in found])}
        return {record.id: cosine for record, cosine in found if record.id in admitted}

    def _ask(self, request: Callable[[Elsewhere], list[T]]) -> list[T]:
        if self._elsewhere is None:
            return []
        try:
            return request(self._elsewhere)
        except GraphUnavailable as error:
            log.warning("answering from this robot's memory alone: %s", error)
            self._elsewhere = None
            return []

    def _admit(self, records: list[Record]) -> list[Record]:
        """Not what is here too, is erased here, or is of an entity that has yet to arrive."""
        held = {record.id for record in self.local.get_many(record.id for record in records)}
        entity_index = self.entity_index
        admitted = [
            _without_visits(record) if isinstance(record, Summary) else record
            for record in records
            if record.id not in held
            and all(map(entity_index.get, entities_in(record)))
            and not self.is_barred(record)
        ]
        self._fetched.update((record.id, record) for record in admitted)
        return admitted


def _of_history(scope: Scope) -> Scope:
    return replace(scope, types=tuple(each for each in scope.types if each in HISTORY_TYPES))


def _without_visits(summary: Summary) -> Summary:
    """They would read as this robot's own."""
    if all(spot.sort != "visited" for spot in summary.spots):
        return summary
    return summary.with_intervals(s for s in summary.intervals() if s.spot.sort != "visited")
