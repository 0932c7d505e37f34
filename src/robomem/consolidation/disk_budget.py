"""Keeps a memory within its disk budget: keyframes go first, then routine detail, then the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import partial

from msgspec.structs import replace

from robomem.consolidation.eviction import EvictionCandidate, EvictionScorer
from robomem.consolidation.pins import ProtectedRecords
from robomem.consolidation.summariser import Summariser
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import OBSERVATION_TYPES, Absence, Observation, Sighting
from robomem.records.outcomes import Trace
from robomem.records.summaries import Summary
from robomem.store.disk import SMALL_CHANGE_BYTES
from robomem.store.store import Store

#: Dropping goes on to this share of the budget, so that it is not due again at once.
_TARGET = 0.92
#: A record with its vector and index entries, on the high side, so that a round drops too few.
_RECORD_BYTES = 3000
_LEAST_ROUND = 8
#: With this share of its pages empty, the database's size says too little about its content.
_GAPPY = 0.3


class DiskBudget:
    """`index` gives new summaries their vectors, which take room too."""

    def __init__(
        self,
        store: Store,
        zone: tzinfo,
        summariser: Summariser,
        most_bytes: int,
        index: Callable[[], object],
    ):
        self._store = store
        self._zone = zone
        self._summariser = summariser
        self._most_bytes = most_bytes
        self._index = index
        self._is_loose = False
        #: How many records went, by type, with "keyframe" for the pictures.
        self.dropped: Counter[str] = Counter()
        self.packed = self.thinned = 0

    def is_met(self) -> bool:
        return self._store.space.size() <= self._most_bytes

    def enforce(self, now: datetime) -> Iterator[None]:
        """Each step is short, but for the ones that rewrite the database."""
        if self.is_met():
            return
        self._is_loose = self._store.space.free() > 0
        keeping = ProtectedRecords(self._store, now)
        appraisal = EvictionScorer(self._store, self._zone, keeping)
        yield from appraisal.run()
        offers = appraisal.offers
        for stage in (
            partial(self._drop_keyframes, offers["keyframe"]),
            partial(self._drop_records, offers["old_routine"]),
            self._pack_months,
            partial(self._drop_records, offers["routine"]),
            partial(self._drop_records, offers["notable"]),
            self._thin,
        ):
            if self._excess() > 0:
                yield from stage(keeping)
            if self._is_loose and not self.is_met():
                self._compact()
                yield
            if self.is_met():
                return

    def _excess(self) -> float:
        space = self._store.space
        return space.size() - space.free() - _TARGET * self._most_bytes

    def _tidy(self) -> None:
        self._index()
        self._store.space.drop_removals([*OBSERVATION_TYPES, Episode, Evidence, Summary, Trace])
        self._store.space.drop_needless_jobs()

    def _compact(self) -> None:
        self._tidy()
        self._store.compact()
        self._is_loose = False

    def _drop_keyframes(
        self, offers: Sequence[EvictionCandidate], keeping: ProtectedRecords
    ) -> Iterator[None]:
        for _ in drop_keyframes(self._store, offers, keeping, self._excess()):
            self.dropped["keyframe"] += 1
            self._is_loose = True
            yield

    def _drop_records(
        self, offers: Sequence[EvictionCandidate], keeping: ProtectedRecords
    ) -> Iterator[None]:
        space, done = self._store.space, 0
        while done < len(offers) and (excess := self._excess()) > 0:
            chosen = offers[done : done + max(_LEAST_ROUND, int(excess / _RECORD_BYTES))]
            done += len(chosen)
            by_day: dict[date, list[EvictionCandidate]] = defaultdict(list)
            for offer in chosen:
                by_day[self._summariser.day_of(offer.time)].append(offer)
            for day in sorted(by_day):
                self._drop_from(day, by_day[day], keeping)
                yield
            self._tidy()
            if space.free() > _GAPPY * space.size() and done < len(offers):
                self._compact()

    def _drop_from(
        self, day: date, offers: Sequence[EvictionCandidate], keeping: ProtectedRecords
    ) -> None:
        store, fates = self._store, {offer.id: offer.fate for offer in offers}
        with store.transaction():
            keeping.refresh()
            going = [
                record
                for record in store.get_many(fates)
                if not keeping.holds(record) and not getattr(record, "keyframe_ids", ())
            ]
            # No summary stands for a trace, an outcome or an action.
            gone: list[Record] = [r for r in going if not isinstance(r, Observation | Episode)]
            store.delete(*(record.id for record in gone))
            self._uncite({record.id for record in gone})
            if len(gone) < len(going):
                gone += self._summariser.fold(day, {r.id: fates[r.id] for r in going})
        self.dropped.update(record.type for record in gone)
        self._is_loose |= bool(gone)

    def _uncite(self, gone: set[str]) -> None:
        """The sources stay, so that the fact keeps its weight."""
        for fact in self._store.select(Fact, about=gone) if gone else ():
            if fact.origin == self._store.robot:
                left = tuple(i for i in fact.observation_ids if i not in gone)
                self._store.put(replace(fact, observation_ids=left))

    def _summaries(self, keeping: ProtectedRecords) -> list[Summary]:
        """Oldest first."""
        store = self._store
        return [
            summary
            for summary in store.select(Summary)
            if summary.origin == store.robot and not keeping.is_target(summary)
        ]

    def _pack_months(self, keeping: ProtectedRecords) -> Iterator[None]:
        months: dict[date, list[str]] = defaultdict(list)
        for summary in self._summaries(keeping):
            if summary.period == "day":
                months[summary.day.replace(day=1)].append(summary.id)
        for summary_ids in months.values():
            if self._excess() <= 0:
                return
            with self._store.transaction():
                keeping.refresh()
                free = [s for s in self._store.get_many(summary_ids) if not keeping.is_target(s)]
                packed = self._summariser.pack(summary.id for summary in free)
            self.packed += packed
            self._is_loose |= packed > 0
            self._tidy()
            yield

    def _thin(self, keeping: ProtectedRecords) -> Iterator[None]:
        for count, summary in enumerate(self._summaries(keeping)):
            if count % _LEAST_ROUND == 0 and self._excess() <= 0:
                return
            keeping.refresh()
            if not keeping.is_pinned(summary) and self._summariser.thin(summary.id):
                self.thinned += 1
                self._is_loose = True
            yield


def drop_keyframes(
    store: Store, offers: Sequence[EvictionCandidate], keeping: ProtectedRecords, size_bytes: float
) -> Iterator[None]:
    """Drop keyframes in order until that much is freed. Yields once for each."""
    for offer in offers:
        if size_bytes <= 0:
            return
        with store.disk.using_reserve(SMALL_CHANGE_BYTES), store.transaction():
            keeping.refresh()
            keyframe = store.get(offer.id, Evidence)
            if keyframe is None or keeping.holds(keyframe):
                continue
            episode = store.get(keyframe.episode_id, Episode)
            if episode is not None and episode.open:
                continue
            size_bytes -= store.space.file_size(store.files.path(keyframe))
            _unlink(store, keyframe, episode)
            store.delete(keyframe.id)
        yield


def _unlink(store: Store, keyframe: Evidence, episode: Episode | None) -> None:
    since = until = keyframe.time
    if episode is not None:
        left = tuple(i for i in episode.keyframe_ids if i != keyframe.id)
        store.put(replace(episode, keyframe_ids=left))
        since, until = min(since, episode.time), max(until, episode.end)
    for seen in store.select(Sighting, Absence, since=since, until=until):
        if getattr(seen, "keyframe_id", None) == keyframe.id:
            seen = replace(seen, keyframe_id=None)
            store.put(replace(seen, box=None) if isinstance(seen, Sighting) else seen)
