"""Moves an ingested recording to another start time.

Every record keeps its id, so names, merges, splits, pins, retractions and erasures still apply.
"""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import TypeVar

from msgspec.structs import replace

from robomem.consolidation.summariser import Summariser
from robomem.memory import job_kinds
from robomem.memory.episodes.from_logs import group_into_episodes
from robomem.memory.facts.related import fact_id as told_fact_id
from robomem.memory.facts.relearning import is_corrected, unlearn
from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.observations import OBSERVATION_TYPES, Observation
from robomem.records.scans import Scan
from robomem.records.summaries import Summary
from robomem.records.tracks import TrackChunk
from robomem.store.current_time import note_time_reached, time_reached
from robomem.store.store import Store

R = TypeVar("R", bound=Record)

_SENSED_TYPES = (
    *OBSERVATION_TYPES,
    *(Episode, Evidence, Scan, Name, Link, Sample, Vote, TrackChunk, Coverage),
)
#: The last utterance or episode may be stamped a little after the recording's end.
_OVERRUN = timedelta(seconds=1)


def note_ingested(store: Store, recording: Recording) -> None:
    """Save the store's last row key, which marks the end of what the recording's ingest wrote.

    It tells the recording's records from records that are added later with the same times.
    """
    store.set_meta(f"last_key.{recording.id}", str(store.space.last_key()))


def note_dating(store: Store, recording: Recording, *, is_undated: bool) -> None:
    """Record whether the recording's start is only the time of its ingest."""
    store.set_meta(f"undated.{recording.id}", json.dumps(is_undated))


def was_undated(store: Store, recording: Recording) -> bool:
    """Return whether a file with no date of its own was ingested without a start time."""
    noted = store.meta(f"undated.{recording.id}")
    # An imported recording lacks the flag, so guess from its start: a time that a user typed has
    # whole seconds, while one that was read from the clock has microseconds.
    return json.loads(noted) if noted else recording.time.microsecond != 0


def why_not_redatable(store: Store, recording: Recording) -> str | None:
    """Return why the recording's start time cannot be changed, or None if it can."""
    span = recording.time, recording.last_time
    for summary in _own(store, store.select(Summary, since=span[0], until=span[1])):
        if any(each.dropped and span[0] <= each.start <= span[1] for each in summary.intervals()):
            return "summaries have replaced part of it"
    overlapping = _own(store, store.select(Recording, since=span[0], until=span[1]))
    if len(overlapping) > 1 and store.meta(f"last_key.{recording.id}") is None:
        return "its records cannot be told from those of another recording"
    return None


def move_recording(store: Store, recording: Recording, start: datetime, zone: tzinfo) -> None:
    """Shift a complete recording and all that was learnt from it, in one transaction."""
    shift = start - recording.time
    with store.transaction():
        end = recording.last_time + shift
        if any(span.overlaps(start, end + _OVERRUN) for span in store.tombstones.spans()):
            raise BadInput(
                f"{recording.name}: cannot be moved to {start.isoformat()}, a time that was erased"
            )
        # Save how far the memory's time has run ahead of the clock. Other undated recordings may
        # start where this one ends, and would otherwise seem to be dated in the future.
        if reached := time_reached(store):
            note_time_reached(store, reached)
        records = _records_of(store, recording)
        ids = {record.id for record in records}
        moved, left_behind = [], []
        for record in records:
            if isinstance(record, Episode):
                # A note made just after the ingest may have joined the last episode. Such a note
                # keeps its time, and is taken out of the episode.
                left_behind += [i for i in record.observation_ids if i not in ids]
                record = replace(
                    record,
                    end=min(record.end, recording.last_time + _OVERRUN),
                    observation_ids=tuple(i for i in record.observation_ids if i in ids),
                )
            moved.append(_shifted(record, shift))
        store.put(_shifted(recording, shift), *moved)
        note_dating(store, recording, is_undated=False)
        group_into_episodes(store, store.get_many(left_behind, Observation))
        _move_entities(store, moved, recording, shift)
        _move_facts(store, ids, shift, zone)
        # Recompute the old days' summaries. The next consolidation summarises the new days.
        summariser = Summariser(store, zone)
        if store.select(Summary, since=recording.time, until=recording.last_time, limit=1):
            for day in sorted({summariser.day_of(record.time) for record in records}):
                summariser.summarise_day(day, {})


def _own(store: Store, records: Sequence[R]) -> list[R]:
    return [record for record in records if record.origin == store.robot]


def _records_of(store: Store, recording: Recording) -> list[Record]:
    """Return what the ingest wrote, without what a user or a log added at the same time."""
    found = _own(
        store, store.space.starting(_SENSED_TYPES, recording.time, recording.last_time + _OVERRUN)
    )
    if last_key := store.meta(f"last_key.{recording.id}"):
        keys = store.space.keys([recording.id, *(record.id for record in found)])
        later = [r for r in found if keys[r.id] > int(last_key)]
        found = [r for r in found if keys[recording.id] < keys[r.id] <= int(last_key)]
        found += _written_by_scans(later, [r for r in found if isinstance(r, Scan)])
    others: set[str | None] = set()
    for record in found:
        match record:
            case Episode(observation_ids=(first, *_)) if record.id == make_id("episode", first):
                others.update((record.id, *record.observation_ids))
            case Sample(enrolled=True):
                others.update((record.id, record.evidence_id))
            case Name(source="user" | "log") | Link(reason="user"):
                others.add(record.id)
            case Observation() if record.source_id or getattr(record, "attribution", "") == "log":
                others.add(record.id)
    return [record for record in found if record.id not in others]


def _written_by_scans(records: Sequence[Record], scans: Sequence[Scan]) -> list[Record]:
    """Return the records that came from these scans, which run after the ingest has ended."""
    keyframe_ids, times = {scan.keyframe_id for scan in scans}, {scan.time for scan in scans}
    return [
        record
        for record in records
        if getattr(record, "keyframe_id", None) in keyframe_ids
        or (
            record.time in times
            and (isinstance(record, Sample | Link) or getattr(record, "kind", None) == "crop")
        )
    ]


def _shifted(record: R, shift: timedelta) -> R:
    changes = {"time": record.time + shift}
    if end := getattr(record, "end", None):
        changes["end"] = end + shift
    if isinstance(record, Link) and record.retracted:
        # A user's split keeps its time, but must not come before the merge that it undoes.
        changes["retracted"] = max(
            changes["time"], record.retracted + (timedelta() if record.vetoed else shift)
        )
    return replace(record, **changes)


def _move_entities(
    store: Store, moved: Sequence[Record], recording: Recording, shift: timedelta
) -> None:
    """Date each entity from its earliest record, which the shift may have changed."""
    mentioned = {i for record in moved for i in record.mentions() if i}
    for entity in _own(store, store.get_many(sorted(mentioned), Entity)):
        is_from_it = recording.time <= entity.time <= recording.last_time + _OVERRUN
        earliest = store.select(*OBSERVATION_TYPES, about=[entity.id], limit=1)
        time = entity.time + shift if is_from_it else entity.time
        store.put(replace(entity, time=min([time, *(record.time for record in earliest)])))


def _move_facts(store: Store, ids: set[str], shift: timedelta, zone: tzinfo) -> None:
    for fact_id in [fact.id for fact in _own(store, store.select(Fact, about=ids))]:
        fact = store.get(fact_id, Fact)
        if fact is None or ids.isdisjoint(source.observation_id for source in fact.sources):
            continue
        if _must_be_relearnt(store, fact, ids, zone):
            unlearn(store, fact)
            continue
        sources = [
            replace(source, time=source.time + shift) if source.observation_id in ids else source
            for source in fact.sources
        ]
        # The id of a fact from speech depends on its first source, so that must stay first.
        if fact.id != told_fact_id(fact):
            sources.sort(key=lambda source: source.time)
        times = [source.time for source in sources]
        checks = fact.checks
        # A retraction covers only earlier statements, so it must stay after the moved ones.
        if fact.is_retracted:
            checks = tuple(
                replace(check, time=max(check.time, *times)) if check.retracts else check
                for check in checks
            )
        valid_from = fact.valid_from and min(fact.valid_from + shift, *times)
        store.put(replace(fact, checks=checks, valid_from=valid_from).with_sources(tuple(sources)))
        store.jobs.add(job_kinds.REORDER, fact.id)


def _must_be_relearnt(store: Store, fact: Fact, ids: set[str], zone: tzinfo) -> bool:
    """Return whether to learn the fact again: its text may hold a date, and nobody corrected it."""
    return (
        (fact.day is not None or str(fact.time.astimezone(zone).year) in fact.text)
        and all(source.observation_id in ids for source in fact.sources)
        and not is_corrected(store, fact)
    )
