"""Decides whether one thing is on, in, under, beside or to one side of another."""

from dataclasses import dataclass

from robomem.language.prepositions import split_at_preposition
from robomem.recall.entity_resolution import EntityResolver, word_stems
from robomem.recall.extents import line_of_sight
from robomem.recall.landmarks import Landmark, of_entity
from robomem.recall.snapshot import Snapshot
from robomem.records.geometry import Position, Xy

#: The relations that depend on a viewpoint. Each has its cosine and sine from the line of sight.
DIRECTIONS = {"behind": (1, 0), "left_of": (0, 1), "in_front_of": (-1, 0), "right_of": (0, -1)}
#: The widest gap between two things, for the relations that mean closeness.
_MAX_GAP_M = {"next_to": 0.5, "near": 1.5}
#: The floor is never an object. It is taken to be at a height of 0 in the map.
_FLOOR_TOLERANCE_M = 0.1
#: The pairs of a recorded relation and an asked one that it implies, beside its own. Records do not
#: tell "in" from "on": a log gives "fridge" and "table" in the same field.
_IMPLIES = {("on", "in"), ("in", "on"), ("on", "above"), ("next_to", "near")}


@dataclass(frozen=True)
class RelationQuery:
    relation: str
    #: Where directions are judged from. By default, from where the robot saw the landmark.
    viewpoint: Landmark | None = None
    #: The widest gap, in place of the relation's own.
    radius_m: float | None = None


class SpatialRelations:
    """Judges by what a sighting recorded that the thing stands on, and else by the two extents."""

    def __init__(self, snapshot: Snapshot, resolver: EntityResolver):
        self._snapshot = snapshot
        self._resolver = resolver

    def holds(self, thing: Landmark, query: RelationQuery, landmark: Landmark) -> bool | None:
        """Return whether `thing` is in the relation to `landmark`, or None if it cannot be told."""
        relation, placement = query.relation, thing.placement
        if placement is None:
            return None
        if relation in ("in", "on") and landmark.is_place:
            room = self._snapshot.place_name(landmark.entity_id)
            return placement.place == room if placement.place else None
        recorded, carries = self._recorded(thing, landmark), self._recorded(landmark, thing) == "on"
        one, other = thing.extent, landmark.extent
        if relation == "on" and one and word_stems(landmark.mention) == ["floor"]:
            is_low = thing.size_m and not placement.on and abs(one.bottom_m) <= _FLOOR_TOLERANCE_M
            return bool(recorded or is_low) or None
        if one is None or other is None or not one.shares_map_with(other):
            if query.radius_m is not None:
                return None
            is_near = relation in _MAX_GAP_M and self._was_seen_near(thing, landmark)
            return (
                _implies(recorded, relation) or (carries and relation == "under") or is_near or None
            )
        if query.radius_m is not None and one.gap_m(other) > query.radius_m:
            return False
        if _implies(recorded, relation):
            return True
        is_on = recorded in ("on", "in") or one.rests_on(other)
        if relation in ("on", "in"):
            # A box around a table also holds what is under it, so a recorded support overrules.
            is_so = is_on if relation == "on" else one.is_inside(other) and not placement.on
            return is_so or (False if landmark.size_m else None)
        is_under = not is_on and (carries or other.rests_on(one) or one.is_below(other))
        is_above = not is_under and (is_on or other.is_below(one))
        if relation in ("under", "above"):
            return is_under if relation == "under" else is_above
        if relation != "near" and (is_under or is_above):
            return False
        if relation in _MAX_GAP_M:
            return one.gap_m(other) <= (query.radius_m or _MAX_GAP_M[relation])
        direction = _direction(query, landmark, other.centre)
        is_sideways = bool(DIRECTIONS[relation][1])
        return one.lies_towards(direction, other, is_sideways=is_sideways) if direction else None

    def _recorded(self, thing: Landmark, landmark: Landmark) -> str | None:
        """Return the relation that the thing's sighting states to the landmark, if it does."""
        if thing.placement is None or not thing.placement.on:
            return None
        relation, support = "on", thing.placement.on
        if (parts := split_at_preposition(support)) and not parts[0]:
            _, relation, support = parts
        if landmark.entity_id is None:
            # Furniture that is known only by its words, perhaps with its room: "the hall table".
            room = thing.placement.place
            is_meant = landmark.extent is None and names_spot(landmark.mention, room, support)
            return relation if is_meant else None
        return relation if landmark.entity_id in self._supports(thing, support) else None

    def _supports(self, thing: Landmark, words: str) -> list[str | None]:
        """Return the objects that a recorded support may be: the nearest, if that can be told."""
        room = thing.placement and thing.placement.place
        fitting = [of_entity(self._snapshot, i) for i in self._resolver.objects_called(words)]
        fitting = [
            each
            for each in fitting
            if each.placement and (not room or each.placement.place in (None, room))
        ]
        gaps_m = {
            each.entity_id: thing.extent.gap_m(each.extent)
            for each in fitting
            if thing.extent and each.extent and thing.extent.shares_map_with(each.extent)
        }
        return [min(gaps_m, key=gaps_m.__getitem__)] if gaps_m else [e.entity_id for e in fitting]

    def _was_seen_near(self, one: Landmark, other: Landmark) -> bool:
        return any(
            second.entity_id in self._resolver.objects_called(label)
            for first, second in ((one, other), (other, one))
            for label in (first.placement.near if first.placement else ())
        )


def names_spot(asked: str, place: str | None, on: str | None) -> bool:
    """Return whether the words name the place, the furniture, or both, as "the hall table" does."""

    def words(text: str | None) -> list[str]:
        return [word for word in word_stems(text or "") if word not in ("in", "on")]

    wanted, room, support = words(asked), words(place), words(on)
    forms = (room, support, room + support, support + room)
    return bool(wanted) and any(form[-len(wanted) :] == wanted for form in forms)


def _implies(recorded: str | None, asked: str) -> bool:
    return recorded == asked or (recorded, asked) in _IMPLIES


def _direction(query: RelationQuery, landmark: Landmark, centre: Position) -> Xy | None:
    """Return the way from the landmark that the relation means, or None without a viewpoint."""
    cos, sin = DIRECTIONS[query.relation]
    if query.viewpoint is not None:
        origin = query.viewpoint.extent
        sight = line_of_sight(origin.centre, centre) if origin else None
    elif landmark.heading:
        # The robot's own front is where it looks, and that of a thing is towards the viewer.
        sight, cos = landmark.heading, -cos
    else:
        pose = landmark.placement.seen_from if landmark.placement else None
        sight = line_of_sight(pose.position, centre) if pose else None
    return sight and (sight[0] * cos - sight[1] * sin, sight[0] * sin + sight[1] * cos)
