"""Keeps retracted facts, and the words that state them, out of every answer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from msgspec.structs import replace

from robomem.recall.redaction import ClaimStems, Redactor
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.entities import Link
from robomem.records.episodes import Episode
from robomem.records.facts import Fact, Source, merge_duplicate_facts
from robomem.records.ids import tag
from robomem.records.observations import Note, Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.records.predicates import PREDICATES
from robomem.records.summaries import Interval, Summary
from robomem.store.duplicate_facts import with_duplicates
from robomem.store.reader import StoreReader


@dataclass(frozen=True)
class _RetractedStatement:
    fact: Fact
    source: Source


class RetractionFilter:
    """A `RecordFilter` that drops retracted facts and redacts the words that stated them.

    A retraction says that the fact was never true, so it also applies to reads as of an earlier
    time.
    """

    def __init__(self, snapshot: Snapshot, embedder: Callable[[], TextEmbedder]):
        self._store = snapshot.store
        self._entity_index = snapshot.entity_index
        self._at = snapshot.at
        self._embedder = embedder
        self._redactor = Redactor(self._similarity)
        self._redacted: dict[tuple[str, datetime], Record] = {}

    def __call__(self, records: list[Record]) -> list[Record]:
        if not self._retracted:
            return records
        return [self._redact(record) for record in records if record.id not in self._retracted]

    @cached_property
    def _retracted(self) -> dict[str, Fact]:
        groups = self._store.derived(
            "retractions", [Fact, Link], partial(_retracted_groups, self._store)
        )
        return {fact.id: fact for group in groups if self._is_retracted(group) for fact in group}

    def _is_retracted(self, group: Sequence[Fact]) -> bool:
        (fact,) = merge_duplicate_facts(group)
        retracted = max(check.time for check in fact.checks if check.retracts)
        if fact.is_retracted or self._at is None:
            return fact.is_retracted
        return not any(retracted < source.time <= self._at for source in fact.sources)

    @cached_property
    def _statements(self) -> dict[str, list[_RetractedStatement]]:
        """The statements of retracted facts, by observation id.

        Derived facts, such as routines, are left out: the events behind them did happen.
        """
        found = defaultdict(list)
        for fact in self._retracted.values():
            if not fact.sources or fact.time == fact.sources[0].time:
                for source in fact.sources or (Source(i, fact.time) for i in fact.observation_ids):
                    found[source.observation_id].append(_RetractedStatement(fact, source))
        return dict(found)

    def _redact(self, record: Record) -> Record:
        if not isinstance(record, Fact | Summary) and record.id not in self._statements:
            return record
        if (key := (record.id, record.last_time)) not in self._redacted:
            self._redacted[key] = self._without_claims(record)
        return self._redacted[key]

    def _without_claims(self, record: Record) -> Record:
        match record:
            case Utterance():
                # A claim can be located only in the English, so the speaker's own words go whole.
                statements = self._statements[record.id]
                if record.mended:  # The claim may have been misheard, and be no longer there.
                    statements = [s for s in statements if self._is_stated(s.fact, record.text)]
                text = self._cut(record.text, statements)
                return record if text == record.text else replace(record, text=text, original=None)
            case Note():
                return replace(record, text=self._cut(record.text, self._statements[record.id]))
            case Episode() if record.description:
                statements = self._statements[record.id]
                return replace(record, description=self._cut(record.description, statements))
            case Summary():
                intervals = [
                    self._interval_without_claims(record, each) for each in record.intervals()
                ]
                return (
                    record if intervals == record.intervals() else record.with_intervals(intervals)
                )
            case Fact():
                return self._fact_without_claims(record)
        return record

    def _fact_without_claims(self, fact: Fact) -> Fact:
        """Cut retracted claims from a fact, such as the role in "Gus, the plumber, comes"."""
        statements = [
            statement
            for source in fact.sources[:1]
            for statement in self._statements.get(source.observation_id, ())
            if statement.fact.kind != fact.kind
            and statement.fact.subject_id == fact.subject_id
            and self._claim(statement.fact, None).words < self._claim(fact, None).words
        ]
        return replace(fact, text=self._cut(fact.text, statements)) if statements else fact

    def _interval_without_claims(self, summary: Summary, interval: Interval) -> Interval:
        if not (text := interval.spot.text):
            return interval
        statements = [
            statement
            for of_one in self._statements.values()
            for statement in of_one
            if interval.start <= statement.source.time <= interval.end
            and statement.source.teller_id == summary.entity_id
            and self._original_text(statement, summary) == text
        ]
        if not statements:
            return interval
        return interval._replace(spot=interval.spot.with_text(self._cut(text, statements)))

    def _original_text(self, statement: _RetractedStatement, summary: Summary) -> str | None:
        """Return the text that stated a fact. If its record was evicted, look in `summary`."""
        source = statement.source
        if record := self._store.get(source.observation_id):
            return getattr(record, "text", None) or getattr(record, "description", None)
        if source.summary_id != summary.id:
            return None
        texts = [s.spot.text or "" for s in summary.intervals() if s.start <= source.time <= s.end]
        words = self._claim(statement.fact, None).words
        return max(texts, key=lambda text: len(words & self._redactor.claim(text, ()).words))

    def _cut(self, text: str, statements: Sequence[_RetractedStatement]) -> str:
        for statement in statements:
            fact, source = statement.fact, statement.source
            valid_claims = [
                self._claim(other, source.teller_id)
                for other in self._store.select(Fact, about=[source.cited_id])
                if other.id not in self._retracted
                and any(s.observation_id == source.observation_id for s in other.sources)
            ]
            claim = self._narrowed(self._claim(fact, source.teller_id), fact)
            wording = self._entity_index.render(fact.text)
            text = self._redactor.without(
                text, claim, valid_claims, wording, bool(source.context_ids)
            )
        return text

    def _is_stated(self, fact: Fact, text: str) -> bool:
        return bool(self._claim(fact, None).words & self._redactor.claim(text, ()).words)

    def _claim(self, fact: Fact, teller_id: str | None) -> ClaimStems:
        """Return a fact's stems. Its subject goes in `names`, and other entities in `words`."""
        entity_index = self._entity_index
        about = entity_index.members(fact.subject_id) if fact.subject_id else []
        names = [*map(tag, about), *(n.name for i in about[:1] for n in entity_index.names(i))]
        names += map(entity_index.display, about[:1])
        text = fact.text
        if fact.kind == "instruction":  # Such a fact's text is '<teller> instructed: "Lock up."'.
            text = text.partition(': "')[2] or text
        elif teller_id:
            names += [entity_index.display(teller_id), *(["I"] if teller_id in about else [])]
        return self._redactor.claim(entity_index.render(text), names)

    def _narrowed(self, claim: ClaimStems, fact: Fact) -> ClaimStems:
        """Tell a typed fact's value from its subject's words and its predicate's."""
        if (predicate := PREDICATES.get(fact.predicate or "")) is None:
            return claim
        topic, value = [fact.subject], [fact.qualifier, fact.when]
        # "Emil is Kim's cousin" is about Emil, although he is its value.
        (topic if predicate.sentence.startswith("{value}") else value).append(fact.value)
        words = (self._entity_index.render(" ".join(filter(None, each))) for each in (topic, value))
        return self._redactor.narrowed(claim, *words)

    def _similarity(self, one: str, other: str) -> float:
        first, second = self._embedder().embed_texts([one, other])
        return float(first.values @ second.values)


def _retracted_groups(store: StoreReader) -> list[list[Fact]]:
    """Return each fact that was ever retracted, with its duplicates."""
    groups = (with_duplicates(store, fact) for fact in store.hits.retracted_facts())
    return list({group[0].id: group for group in groups}.values())
