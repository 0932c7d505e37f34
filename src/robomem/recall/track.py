"""The `track` operator: where the robot was, how far it went and which way it turned."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

from robomem.memory.places.regions import RegionIndex
from robomem.recall import wording
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.recall.turns import bends
from robomem.records.answers import Answer, Hit
from robomem.records.base import Record
from robomem.records.episodes import Evidence
from robomem.records.geometry import Position
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance, Visit
from robomem.records.summaries import cited_id
from robomem.records.tracks import MAX_POSE_GAP, TrackChunk, TrackPoint, points_between

#: The records that may hold a position of the robot, for the times that no chunk covers.
_PLACED_TYPES = (Visit, Evidence, Sighting, Absence, Utterance, Note)
#: A visit is written this long before its true end, at most.
_VISIT_LAG = timedelta(seconds=6)
_RECENT_RECORDS = 200
_MIN_MOVING_M_PER_S = 0.03
_MAX_EVIDENCE = _MAX_TURNS_TOLD = 6
#: The confidence in a stored track, in one from other records, and in a position from before a gap.
_RECORDED_CONFIDENCE, _INFERRED_CONFIDENCE, _STALE_CONFIDENCE = 0.95, 0.75, 0.4
_INFERRED = "The track is worked out from the positions in other records, so it is coarse."


@dataclass
class Leg:
    """An unbroken part of the track, in one frame of one map."""

    frame: str
    map_id: str
    z: float
    points: list[TrackPoint]
    #: The records that the points come from.
    record_ids: list[str]
    #: Whether the points come from other records, since no track was stored for that time.
    is_inferred: bool = False

    @property
    def start(self) -> datetime:
        return self.points[0].time

    @property
    def end(self) -> datetime:
        return self.points[-1].time

    @property
    def length_m(self) -> float:
        return sum(one.distance_m(other) for one, other in pairwise(self.points))

    def position(self, point: TrackPoint) -> Position:
        return Position(self.frame, self.map_id, round(point.x, 3), round(point.y, 3), self.z)


class Fix(NamedTuple):
    """Where the robot was at `time`. `yaw` is in radians, from -π to π."""

    position: Position
    yaw: float | None
    time: datetime
    place_id: str | None
    record_ids: list[str]
    is_inferred: bool


class Turn(NamedTuple):
    start: datetime
    end: datetime
    #: Positive to the left.
    angle_deg: float
    position: Position

    @property
    def side(self) -> Literal["left", "right"]:
        return "left" if self.angle_deg > 0 else "right"


def read_track(
    snapshot: Snapshot, since: datetime | None = None, until: datetime | None = None
) -> list[Leg]:
    """Return the track in a window, oldest leg first. Where it is not known, it has a gap."""
    since, until = snapshot.start(since), snapshot.cutoff(until)
    # Read a little more, so that the points at the window's edges can be interpolated.
    first, last = since and since - MAX_POSE_GAP, until and until + MAX_POSE_GAP
    legs = _recorded_legs(snapshot, snapshot.select(TrackChunk, since=first, until=last))
    edges = [first, *(time for leg in legs for time in (leg.start, leg.end)), last]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if start is None or end is None or end - start > MAX_POSE_GAP:
            records = snapshot.select(*_PLACED_TYPES, since=start, until=end)
            legs += _inferred_legs(snapshot, records, start, end)
    for leg in legs:
        leg.points = points_between(leg.points, since, until)
    return sorted((leg for leg in legs if leg.points), key=lambda leg: leg.start)


def _of_one_robot(snapshot: Snapshot, records: Sequence[Record]) -> list[Record]:
    """Return this robot's records. A memory that holds only imported ones uses the last robot's."""
    robot = snapshot.store.robot
    if records and all(record.origin != robot for record in records):
        local = getattr(snapshot.store, "local", snapshot.store)
        robot = records[-1].origin if local.get(cited_id(records[-1])) else robot
    return [record for record in records if record.origin == robot]


def _recorded_legs(snapshot: Snapshot, chunks: Sequence[TrackChunk]) -> list[Leg]:
    legs: list[Leg] = []
    for chunk in _of_one_robot(snapshot, chunks):
        assert isinstance(chunk, TrackChunk)
        last = legs[-1] if legs else None
        # Two recordings of one time overlap. Each moment must count once.
        points = points_between(chunk.points(), last.end if last else None, None)
        if not points or (last and chunk.end <= last.end):
            continue
        if (
            last
            and (last.end, last.frame, last.map_id) == (points[0].time, chunk.frame, chunk.map_id)
            and last.points[-1].leads_to(points[0])
        ):
            offset = (points[0].unwrapped_after(last.points[-1]).yaw or 0) - (points[0].yaw or 0)
            last.points += (
                p if p.yaw is None else p._replace(yaw=p.yaw + offset) for p in points[1:]
            )
            last.record_ids.append(chunk.id)
        else:
            legs.append(Leg(chunk.frame, chunk.map_id, chunk.z, points, [chunk.id]))
    return legs


def _inferred_legs(
    snapshot: Snapshot, records: Sequence[Record], after: datetime | None, before: datetime | None
) -> list[Leg]:
    records = _of_one_robot(snapshot, records)
    samples = list(_viewpoints(snapshot, records))
    if not samples and not _has_poses(snapshot):
        samples = list(_logged_positions(records))
    legs: list[Leg] = []
    for point, position, record in sorted(samples, key=lambda sample: sample[0].time):
        last = legs[-1] if legs else None
        earliest = last.end if last else after
        if (earliest and point.time <= earliest) or (before and point.time >= before):
            continue
        space = position.frame, position.map_id
        if last and (last.frame, last.map_id) == space and last.points[-1].leads_to(point):
            last.points.append(point.unwrapped_after(last.points[-1]))
            last.record_ids.append(cited_id(record))
        else:
            legs.append(Leg(*space, position.z, [point], [cited_id(record)], is_inferred=True))
    return legs


_Sample = tuple[TrackPoint, Position, Record]


def _viewpoints(snapshot: Snapshot, records: Iterable[Record]) -> Iterator[_Sample]:
    for record in records:
        assert isinstance(record, Observation | Evidence)
        seen_from, time = record.viewpoint, record.last_time
        # A record that the snapshot has cut short still holds the pose from its true end.
        is_cut = record.time < time == snapshot.at
        # A sighting's pose is from any time in its span, and a new visit's from after its start.
        if is_cut or isinstance(record, Sighting if record.time < time else Visit):
            continue
        if seen_from.robot:
            yield TrackPoint.of_robot(time, seen_from.robot), seen_from.robot.position, record
        elif seen_from.camera:
            yield TrackPoint.of_camera(time, seen_from.camera), seen_from.camera.position, record


def _logged_positions(records: Iterable[Record]) -> Iterator[_Sample]:
    """Yield where a log's notes and speech were made. A sighting's position is the thing's."""
    for record in records:
        if isinstance(record, Note | Utterance) and (position := record.position):
            yield TrackPoint(record.time, position.x, position.y), position, record


@cached_per_snapshot
def _has_poses(snapshot: Snapshot) -> bool:
    """Return whether the robot reports its pose. A note's position is then what it is about."""
    visits = snapshot.latest(Visit, limit=1)
    return bool(snapshot.latest(TrackChunk) or (visits and visits[0].viewpoint.pose))


def fix_at(snapshot: Snapshot, time: datetime) -> Fix | None:
    """Return where the robot was at a time. In a gap of the track, where it last was before."""
    time = snapshot.cutoff(time) or time
    legs = read_track(snapshot, time - MAX_POSE_GAP, time)
    if not legs:
        legs = _recorded_legs(snapshot, snapshot.latest(TrackChunk, until=time))
        since = legs[-1].end if legs else None
        recent = snapshot.latest(*_PLACED_TYPES, since=since, until=time, limit=_RECENT_RECORDS)
        legs += _inferred_legs(snapshot, recent[::-1], since, time)
    if not legs or (leg := legs[-1]).end > time:
        return None
    point = leg.points[-1]
    yaw = None if point.yaw is None else math.remainder(point.yaw, math.tau)
    # The leg's later records may lie past the window, since it was read with a margin.
    cited = [r for r in snapshot.get(leg.record_ids, words=False) if r.time <= point.time][-1:]
    visits = snapshot.latest(Visit, since=point.time - _VISIT_LAG, until=point.time)
    places = (getattr(r, "place_id", None) for r in (*visits, *cited))
    regions = RegionIndex(snapshot.store)
    place_id = next(filter(None, places), None) or regions.place_containing(leg.position(point))
    ids = [record.id for record in cited]
    return Fix(leg.position(point), yaw, point.time, place_id, ids, leg.is_inferred)


def distance_m(legs: Iterable[Leg]) -> float:
    """Return the distance driven. What lies in the gaps between the legs is not counted."""
    return sum(leg.length_m for leg in legs)


def moving_s(legs: Iterable[Leg]) -> float:
    steps = (
        (one.distance_m(other), (other.time - one.time).total_seconds())
        for leg in legs
        for one, other in pairwise(leg.points)
    )
    return sum(seconds for metres, seconds in steps if metres > _MIN_MOVING_M_PER_S * seconds)


def turns(legs: Iterable[Leg]) -> list[Turn]:
    """Return the turns, oldest first."""
    return [
        Turn(first.time, last.time, round(math.degrees(angle)), leg.position(last))
        for leg in legs
        for first, last, angle in bends(leg.points)
    ]


def describe_track(snapshot: Snapshot, since: datetime | None, until: datetime | None) -> Answer:
    """Describe the drive in a window or, with no `since` or an instant, where the robot was."""
    if since is None or since == until:
        return describe_fix(snapshot, until or snapshot.now)
    legs = [leg for leg in read_track(snapshot, since, until) if len(leg.points) > 1]
    if not legs:
        return Answer(status="unknown", answer="I have no record of my track in that time.")
    metres, seconds, turned = distance_m(legs), moving_s(legs), turns(legs)
    sentences = [f"I drove {metres:.1f} m, and was moving for {wording.duration(seconds)}."]
    if turned:
        sides = [f"{t.side} by {abs(t.angle_deg):.0f}°" for t in turned[-_MAX_TURNS_TOLD:]]
        lead = "I turned" if len(sides) == len(turned) else f"Of {len(turned)} turns, the last were"
        sentences.append(f"{lead} {', then '.join(sides)}.")
    is_inferred = any(leg.is_inferred for leg in legs)
    notices = [_INFERRED] if is_inferred else []
    if gaps := sum(one.end < other.start for one, other in pairwise(legs)):
        notices.append(f"The track has {wording.counted(gaps, 'gap')}, where nothing is counted.")
    return Answer(
        status="answered",
        answer=" ".join(sentences),
        value=f"{metres:.1f} m",
        confidence=_INFERRED_CONFIDENCE if is_inferred else _RECORDED_CONFIDENCE,
        position=legs[-1].position(legs[-1].points[-1]),
        evidence=evidence_of(snapshot, [i for leg in legs for i in leg.record_ids]),
        time=legs[-1].end,
        duration_s=round(seconds, 1),
        distance_m=round(metres, 2),
        count=len(turned),
        notice=" ".join(notices) or None,
    )


def describe_fix(snapshot: Snapshot, time: datetime) -> Answer:
    time = snapshot.cutoff(time) or time
    if (fix := fix_at(snapshot, time)) is None:
        return Answer(status="unknown", answer="I have no record of where I was then.")
    position, is_stale = fix.position, time - fix.time > MAX_POSE_GAP
    spot = f"at ({position.x:.1f}, {position.y:.1f}) in {position.frame}"
    place = snapshot.phrases.in_place(fix.place_id)
    confidence = _INFERRED_CONFIDENCE if fix.is_inferred else _RECORDED_CONFIDENCE
    return Answer(
        status="answered",
        answer=wording.sentence(
            "I have no position for that time. Before it," if is_stale else None,
            snapshot.phrases.when(fix.time),
            ", I was",
            place and f"{place},",
            spot,
        ),
        value=place or spot,
        confidence=_STALE_CONFIDENCE if is_stale else confidence,
        position=position,
        place=snapshot.place_name(fix.place_id),
        evidence=evidence_of(snapshot, fix.record_ids),
        time=fix.time,
        age_s=(time - fix.time).total_seconds(),
        notice=_INFERRED if fix.is_inferred else None,
    )


def evidence_of(snapshot: Snapshot, record_ids: Sequence[str]) -> tuple[Hit, ...]:
    """Return the last few of a track's records as evidence, newest first."""
    latest = list(dict.fromkeys(reversed(record_ids)))[:_MAX_EVIDENCE]
    return tuple(map(snapshot.hit, snapshot.get(latest, words=False)))
