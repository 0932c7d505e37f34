"""What stands for an entity's day, or month, once its observations are old."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.episodes import Episode
from robomem.records.geometry import Pose, Position, Viewpoint
from robomem.records.observations import Absence, Note, Sighting, Utterance, Visit

_ID_BYTES = 10
#: Only such an id can be packed, and so only its record can be folded.
PACKABLE_ID = re.compile(rf"([a-z]+)_([0-9a-f]{{{2 * _ID_BYTES}}})")
_PART = "#"

Sort = Literal["seen", "gone", "visited", "said", "noted", "described"]


class Spot(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What like observations have in common."""

    sort: Sort
    place_id: str | None = None
    on: str | None = None
    near: tuple[str, ...] = ()
    position: Position | None = None
    seen_from: Pose | None = None
    camera: str | None = None
    #: The camera had the object somewhere else before.
    moved: bool = False
    #: The words, where they were worth keeping.
    text: str | None = None


class Interval(NamedTuple):
    """A run of observations of one spot."""

    start: datetime
    end: datetime
    spot: Spot
    observations: int
    #: Its records are gone, so readers take the spell in their place.
    dropped: bool


class Summary(Record, frozen=True, kw_only=True):
    end: Time
    #: The day, or the first of the month, in the memory's time zone.
    day: date
    period: Literal["day", "month"] = "day"
    #: Who or what was seen or spoke. None for notes, descriptions and the robot's own visits.
    entity_id: str | None = None
    #: The people and objects that its words name.
    named_ids: tuple[str, ...] = ()
    #: In brief, with entities as `ids.tag` placeholders. It holds none of the words in `spots`.
    text: str = ""
    spots: tuple[Spot, ...] = ()
    #: A row a spell: index in `spots`, seconds after `time`, seconds long, observations, dropped.
    rows: tuple[tuple[int, float, float, int, bool], ...] = ()
    #: The ids of the records that were dropped, by prefix, so that no ingest brings them back.
    folded: dict[str, bytes] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        longest_s = (self.end - self.time).total_seconds() + 1
        for spot, start_s, length_s, *_ in self.rows:
            if not (0 <= spot < len(self.spots) and 0 <= start_s <= start_s + length_s < longest_s):
                raise ValueError("a summary's rows must lie within its spots and its time")

    def mentions(self) -> tuple[str | None, ...]:
        places = dict.fromkeys(spot.place_id for spot in self.spots)
        return (self.entity_id, *self.named_ids, *places)

    def intervals(self) -> list[Interval]:
        """Oldest first."""
        intervals = []
        for spot, start_s, length_s, count, dropped in self.rows:
            start = self.time + timedelta(seconds=start_s)
            end = start + timedelta(seconds=length_s) if length_s else start
            intervals.append(Interval(start, end, self.spots[spot], count, dropped))
        return intervals

    def with_intervals(self, intervals: Iterable[Interval]) -> Summary:
        intervals = sorted(intervals, key=lambda interval: (interval.start, interval.end))
        if not intervals:
            return replace(self, spots=(), rows=())
        time, spots = intervals[0].start, dict[Spot, int]()
        rows = tuple(
            (
                spots.setdefault(spot, len(spots)),
                (start - time).total_seconds(),
                (end - start).total_seconds(),
                count,
                dropped,
            )
            for start, end, spot, count, dropped in intervals
        )
        end = max(interval.end for interval in intervals)
        return replace(self, time=time, end=end, spots=tuple(spots), rows=rows)

    @property
    def folded_ids(self) -> set[str]:
        return {
            f"{prefix}_{packed[first : first + _ID_BYTES].hex()}"
            for prefix, packed in self.folded.items()
            for first in range(0, len(packed), _ID_BYTES)
        }

    def with_folded(self, record_ids: Iterable[str]) -> Summary:
        """With these ids as well as its own."""
        packed: dict[str, bytes] = defaultdict(bytes)
        for record_id in sorted({*self.folded_ids, *record_ids}):
            prefix, _, digits = record_id.partition("_")
            packed[prefix] += bytes.fromhex(digits)
        return replace(self, folded=dict(packed))

    def without(self, since: datetime, until: datetime) -> Summary:
        """Without the spells that touch a stretch of time. Index it again afterwards."""
        return self.with_intervals(s for s in self.intervals() if s.end < since or s.start > until)

    def as_of(self, at: datetime) -> Summary:
        """Words that were still being spoken are not known yet; any other spell is cut."""
        return self.with_intervals(
            interval._replace(end=min(interval.end, at))
            for interval in self.intervals()
            if (interval.end if interval.spot.sort in ("said", "described") else interval.start)
            <= at
        )

    def stand_ins(self, *, also_held: bool = False) -> Iterator[Record]:
        """A record for each spell whose own are gone. `cited_id` leads from one back to here."""
        if not (also_held or self.folded):
            return
        for index, interval in enumerate(self.intervals()):
            if interval.dropped or also_held:
                yield self._stand_in(f"{self.id}{_PART}{index}", interval)

    def _stand_in(self, record_id: str, interval: Interval) -> Record:
        spot, entity_id = interval.spot, self.entity_id or ""
        common: dict[str, Any] = {
            "id": record_id,
            "time": interval.start,
            "end": interval.end,
            "origin": self.origin,
            "place_id": spot.place_id,
        }
        if spot.sort == "described":
            return Episode(**common, entity_ids=self.named_ids, description=spot.text)
        if spot.seen_from is not None:
            common["viewpoint"] = Viewpoint(robot=spot.seen_from)
        if spot.sort == "seen":
            return Sighting(
                **common,
                entity_id=entity_id,
                on=spot.on,
                near=spot.near,
                position=spot.position,
                camera=spot.camera,
                moved_from=self.id if spot.moved else None,
            )
        if spot.sort == "gone":
            return Absence(**common, entity_id=entity_id, on=spot.on, position=spot.position)
        if spot.sort == "visited":
            return Visit(**common)
        common |= {"text": spot.text or "", "named_ids": self.named_ids}
        if spot.sort == "noted":
            return Note(**common)
        return Utterance(**common, speaker_id=self.entity_id)


def is_stand_in(record: Record) -> bool:
    return record.id.startswith("summary_") and _PART in record.id


def cited_id(record: Record) -> str:
    """The id of the stored record: its own, or that of the summary that it came from."""
    return record.id.partition(_PART)[0] if is_stand_in(record) else record.id


class Pin(Record, frozen=True, kw_only=True):
    """No disk budget drops the target, nor what shows or supports it."""

    target_id: str

    def mentions(self) -> tuple[str | None, ...]:
        return (self.target_id,)


class Consolidation(msgspec.Struct, frozen=True, kw_only=True):
    """What one pass of upkeep did. Field names are the public JSON contract."""

    #: Written or changed.
    summaries: int
    habits: int
    merged: int
    #: How many records of each type, with "keyframe" for the pictures.
    dropped: dict[str, int]
    #: Day summaries that went into their month's, and summaries that lost detail.
    packed: int
    thinned: int
    bytes_before: int
    bytes_after: int
    budget_bytes: int | None
    within_budget: bool
