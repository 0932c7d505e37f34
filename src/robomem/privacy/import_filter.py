"""Filters out of an import the records from a private place or a pause, and those derived from
them.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from robomem.records.base import Record
from robomem.records.coverage import Coverage, tile_centres
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact, Source
from robomem.records.geometry import Pose, Position
from robomem.records.observations import Observation
from robomem.records.region_geometry import covers
from robomem.records.summaries import Pin, Summary
from robomem.records.tasks import Task
from robomem.records.times import to_ns
from robomem.records.tracks import TrackChunk
from robomem.store.privacy_rules import read_rules
from robomem.store.store import Store

log = logging.getLogger(__name__)

#: A crop, clip or vector is dated within this of the observation that it came from.
_NEAR = timedelta(seconds=1)
#: A track is compared with the private places at points this far apart.
_TRACK_STEP_M = 0.25
#: Records that only establish identity. On their own they are no reason to keep an entity.
_IDENTITY = (Entity, Name, Link, Vote, Sample, Episode, Pin)


Extra = TypeVar("Extra")


def without_private_records(
    store: Store, read: Callable[[], Iterable[tuple[Record, Extra]]]
) -> Iterator[tuple[Record, Extra]]:
    """Return the records that may be stored. `read` reads the file afresh at each call.

    The rules are the memory's own from before the import, so an empty memory takes everything.
    """
    plan = _ImportFilter(store, lambda: (record for record, _ in read()))
    return ((part, extra) for record, extra in read() if (part := plan.admit(record)))


class _ImportFilter:
    def __init__(self, store: Store, records: Callable[[], Iterable[Record]]):
        self._store = store
        self._rules = read_rules(store)
        self._places = set(self._rules.place_ids)
        self._left_out: set[str] = set()
        self._amended: dict[str, Record] = {}
        #: When each entity was sensed in private.
        self._spans: dict[str | None, list[tuple[datetime, datetime]]] = defaultdict(list)
        #: The ids that are mentioned by records that are left out, and by records that stay.
        self._doubted: set[str | None] = set()
        self._supported: set[str | None] = set()
        if self._rules.pauses_ns or self._places:
            self._plan(records)
        if self._left_out or self._amended:
            log.warning(
                "left out %d records, and parts of %d, from a private place or a pause",
                len(self._left_out),
                len(self._amended),
            )

    def admit(self, record: Record) -> Record | None:
        """Return the record, the part of it that may be stored, or None."""
        return None if record.id in self._left_out else self._amended.get(record.id, record)

    def _plan(self, records: Callable[[], Iterable[Record]]) -> None:
        others = [each for each in records() if not isinstance(each, Observation | Erasure)]
        links = [each for each in others if isinstance(each, Link) and not each.retracted]
        places = {each.id for each in others if isinstance(each, Entity) and each.kind == "place"}
        names = (each for each in others if isinstance(each, Name) and each.entity_id in places)
        self._places.update(n.entity_id for n in names if self._rules.is_private_name(n.name))
        self._places = _linked(self._places, links)
        for record in records():
            if isinstance(record, Observation):
                self._judge_observation(record)
        self._propagate(others)
        self._leave_out_entities(others, links)
        self._propagate(others)

    def _judge_observation(self, record: Observation) -> None:
        position = getattr(record, "position", None)
        if not (
            self._is_paused(record.time, record.end)
            or self._is_private(record.place_id, record.viewpoint.pose, position)
        ) or not self._leave_out(record):
            self._supported.update(record.mentions())
            return
        sensed = getattr(record, "entity_id", None) or getattr(record, "speaker_id", None)
        self._spans[sensed].append((record.time - _NEAR, record.end + _NEAR))
        if (keyframe_id := getattr(record, "keyframe_id", None)) and self._is_new(keyframe_id):
            self._left_out.add(keyframe_id)

    def _propagate(self, records: list[Record]) -> None:
        """Leave out the records that depend on records that are already left out.

        This repeats until nothing changes, since an outcome cites a trace, which cites a fact.
        """
        count = -1
        while count != len(self._left_out):
            count = len(self._left_out)
            for record in self._staying(records):
                part = self._public_part(record)
                if part is None:
                    self._leave_out(record)
                elif part != record:
                    self._amended[record.id] = part

    def _staying(self, records: list[Record]) -> Iterator[Record]:
        return filter(None, map(self.admit, records))

    def _public_part(self, record: Record) -> Record | None:
        gone = self._left_out
        if isinstance(record, Entity | Recording):
            return record
        if isinstance(record, Episode):
            return self._episode_part(record)
        if isinstance(record, Summary):
            return self._summary_part(record)
        if isinstance(record, Fact):
            return self._fact_part(record)
        if not gone.isdisjoint(record.mentions()):
            return None
        if isinstance(record, Name):
            is_heard = record.source not in ("user", "log")
            return None if is_heard and record.observation_id in gone else record
        if isinstance(record, Link | Vote | Pin) or self._is_enrolled(record):
            return record
        if isinstance(record, Task):
            record = record.unlinked(gone)
            if self._is_private(record.end_place_id, None, record.position):
                return None
        if (
            isinstance(record, TrackChunk)
            and self._rules.regions
            and any(map(self._rules.is_inside, record.positions(_TRACK_STEP_M)))
        ):
            return None
        if isinstance(record, Coverage) and self._covers_private(record):
            return None
        pose = record.viewpoint.pose if isinstance(record, Evidence) else None
        is_private = (
            self._is_paused(record.time, record.last_time)
            or self._is_private(getattr(record, "place_id", None), pose)
            or (isinstance(record, Evidence | Sample) and self._was_sensed_in_private(record))
        )
        return None if is_private else record

    def _covers_private(self, record: Coverage) -> bool:
        regions = (region for region in self._rules.regions if region.map_id == record.map_id)
        return not self._places.isdisjoint(record.place_ids) or any(
            covers(region, tile_centres(record.looks()[:, 0])).any() for region in regions
        )

    def _episode_part(self, episode: Episode) -> Episode | None:
        observations = tuple(i for i in episode.observation_ids if i not in self._left_out)
        keyframes = tuple(i for i in episode.keyframe_ids if i not in self._left_out)
        is_whole = (observations, keyframes) == (episode.observation_ids, episode.keyframe_ids)
        if not (observations or keyframes) and (
            not is_whole
            or episode.place_id in self._places
            or self._is_paused(episode.time, episode.end)
        ):
            return None
        if is_whole and self._left_out.isdisjoint(episode.entity_ids):
            return episode
        return replace(
            episode,
            observation_ids=observations,
            keyframe_ids=keyframes,
            entity_ids=tuple(
                i for i in episode.entity_ids if i in self._supported and i not in self._left_out
            ),
            description=None,
        )

    def _summary_part(self, summary: Summary) -> Summary | None:
        public = []
        for interval in summary.intervals():
            spot = interval.spot
            if self._is_paused(interval.start, interval.end) or self._is_private(
                spot.place_id, spot.seen_from, spot.position
            ):
                span = (interval.start - _NEAR, interval.end + _NEAR)
                self._spans[summary.entity_id].append(span)
            else:
                public.append(interval)
        if len(public) == len(summary.rows):
            return summary
        return replace(summary.with_intervals(public), text="") if public else None

    def _fact_part(self, fact: Fact) -> Fact | None:
        """Return the fact without its private sources.

        Return None if the first source is private, since the fact uses its wording.
        """
        sources = tuple(filter(self._is_public_source, fact.sources))
        cited = (fact.subject_id, *fact.object_ids) if sources else fact.mentions()
        if sources[:1] != fact.sources[:1] or not self._left_out.isdisjoint(cited):
            return None
        if sources != fact.sources:
            fact = replace(fact.with_sources(sources), time=fact.time)
        if fact.superseded_by in self._left_out:
            fact = replace(fact, superseded_by=None, valid_until=None)
        return fact

    def _is_public_source(self, source: Source) -> bool:
        if not self._left_out.isdisjoint((source.cited_id, *source.context_ids)):
            return False
        spans = self._spans.get(source.teller_id, ()) if source.summary_id in self._amended else ()
        return not any(start <= source.time <= end for start, end in spans)

    def _leave_out_entities(self, records: list[Record], links: list[Link]) -> None:
        """Leave out the people and things that are known from private records alone."""
        for record in self._staying(records):
            is_users = isinstance(record, Name) and record.source == "user"
            if is_users or self._is_enrolled(record) or not isinstance(record, _IDENTITY):
                self._supported.update(record.mentions())
        supported = _linked(set(filter(None, self._supported)), links)
        doubted = _linked(set(filter(None, self._doubted)), links) - supported
        for record in records:
            if isinstance(record, Entity) and record.kind != "place" and record.id in doubted:
                self._leave_out(record)

    def _leave_out(self, record: Record) -> bool:
        """Leave a record out and return True, unless the memory has it already."""
        if not self._is_new(record.id):
            return False
        self._left_out.add(record.id)
        self._amended.pop(record.id, None)
        self._doubted.update(record.mentions())
        return True

    def _is_new(self, record_id: str) -> bool:
        return self._store.get(record_id) is None

    def _was_sensed_in_private(self, record: Evidence | Sample) -> bool:
        shown = record.entity_ids if isinstance(record, Evidence) else (record.entity_id,)
        spans = (span for entity_id in shown for span in self._spans.get(entity_id, ()))
        return any(start <= record.time <= end for start, end in spans)

    def _is_paused(self, start: datetime, end: datetime) -> bool:
        return self._rules.is_paused(to_ns(start), to_ns(end))

    def _is_private(
        self, place_id: str | None, pose: Pose | None, position: Position | None = None
    ) -> bool:
        points = (pose.position if pose else None, position)
        return place_id in self._places or any(map(self._rules.is_inside, points))

    @staticmethod
    def _is_enrolled(record: Record) -> bool:
        return isinstance(record, Sample) and record.enrolled


def _linked(ids: set[str], links: list[Link]) -> set[str]:
    """Return the ids, with all that are merged with any of them."""
    ids = set(ids)
    while joined := [x for x in links if (x.entity_id in ids) != (x.into_id in ids)]:
        ids.update(end for link in joined for end in (link.entity_id, link.into_id))
    return ids
