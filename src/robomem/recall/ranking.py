"""The second stage of search: ranks candidates by a weighted sum of features, in log-odds.

The weights are rounded from a softmax fit on the development part of `benchmarks/locomo.py`.
"""

import math
import re
from collections import Counter
from datetime import timedelta

import numpy as np

from robomem.recall.candidates import MENTION_WINDOW, Candidates
from robomem.recall.conversation import Conversations, FleetConversations
from robomem.recall.presence import subject_of
from robomem.recall.query import Query
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Note, Sighting, Utterance

_KEYWORDS = 1.5
_KEYWORDS_WITH_NEIGHBOURS = 3.0
_SIMILARITY = 3.5
_PREVIOUS_QUESTION_SIMILARITY = 4.5
_CONTEXT_SIMILARITY = 6.0
_NAMED_PERSON = 1.3
_FIRST_NAMED_PERSON = 1.1
_IN_PERIOD = 3.8
_SOON_AFTER_PERIOD = 1.6
_HAS_TIME = 2.8
_LOG_LENGTH = 0.9
#: Set by hand. Repeated sightings add little, so each older repeat gets a larger penalty.
_REPEAT = -1.5

#: Unrelated sentences reach this cosine.
_CHANCE_COSINE = 0.15
_MAX_SCORED_WORDS = 40
#: Short utterances score lower, to demote small talk. For that score, a record that is not speech
#: counts as this many words.
_NON_SPEECH_WORDS = 15
_CONVERSATION_SPAN = timedelta(minutes=15)
_TIME_WORDS = re.compile(
    r"\b(today|tonight|tomorrow|ago|last|next|recently|since|weekend|week|month|year|\w+day|\d{4})s?\b",
    re.IGNORECASE,
)


class Ranking:
    def __init__(
        self, snapshot: Snapshot, query: Query, candidates: Candidates, conversations: Conversations
    ):
        self._snapshot = snapshot
        self._query = query
        self._candidates = candidates
        self._conversations = conversations
        self._best_keyword_score = (
            max(map(candidates.keyword_score, candidates.records), default=0.0) or 1.0
        )
        # A name followed by another word or by "'s" is being talked about, not addressed.
        self._spoken_of = re.compile(
            rf"\b({'|'.join(map(re.escape, query.names))})(['\u2019]s| \w)", re.IGNORECASE
        )

    def best_first(self, seeds: int) -> list[tuple[Record, float]]:
        """Return the records with their scores, best first.

        The turns around the best `seeds` utterances are loaded and ranked too.
        """
        candidates = self._candidates
        own = {record.id: self._base_score(record) for record in candidates.records.values()}
        spoken = [record for record in candidates.records.values() if isinstance(record, Utterance)]
        best = sorted(spoken, key=lambda record: -own[record.id])[:seeds]
        if isinstance(self._conversations, FleetConversations):
            candidates.cosines.update(self._conversations.read_elsewhere(best, candidates.vector))
        for seed in best:
            if seed.id in candidates.keys:
                candidates.keys.update(
                    self._conversations.read_around(candidates.keys[seed.id], seed)
                )
        candidates.add(turn for seed in best for turn in self._conversations.neighbours(seed.id))
        records = sorted(candidates.records.values(), key=lambda r: (r.time, r.id), reverse=True)
        coverage = [self._coverage(record) for record in records]
        best_coverage = max(coverage, default=0.0) or 1.0
        repeats: Counter[tuple[object, ...]] = Counter()
        scored = []
        for record, covered, context_similarity in zip(
            records, coverage, self._context_similarities(records), strict=True
        ):
            score = own[record.id] if record.id in own else self._base_score(record)
            score += _KEYWORDS_WITH_NEIGHBOURS * covered / best_coverage
            score += _CONTEXT_SIMILARITY * context_similarity
            if (before := self._conversations.previous(record.id)) and "?" in before.text:
                score += _PREVIOUS_QUESTION_SIMILARITY * self._similarity(before.id)
            if isinstance(record, Sighting | Absence):
                duplicate_key = (
                    record.type,
                    record.entity_id,
                    record.place_id,
                    getattr(record, "on", None),
                )
                repeats[duplicate_key] += 1
                score += _REPEAT * math.log2(repeats[duplicate_key])
            scored.append((record, score))
        return sorted(scored, key=lambda pair: -pair[1])

    def _similarity(self, record_id: str) -> float:
        return max(self._candidates.cosines.get(record_id, 0.0) - _CHANCE_COSINE, 0.0)

    def _base_score(self, record: Record) -> float:
        score = _KEYWORDS * self._candidates.keyword_score(record.id) / self._best_keyword_score
        score += _SIMILARITY * self._similarity(record.id) + self._person_score(record)
        score += self._time_score(record)
        words = len(record.text.split()) if isinstance(record, Utterance) else _NON_SPEECH_WORDS
        return score + _LOG_LENGTH * math.log(min(words, _MAX_SCORED_WORDS) + 1)

    def _person_score(self, record: Record) -> float:
        people = self._query.people
        if not people:
            return 0.0
        ids = (subject_of(record),) if isinstance(record, Utterance) else record.mentions()
        concerned = {self._snapshot.canonical(entity_id) for entity_id in ids if entity_id}
        if people[0] in concerned or (
            isinstance(record, Utterance | Note) and self._spoken_of.search(record.text)
        ):
            return _NAMED_PERSON + _FIRST_NAMED_PERSON
        return 0.0 if concerned.isdisjoint(people) else _NAMED_PERSON

    def _time_score(self, record: Record) -> float:
        query, score = self._query, 0.0
        if query.asks_when:
            # A "when" question favours records that date an event. Speech and facts do so only if
            # they contain a time word. Any other record does so by its timestamp.
            is_dated = not isinstance(record, Utterance | Fact) or _TIME_WORDS.search(record.text)
            score += _HAS_TIME if is_dated else 0.0
        if query.period is None or record.last_time < query.period.since:
            return score
        if record.time <= query.period.until:
            return score + _IN_PERIOD
        return score + _SOON_AFTER_PERIOD * math.exp(
            (query.period.until - record.time) / MENTION_WINDOW
        )

    def _coverage(self, record: Record) -> float:
        """Return the joint keyword score of a record and its neighbours, counting terms once."""
        if not isinstance(record, Utterance):
            return self._candidates.keyword_score(record.id)
        scores = self._candidates.term_scores
        turns = (record, *self._conversations.neighbours(record.id))
        by_turn = [scores[turn.id] for turn in turns if turn.id in scores]
        return sum(by_turn[0] if len(by_turn) == 1 else map(max, zip(*by_turn, strict=True)))

    def _context_similarities(self, records: list[Record]) -> list[float]:
        """Return each record's similarity to the query.

        An utterance gets the highest similarity of any utterance within `_CONVERSATION_SPAN` of it.
        """
        similarities = np.array([self._similarity(record.id) for record in records])
        spoken = np.flatnonzero([isinstance(record, Utterance) for record in records])
        seconds = np.array([records[index].time.timestamp() for index in spoken])
        # The records are sorted newest first, so the utterances near each one form a slice.
        span_s = _CONVERSATION_SPAN.total_seconds()
        starts = np.searchsorted(-seconds, -seconds - span_s)
        ends = np.searchsorted(-seconds, -seconds + span_s, "right")
        slices = np.column_stack((starts, ends)).ravel()
        similarities[spoken] = np.maximum.reduceat(np.append(similarities[spoken], 0.0), slices)[
            ::2
        ]
        return similarities.tolist()
