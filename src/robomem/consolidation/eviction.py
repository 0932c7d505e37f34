"""Ranks what a disk budget may drop, by age, importance and use."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, cast

from robomem.consolidation.anomalies import unusual_events
from robomem.consolidation.intervals import Fate
from robomem.consolidation.pins import ProtectedRecords
from robomem.memory import job_kinds
from robomem.memory.facts.grammar import parse
from robomem.memory.facts.lexicon import INTERJECTIONS
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import OBSERVATION_TYPES, Absence, Note, Sighting, Utterance
from robomem.records.outcomes import Action, Outcome, Trace
from robomem.records.summaries import PACKABLE_ID
from robomem.store.present import present
from robomem.store.store import Store

Tier = Literal["keyframe", "old_routine", "routine", "notable"]

#: Words that were said or noted this often are routine. Small talk is no longer than this.
_REPEATS, _FEW_WORDS = 3, 3
_OLD = timedelta(days=7)
#: A record of this age is worth half a new one.
_HALF_WORTH = timedelta(days=30)
_CHANGE, _WORDS, _NOTE, _RARE = 2.0, 2.0, 5.0, 10.0
#: A keyframe is worth this much more while it is all that is known of its scene.
_UNREAD = 3.0
_STEP_RECORDS = 2000


@dataclass(frozen=True, slots=True)
class EvictionCandidate:
    worth: float
    id: str
    time: datetime
    fate: Fate


class EvictionScorer:
    def __init__(self, store: Store, zone: tzinfo, keeping: ProtectedRecords):
        self._store = store
        self._zone = zone
        self._keeping = keeping
        latest = store.latest_time(*OBSERVATION_TYPES, Episode, Evidence)
        self._newest = latest and min(latest, present(store).time)
        self._uses: Counter[str] = Counter()
        self._tellings: Counter[str] = Counter()
        self._last_tellings: set[str] = set()
        self._undescribed = store.space.awaited_ids(job_kinds.CAPTION)
        self._cited: set[str] = set()
        self._judged: set[str] = set()
        self._rare: set[str] = set()
        #: Each tier, least worth first, once `run` is through.
        self.offers: dict[Tier, list[EvictionCandidate]] = {
            "keyframe": [],
            "old_routine": [],
            "routine": [],
            "notable": [],
        }

    def run(self) -> Iterator[None]:
        store, keeping = self._store, self._keeping
        self._uses.update(i for trace in store.scan(Trace) for i in trace.evidence_ids)
        self._judged = {outcome.answer_id for outcome in store.scan(Outcome)}
        self._cited = {i for fact in store.scan(Fact) for i in fact.observation_ids}
        yield from self._count_tellings()
        self._rare = {event.record_id for event in unusual_events(store, self._zone)}
        # A picture is worth what the sighting in it is.
        for seen in (*store.get_many({*self._rare, *self._uses}), *keeping.latest):
            if keyframe_id := getattr(seen, "keyframe_id", None):
                self._uses[keyframe_id] += 1 + self._uses[seen.id]
                if seen.id in self._rare:
                    self._rare.add(keyframe_id)
        types = (*OBSERVATION_TYPES, Episode, Evidence, Trace, Outcome, Action)
        for count, record in enumerate(store.scan(*types)):
            if count % _STEP_RECORDS == 0:
                yield
            if not keeping.holds(record):
                self._offer(record)
        for offers in self.offers.values():
            offers.sort(key=lambda offer: (offer.worth, offer.id))

    def _count_tellings(self) -> Iterator[None]:
        latest: dict[object, tuple[datetime, str]] = {}
        for count, record in enumerate(self._store.scan(Utterance, Note)):
            if count % _STEP_RECORDS == 0:
                yield
            self._tellings[gist := _gist(cast(Utterance | Note, record).text)] += 1
            key, telling = (getattr(record, "speaker_id", None), gist), (record.time, record.id)
            if key not in latest or latest[key][0] <= record.time:
                latest[key] = telling
        self._last_tellings = {record_id for _, record_id in latest.values()}

    def _offer(self, record: Record) -> None:
        age = max(timedelta(), (self._newest or record.time) - record.last_time)
        importance, is_routine = self._importance(record)
        uses = self._uses[record.id]
        tier: Tier = "old_routine" if age > _OLD else "routine"
        if isinstance(record, Evidence):
            if record.kind != "keyframe":
                return
            tier = "keyframe"
            importance *= _UNREAD if record.episode_id in self._undescribed else 1
        elif self._keeping.is_fresh(record) or not PACKABLE_ID.fullmatch(record.id):
            return
        elif not is_routine:
            tier = "notable"
        elif uses:
            tier = "routine"
        worth = importance * (1 + uses) / (1 + age / _HALF_WORTH)
        fate: Fate = "drop_words" if self._is_small_talk(record) else "keep_words"
        self.offers[tier].append(EvictionCandidate(worth, record.id, record.time, fate))

    def _is_small_talk(self, record: Record) -> bool:
        return (
            isinstance(record, Utterance)
            and record.id not in self._cited
            and _says_nothing(record.text)
        )

    def _importance(self, record: Record) -> tuple[float, bool]:
        """And whether the record is routine."""
        if record.id in self._rare or record.id in self._judged:
            return _RARE, False
        match record:
            case Utterance() | Note():
                is_repeat = self._tellings[_gist(record.text)] >= _REPEATS
                if self._is_small_talk(record) or (
                    is_repeat and record.id not in self._last_tellings
                ):
                    return 1.0, True
                is_cited = record.id in self._cited
                return _NOTE if is_cited or isinstance(record, Note) else _WORDS, False
            case Episode() if record.description:
                return _WORDS, False
            case Action():
                return (_WORDS if record.succeeded else _RARE), False
            case Outcome():
                return _RARE, False
        is_change = isinstance(record, Absence) or (
            isinstance(record, Sighting) and record.moved_from is not None
        )
        return _CHANGE if is_change else 1.0, True


@lru_cache(maxsize=1024)
def _says_nothing(text: str) -> bool:
    """ "Oh yes." does, but "Gas leak!" does not, short as it is."""
    if len(_gist(text).split()) > _FEW_WORDS:
        return False
    return not any(w.is_content and w.lower not in INTERJECTIONS for w in parse(text))


def _gist(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
