"""The `oddities` operator: events that departed from the usual."""

from collections.abc import Sequence
from datetime import datetime

from robomem.consolidation.anomalies import unusual_events
from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit
from robomem.records.events import Event

_MAX_EVIDENCE = 10
_MAX_DESCRIBED = 2


def find_anomalies(
    snapshot: Snapshot, since: datetime | None, until: datetime | None
) -> list[Event]:
    since, until = snapshot.start(since), snapshot.cutoff(until)
    return list(unusual_events(snapshot.store, snapshot.zone, since, until))


def describe_anomalies(snapshot: Snapshot, events: Sequence[Event]) -> Answer:
    if not events:
        return Answer(status="unknown", answer="I noticed nothing unusual.")
    latest = events[::-1][:_MAX_EVIDENCE]
    clauses = [f"{event.text.partition(': ')[0]} on {_day(snapshot, event)}" for event in latest]
    text = "; ".join(clauses[:_MAX_DESCRIBED]).replace("; A ", "; a ")
    more = f", and {len(events) - _MAX_DESCRIBED} more" if len(events) > _MAX_DESCRIBED else ""
    return Answer(
        status="answered",
        answer=wording.sentence(text + (f": {events[0].reason}" if len(events) == 1 else more)),
        value=text,
        confidence=0.8,
        entities=tuple(dict.fromkeys(event.entity for event in latest if event.entity)),
        evidence=tuple(map(_hit, latest)),
        time=latest[0].time,
        count=len(events),
    )


def _day(snapshot: Snapshot, event: Event) -> str:
    day = snapshot.date_of(event.time)
    return f"{day.day} {day:%B}"


def _hit(event: Event) -> Hit:
    kind = event.record_id.partition("_")[0]
    return Hit(
        id=event.record_id,
        type=kind,
        time=event.time,
        text=event.text,
        place=event.place,
        position=event.position,
    )
