"""The read-only interface to a memory. `Store` and `FleetView` both implement it."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import Protocol, TypeVar, overload

from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.episodes import Evidence
from robomem.store.entity_index import EntityIndex
from robomem.store.queries import Repeats
from robomem.store.scope import Scope
from robomem.store.search.ann import AnnSearch
from robomem.store.search.hits import Hits
from robomem.store.search.keywords import KeywordMatches

R = TypeVar("R", bound=Record)
T = TypeVar("T")


class WordReader(Protocol):
    """The read-only methods of `KeywordIndex`."""

    def matching(self, text: str, base: KeywordMatches | None = None) -> KeywordMatches: ...

    def search(self, text: str, scope: Scope, k: int) -> list[tuple[str, float]]: ...


class VectorReader(Protocol):
    """The read-only methods of `VectorIndex`."""

    def get(self, record_ids: Collection[str], model: str) -> dict[str, Embedding]: ...

    def near(self, query: Embedding, effort: int = 1) -> AnnSearch: ...

    def search(
        self, query: Embedding, scope: Scope, k: int, effort: int = 1
    ) -> list[tuple[str, float]]: ...


class FileReader(Protocol):
    """The read-only methods of `EvidenceFiles`."""

    def path(self, evidence: Evidence) -> Path: ...

    def read(self, evidence: Evidence) -> bytes | None: ...


class StoreReader(Protocol):
    """The read-only methods of a memory. `Store` documents each of them."""

    @property
    def robot(self) -> str: ...

    @property
    def entity_index(self) -> EntityIndex: ...

    @property
    def words(self) -> WordReader: ...

    @property
    def vectors(self) -> VectorReader: ...

    @property
    def hits(self) -> Hits: ...

    @property
    def files(self) -> FileReader: ...

    def meta(self, name: str) -> str | None: ...

    def is_barred(self, record: Record) -> bool: ...

    @overload
    def get(self, record_id: str | None) -> Record | None: ...
    @overload
    def get(self, record_id: str | None, record_type: type[R]) -> R | None: ...

    @overload
    def get_many(self, record_ids: Iterable[str]) -> list[Record]: ...
    @overload
    def get_many(self, record_ids: Iterable[str], record_type: type[R]) -> list[R]: ...

    def select(
        self,
        *types: type[R],
        about: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[R]: ...

    def repeats(self, scope: Scope, among: int) -> list[Repeats]: ...

    def last_about_each(
        self, *types: type[R], targets: Iterable[str], until: datetime | None
    ) -> dict[str, R]: ...

    def unmentioned(self, *types: type[Record], targets: Iterable[str]) -> dict[str, set[str]]: ...

    def derived(
        self, name: str, types: Collection[type[Record]], make: Callable[[], T], *given: object
    ) -> T: ...

    def count(self, scope: Scope) -> int: ...

    def latest_time(self, *types: type[Record]) -> datetime | None: ...
