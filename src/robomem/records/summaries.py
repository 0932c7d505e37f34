"""Daily and monthly summaries, which replace an entity's old observations."""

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
#: Only ids of this form can be packed into `Summary.folded`, so only their records can be dropped.
PACKABLE_ID = re.compile(rf"([a-z]+)_([0-9a-f]{{{2 * _ID_BYTES}}})")
_PART = "#"

Sort = Literal["seen", "gone", "visited", "said", "noted", "described"]


class Spot(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The details that a run of similar observations share, such as their kind and location."""

    sort: Sort
    place_id: str | None = None
    on: str | None = None
    near: tuple[str, ...] = ()
    position: Position | None = None
    seen_from: Pose | None = None
    camera: str | None = None
    #: Whether the camera had seen the object somewhere else before.
    moved: bool = False
    #: The text of an utterance, note or caption, if it was important enough to retain.
    text: str | None = None
    #: As in `Utterance`: the speaker's own words and their language, if `text` renders them.
    original: str | None = None
    language: str | None = None

    def with_text(self, text: str | None) -> Spot:
        """Return the spot with other words, and without the `original` of the old ones."""
        if text == self.text:
            return self
        return msgspec.structs.replace(self, text=text, original=None, language=None)


class Interval(NamedTuple):
    """A run of consecutive observations that share one `Spot`."""

    start: datetime
    end: datetime
    spot: Spot
    observations: int
    #: Whether the original records were deleted, so that reads use this interval instead.
    dropped: bool


class Summary(Record, frozen=True, kw_only=True):
    """One entity's observations over a day or a month, compressed into intervals."""

    end: Time
    #: The day, or the first of the month, in the memory's time zone.
    day: date
    period: Literal["day", "month"] = "day"
    #: Who or what was seen or spoke. None for notes, descriptions and the robot's own visits.
    entity_id: str | None = None
    #: The people and objects that the summarised texts name.
    named_ids: tuple[str, ...] = ()
    #: A short outline, with entities as `ids.tag` placeholders. It omits the texts in `spots`.
    text: str = ""
    spots: tuple[Spot, ...] = ()
    #: One row per interval: its index in `spots`, its start in seconds after `time`, its duration
    #: in seconds, its number of observations, and whether those were dropped.
    rows: tuple[tuple[int, float, float, int, bool], ...] = ()
    #: The ids of the dropped records, packed by prefix, so that ingesting again does not add them.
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
        """Return the summary's intervals, oldest first."""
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
        """Return a copy that also lists these ids as dropped."""
        packed: dict[str, bytes] = defaultdict(bytes)
        for record_id in sorted({*self.folded_ids, *record_ids}):
            prefix, _, digits = record_id.partition("_")
            packed[prefix] += bytes.fromhex(digits)
        return replace(self, folded=dict(packed))

    def without(self, since: datetime, until: datetime) -> Summary:
        """Return a copy without the intervals that overlap this span. The copy needs reindexing."""
        return self.with_intervals(s for s in self.intervals() if s.end < since or s.start > until)

    def as_of(self, at: datetime) -> Summary:
        """Return the summary as known at `at`.

        Speech or a caption that had not ended by then is left out. Other intervals are cut at `at`.
        """
        return self.with_intervals(
            interval._replace(end=min(interval.end, at))
            for interval in self.intervals()
            if (interval.end if interval.spot.sort in ("said", "described") else interval.start)
            <= at
        )

    def since(self, since: datetime) -> Summary:
        """Return the summary from `since` on.

        A text that began earlier is left out. Other intervals are cut at `since`.
        """
        texts = ("said", "noted", "described")
        return self.with_intervals(
            interval._replace(start=max(interval.start, since))
            for interval in self.intervals()
            if (interval.start if interval.spot.sort in texts else interval.end) >= since
        )

    def stand_ins(self, *, all_intervals: bool = False) -> Iterator[Record]:
        """Yield a synthetic record for each interval whose original records were dropped.

        With `all_intervals`, yield one for every interval. For each of these records, the function
        `cited_id` returns this summary's id.
        """
        if not (all_intervals or self.folded):
            return
        for index, interval in enumerate(self.intervals()):
            if interval.dropped or all_intervals:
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
        common |= {"text": spot.text or "", "named_ids": self.named_ids, "position": spot.position}
        if spot.sort == "noted":
            return Note(**common)
        return Utterance(
            **common, speaker_id=self.entity_id, original=spot.original, language=spot.language
        )


def is_stand_in(record: Record) -> bool:
    return record.id.startswith("summary_") and _PART in record.id


def cited_id(record: Record) -> str:
    """Return the id to cite: the record's own, or its summary's if the record is synthetic."""
    return summary_id_of(record.id)


def summary_id_of(record_id: str) -> str:
    """Return the id of a stand-in's summary. Any other id comes back unchanged."""
    return record_id.partition(_PART)[0] if record_id.startswith("summary_") else record_id


class Pin(Record, frozen=True, kw_only=True):
    """A mark that protects a record or entity, and its evidence, from disk budget eviction.

    Attributes:
        target_id: The id of the protected record or entity.
    """

    target_id: str

    def mentions(self) -> tuple[str | None, ...]:
        return (self.target_id,)


class Consolidation(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.consolidate`.

    Attributes:
        summaries, habits: How many summaries and routines were written or changed.
        merged: How many duplicate entities were merged.
        dropped: How many records of each type were dropped, with "keyframe" for images.
        packed: How many daily summaries were merged into monthly ones.
        thinned: How many summaries lost detail.
        bytes_before, bytes_after: The size of the database and the evidence files.
        budget_bytes: The disk budget, or None if there is none.
        within_budget: Whether the memory now fits the budget. It is true if there is none.
    """

    summaries: int
    habits: int
    merged: int
    dropped: dict[str, int]
    packed: int
    thinned: int
    bytes_before: int
    bytes_after: int
    budget_bytes: int | None
    within_budget: bool
