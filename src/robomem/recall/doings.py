"""What the planner tried, and what departed from the usual."""

from collections.abc import Sequence
from datetime import datetime

from robomem.consolidation.anomalies import unusual_events
from robomem.language.name_keys import name_key
from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit
from robomem.records.events import Event
from robomem.records.outcomes import Action

MOST_ACTIONS = 1000
_MOST_EVIDENCE = 10
_MOST_TOLD = 2


def actions(
    snapshot: Snapshot,
    action: str | None,
    entity_id: str | None,
    succeeded: bool | None,
    since: datetime | None,
    until: datetime | None,
) -> list[Action]:
    """The latest first."""
    about = snapshot.members(entity_id) if entity_id else None
    return snapshot.latest(
        Action,
        about=about,
        since=since,
        until=until,
        limit=MOST_ACTIONS,
        keep=lambda tried: (
            succeeded in (None, tried.succeeded)
            and (action is None or _action_key(tried.action) == _action_key(action))
        ),
    )


def _action_key(action: str) -> str:
    """Return the form in which "pick_up" and "Pick up" are equal."""
    return name_key(action.replace("_", " "))


def latest_action(snapshot: Snapshot, found: Sequence[Action]) -> Answer:
    """Tells of the first. `count` is how many there are."""
    if not found:
        return Answer(status="unknown", answer="I have no record of such an action.")
    last = found[0]
    return Answer(
        status="answered",
        answer=wording.sentence(snapshot.when(last.time), ",", snapshot.attempt(last)),
        confidence=0.95,
        entities=(snapshot.ref(last.entity_id),) if last.entity_id else (),
        evidence=tuple(map(snapshot.hit, found[:_MOST_EVIDENCE])),
        place=snapshot.place_name(last.place_id),
        time=last.time,
        count=len(found),
    )


def unusual(snapshot: Snapshot, since: datetime | None, until: datetime | None) -> list[Event]:
    return list(unusual_events(snapshot.store, snapshot.zone, since, snapshot.cutoff(until)))


def latest_unusual(snapshot: Snapshot, events: Sequence[Event]) -> Answer:
    if not events:
        return Answer(status="unknown", answer="I noticed nothing unusual.")
    latest = events[::-1][:_MOST_EVIDENCE]
    told = [f"{event.text.partition(': ')[0]} on {_day(snapshot, event)}" for event in latest]
    text = "; ".join(told[:_MOST_TOLD]).replace("; A ", "; a ")
    more = f", and {len(events) - _MOST_TOLD} more" if len(events) > _MOST_TOLD else ""
    return Answer(
        status="answered",
        answer=wording.sentence(text + (f": {events[0].reason}" if len(events) == 1 else more)),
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
    return Hit(id=event.record_id, type=kind, time=event.time, text=event.text, place=event.place)
