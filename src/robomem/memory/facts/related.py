"""Finds the few stored facts that a statement may repeat or replace, without reading them all."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.sensing import TextEmbedder
from robomem.store.scope import Scope
from robomem.store.store import Store

#: How many facts each index offers as the likeliest to bear on a new one.
_HITS = 4
_HITS_WITHOUT_SUBJECT = 40
_INSTANT = timedelta(microseconds=1)


def fact_id(fact: Fact) -> str:
    return make_id("fact", fact.sources[0].observation_id, fact.kind, fact.text)


class Peers:
    """Searches the facts that were told to this robot about one entity id, merged or not."""

    def __init__(self, store: Store, embedder: Callable[[], TextEmbedder]):
        self._store = store
        self._embedder = embedder

    def is_told_of(self, fact: Fact, subject_id: str | None) -> bool:
        """Habits, routines and lessons are worked out, not told, and have ids of other kinds."""
        is_ours = fact.origin == self._store.robot and fact.subject_id == subject_id
        return is_ours and bool(fact.sources) and fact.id == fact_id(fact)

    def all(self, subject_id: str | None, since: datetime | None = None) -> list[Fact]:
        found = self._store.select(Fact, about=[subject_id] if subject_id else None, since=since)
        return [fact for fact in found if self.is_told_of(fact, subject_id)]

    def similar(self, subject_id: str | None, fact: Fact) -> list[Fact]:
        """Those nearest to `fact` in meaning and in words."""
        store, text = self._store, self._store.entity_index.render(fact.text)
        scope = Scope([Fact], [subject_id] if subject_id else None)
        vector = self._embedder().embed_texts([text])[0]
        hits = store.vectors.search(vector, scope, _HITS if subject_id else _HITS_WITHOUT_SUBJECT)
        hits += store.words.search(text, scope, _HITS)
        found = store.get_many(dict(hits), Fact)
        return [peer for peer in found if self.is_told_of(peer, subject_id)][: 2 * _HITS]

    def before(self, subject_id: str | None, kind: str, time: datetime, count: int) -> list[Fact]:
        """The last `count` of one kind that were learnt up to `time`, newest first."""
        return self._nearest(subject_id, kind, count, since=None, until=time)

    def after(self, subject_id: str | None, kind: str, time: datetime, count: int) -> list[Fact]:
        """The first `count` of one kind that were learnt after `time`."""
        return self._nearest(subject_id, kind, count, since=time + _INSTANT, until=None)

    def _nearest(
        self,
        subject_id: str | None,
        kind: str,
        count: int,
        since: datetime | None,
        until: datetime | None,
    ) -> list[Fact]:
        about: Sequence[str] | None = [subject_id] if subject_id else None
        page = count
        while True:
            read = self._store.select(
                Fact, about=about, since=since, until=until, newest_first=not since, limit=page
            )
            found = [f for f in read if f.kind == kind and self.is_told_of(f, subject_id)]
            if len(found) >= count or len(read) < page:
                return found[:count]
            page *= 8
