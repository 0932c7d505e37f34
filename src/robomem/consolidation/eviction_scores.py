"""Scores records for eviction by their age, importance and use. `disk_budget` evicts them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, cast

from robomem.consolidation.anomalies import unusual_events
from robomem.consolidation.intervals import RetentionAction
from robomem.consolidation.pins import ProtectedRecords
from robomem.language.stems import topic_stems
from robomem.memory import job_kinds
from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import OBSERVATION_TYPES, Absence, Note, Sighting, Utterance
from robomem.records.outcomes import Outcome, Trace
from robomem.records.summaries import PACKABLE_ID
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk
from robomem.store.current_time import present
from robomem.store.store import Store

Tier = Literal["keyframe", "old_routine", "routine", "notable"]

#: Text that was said or noted `_MIN_REPEATS` times counts as routine. Small talk has at most
#: `_MAX_SMALL_TALK_WORDS` words.
_MIN_REPEATS, _MAX_SMALL_TALK_WORDS = 3, 3
#: Greetings and replies that tell of nothing. A word that is missing here only costs disk space.
_FILLERS = "oh ah um uh hmm wow hi hello hey bye yes yeah yep nope ok okay right well thanks sorry"
_OLD_AGE = timedelta(days=7)
#: A record of this age scores half as much as a new one.
_HALF_SCORE_AGE = timedelta(days=30)
_CHANGE_WEIGHT, _SPEECH_WEIGHT, _NOTE_WEIGHT, _RARE_WEIGHT = 2.0, 2.0, 5.0, 10.0
#: Multiplies the score of a keyframe whose episode has no caption yet, as nothing else shows the
#: scene.
_UNCAPTIONED_FACTOR = 3.0
_STEP_RECORDS = 2000


@dataclass(frozen=True, slots=True)
class EvictionCandidate:
    score: float
    id: str
    time: datetime
    retention: RetentionAction


class EvictionScorer:
    def __init__(self, store: Store, zone: tzinfo, protected: ProtectedRecords):
        self._store = store
        self._zone = zone
        self._protected = protected
        latest = store.latest_time(*OBSERVATION_TYPES, Episode, Evidence)
        self._newest = latest and min(latest, present(store).time)
        self._uses: Counter[str] = Counter()
        self._text_counts: Counter[str] = Counter()
        self._latest_repeat_ids: set[str] = set()
        self._uncaptioned = store.space.ids_with_queued_jobs(job_kinds.CAPTION)
        self._cited: set[str] = set()
        self._answers_with_outcome: set[str] = set()
        self._rare: set[str] = set()
        #: The candidates in each tier, lowest score first. They are complete when `run` ends.
        self.candidates: dict[Tier, list[EvictionCandidate]] = {
            "keyframe": [],
            "old_routine": [],
            "routine": [],
            "notable": [],
        }

    def run(self) -> Iterator[None]:
        store, protected = self._store, self._protected
        self._uses.update(i for trace in store.scan(Trace) for i in trace.evidence_ids)
        self._answers_with_outcome = {outcome.answer_id for outcome in store.scan(Outcome)}
        self._answers_with_outcome.update(i for task in store.scan(Task) for i in task.answer_ids)
        self._cited = {i for fact in store.scan(Fact) for i in fact.observation_ids}
        yield from self._count_texts()
        self._rare = {event.record_id for event in unusual_events(store, self._zone)}
        # A keyframe inherits the uses and the rarity of the sightings that it shows.
        for seen in (*store.get_many({*self._rare, *self._uses}), *protected.latest):
            if keyframe_id := getattr(seen, "keyframe_id", None):
                self._uses[keyframe_id] += 1 + self._uses[seen.id]
                if seen.id in self._rare:
                    self._rare.add(keyframe_id)
        types = (*OBSERVATION_TYPES, Episode, Evidence, Trace, Outcome, Task, TrackChunk, Coverage)
        for count, record in enumerate(store.scan(*types)):
            if count % _STEP_RECORDS == 0:
                yield
            if not protected.holds(record):
                self._add_candidate(record)
        for candidates in self.candidates.values():
            candidates.sort(key=lambda candidate: (candidate.score, candidate.id))

    def _count_texts(self) -> Iterator[None]:
        latest: dict[object, tuple[datetime, str]] = {}
        for count, record in enumerate(self._store.scan(Utterance, Note)):
            if count % _STEP_RECORDS == 0:
                yield
            self._text_counts[text := _normalised(cast(Utterance | Note, record).text)] += 1
            key, occurrence = (getattr(record, "speaker_id", None), text), (record.time, record.id)
            if key not in latest or latest[key][0] <= record.time:
                latest[key] = occurrence
        self._latest_repeat_ids = {record_id for _, record_id in latest.values()}

    def _add_candidate(self, record: Record) -> None:
        age = max(timedelta(), (self._newest or record.time) - record.last_time)
        importance, is_routine = self._importance(record)
        uses = self._uses[record.id]
        tier: Tier = "old_routine" if age > _OLD_AGE else "routine"
        if isinstance(record, Evidence):
            if record.kind != "keyframe":
                return
            tier = "keyframe"
            importance *= _UNCAPTIONED_FACTOR if record.episode_id in self._uncaptioned else 1
        elif self._protected.is_fresh(record) or not PACKABLE_ID.fullmatch(record.id):
            return
        elif not is_routine:
            tier = "notable"
        elif uses:
            tier = "routine"
        score = importance * (1 + uses) / (1 + age / _HALF_SCORE_AGE)
        retention: RetentionAction = "drop_words" if self._is_small_talk(record) else "keep_words"
        self.candidates[tier].append(EvictionCandidate(score, record.id, record.time, retention))

    def _is_small_talk(self, record: Record) -> bool:
        return (
            isinstance(record, Utterance)
            and record.id not in self._cited
            and not record.named_ids
            and _is_empty_phrase(record.text)
        )

    def _importance(self, record: Record) -> tuple[float, bool]:
        """Return the record's importance weight, and whether it is routine."""
        if record.id in self._rare or record.id in self._answers_with_outcome:
            return _RARE_WEIGHT, False
        match record:
            case Utterance() | Note():
                is_repeat = self._text_counts[_normalised(record.text)] >= _MIN_REPEATS
                if self._is_small_talk(record) or (
                    is_repeat and record.id not in self._latest_repeat_ids
                ):
                    return 1.0, True
                is_cited = record.id in self._cited
                is_notable = is_cited or isinstance(record, Note)
                return (_NOTE_WEIGHT if is_notable else _SPEECH_WEIGHT), False
            case Episode() if record.description:
                return _SPEECH_WEIGHT, False
            case Task():
                return (_RARE_WEIGHT if record.outcome == "failed" else _SPEECH_WEIGHT), False
            case TrackChunk() | Coverage():
                return _CHANGE_WEIGHT, True
            case Outcome():
                return _RARE_WEIGHT, False
        is_change = isinstance(record, Absence) or (
            isinstance(record, Sighting) and record.moved_from is not None
        )
        return _CHANGE_WEIGHT if is_change else 1.0, True


@lru_cache(maxsize=1024)
def _is_empty_phrase(text: str) -> bool:
    """Return whether a short text has no content: true for "Oh yes.", false for "Gas leak!"."""
    if len(_normalised(text).split()) > _MAX_SMALL_TALK_WORDS:
        return False
    return topic_stems(text) <= topic_stems(_FILLERS)


def _normalised(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
