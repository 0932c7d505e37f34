"""A read-only view that joins this robot's store with other robots' history from Neo4j."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Protocol, TypeVar

from robomem.memory.places.stored_maps import map_id_translator
from robomem.recall.peer_positions import in_local_maps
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

#: Records with these id prefixes are never fetched from other robots.
_LOCAL_ID_PREFIXES = tuple(
    f"{prefix}_"
    for prefix in (
        *("person", "object", "place", "keyframe", "evidence", "visit"),
        *(record_type.type_name() for record_type in SHARED_TYPES),
    )
)


class RemoteHistoryReader(Protocol):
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

    def __init__(self, store: StoreReader, remote: RemoteHistoryReader | None):
        self.local = store
        self._remote = remote
        self._local_map_id = map_id_translator(store)
        self._fetched: dict[str, Record | None] = {}
        self._selections: dict[object, list[Record]] = {}

    @property
    def local_only(self) -> bool:
        """Whether the other robots' history was unavailable, so that results are local only."""
        return self._remote is None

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
        local_records = {record.id: record for record in self.local.get_many(ids)}
        if missing := [
            i
            for i in ids
            if not (i in local_records or i in self._fetched or i.startswith(_LOCAL_ID_PREFIXES))
        ]:
            self._fetched.update(dict.fromkeys(missing))
            self._admit(self._request(lambda remote: remote.get_many(missing)))
        found = (local_records.get(i) or self._fetched.get(i) for i in ids)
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
        if Visit in types and about is None:
            # This read asks where this robot itself was, so other robots' records are left out.
            return own
        scope = _history_types_only(
            Scope(types, None if about is None else tuple(about), since, until)
        )
        if not scope.types or scope.about == ():
            return own
        key = scope, newest_first, limit
        if key not in self._selections:
            found = self._request(lambda remote: remote.select(scope, newest_first, limit))
            self._selections[key] = self._admit(found)
        remote_records = [record for record in self._selections[key] if isinstance(record, types)]
        return sorted([*own, *remote_records], key=lambda r: r.time, reverse=newest_first)[:limit]

    def repeats(self, scope: Scope, among: int) -> list[Repeats]:
        """Return each record as its own group. Grouping saves nothing, as Neo4j sends them all."""
        latest = self.select(
            *scope.types, about=scope.about, until=scope.until, newest_first=True, limit=among
        )
        return list(map(Repeats.of_one, latest))

    def last_about_each(
        self, *types: type[R], targets: Iterable[str], until: datetime | None
    ) -> dict[str, R]:
        """Return nothing, because another robot may have a later record than any local one."""
        return {}

    def unmentioned(self, *types: type[Record], targets: Iterable[str]) -> dict[str, set[str]]:
        """Return the targets that no record mentions, for the types that robots do not share."""
        return self.local.unmentioned(
            *(t for t in types if t not in HISTORY_TYPES), targets=targets
        )

    def search_elsewhere(
        self, terms: Sequence[str], vector: Embedding, scope: Scope, k: int
    ) -> dict[str, float | None]:
        """Return the ids and cosines of the matches in Neo4j's full-text and vector indexes."""
        if not (scope := _history_types_only(scope)).types:
            return {}
        found = self._request(lambda remote: remote.search(terms, vector, scope, k))
        return self._cosines(found)

    def is_from_elsewhere(self, record_id: str) -> bool:
        return self._fetched.get(record_id) is not None

    def turns_around(
        self, utterance_ids: Sequence[str], reach: int, vector: Embedding
    ) -> list[dict[str, float | None]]:
        """Return for each utterance the ids and cosines of the turns around it, oldest first."""
        if not utterance_ids:
            return []
        found = self._request(lambda remote: remote.turns_around(utterance_ids, reach, vector))
        return [self._cosines(turns) for turns in found]

    def _cosines(self, found: list[tuple[Record, float | None]]) -> dict[str, float | None]:
        admitted = {record.id for record in self._admit([record for record, _ in found])}
        return {record.id: cosine for record, cosine in found if record.id in admitted}

    def _request(self, request: Callable[[RemoteHistoryReader], list[T]]) -> list[T]:
        if self._remote is None:
            return []
        try:
            return request(self._remote)
        except GraphUnavailable as error:
            log.warning("answering from this robot's memory alone: %s", error)
            self._remote = None
            return []

    def _admit(self, records: list[Record]) -> list[Record]:
        """Cache and return the remote records that may be used.

        Left out are those that this robot has already, has erased, or that name an unknown entity.
        Their positions get this robot's ids for their maps.
        """
        local_records = {
            record.id for record in self.local.get_many(record.id for record in records)
        }
        entity_index = self.entity_index
        admitted = [
            _without_visits(record) if isinstance(record, Summary) else record
            for record in records
            if record.id not in local_records
            and all(map(entity_index.get, entities_in(record)))
            and not self.is_barred(record)
        ]
        admitted = [in_local_maps(record, self._local_map_id) for record in admitted]
        self._fetched.update((record.id, record) for record in admitted)
        return admitted


def _history_types_only(scope: Scope) -> Scope:
    return replace(scope, types=tuple(each for each in scope.types if each in HISTORY_TYPES))


def _without_visits(summary: Summary) -> Summary:
    """Remove another robot's visits, which would be mistaken for this robot's own."""
    if all(spot.sort != "visited" for spot in summary.spots):
        return summary
    return summary.with_intervals(s for s in summary.intervals() if s.spot.sort != "visited")
