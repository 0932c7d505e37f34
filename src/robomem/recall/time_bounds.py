"""Cuts records at the time `since`, for a question that may use nothing from before then."""

from datetime import datetime
from typing import TypeVar, cast

import numpy as np
from msgspec.structs import replace

from robomem.language.summary_text import outline
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import Note, Observation, Utterance
from robomem.records.outcomes import Outcome, Trace
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.records.times import to_us
from robomem.records.tracks import TrackChunk
from robomem.store.queries import Repeats

R = TypeVar("R", bound=Record)

#: The records of what happened. Of the other types only facts are cut, so that entities, names and
#: merges stay known.
EVENT_TYPES = (Observation, Episode, Evidence, Summary, Task, TrackChunk, Outcome, Trace)


def counts_since(record: Record, since: datetime) -> bool:
    """Return whether any part of the record may be used."""
    if isinstance(record, Fact):
        return _first_stated(record, since) is not None
    if isinstance(record, Utterance | Note):
        # Words have no timestamps of their own, so a text that began earlier is hidden whole.
        return record.time >= since
    return not isinstance(record, EVENT_TYPES) or record.last_time >= since


def record_since(record: R, since: datetime) -> R | None:
    """Return the part from `since` on of a record that `counts_since`, or None if it is empty."""
    if isinstance(record, Fact):
        return cast(R, _fact_since(record, since))
    if record.time >= since or not isinstance(record, EVENT_TYPES):
        return record
    if isinstance(record, Summary):
        rest = record.since(since)
        return cast(R, replace(rest, text=outline(rest))) if rest.rows else None
    if isinstance(record, TrackChunk):
        return cast("R | None", record.between(since, None))
    return cast(R, replace(record, time=since))


def repeats_since(repeats: Repeats, since: datetime) -> Repeats:
    rows, since_us = repeats.rows, to_us(since)
    if isinstance(repeats.example, Utterance):
        rows = rows[rows[:, 1] >= since_us]
    starts_us = np.maximum(rows[:, 1], since_us)
    return repeats._replace(rows=np.column_stack((rows[:, 0], starts_us, rows[:, 2])))


def _first_stated(fact: Fact, since: datetime) -> datetime | None:
    """Return when the fact was first learnt, told again or confirmed from `since` on."""
    if fact.time >= since:
        return fact.time
    times = [source.time for source in fact.sources]
    times += [check.time for check in fact.checks if check.held]
    return min((time for time in times if time >= since), default=None)


def _fact_since(fact: Fact, since: datetime) -> Fact:
    """Date the fact at its first statement from `since` on, and drop its earlier sources.

    A fact that only an outcome confirmed keeps its sources, since reads hide those records anyway.
    The weight is kept, so that a retraction still holds.
    """
    time = _first_stated(fact, since) or fact.time
    sources = tuple(source for source in fact.sources if source.time >= since)
    return replace(
        fact.with_sources(sources) if sources else fact,
        time=time,
        weight=fact.weight,
        valid_from=fact.valid_from if time == fact.time else None,
    )
