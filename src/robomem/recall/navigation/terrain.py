"""The ground that a search is planned on: a map, or else the robot's past viewpoints."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from robomem.recall import coverage, rooms
from robomem.recall.navigation.approach import GAP_M
from robomem.recall.navigation.floor_space import FloorSpace
from robomem.recall.navigation.robot import heading
from robomem.recall.snapshot import Snapshot
from robomem.records.coverage import TILE_M
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose
from robomem.records.observations import Sighting, Visit

#: The spacing of the poses that are considered, and of the points on the floor.
SPACING_M = 2 * TILE_M
#: The weight of a square metre of floor, where a table weighs 1. Floor that a camera has seen
#: weighs little, as its furniture is then known. So does open floor, as things stand by walls.
_UNSEEN_FLOOR, _SEEN_FLOOR, _OPEN_SHARE, _OPEN_M = 0.1, 0.01, 0.4, 0.75
#: The weight of a past view, and how far ahead it is taken to look.
_PAST_VIEW, AHEAD_M = 0.05, 1.5
_MAX_PAST_VIEWS = 2000
#: A pose that may be under a table's top is worth this much of another.
_OVERHANG_WORTH = 0.15


class Background(NamedTuple):
    """Points where a thing may be although nothing known stands there."""

    xy: np.ndarray
    #: A point from which each is known to be in sight.
    sides: np.ndarray
    weights: np.ndarray
    places: list[str | None]


class Terrain(Protocol):
    frame: str
    map_id: str
    #: The points to choose from, with shape (n, 2), and a factor for how good each is to stand on.
    stands: np.ndarray
    worth: np.ndarray
    #: Whether it is known what can be seen from a point where the robot has not been.
    knows_walls: bool

    def travel_m(self, start: np.ndarray) -> np.ndarray:
        """Return the distance to drive to each stand, which is infinite if there is no way."""

    def side(self, xy: np.ndarray, seen_from: np.ndarray | None) -> np.ndarray | None:
        """Return a point that must be in sight for the thing at `xy` to be, if one is known."""

    def sees(self, stands: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Return whether each side is in sight of its stand."""

    def last_seen_s(self, xy: np.ndarray) -> np.ndarray:
        """Return when a camera last covered each point, in Unix seconds, or else NaN."""

    def background(self) -> Background: ...


class MapTerrain:
    knows_walls = True

    def __init__(self, snapshot: Snapshot, space: FloorSpace):
        self._snapshot = snapshot
        self._space = space
        grid, nodes = space.grid, space.nodes
        self.frame, self.map_id = grid.frame, grid.map_id
        # Of the nodes in each square, keep the one that is best to stand on.
        overhang_m = space.overhang_m(nodes)
        order = np.lexsort((-grid.sample(grid.clearance_m, nodes, 0), overhang_m))
        self._kept = order[_first_in_each_square(nodes[order])]
        self.stands = nodes[self._kept]
        self.worth = np.where(overhang_m[self._kept] > 0, _OVERHANG_WORTH, 1.0)

    def travel_m(self, start: np.ndarray) -> np.ndarray:
        return self._space.travel_m(start)[self._kept]

    def side(self, xy: np.ndarray, seen_from: np.ndarray | None) -> np.ndarray | None:
        if seen_from is not None:
            return self._space.open_side(xy, seen_from, GAP_M)
        if not self._space.is_opaque(xy):
            return xy
        cells = self._space.cells_near(xy, AHEAD_M)
        return cells[np.linalg.norm(cells - xy, axis=1).argmin()] if len(cells) else None

    def sees(self, stands: np.ndarray, sides: np.ndarray) -> np.ndarray:
        return self._space.hidden_m(stands, sides) == 0

    def last_seen_s(self, xy: np.ndarray) -> np.ndarray:
        return coverage.last_seen_s(self._snapshot, self._space.grid, xy)

    def background(self) -> Background:
        grid, floor = self._space.grid, rooms.floor(self._snapshot, self.map_id)
        assert floor is not None
        (open_tiles,) = np.nonzero(~self._space.is_opaque(floor.xy))
        kept = open_tiles[_first_in_each_square(floor.xy[open_tiles])]
        xy = floor.xy[kept]
        weights = np.where(np.isnan(self.last_seen_s(xy)), _UNSEEN_FLOOR, _SEEN_FLOOR)
        weights *= np.where(grid.sample(grid.clearance_m, xy, 0) > _OPEN_M, _OPEN_SHARE, 1)
        names = [*map(self._snapshot.place_name, floor.place_ids), None]
        places = [names[index] for index in floor.place_index[kept]]
        return Background(xy, xy, weights * SPACING_M**2, places)


class PastViews:
    """With no map, only a pose where the robot has stood is known to be free."""

    knows_walls = False

    def __init__(self, views: Sequence[tuple[Pose, str | None]]):
        """`views` holds poses in one frame, each with its place's name, the newest first."""
        self.frame, self.map_id = views[0][0].frame, views[0][0].map_id
        xy = np.array([pose.xyz[:2] for pose, _ in views])
        yaws = np.array([heading(pose) for pose, _ in views])
        self.stands = xy[_first_in_each_square(xy)]
        self.worth = np.ones(len(self.stands))
        ahead = xy + AHEAD_M * np.column_stack((np.cos(yaws), np.sin(yaws)))
        kept = _first_in_each_square(ahead, 2 * SPACING_M)
        weights, places = np.full(len(kept), _PAST_VIEW), [views[index][1] for index in kept]
        self._background = Background(ahead[kept], xy[kept], weights, places)

    def travel_m(self, start: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.stands - start, axis=1)

    def side(self, xy: np.ndarray, seen_from: np.ndarray | None) -> np.ndarray | None:
        return self.stands[self.travel_m(xy).argmin()] if seen_from is None else seen_from

    def sees(self, stands: np.ndarray, sides: np.ndarray) -> np.ndarray:
        return np.linalg.norm(stands - sides, axis=1) <= SPACING_M * math.sqrt(2)

    def last_seen_s(self, xy: np.ndarray) -> np.ndarray:
        return np.full(len(xy), math.nan)

    def background(self) -> Background:
        return self._background


def past_views(snapshot: Snapshot) -> list[tuple[Pose, str | None]]:
    """Return the robot's own recent poses, each with its place's name, the newest first."""
    records: list[Sighting | Visit | Evidence] = snapshot.latest(
        Sighting, Visit, Evidence, limit=_MAX_PAST_VIEWS
    )
    return [
        (record.viewpoint.pose, snapshot.place_name(record.place_id))
        for record in records
        if record.viewpoint.pose
    ]


def _first_in_each_square(xy: np.ndarray, side_m: float = SPACING_M) -> np.ndarray:
    squares = np.floor(xy / side_m)
    return np.sort(np.unique(squares[:, 0] + 1j * squares[:, 1], return_index=True)[1])
