"""The probability that a lost thing is at each point, given what the robot has looked at since."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from robomem.recall import wording
from robomem.recall.location_belief import HALF_LIFE_S
from robomem.recall.navigation.robot import heading
from robomem.recall.navigation.search_target import Sought
from robomem.recall.navigation.spots import Prior, Spot
from robomem.recall.navigation.terrain import AHEAD_M, Background, Terrain
from robomem.recall.placements import described
from robomem.records.geometry import Pose, Position
from robomem.records.privacy_rules import PrivacyRules

#: The weight of "nowhere that a camera can see", such as in a drawer, beside a table's 1.
HIDDEN_WEIGHT = 0.3
#: The probability that a camera which covered a point in passing would have noticed the thing.
_NOTICED_IN_PASSING = 0.6
#: Furniture that is wider than this is looked at in three points.
_MIN_SPREAD_M = 0.6


@dataclass(frozen=True)
class Clue:
    """What is said of a point when it is the best reason to look."""

    where: str
    reason: str
    place: str | None = None
    on: str | None = None
    height_m: float = 0.0
    #: When the thing was last there.
    time: datetime | None = None


@dataclass(frozen=True, eq=False)
class Points:
    """Arrays with one row a point. `sides` is as in `Background`."""

    xy: np.ndarray
    sides: np.ndarray
    #: The probability of each, before any look. They add up to less than 1.
    prior: np.ndarray
    #: When each was last seen, in Unix seconds, or NaN.
    seen_s: np.ndarray
    #: Each point's index in `clues`.
    clue_index: np.ndarray
    clues: list[Clue]


def clue_of(spot: Spot) -> Clue:
    at = spot.placement
    height_m, time = at.position.z if at.position else 0.0, at.end if spot.is_own else None
    return Clue(described(at), spot.reason, at.place, at.on, height_m, time)


def public_spots(spots: Sequence[Spot], rules: PrivacyRules) -> list[Spot]:
    return [
        spot
        for spot in spots
        if not rules.is_private_name(spot.placement.place)
        and not rules.is_inside(spot.placement.position)
    ]


def shared_out(weights: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """Return probabilities. The other weights share what the thing's own spots leave."""
    rest = (1 - weights[is_own].sum()) / (weights[~is_own].sum() + HIDDEN_WEIGHT)
    return np.where(is_own, weights, weights * rest)


def points_of(terrain: Terrain, prior: Prior, spots: Sequence[Spot], rules: PrivacyRules) -> Points:
    ground = _public(terrain.background(), terrain, rules)
    names = {name: index for index, name in enumerate(dict.fromkeys(ground.places))}
    place_index = np.array([names[name] for name in ground.places], int)
    clues = [_floor_clue(prior, name) for name in names]
    factors = np.array([prior.room_factor(name) for name in names])
    # Each part has rows of x, y, the side's x and y, weight, is own, seen, and clue.
    weights = ground.weights * factors[place_index]
    parts = [_rows(ground.xy, ground.sides, weights, False, math.nan, place_index)]
    for spot in spots:
        seen_s = math.nan if spot.is_own else spot.placement.end.timestamp()
        if (located := _locate(terrain, spot)) is not None:
            xy, sides = located
        elif spot.placement.place in names and spot.placement.place is not None:
            in_place = place_index == names[spot.placement.place]
            xy, sides = ground.xy[in_place], ground.sides[in_place]
        else:
            continue
        parts.append(_rows(xy, sides, spot.weight / len(xy), spot.is_own, seen_s, len(clues)))
        clues.append(clue_of(spot))
    rows = np.concatenate(parts)
    xy, sides = rows[:, :2], rows[:, 2:4]
    seen_s = np.fmax(rows[:, 6], terrain.last_seen_s(sides))
    return Points(
        xy, sides, shared_out(rows[:, 4], rows[:, 5] > 0), seen_s, rows[:, 7].astype(int), clues
    )


def still_missing(sought: Sought, looked_s: np.ndarray, now: datetime) -> np.ndarray:
    """Return the probability that the thing has not moved since each look, in Unix seconds."""
    return 0.5 ** (np.maximum(now.timestamp() - looked_s, 0) / HALF_LIFE_S[sought.kind])


def unnoticed(sought: Sought, seen_s: np.ndarray, now: datetime) -> np.ndarray:
    """Return the probability that the thing went unnoticed, for points seen at these times.

    A look counts only if the thing had moved by then, which it did at some time between its last
    sighting and when it was found gone.
    """
    counts = still_missing(sought, seen_s, now)
    if (last_known := sought.last_known) is not None:
        span_s = max(((sought.missed or now) - last_known).total_seconds(), 1.0)
        counts *= np.clip((seen_s - last_known.timestamp()) / span_s, 0, 1)
    return 1 - _NOTICED_IN_PASSING * np.nan_to_num(counts)


def _floor_clue(prior: Prior, place: str | None) -> Clue:
    reason = prior.room_reason(place) or "it may be anywhere there"
    return Clue(wording.in_place(place) if place else "", reason, place)


def _public(ground: Background, terrain: Terrain, rules: PrivacyRules) -> Background:
    kept = [
        index
        for index, ((x, y), place) in enumerate(zip(ground.xy.tolist(), ground.places, strict=True))
        if not rules.place_ids
        or not (
            rules.is_private_name(place)
            or rules.is_inside(Position(terrain.frame, terrain.map_id, x, y, 0))
        )
    ]
    places = [ground.places[index] for index in kept]
    return Background(ground.xy[kept], ground.sides[kept], ground.weights[kept], places)


def _rows(xy: np.ndarray, sides: np.ndarray, *columns: np.ndarray | float) -> np.ndarray:
    rest = (np.broadcast_to(column, len(xy)) for column in columns)
    return np.column_stack((xy, np.broadcast_to(sides, xy.shape), *rest))


def _locate(terrain: Terrain, spot: Spot) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the points that stand for a spot, and the side from which they are seen."""

    def is_here(located: Position | Pose) -> bool:
        return (located.frame, located.map_id) == (terrain.frame, terrain.map_id)

    position, pose = spot.placement.position, spot.placement.seen_from
    seen_from = np.array(pose.xyz[:2]) if pose and is_here(pose) else None
    if position is not None and is_here(position):
        xy = position.xyz[:2]
    elif pose is not None and seen_from is not None:
        xy = seen_from + AHEAD_M * np.array([math.cos(heading(pose)), math.sin(heading(pose))])
    else:
        return None
    if (side := terrain.side(xy, seen_from)) is None:
        return None
    width_m, (dx, dy) = (spot.placement.size_m or [0.0])[0], xy - side
    if spot.is_own or width_m < _MIN_SPREAD_M or not (dx or dy):
        return xy[None], side
    across = np.array([-dy, dx]) / math.hypot(dx, dy)
    return xy + np.outer([0, -1, 1], across) * width_m / 3, side
