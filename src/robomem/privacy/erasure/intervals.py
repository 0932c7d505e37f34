"""The intervals of time that an erasure affects."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.records.base import Record
from robomem.records.erasures import Erasure
from robomem.records.ids import make_id
from robomem.records.observations import Sighting, Utterance, Visit
from robomem.records.tracks import TrackChunk, points_between

#: The margin around each sighting and utterance. A person is in view for a few seconds before their
#: face is recognised, and after it is lost.
_AROUND = timedelta(seconds=5)
_INSTANT = timedelta(microseconds=1)


def times_sensed(
    records: Iterable[Record], people: set[str]
) -> Iterator[tuple[datetime, datetime]]:
    """Yield the intervals in which these people were seen or heard."""
    for record in records:
        if (isinstance(record, Sighting) and record.camera and record.entity_id in people) or (
            isinstance(record, Utterance)
            and record.attribution != "log"
            and record.speaker_id in people
        ):
            yield record.time - _AROUND, record.end + _AROUND


def merged(spans: Iterable[tuple[datetime, datetime]]) -> list[tuple[datetime, datetime]]:
    joined: list[tuple[datetime, datetime]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def parts_outside(stay: Sighting | Visit | TrackChunk, span: Erasure) -> list[Record]:
    """Return the parts of a record before and after the span. The first keeps the id."""
    parts: list[Record] = []
    if span.since is not None and stay.time < span.since:
        parts.append(_cut(stay, stay.time, span.since - _INSTANT))
    if span.until is not None and span.until < stay.end:
        part_id = make_id(stay.type, stay.id, span.until) if parts else stay.id
        parts.append(replace(_cut(stay, span.until + _INSTANT, stay.end), id=part_id))
    return parts


def _cut(stay: Sighting | Visit | TrackChunk, start: datetime, end: datetime) -> Record:
    if isinstance(stay, TrackChunk):
        return stay.with_points(points_between(stay.points(), start, end))
    return replace(stay, time=start, end=end)
