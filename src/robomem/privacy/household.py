"""Who belongs to the household, and who was there when something was said."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from robomem.records.answers import EntityRef
from robomem.records.entities import Sample
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Observation, Sighting, Utterance
from robomem.records.secrecy import HouseholdMember, HouseholdReason, Trust
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader
from robomem.store.store import Store

#: Someone who was seen or heard on this many days is one of the household.
HOUSEHOLD_DAYS = 3
#: Someone heard a turn if they were in its place this soon before or after it.
_JUST_BEFORE = timedelta(seconds=60)
_JUST_AFTER = timedelta(seconds=10)
#: They also heard it if they were there both before and after it, within this long.
_AROUND = timedelta(minutes=5)
_PAGE = 16


def set_trust(store: Store, entity_id: str, trusted: bool, time: datetime) -> EntityRef:
    """Put a person in the household or out of it, however often they were met."""
    with store.transaction():
        entity_index = store.entity_index
        if entity_index[entity_id].kind != "person":
            raise BadInput(f"{entity_index.display(entity_id)} is not a person")
        # The new decision must be later than earlier ones, even if the clock was set back.
        earlier = store.select(Trust, about=entity_index.members(entity_id))
        time = max([time, *(each.time + timedelta(microseconds=1) for each in earlier)])
        trust_id = store.fresh_id(make_id("trust", store.robot, entity_id))
        store.put(Trust(id=trust_id, time=time, entity_id=entity_id, trusted=trusted))
        return entity_index.ref(entity_id)


def people_called(store: StoreReader, name_or_id: str) -> list[str]:
    """Return the canonical ids of the people whom an asker's name or id can mean."""
    entity_index = store.entity_index
    if (entity := entity_index.get(name_or_id)) is not None:
        return [entity_index.canonical(entity.id)] if entity.kind == "person" else []
    bearers = entity_index.named(name_or_id, "person")
    # A namesake who was only spoken of cannot be the one who asks.
    met = [i for i in bearers if any(name.source != "guessed" for name in entity_index.names(i))]
    return met or bearers


def household(store: StoreReader, zone: tzinfo) -> list[HouseholdMember]:
    entity_index = store.entity_index
    return [
        HouseholdMember(person.id, entity_index.name(person.id), reason)
        for person in entity_index.entities("person")
        if (reason := household_reason(store, person.id, zone))
    ]


def household_reason(store: StoreReader, person_id: str, zone: tzinfo) -> HouseholdReason | None:
    """Return why a person belongs to the household, or None for a visitor."""
    members = store.entity_index.members(person_id)
    for decision in store.select(Trust, about=members, newest_first=True, limit=1):
        return "trusted" if decision.trusted else None
    if any(sample.enrolled for sample in store.select(Sample, about=members)):
        return "enrolled"
    days = set()
    for seen in _all_presences(store, members):
        days.add(seen.time.astimezone(zone).date())
        if len(days) >= HOUSEHOLD_DAYS:
            return "met"
    return None


def was_there(store: StoreReader, person_id: str, turn: Observation) -> bool:
    """Return whether the person was seen or heard where and when the turn was spoken."""
    entity_index = store.entity_index
    members = entity_index.members(person_id)
    since, until = turn.time - _AROUND, turn.end + _AROUND
    records = store.select(Sighting, Utterance, Absence, about=members, since=since, until=until)
    summaries = store.select(Summary, about=members, since=since, until=until)
    found = [*records, *(each for summary in summaries for each in summary.stand_ins())]
    theirs = [o for o in _of(members, found) if o.end >= since and o.time <= until]

    def is_in_its_place(seen: Observation | None) -> bool:
        if seen is None or isinstance(seen, Absence):
            return False
        if seen.place_id and turn.place_id:
            return entity_index.canonical(seen.place_id) == entity_index.canonical(turn.place_id)
        return seen.origin == turn.origin

    before = max((o for o in theirs if o.time <= turn.end), key=lambda o: o.end, default=None)
    after = min((o for o in theirs if o.time > turn.end), key=lambda o: o.time, default=None)
    if before is not None and is_in_its_place(before):
        return turn.time - before.end <= _JUST_BEFORE or is_in_its_place(after)
    return after is not None and is_in_its_place(after) and after.time - turn.end <= _JUST_AFTER


def _all_presences(store: StoreReader, members: Sequence[str]) -> Iterator[Observation]:
    """Yield each sighting and utterance of the person, reading in growing pages.

    Some come twice.
    """
    for types in ((Summary,), (Sighting, Utterance)):
        limit, done = _PAGE, 0
        while True:
            page = store.select(*types, about=members, limit=limit)
            for record in page[done:]:
                held = (
                    record.stand_ins(all_intervals=True)
                    if isinstance(record, Summary)
                    else [record]
                )
                yield from (o for o in _of(members, list(held)) if not isinstance(o, Absence))
            if len(page) < limit:
                break
            limit, done = limit * 8, limit


def _of(members: Sequence[str], records: Sequence[object]) -> list[Observation]:
    """Return the observations of these people, without those that only name them."""
    return [
        record
        for record in records
        if (isinstance(record, Utterance) and record.speaker_id in members)
        or (isinstance(record, Sighting | Absence) and record.entity_id in members)
    ]
