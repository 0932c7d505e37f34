"""Search's second stage: a weighted sum of cues, in log-odds of being what is sought.

The weights are rounded from a softmax fit on the development part of `benchmarks/locomo.py`.
"""

import math
import re
from collections import Counter
from datetime import timedelta

import numpy as np

from robomem.recall.candidates import TOLD_WITHIN, Candidates
from robomem.recall.conversation import Conversations
from robomem.recall.fleet_conversations import FleetConversations
from robomem.recall.presence import subject_of
from robomem.recall.query import Query
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Note, Sighting, Utterance

_KEYWORDS = 1.5
_KEYWORDS_WITH_NEIGHBOURS = 3.0
_MEANING = 3.5
_MEANING_OF_QUESTION_BEFORE = 4.5
_MEANING_OF_CONVERSATION = 6.0
_OF_A_NAMED_PERSON = 1.3
_OF_THE_FIRST_NAMED = 1.1
_IN_PERIOD = 3.8
_SOON_AFTER_PERIOD = 1.6
_TELLS_WHEN = 2.8
_LOG_LENGTH = 0.9
#: Not fitted. A sighting's twin adds little, so the latest leads and each other falls further.
_REPEAT = -1.5

#: Unrelated sentences reach this cosine.
_CHANCE_COSINE = 0.15
_FULL_LENGTH_WORDS = 40
#: What is not speech has no small talk, and counts as an utterance of this length.
_PLAIN_LENGTH_WORDS = 15
_CONVERSATION_SPAN = timedelta(minutes=15)
_TIME_WORDS = re.compile(
    r"\b(today|tonight|tomorrow|ago|last|next|recently|since|weekend|week|month|year|\w+day|\d{4})s?\b",
    re.IGNORECASE,
)


class Ranking:
    def __init__(self, snapshot: Snapshot, query: Query, found: Candidates, talk: Conversations):
        self._snapshot = snapshot
        self._query = query
        self._found = found
        self._talk = talk
        self._best_keyword_score = max(map(found.keyword_score, found.records), default=0.0) or 1.0
        # Followed by more of a sentence, a name is spoken of and not spoken to.
        self._spoken_of = re.compile(
            rf"\b({'|'.join(map(re.escape, query.names))})(['\u2019]s| \w)", re.IGNORECASE
        )

    def best_first(self, seeds: int) -> list[tuple[Record, float]]:
        """`seeds` of the best utterances have their surroundings read."""
        found = self._found
        own = {record.id: self._own_cues(record) for record in found.records.values()}
        spoken = [record for record in found.records.values() if isinstance(record, Utterance)]
        best = sorted(spoken, key=lambda record: -own[record.id])[:seeds]
        if isinstance(self._talk, FleetConversations):
            found.cosines.update(self._talk.read_elsewhere(best, found.vector))
        for seed in best:
            if seed.id in found.keys:
                found.keys.update(self._talk.read_around(found.keys[seed.id], seed))
        found.add(turn for seed in best for turn in self._talk.neighbours(seed.id))
        records = sorted(found.records.values(), key=lambda r: (r.time, r.id), reverse=True)
        coverage = [self._coverage(record) for record in records]
        best_coverage = max(coverage, default=0.0) or 1.0
        repeats: Counter[tuple[object, ...]] = Counter()
        scored = []
        for record, covered, ambient in zip(
            records, coverage, self._conversation_meanings(records), strict=True
        ):
            score = own[record.id] if record.id in own else self._own_cues(record)
            score += _KEYWORDS_WITH_NEIGHBOURS * covered / best_coverage
            score += _MEANING_OF_CONVERSATION * ambient
            if (before := self._talk.previous(record.id)) and "?" in before.text:
                score += _MEANING_OF_QUESTION_BEFORE * self._meaning(before.id)
            if isinstance(record, Sighting | Absence):
                twin = (record.type, record.entity_id, record.place_id, getattr(record, "on", None))
                repeats[twin] += 1
                score += _REPEAT * math.log2(repeats[twin])
            scored.append((record, score))
        return sorted(scored, key=lambda pair: -pair[1])

    def _meaning(self, record_id: str) -> float:
        return max(self._found.cosines.get(record_id, 0.0) - _CHANCE_COSINE, 0.0)

    def _own_cues(self, record: Record) -> float:
        score = _KEYWORDS * self._found.keyword_score(record.id) / self._best_keyword_score
        score += _MEANING * self._meaning(record.id) + self._person_cue(record)
        score += self._time_cue(record)
        words = len(record.text.split()) if isinstance(record, Utterance) else _PLAIN_LENGTH_WORDS
        return score + _LOG_LENGTH * math.log(min(words, _FULL_LENGTH_WORDS) + 1)

    def _person_cue(self, record: Record) -> float:
        people = self._query.people
        if not people:
            return 0.0
        ids = (subject_of(record),) if isinstance(record, Utterance) else record.mentions()
        concerned = {self._snapshot.canonical(entity_id) for entity_id in ids if entity_id}
        if people[0] in concerned or (
            isinstance(record, Utterance | Note) and self._spoken_of.search(record.text)
        ):
            return _OF_A_NAMED_PERSON + _OF_THE_FIRST_NAMED
        return 0.0 if concerned.isdisjoint(people) else _OF_A_NAMED_PERSON

    def _time_cue(self, record: Record) -> float:
        query, score = self._query, 0.0
        if query.asks_when:
            # Speech says when a thing happened in words; any other record, by its own time.
            is_dated = not isinstance(record, Utterance | Fact) or _TIME_WORDS.search(record.text)
            score += _TELLS_WHEN if is_dated else 0.0
        if query.period is None or record.last_time < query.period.since:
            return score
        if record.time <= query.period.until:
            return score + _IN_PERIOD
        return score + _SOON_AFTER_PERIOD * math.exp(
            (query.period.until - record.time) / TOLD_WITHIN
        )

    def _coverage(self, record: Record) -> float:
        """The keyword score that it and its neighbours reach together, each term counted once."""
        scores = self._found.term_scores
        turns = (record, *self._talk.neighbours(record.id))
        by_turn = [scores[turn.id] for turn in turns if turn.id in scores]
        return sum(by_turn[0] if len(by_turn) == 1 else map(max, zip(*by_turn, strict=True)))

    def _conversation_meanings(self, records: list[Record]) -> list[float]:
        """For speech, the best match in the talk around it; for the rest, the record's own."""
        meanings = np.array([self._meaning(record.id) for record in records])
        spoken = np.flatnonzero([isinstance(record, Utterance) for record in records])
        seconds = np.array([records[index].time.timestamp() for index in spoken])
        # The records come latest first, so each one's surroundings are a slice.
        span_s = _CONVERSATION_SPAN.total_seconds()
        starts = np.searchsorted(-seconds, -seconds - span_s)
        ends = np.searchsorted(-seconds, -seconds + span_s, "right")
        slices = np.column_stack((starts, ends)).ravel()
        meanings[spoken] = np.maximum.reduceat(np.append(meanings[spoken], 0.0), slices)[::2]
        return meanings.tolist()
