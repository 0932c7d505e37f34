"""Finds the few stored facts that a statement may repeat or replace, without a full scan."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.perception_models import TextEmbedder
from robomem.store.scope import Scope
from robomem.store.store import Store

#: How many candidate facts are taken from each of the vector and full-text indexes.
_HITS = 4
_HITS_WITHOUT_SUBJECT = 40
_INSTANT = timedelta(microseconds=1)


def fact_id(fact: Fact) -> str:
    return make_id("fact", fact.sources[0].observation_id, fact.kind, fact.text)


class RelatedFacts:
    """Searches this robot's stated facts about one entity id, ignoring entities merged with it."""

    def __init__(self, store: Store, embedder: Callable[[], TextEmbedder]):
        self._store = store
        self._embedder = embedder

    def is_stated_about(self, fact: Fact, subject_id: str | None) -> bool:
        """Return whether the fact is about this subject and was stated to this robot.

        Derived facts, such as habits and routines, are excluded: their ids do not match `fact_id`.
        """
        is_ours = fact.origin == self._store.robot and fact.subject_id == subject_id
        return is_ours and bool(fact.sources) and fact.id == fact_id(fact)

    def all(self, subject_id: str | None, since: datetime | None = None) -> list[Fact]:
        found = self._store.select(Fact, about=[subject_id] if subject_id else None, since=since)
        return [fact for fact in found if self.is_stated_about(fact, subject_id)]

    def similar(self, subject_id: str | None, fact: Fact) -> list[Fact]:
        """Return the subject's facts that are most like `fact`, by vector and full-text search."""
        store, text = self._store, self._store.entity_index.render(fact.text)
        scope = Scope([Fact], [subject_id] if subject_id else None)
        vector = self._embedder().embed_texts([text])[0]
        hits = store.vectors.search(vector, scope, _HITS if subject_id else _HITS_WITHOUT_SUBJECT)
        hits += store.words.search(text, scope, _HITS)
        found = store.get_many(dict(hits), Fact)
        return [candidate for candidate in found if self.is_stated_about(candidate, subject_id)][
            : 2 * _HITS
        ]

    def before(self, subject_id: str | None, kind: str, time: datetime, count: int) -> list[Fact]:
        """Return the last `count` facts of one kind learnt up to `time`, newest first."""
        return self._nearest(subject_id, kind, count, since=None, until=time)

    def after(self, subject_id: str | None, kind: str, time: datetime, count: int) -> list[Fact]:
        """Return the first `count` facts of one kind learnt after `time`."""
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
            found = [f for f in read if f.kind == kind and self.is_stated_about(f, subject_id)]
            if len(found) >= count or len(read) < page:
                return found[:count]
            page *= 8
