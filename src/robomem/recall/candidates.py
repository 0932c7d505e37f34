"""The first stage of search: fetches candidate records from the keyword and vector indexes."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

from robomem.recall.fleet_view import FleetView
from robomem.recall.query import Query
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting
from robomem.records.summaries import Summary
from robomem.store.scope import Scope
from robomem.store.search.index_text import index_text
from robomem.store.search.temporary_index import TemporaryKeywordIndex

#: People mention a day's events for some days afterwards, so a search looks this far past a date.
MENTION_WINDOW = timedelta(days=7)
#: One person's or one period's records are few, and fewer are wanted, so fewer candidates do.
_NARROW_EFFORT = 0.4
_REPETITIVE_TYPES = frozenset({Sighting, Absence, Summary})


class Candidates:
    """The candidate records of one search, with their keyword scores and cosine similarities."""

    def __init__(
        self, snapshot: Snapshot, query: Query, vector: Embedding, scope: Scope, depth: int
    ):
        self._snapshot = snapshot
        self._query = query
        self.vector = vector
        self._scope = replace(scope, since=snapshot.start(scope.since))
        self._about = None if scope.about is None else set(scope.about)
        self.records: dict[str, Record] = {}
        #: The SQLite row key of each record id. Other robots' records have none.
        self.keys: dict[str, int] = {}
        #: Each query term's BM25 score, for the records that contain at least one term.
        self.term_scores: dict[str, list[float]] = {}
        self.cosines: dict[str, float] = {}

        store = snapshot.store
        self._vector_query = store.vectors.near(vector)
        self._keyword_query = store.words.matching(" ".join(query.terms))
        stored = store.hits.get(self._local_keys(depth))
        self.keys.update((record.id, key) for key, record in stored.items())
        remote = snapshot.get(self._from_other_robots(query, depth))
        found = [*snapshot.visible(stored.values()), *remote]
        self._has_remote_records = bool(remote)
        self.add(found)
        if remote:
            self._rescore_keywords(found)

    def _local_keys(self, depth: int) -> set[int]:
        query, keys, parts = self._query, set[int](), _split_by_type(self._scope)
        # The second part holds the repetitive types, such as sightings. Few of those reach the
        # results when other types are searched too, so fetch half as many.
        depths = list(zip(parts, (depth, depth // 2), strict=False))
        for part, limit in depths:
            keys.update(self._keyword_query.best(part, limit))
        if query.names:
            named = self._snapshot.store.words.matching(" ".join(query.names), self._keyword_query)
            keys.update(named.best(parts[0], depth // 4))
        for part, limit in depths:
            whole, *narrower = self._subscopes(query, part)
            keys.update(self._vector_query.best(whole, limit // 2))
            for subscope in narrower:
                keys.update(self._vector_query.best(subscope, limit // 3, _NARROW_EFFORT))
        if reconfirmed := self._snapshot.reconfirmed_facts(self._scope):
            keys.update(self._keyword_query.best(reconfirmed, depth // 2))
            keys.update(self._vector_query.best(reconfirmed, depth // 2))
        return keys

    def _from_other_robots(self, query: Query, depth: int) -> list[str]:
        store, cosines = self._snapshot.store, dict[str, float | None]()
        if isinstance(store, FleetView):
            for part in _split_by_type(self._scope):
                for subscope in self._subscopes(query, part):
                    cosines |= store.search_elsewhere(
                        query.terms, self.vector, subscope, depth // 2
                    )
        self.cosines.update((i, cosine) for i, cosine in cosines.items() if cosine is not None)
        return list(cosines)

    def _rescore_keywords(self, found: list[Record]) -> None:
        """Score all candidates in one temporary index, as scores of two indexes do not compare."""
        entity_index = self._snapshot.entity_index
        texts = {record.id: index_text(record, entity_index) or "" for record in found}
        with closing(TemporaryKeywordIndex(texts)) as words:
            scores = [words.scores(term) for term in self._query.terms]
        matched_ids = {record_id for of_term in scores for record_id in of_term}
        self.term_scores = {i: [of_term.get(i, 0.0) for of_term in scores] for i in matched_ids}

    def _subscopes(self, query: Query, scope: Scope) -> list[Scope]:
        """Return the scope, plus narrower ones for the people and the period in the query."""
        scopes = [scope]
        if query.people and scope.about is None:
            people = [member for i in query.people for member in self._snapshot.members(i)]
            scopes.append(replace(scope, about=people))
        if period := query.period:
            spans = [(period.since, period.until), (period.until, period.until + MENTION_WINDOW)]
            for since, until in spans[:1] if _REPETITIVE_TYPES.issuperset(scope.types) else spans:
                since, until = max(since, scope.since or since), min(until, scope.until or until)
                scopes.append(replace(scope, since=since, until=until))
        return scopes

    def add(self, records: Iterable[Record]) -> None:
        """Score the records, and make those in scope candidates. The rest only serve as context."""
        new = {record.id: record for record in records if record.id not in self.records}
        ids = {self.keys[record_id]: record_id for record_id in new if record_id in self.keys}
        self.cosines.update((ids[key], c) for key, c in self._vector_query.cosines(ids).items())
        if not self._has_remote_records:
            scores = zip(ids.values(), self._keyword_query.by_word(list(ids)).tolist(), strict=True)
            self.term_scores.update(pair for pair in scores if any(pair[1]))
        self.records.update((i, record) for i, record in new.items() if self._may_be_hit(record))

    def keyword_score(self, record_id: str) -> float:
        return sum(self.term_scores.get(record_id, ()))

    def _may_be_hit(self, record: Record) -> bool:
        scope = self._scope
        if isinstance(record, Fact) and not record.stands:
            return False
        if isinstance(record, Episode) and not record.description:
            # An episode that was unfinished at the time asked about has no description. Leave it
            # out, because a match on its index entry would reveal how it ended.
            return False
        return (
            (scope.since is None or record.last_time >= scope.since)
            and (scope.until is None or record.time <= scope.until)
            and (self._about is None or not self._about.isdisjoint(record.mentions()))
        )


def _split_by_type(scope: Scope) -> list[Scope]:
    """Split off sightings and other repetitive types, so that they cannot crowd out the rest."""
    repetitive = [t for t in scope.types if t in _REPETITIVE_TYPES]
    rest = [t for t in scope.types if t not in repetitive]
    return [replace(scope, types=types) for types in (rest, repetitive) if types]
