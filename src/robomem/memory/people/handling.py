"""Works out who took an object or put it down.

No hands are detected. An object is handled by someone if it leaves or reaches a spot while their
body, and nobody else's, is at that spot.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from robomem.memory.indexing import Indexer
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import area, fraction_inside, grown
from robomem.records.episodes import Evidence
from robomem.records.geometry import Position, Xyxy
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting
from robomem.records.percepts import SeenObject
from robomem.store.store import Store

#: From the middle of a body to a thing in its outstretched hand.
_REACH_M = 1.2
_MIN_BODY_SCORE = 0.5
_MIN_OVERLAP = 0.2
#: Nobody is taken to carry a thing whose box is larger than this share of their own.
_MAX_AREA_SHARE = 0.6
#: How long bodies, objects and their carriers are kept in mind.
_HISTORY = timedelta(seconds=60)
#: It takes a few frames to confirm that an object has moved or appeared.
_LAG = timedelta(seconds=3)
#: Nobody is named if the spot is found empty later than this after they left it.
_MAX_UNWATCHED = timedelta(seconds=10)
#: An object has been put down once it rests this long with nobody at it, or on furniture.
_RELEASED, _RESTED = timedelta(seconds=1), timedelta(seconds=4)
#: A steady camera stores a keyframe at least every two minutes.
_MAX_KEYFRAME_AGE, _KEYFRAMES_COMPARED = timedelta(seconds=150), 4


@dataclass(frozen=True)
class _Spot:
    """Where a body or an object was in one frame."""

    time: datetime
    box: Xyxy
    position: Position | None


@dataclass
class _Carry:
    person_id: str
    time: datetime
    #: Whether it was seen to leave a spot with them. If not, they may only have uncovered it.
    is_sure: bool
    released: datetime | None = None


def is_within_reach(thing: Xyxy, body: Xyxy) -> bool:
    """Return whether, going by their boxes alone, a person could be holding a thing."""
    is_small = area(thing) <= _MAX_AREA_SHARE * area(body)
    return is_small and fraction_inside(thing, grown(body, 1.1)) >= _MIN_OVERLAP


class HandlingTracker:
    """Follows one camera."""

    def __init__(self, store: Store, indexer: Indexer, views: ViewComparer):
        self._store = store
        self._indexer = indexer
        self._views = views
        self._bodies: deque[tuple[int, _Spot]] = deque()
        #: The person of each body track. A face that is seen later names its earlier frames too.
        self._people: dict[int, str] = {}
        self._objects: dict[str, _Spot] = {}
        self._carries: dict[str, _Carry] = {}

    def update(
        self,
        context: ViewContext,
        entity_ids: Mapping[int, str],
        observations: Iterable[Sighting | Absence],
    ) -> list[Sighting]:
        """Name the handlers in a frame's absences, and store and return sightings of handling.

        `entity_ids` holds the person or object of each identified track in the frame.
        """
        self._forget_old(context.time)
        in_view: dict[str, SeenObject] = {}
        for seen in context.view.objects:
            entity_id = entity_ids.get(seen.track)
            if seen.label != "person":
                in_view.update({entity_id: seen} if entity_id else {})
            elif entity_id or seen.score >= _MIN_BODY_SCORE:
                self._bodies.append((seen.track, _spot_of(context, seen)))
                self._people.update({seen.track: entity_id} if entity_id else {})
        handlings: list[Sighting] = []
        for observation in observations:
            if isinstance(observation, Absence):
                if taker := self._taker(observation.entity_id, context.time):
                    self._indexer.save(replace(observation, handler_id=taker))
                self._objects.pop(observation.entity_id, None)
            elif observation.entity_id in in_view:
                spot = _spot_of(context, in_view[observation.entity_id])
                handlings += self._follow(context, observation, spot)
                self._objects[observation.entity_id] = spot
        self._indexer.save(*handlings)
        return handlings

    def _forget_old(self, time: datetime) -> None:
        def is_recent(then: datetime) -> bool:
            return time - _HISTORY <= then <= time

        while self._bodies and not is_recent(self._bodies[0][1].time):
            self._bodies.popleft()
        tracks = {track for track, _ in self._bodies}
        self._people = {track: i for track, i in self._people.items() if track in tracks}
        self._objects = {i: spot for i, spot in self._objects.items() if is_recent(spot.time)}
        self._carries = {i: carry for i, carry in self._carries.items() if is_recent(carry.time)}

    def _follow(self, context: ViewContext, sighting: Sighting, spot: _Spot) -> list[Sighting]:
        object_id, time, handlings = sighting.entity_id, context.time, []
        if sighting.time == time:
            if sighting.moved_from and (taker := self._taker(object_id, time)):
                handlings.append(_handling(context, sighting, taker, "took"))
            self._arrive(object_id, spot)
        carry = self._carries.get(object_id)
        if carry is None:
            return handlings
        contacts = self._contacts(spot, since=time)
        carry.time, carry.released = time, None if contacts else carry.released or time
        is_released = carry.released is not None and time - carry.released >= _RELEASED
        if is_released or (carry.is_sure and sighting.on and time - sighting.time >= _RESTED):
            del self._carries[object_id]
            if carry.is_sure or self._was_empty(context, sighting, spot):
                handlings.append(_handling(context, sighting, carry.person_id, "put"))
        return handlings

    def _taker(self, object_id: str, time: datetime) -> str | None:
        """Return who took an object from its last spot, unless they were carrying it already."""
        if (spot := self._objects.get(object_id)) is None:
            return None
        contacts = self._contacts(spot, since=spot.time - _LAG)
        person_id = self._only_person(contacts)
        if person_id is None or time - max(contacts.values()) > _MAX_UNWATCHED:
            return None
        before, self._carries[object_id] = (
            self._carries.get(object_id),
            _Carry(person_id, time, True),
        )
        return None if before and before.is_sure and before.person_id == person_id else person_id

    def _arrive(self, object_id: str, spot: _Spot) -> None:
        """Note who may have brought an object that has just been found at this spot."""
        carry = self._carries.pop(object_id, None)
        if person_id := self._only_person(self._contacts(spot, since=spot.time - _LAG)):
            is_sure = carry is not None and carry.is_sure and carry.person_id == person_id
            self._carries[object_id] = _Carry(person_id, spot.time, is_sure)

    def _contacts(self, spot: _Spot, since: datetime) -> dict[int, datetime]:
        """Return the body tracks that have been at a spot, each with its last time there."""
        return {
            track: body.time
            for track, body in self._bodies
            if body.time >= since and is_within_reach(spot.box, body.box) and _is_near(spot, body)
        }

    def _only_person(self, tracks: Iterable[int]) -> str | None:
        """Return the person if all these bodies are known to be theirs."""
        people = [self._people.get(track) for track in tracks]
        groups = {person and self._store.entity_index.canonical(person) for person in people}
        return people[0] if len(groups) == 1 else None

    def _was_empty(self, context: ViewContext, sighting: Sighting, spot: _Spot) -> bool:
        """Return whether the latest keyframe that shows the spot clearly lacks the object."""
        earlier = self._store.select(
            Evidence,
            since=sighting.time - _MAX_KEYFRAME_AGE,
            until=sighting.time,
            newest_first=True,
        )
        keyframes = [k for k in earlier if k.kind == "keyframe" and k.time < sighting.time]
        box = context.normalised(spot.box)
        changes = (
            self._views.is_emptied(context, k.id, box) for k in keyframes[:_KEYFRAMES_COMPARED]
        )
        return next((changed for changed in changes if changed is not None), False)


def _spot_of(context: ViewContext, seen: SeenObject) -> _Spot:
    return _Spot(context.time, seen.xyxy, context.position(seen.camera_xyz))


def _is_near(thing: _Spot, body: _Spot) -> bool:
    distance_m = (
        thing.position.distance_m(body.position) if thing.position and body.position else None
    )
    return distance_m is None or distance_m <= _REACH_M


def _handling(
    context: ViewContext, sighting: Sighting, person_id: str, handling: Literal["took", "put"]
) -> Sighting:
    """Return a sighting of the instant, since the object's own outlasts the handling."""
    return replace(
        sighting,
        id=make_id("sighting", *context.cause(sighting.entity_id, handling)),
        time=context.time,
        end=context.time,
        moved_from=None,
        handler_id=person_id,
        handling=handling,
    )
