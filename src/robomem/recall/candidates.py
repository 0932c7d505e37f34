"""Search's first stage: the records that the keyword and vector indexes offer."""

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

#: People tell of a day's events in the days that follow.
TOLD_WITHIN = timedelta(days=7)
_ROUTINE = frozenset({Sighting, Absence, Summary})


class Candidates:
    """Records in scope, with how well each matches by words and by meaning."""

    def __init__(
        self, snapshot: Snapshot, query: Query, vector: Embedding, scope: Scope, depth: int
    ):
        self._snapshot = snapshot
        self._query = query
        self.vector = vector
        self._scope = scope
        self._about = None if scope.about is None else set(scope.about)
        self.records: dict[str, Record] = {}
        #: The store's keys. Other robots' records have none.
        self.keys: dict[str, int] = {}
        #: What each term adds to BM25, for the records that hold any.
        self.term_scores: dict[str, list[float]] = {}
        self.cosines: dict[str, float] = {}

        store = snapshot.store
        self._nearness = store.vectors.near(vector)
        self._matches = store.words.matching(" ".join(query.terms))
        stored = store.hits.get(self._offered(depth))
        self.keys.update((record.id, key) for key, record in stored.items())
        theirs = snapshot.get(self._from_other_robots(query, depth))
        found = [*snapshot.visible(stored.values()), *theirs]
        self._is_shared = bool(theirs)
        self.add(found)
        if theirs:
            self._score_words_together(found)

    def _offered(self, depth: int) -> set[int]:
        query, keys, parts = self._query, set[int](), _parts(self._scope)
        # Beside other types, few sightings can be hits.
        depths = list(zip(parts, (depth, depth // 2), strict=False))
        for part, most in depths:
            keys.update(self._matches.best(part, most))
        if query.names:
            named = self._snapshot.store.words.matching(" ".join((*query.names, *query.terms)))
            keys.update(named.best(parts[0], depth // 4))
        for part, most in depths:
            for narrowed in self._narrowings(query, part):
                keys.update(self._nearness.best(narrowed, most // (2 if narrowed is part else 3)))
        return keys

    def _from_other_robots(self, query: Query, depth: int) -> list[str]:
        store, offered = self._snapshot.store, dict[str, float | None]()
        if isinstance(store, FleetView):
            for part in _parts(self._scope):
                for narrowed in self._narrowings(query, part):
                    offered |= store.search_elsewhere(
                        query.terms, self.vector, narrowed, depth // 2
                    )
        self.cosines.update((i, cosine) for i, cosine in offered.items() if cosine is not None)
        return list(offered)

    def _score_words_together(self, found: list[Record]) -> None:
        """The scores of two keyword indexes do not compare, so all candidates get new ones."""
        entity_index = self._snapshot.entity_index
        texts = {record.id: index_text(record, entity_index) or "" for record in found}
        with closing(TemporaryKeywordIndex(texts)) as words:
            scores = [words.scores(term) for term in self._query.terms]
        holders = {record_id for of_term in scores for record_id in of_term}
        self.term_scores = {i: [of_term.get(i, 0.0) for of_term in scores] for i in holders}

    def _narrowings(self, query: Query, scope: Scope) -> list[Scope]:
        """The whole scope, and the parts of it that the query points to."""
        scopes = [scope]
        if query.people and scope.about is None:
            people = [member for i in query.people for member in self._snapshot.members(i)]
            scopes.append(replace(scope, about=people))
        if period := query.period:
            spans = [(period.since, period.until), (period.until, period.until + TOLD_WITHIN)]
            for since, until in spans[:1] if _ROUTINE.issuperset(scope.types) else spans:
                since, until = max(since, scope.since or since), min(until, scope.until or until)
                scopes.append(replace(scope, since=since, until=until))
        return scopes

    def add(self, records: Iterable[Record]) -> None:
        """Take in those that are in scope. The rest are scored too, as context for others."""
        new = {record.id: record for record in records if record.id not in self.records}
        ids = {self.keys[record_id]: record_id for record_id in new if record_id in self.keys}
        self.cosines.update((ids[key], c) for key, c in self._nearness.cosines(ids).items())
        if not self._is_shared:
            scores = zip(ids.values(), self._matches.by_word(list(ids)).tolist(), strict=True)
            self.term_scores.update(pair for pair in scores if any(pair[1]))
        self.records.update((i, record) for i, record in new.items() if self._may_be_hit(record))

    def keyword_score(self, record_id: str) -> float:
        return sum(self.term_scores.get(record_id, ()))

    def _may_be_hit(self, record: Record) -> bool:
        scope = self._scope
        if isinstance(record, Fact) and not record.stands:
            return False
        if isinstance(record, Episode) and not record.description:
            return False  # It was still under way, and its index entry tells how it ended.
        return (
            (scope.since is None or record.last_time >= scope.since)
            and (scope.until is None or record.time <= scope.until)
            and (self._about is None or not self._about.isdisjoint(record.mentions()))
        )


def _parts(scope: Scope) -> list[Scope]:
    """Sightings repeat endlessly, so they are fetched apart lest they crowd out the rest."""
    routine = [t for t in scope.types if t in _ROUTINE]
    rest = [t for t in scope.types if t not in routine]
    return [replace(scope, types=types) for types in (rest, routine) if types]
