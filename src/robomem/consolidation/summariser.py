"""Writes summaries, and lets them take the place of the records that they sum up."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

from msgspec.structs import replace

from robomem.consolidation.intervals import Fate, Foldable, Spots, Topic, intervals_by_topic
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

#: In `meta`: the change sequence at the last run, and the first day that was not over then.
_PROGRESS = "summarised"


class Summariser:
    """Each method is one transaction that reads afresh, so others may write in between."""

    def __init__(
        self, store: Store, zone: tzinfo, signals_secret: Callable[[str], bool] = lambda _: False
    ):
        self._signals_secret = signals_secret
        self._store = store
        self._zone = zone
        #: Ids of the summaries written, of those that still exist.
        self.written: set[str] = set()

    def day_of(self, instant: datetime) -> date:
        return instant.astimezone(self._zone).date()

    def summarise(self, now: datetime) -> Iterator[None]:
        """Bring the summaries of every day that is over up to date, a day a step."""
        store, today = self._store, self.day_of(now)
        version, first = json.loads(store.meta(_PROGRESS) or f'[0, "{EPOCH.isoformat()}"]')
        sequence = store.sequence
        times = store.space.times_changed(OBSERVATION_TYPES, version, datetime.fromisoformat(first))
        for day in sorted({day for day in map(self.day_of, times) if day < today}):
            self.fold(day, {})
            yield
        store.set_meta(_PROGRESS, json.dumps([sequence, self._span(today)[0].isoformat()]))

    def fold(self, day: date, fates: Mapping[str, Fate]) -> list[Foldable]:
        """Sum up a day, and delete those of its records that have a fate. Returns them."""
        store = self._store
        start, end = self._span(day)
        with store.transaction():
            records: list[Foldable] = [
                record
                for record in store.space.starting((*OBSERVATION_TYPES, Episode), start, end)
                if isinstance(record, Observation | Episode) and record.origin == store.robot
            ]
            standing = {
                _topic(summary): summary
                for summary in store.select(Summary, since=start, until=end)
                if summary.origin == store.robot
                and summary.day == (day if summary.period == "day" else day.replace(day=1))
            }
            fresh = intervals_by_topic(records, fates, store.entity_index)
            homes: dict[str, str] = {}
            stays: set[str] = set()
            for topic in dict.fromkeys((*fresh, *standing)):
                intervals, ids = fresh.get(topic, ([], []))
                summary = standing.get(topic) or self._summary(topic, day, "day", start)
                others = [
                    s for s in summary.intervals() if s.dropped or not start <= s.start <= end
                ]
                if self._save(summary.with_folded(ids) if ids else summary, [*others, *intervals]):
                    homes.update(dict.fromkeys(ids, summary.id))
                else:
                    stays.update(ids)
            doomed = [r for r in records if r.id in fates and r.id not in stays]
            self._delete(doomed, homes)
        return doomed

    def pack(self, summary_ids: Iterable[str]) -> int:
        """Join day summaries into one a month and topic. Nothing is lost. Returns how many went."""
        store, homes, watched = self._store, dict[str, str](), False
        with store.transaction():
            groups: dict[tuple[Topic, date], list[Summary]] = defaultdict(list)
            for summary in store.get_many(summary_ids, Summary):
                groups[_topic(summary), summary.day.replace(day=1)].append(summary)
            for (topic, first), days in groups.items():
                month = self._summary(topic, first, "month", days[0].time)
                if len(days) == 1 and not month.rows:
                    continue
                spots = Spots()
                intervals = [
                    interval._replace(spot=spots.shared(interval.spot))
                    for summary in (month, *days)
                    for interval in summary.intervals()
                ]
                if self._save(month.with_folded(i for d in days for i in d.folded_ids), intervals):
                    homes.update({summary.id: month.id for summary in days})
                    watched |= any(interval.spot.camera for interval in intervals)
            self._move_citations(homes)
            for moved in store.space.referring(Sighting, "moved_from", homes) if watched else ():
                store.put(replace(moved, moved_from=homes[moved.moved_from or ""]))
            store.delete(*homes)
        self.written -= homes.keys()
        return len(homes)

    def thin(self, summary_id: str) -> bool:
        """Keep one spell a spot and day, and of speech only that it happened.

        Words such as "keep this between us" stay, because other turns are secret only through them.
        """
        # The model runs ahead of the transaction, so other writers do not wait for it.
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
            kept: dict[object, Interval] = {}
            for index, interval in enumerate(summary.intervals()):
                is_signal = interval.spot.text in signals
                if interval.spot.sort in ("said", "described") and not (is_cited or is_signal):
                    interval = interval._replace(spot=replace(interval.spot, text=None))
                may_join = interval.dropped and not is_signal
                key = (interval.spot, self.day_of(interval.start)) if may_join else index
                earlier = kept[key].observations if key in kept else 0
                kept[key] = interval._replace(observations=interval.observations + earlier)
            intervals = list(kept.values())
            return summary.with_intervals(intervals) != summary and self._save(summary, intervals)

    def _span(self, day: date) -> tuple[datetime, datetime]:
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
        """False if an erasure bars it, and so nothing may be dropped in its favour."""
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

    def _delete(self, doomed: list[Foldable], homes: Mapping[str, str]) -> None:
        if not doomed:
            return
        store, gone = self._store, {record.id for record in doomed}
        self._move_citations(homes)
        store.delete(*gone)
        since, until = doomed[0].time, max(record.end for record in doomed)
        for episode in store.select(Episode, since=since, until=until):
            if episode.origin == store.robot and gone.intersection(episode.observation_ids):
                left = tuple(i for i in episode.observation_ids if i not in gone)
                store.put(replace(episode, observation_ids=left))
        watched = {r.entity_id for r in doomed if isinstance(r, Sighting) and r.camera}
        for entity_id in watched:
            about = store.entity_index.members(entity_id)
            later = store.select(Sighting, about=about, since=since, until=until)
            later += store.select(Sighting, about=about, since=until, limit=4)
            for moved in later:
                if (home := homes.get(moved.moved_from or "")) and moved.origin == store.robot:
                    store.put(replace(moved, moved_from=home))

    def _move_citations(self, homes: Mapping[str, str]) -> None:
        store = self._store
        for fact in store.select(Fact, about=homes.keys()) if homes else ():
            if fact.origin == store.robot:
                cited = tuple(dict.fromkeys(homes.get(i, i) for i in fact.observation_ids))
                sources = tuple(_moved(source, homes) for source in fact.sources)
                store.put(replace(fact, sources=sources, observation_ids=cited))


def _moved(source: Source, homes: Mapping[str, str]) -> Source:
    """Its own id stays, as a fact's id follows from it."""
    context: Collection[str] = dict.fromkeys(homes.get(i, i) for i in source.context_ids)
    summary_id = homes.get(source.cited_id, source.summary_id)
    return replace(source, summary_id=summary_id, context_ids=tuple(context))


def _topic(summary: Summary) -> Topic:
    return Topic(summary.entity_id, summary.named_ids)
