"""Writes summaries, and replaces evicted records with them."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

from msgspec.structs import replace

from robomem.consolidation.intervals import (
    RetentionAction,
    SpotPool,
    Summarisable,
    Topic,
    intervals_by_topic,
)
from robomem.language.summary_text import outline, words_of
from robomem.memory import job_kinds
from robomem.records.episodes import Episode
from robomem.records.facts import Fact, Source
from robomem.records.ids import make_id
from robomem.records.observations import OBSERVATION_TYPES, Observation, Sighting
from robomem.records.summaries import Interval, Summary
from robomem.records.times import EPOCH
from robomem.store.search.index_text import index_text
from robomem.store.store import Store

#: The `meta` key for the progress of the last run: the store's change number at that time, and the
#: start of the day that was then unfinished.
_PROGRESS_KEY = "summarised"


class Summariser:
    """Writes and shrinks summaries.

    Each step is one transaction, so other writers can get in between steps.
    """

    def __init__(
        self, store: Store, zone: tzinfo, signals_secret: Callable[[str], bool] = lambda _: False
    ):
        self._signals_secret = signals_secret
        self._store = store
        self._zone = zone
        #: The ids of the summaries that were written and still exist.
        self.written: set[str] = set()

    def day_of(self, instant: datetime) -> date:
        return instant.astimezone(self._zone).date()

    def summarise(self, now: datetime) -> Iterator[None]:
        """Update the summaries of every finished day that has changed, yielding after each day."""
        store, today = self._store, self.day_of(now)
        version, first = json.loads(store.meta(_PROGRESS_KEY) or f'[0, "{EPOCH.isoformat()}"]')
        sequence = store.sequence
        times = store.space.times_changed(OBSERVATION_TYPES, version, datetime.fromisoformat(first))
        for day in sorted({day for day in map(self.day_of, times) if day < today}):
            self.summarise_day(day, {})
            yield
        store.set_meta(
            _PROGRESS_KEY, json.dumps([sequence, self._day_bounds(today)[0].isoformat()])
        )

    def summarise_day(
        self, day: date, retention: Mapping[str, RetentionAction]
    ) -> list[Summarisable]:
        """Summarise a day, then delete and return its records whose ids are in `retention`."""
        store = self._store
        start, end = self._day_bounds(day)
        with store.transaction():
            records: list[Summarisable] = [
                record
                for record in store.space.starting((*OBSERVATION_TYPES, Episode), start, end)
                if isinstance(record, Observation | Episode) and record.origin == store.robot
            ]
            existing = {
                _topic(summary): summary
                for summary in store.select(Summary, since=start, until=end)
                if summary.origin == store.robot
                and summary.day == (day if summary.period == "day" else day.replace(day=1))
            }
            fresh = intervals_by_topic(records, retention, store.entity_index)
            replacements: dict[str, str] = {}
            retained: set[str] = set()
            for topic in dict.fromkeys((*fresh, *existing)):
                intervals, ids = fresh.get(topic, ([], []))
                summary = existing.get(topic) or self._summary(topic, day, "day", start)
                others = [
                    s for s in summary.intervals() if s.dropped or not start <= s.start <= end
                ]
                if self._save(summary.with_folded(ids) if ids else summary, [*others, *intervals]):
                    replacements.update(dict.fromkeys(ids, summary.id))
                else:
                    retained.update(ids)
            evicted = [r for r in records if r.id in retention and r.id not in retained]
            self._delete(evicted, replacements)
        return evicted

    def pack(self, summary_ids: Iterable[str]) -> int:
        """Merge daily summaries losslessly into monthly ones. Return how many were merged."""
        store, replacements, from_camera = self._store, dict[str, str](), False
        with store.transaction():
            groups: dict[tuple[Topic, date], list[Summary]] = defaultdict(list)
            for summary in store.get_many(summary_ids, Summary):
                groups[_topic(summary), summary.day.replace(day=1)].append(summary)
            for (topic, first), days in groups.items():
                month = self._summary(topic, first, "month", days[0].time)
                if len(days) == 1 and not month.rows:
                    continue
                spots = SpotPool()
                intervals = [
                    interval._replace(spot=spots.shared(interval.spot))
                    for summary in (month, *days)
                    for interval in summary.intervals()
                ]
                if self._save(month.with_folded(i for d in days for i in d.folded_ids), intervals):
                    replacements.update({summary.id: month.id for summary in days})
                    from_camera |= any(interval.spot.camera for interval in intervals)
            self._move_citations(replacements)
            for moved in (
                store.space.referring(Sighting, "moved_from", replacements) if from_camera else ()
            ):
                store.put(replace(moved, moved_from=replacements[moved.moved_from or ""]))
            store.delete(*replacements)
        self.written -= replacements.keys()
        return len(replacements)

    def thin(self, summary_id: str) -> bool:
        """Shrink a summary to one interval per spot and day, without the text of speech.

        Phrases such as "keep this between us" stay, because they are what marks other turns as
        secret.
        """
        # Find the secrecy phrases before the transaction, so that other writers do not wait for the
        # model that recognises them.
        spots = [
            s for summary in self._store.get_many([summary_id], Summary) for s in summary.spots
        ]
        signals = {
            s.text for s in spots if s.sort == "said" and s.text and self._signals_secret(s.text)
        }
        with self._store.transaction():
            summary = self._store.get(summary_id, Summary)
            if summary is None:
                return False
            is_cited = bool(self._store.select(Fact, about=[summary_id], limit=1))
            joined: dict[object, Interval] = {}
            for index, interval in enumerate(summary.intervals()):
                is_signal = interval.spot.text in signals
                if interval.spot.sort in ("said", "described") and not (is_cited or is_signal):
                    interval = interval._replace(spot=interval.spot.with_text(None))
                may_join = interval.dropped and not is_signal
                key = (interval.spot, self.day_of(interval.start)) if may_join else index
                earlier = joined[key].observations if key in joined else 0
                joined[key] = interval._replace(observations=interval.observations + earlier)
            intervals = list(joined.values())
            return summary.with_intervals(intervals) != summary and self._save(summary, intervals)

    def _day_bounds(self, day: date) -> tuple[datetime, datetime]:
        start, after = (
            datetime.combine(each, time.min, self._zone).astimezone(EPOCH.tzinfo)
            for each in (day, day + timedelta(days=1))
        )
        return start, after - timedelta(microseconds=1)

    def _summary(
        self, topic: Topic, day: date, period: Literal["day", "month"], start: datetime
    ) -> Summary:
        store = self._store
        summary_id = store.fresh_id(make_id("summary", store.robot, topic, day, period))
        return store.get(summary_id, Summary) or Summary(
            id=summary_id,
            time=start,
            end=start,
            origin=store.robot,
            day=day,
            period=period,
            entity_id=topic.entity_id,
            named_ids=topic.named_ids,
        )

    def _save(self, summary: Summary, intervals: list[Interval]) -> bool:
        """Store a summary. Return False if an erasure bars it; its records must then be kept."""
        store = self._store
        summary = summary.with_intervals(intervals)
        if not (intervals or summary.folded):
            store.delete(summary.id)
            return True
        summary = replace(summary, text=outline(summary))
        if not store.put(summary):
            return not store.is_barred(summary)
        self.written.add(summary.id)
        store.unindex(summary.id)
        store.words.set(summary.id, index_text(summary, store.entity_index) or "")
        if words_of(summary, only_dropped=True):
            store.jobs.add(job_kinds.TEXT_INDEX, summary.id)
        return True

    def _delete(self, evicted: list[Summarisable], replacements: Mapping[str, str]) -> None:
        if not evicted:
            return
        store, gone = self._store, {record.id for record in evicted}
        self._move_citations(replacements)
        store.delete(*gone)
        since, until = evicted[0].time, max(record.end for record in evicted)
        for episode in store.select(Episode, since=since, until=until):
            if episode.origin == store.robot and gone.intersection(episode.observation_ids):
                left = tuple(i for i in episode.observation_ids if i not in gone)
                store.put(replace(episode, observation_ids=left))
        from_camera = {r.entity_id for r in evicted if isinstance(r, Sighting) and r.camera}
        for entity_id in from_camera:
            about = store.entity_index.members(entity_id)
            later = store.select(Sighting, about=about, since=since, until=until)
            later += store.select(Sighting, about=about, since=until, limit=4)
            for moved in later:
                if (
                    replacement := replacements.get(moved.moved_from or "")
                ) and moved.origin == store.robot:
                    store.put(replace(moved, moved_from=replacement))

    def _move_citations(self, replacements: Mapping[str, str]) -> None:
        store = self._store
        for fact in store.select(Fact, about=replacements.keys()) if replacements else ():
            if fact.origin == store.robot:
                cited = tuple(dict.fromkeys(replacements.get(i, i) for i in fact.observation_ids))
                sources = tuple(_with_replacements(source, replacements) for source in fact.sources)
                store.put(replace(fact, sources=sources, observation_ids=cited))


def _with_replacements(source: Source, replacements: Mapping[str, str]) -> Source:
    """Point a source at its summary. `observation_id` stays, as the fact's id derives from it."""
    context: Collection[str] = dict.fromkeys(replacements.get(i, i) for i in source.context_ids)
    summary_id = replacements.get(source.cited_id, source.summary_id)
    return replace(source, summary_id=summary_id, context_ids=tuple(context))


def _topic(summary: Summary) -> Topic:
    return Topic(summary.entity_id, summary.named_ids)
