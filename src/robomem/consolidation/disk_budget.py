"""Keeps a memory within its disk budget, by evicting keyframes, routine detail, then the rest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import partial

from msgspec.structs import replace

from robomem.consolidation.eviction_scores import EvictionCandidate, EvictionScorer
from robomem.consolidation.pins import ProtectedRecords
from robomem.consolidation.summariser import Summariser
from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import OBSERVATION_TYPES, Absence, Observation, Sighting
from robomem.records.outcomes import Trace
from robomem.records.scans import Scan, scan_id
from robomem.records.search_reports import SearchReport
from robomem.records.summaries import Summary
from robomem.records.tracks import TrackChunk
from robomem.store.disk import SMALL_CHANGE_BYTES
from robomem.store.store import Store

#: Eviction continues down to this share of the budget, so that it is not needed again at once.
_TARGET_SHARE = 0.92
#: A high estimate of a record's size with its vector and index entries, so that no batch evicts too
#: much.
_RECORD_BYTES = 3000
_MIN_BATCH = 8
#: During eviction, the database is compacted when more than this share of the size is free pages,
#: because the size then says little about the content.
_MAX_FREE_SHARE = 0.3


class DiskBudget:
    """Enforces a size limit. `index` embeds new summaries, since their vectors take space too."""

    def __init__(
        self,
        store: Store,
        zone: tzinfo,
        summariser: Summariser,
        max_bytes: int,
        index: Callable[[], object],
    ):
        self._store = store
        self._zone = zone
        self._summariser = summariser
        self._max_bytes = max_bytes
        self._index = index
        self._needs_compaction = False
        #: The number of records evicted, by type, with "keyframe" for the pictures.
        self.dropped: Counter[str] = Counter()
        self.packed = self.thinned = 0

    def is_met(self) -> bool:
        return self._store.space.size() <= self._max_bytes

    def enforce(self, now: datetime) -> Iterator[None]:
        """Evict until the budget is met, yielding between steps. Only compaction steps are long."""
        if self.is_met():
            return
        self._needs_compaction = self._store.space.free() > 0
        protected = ProtectedRecords(self._store, now)
        scorer = EvictionScorer(self._store, self._zone, protected)
        yield from scorer.run()
        candidates = scorer.candidates
        for stage in (
            partial(self._drop_keyframes, candidates["keyframe"]),
            partial(self._drop_records, candidates["old_routine"]),
            self._pack_months,
            partial(self._drop_records, candidates["routine"]),
            partial(self._drop_records, candidates["notable"]),
            self._thin,
        ):
            if self._excess() > 0:
                yield from stage(protected)
            if self._needs_compaction and not self.is_met():
                self._compact()
                yield
            if self.is_met():
                return

    def _excess(self) -> float:
        space = self._store.space
        return space.size() - space.free() - _TARGET_SHARE * self._max_bytes

    def _index_and_prune(self) -> None:
        self._index()
        self._store.space.drop_removals(
            [
                *(*OBSERVATION_TYPES, Episode, Evidence, Scan, Summary),
                *(Trace, TrackChunk, Coverage, SearchReport),
            ]
        )
        self._store.space.drop_orphaned_jobs()

    def _compact(self) -> None:
        self._index_and_prune()
        self._store.compact()
        self._needs_compaction = False

    def _drop_keyframes(
        self, candidates: Sequence[EvictionCandidate], protected: ProtectedRecords
    ) -> Iterator[None]:
        for _ in drop_keyframes(self._store, candidates, protected, self._excess()):
            self.dropped["keyframe"] += 1
            self._needs_compaction = True
            yield

    def _drop_records(
        self, candidates: Sequence[EvictionCandidate], protected: ProtectedRecords
    ) -> Iterator[None]:
        space, done = self._store.space, 0
        while done < len(candidates) and (excess := self._excess()) > 0:
            chosen = candidates[done : done + max(_MIN_BATCH, int(excess / _RECORD_BYTES))]
            done += len(chosen)
            by_day: dict[date, list[EvictionCandidate]] = defaultdict(list)
            for candidate in chosen:
                by_day[self._summariser.day_of(candidate.time)].append(candidate)
            for day in sorted(by_day):
                self._drop_from(day, by_day[day], protected)
                yield
            self._index_and_prune()
            if space.free() > _MAX_FREE_SHARE * space.size() and done < len(candidates):
                self._compact()

    def _drop_from(
        self, day: date, candidates: Sequence[EvictionCandidate], protected: ProtectedRecords
    ) -> None:
        store, retention = (
            self._store,
            {candidate.id: candidate.retention for candidate in candidates},
        )
        with store.transaction():
            protected.refresh()
            evicted = [
                record
                for record in store.get_many(retention)
                if not protected.holds(record) and not getattr(record, "keyframe_ids", ())
            ]
            # Traces, outcomes, tasks and the track are deleted outright, because summaries do not
            # cover them.
            gone: list[Record] = [r for r in evicted if not isinstance(r, Observation | Episode)]
            store.delete(*(record.id for record in gone))
            self._remove_citations({record.id for record in gone})
            if len(gone) < len(evicted):
                gone += self._summariser.summarise_day(
                    day, {r.id: retention[r.id] for r in evicted}
                )
        self.dropped.update(record.type for record in gone)
        self._needs_compaction |= bool(gone)

    def _remove_citations(self, gone: set[str]) -> None:
        """Remove deleted records from facts' `observation_ids`.

        A fact's `sources` are left alone, so that its weight does not change.
        """
        for fact in self._store.select(Fact, about=gone) if gone else ():
            if fact.origin == self._store.robot:
                left = tuple(i for i in fact.observation_ids if i not in gone)
                self._store.put(replace(fact, observation_ids=left))

    def _summaries(self, protected: ProtectedRecords) -> list[Summary]:
        """Return this robot's summaries that no pin names, oldest first."""
        store = self._store
        return [
            summary
            for summary in store.select(Summary)
            if summary.origin == store.robot and not protected.is_target(summary)
        ]

    def _pack_months(self, protected: ProtectedRecords) -> Iterator[None]:
        months: dict[date, list[str]] = defaultdict(list)
        for summary in self._summaries(protected):
            if summary.period == "day":
                months[summary.day.replace(day=1)].append(summary.id)
        for summary_ids in months.values():
            if self._excess() <= 0:
                return
            with self._store.transaction():
                protected.refresh()
                free = [s for s in self._store.get_many(summary_ids) if not protected.is_target(s)]
                packed = self._summariser.pack(summary.id for summary in free)
            self.packed += packed
            self._needs_compaction |= packed > 0
            self._index_and_prune()
            yield

    def _thin(self, protected: ProtectedRecords) -> Iterator[None]:
        for count, summary in enumerate(self._summaries(protected)):
            if count % _MIN_BATCH == 0 and self._excess() <= 0:
                return
            protected.refresh()
            if not protected.is_pinned(summary) and self._summariser.thin(summary.id):
                self.thinned += 1
                self._needs_compaction = True
            yield


def drop_keyframes(
    store: Store,
    candidates: Sequence[EvictionCandidate],
    protected: ProtectedRecords,
    size_bytes: float,
) -> Iterator[None]:
    """Drop keyframes in order until `size_bytes` are freed, yielding after each."""
    for candidate in candidates:
        if size_bytes <= 0:
            return
        with store.disk.using_reserve(SMALL_CHANGE_BYTES), store.transaction():
            protected.refresh()
            keyframe = store.get(candidate.id, Evidence)
            if keyframe is None or protected.holds(keyframe):
                continue
            episode = store.get(keyframe.episode_id, Episode)
            if episode is not None and episode.open:
                continue
            size_bytes -= store.space.file_size(store.files.path(keyframe))
            _unlink(store, keyframe, episode)
            store.delete(keyframe.id, scan_id(keyframe.id))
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
