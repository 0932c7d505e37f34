"""Finds a record's position: where the thing was, or else where the robot was."""

from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.geometry import Position
from robomem.records.observations import Observation
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader


def record_position(store: StoreReader, record: Record) -> Position | None:
    """Return the position of a record that a snapshot has cut and filtered.

    A fact has that of its first source, an episode that of its first keyframe or observation, and a
    summary that of its last interval with one.
    """
    if isinstance(record, Summary):
        spots = (record.spots[row[0]] for row in reversed(record.rows))
        found = (s.position or (s.seen_from.position if s.seen_from else None) for s in spots)
        return next(filter(None, found), None)
    # Another robot's sources are not read, since each would cost a request to Neo4j.
    if isinstance(record, Fact | Episode) and record.origin == store.robot:
        sources = store.get_many(_source_ids(record))
        return next(filter(None, map(_own_position, sources)), None)
    return _own_position(record)


def _source_ids(record: Fact | Episode) -> list[str]:
    if isinstance(record, Episode):
        return [*record.keyframe_ids[:1], *record.observation_ids[:1]]
    return [source.observation_id for source in record.sources if source.time >= record.time][:1]


def _own_position(record: Record) -> Position | None:
    pose = record.viewpoint.pose if isinstance(record, Observation | Evidence) else None
    return getattr(record, "position", None) or (pose.position if pose else None)
