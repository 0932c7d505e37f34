"""Divides the free floor of an occupancy grid into rooms.

First, each free end of a wall is continued to the next obstacle, which closes most doorways. Then
what is left is divided at its narrow passages, by the distance transform (see Bormann et al., "Room
segmentation: survey, implementation, and analysis", ICRA 2016).
"""

import math

import cv2
import numpy as np
from scipy import ndimage

from robomem.records.grid import FREE, OCCUPIED, Grid

#: Finer grids are made this coarse first, and any grid coarse enough to have at most `_MAX_CELLS`.
_CELL_M, _MAX_CELLS = 0.05, 4_000_000
#: A wider opening joins two parts of one room.
MAX_DOORWAY_M = 1.7
_MIN_ROOM_M2 = 1.2
#: Free gaps narrower than this are holes in a wall or stray laser rays.
_MIN_GAP_M = 0.15
#: The largest lone obstacles that are noise, a leg, and a piece of furniture.
_NOISE_M, _SPECK_M, _FURNITURE_M = 0.11, 0.4, 3.5
#: A wall ends at a point if a ring of this radius around it meets obstacles in one short arc.
_RING_M, _RING_POINTS, _MAX_ARC_DEG = 0.35, 48, 68
_FAN = np.radians(np.arange(-20, 21, 4))
#: A part of the floor is a room of its own if it has space for a disc of this radius.
_ROOM_RADIUS_M = 1.1
_MIN_CORRIDOR_LENGTH_M = 2.2
#: Floor that runs along the grid's edge for this far is out of doors.
_MAX_OPEN_EDGE_M = 2.5


def working_grid(grid: Grid) -> Grid:
    """Return the part of the grid around its free cells, at a resolution that suits `segment`."""
    rows, columns = (np.flatnonzero(grid.free.any(axis)) for axis in (1, 0))
    margin = math.ceil(2 / grid.resolution_m)
    top, left = max(rows[0] - margin, 0), max(columns[0] - margin, 0)
    cells = grid.cells[top : rows[-1] + margin + 1, left : columns[-1] + margin + 1]
    step = max(round(_CELL_M / grid.resolution_m), math.ceil(math.sqrt(cells.size / _MAX_CELLS)))
    if step > 1:
        cells = np.pad(cells, [(0, -size % step) for size in cells.shape], mode="edge")
        blocks = cells.reshape(len(cells) // step, step, -1, step)
        # OCCUPIED > FREE > UNKNOWN, so a thin wall is kept.
        cells = blocks.max(axis=(1, 3))
    x, y = grid.to_world(top - 0.5, left - 0.5).tolist()
    return Grid(cells, grid.resolution_m * step, (x, y, grid.origin[2]), grid.frame, grid.map_id)


def segment(grid: Grid) -> np.ndarray:
    """Return each cell's room, counted from 1, or 0. Free-standing furniture is part of a room."""
    cell_m = grid.resolution_m
    gap = np.ones((math.ceil(_MIN_GAP_M / cell_m - 0.01) | 1,) * 2, np.uint8)

    floor = ~_without_islands(~grid.free, _NOISE_M / cell_m)
    floor = cv2.morphologyEx(floor.astype(np.uint8), cv2.MORPH_OPEN, gap) > 0
    floor = ~_without_islands(~floor, _SPECK_M / cell_m)
    closed = ~floor | _door_lines(grid, floor)
    areas, _ = ndimage.label(~closed)
    seeds = np.zeros(floor.shape, np.int32)
    count = 0
    for number, box in enumerate(ndimage.find_objects(areas), 1):
        area = areas[box] == number
        if area.sum() * cell_m**2 >= _MIN_ROOM_M2:
            area = ~_without_islands(np.pad(~area, 1, constant_values=True), _FURNITURE_M / cell_m)
            parts = _divide(area, cell_m)[1:-1, 1:-1]
            is_new = (parts > 0) & ((seeds[box] == 0) | (areas[box] == number))
            seeds[box][is_new] = parts[is_new] + count
            count += int(parts.max())
    rooms = _grow(seeds, floor, round(MAX_DOORWAY_M / cell_m))
    return _indoors(rooms, cell_m)


def _without_islands(solid: np.ndarray, max_side: float) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid.astype(np.uint8), connectivity=8)
    is_kept = stats[:, 2:4].max(axis=1) > max_side
    is_kept[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = True
    return solid & is_kept[labels]


def _door_lines(grid: Grid, floor: np.ndarray) -> np.ndarray:
    """Return a mask of the lines from each free end of a wall to the obstacle that it points at."""
    cell_m = grid.resolution_m
    plan = Grid(np.where(floor, FREE, OCCUPIED).astype(np.int8), cell_m)
    # An unknown cell is no wall: the shadows of a laser have sharp ends too.
    rows, columns = np.nonzero(ndimage.binary_dilation(floor) & ~floor & (grid.cells == OCCUPIED))
    angles = np.arange(_RING_POINTS) * math.tau / _RING_POINTS
    ring = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    points = plan.to_world(rows, columns)
    # A wall of single cells could pass between two points of the ring, so look at three radii.
    hits = np.zeros((len(points), _RING_POINTS), bool)
    for radius_m in (_RING_M - cell_m / 2, _RING_M, _RING_M + cell_m / 2):
        hits |= ~plan.is_free(points[:, None] + radius_m * ring)
    arcs = (hits & ~np.roll(hits, 1, axis=1)).sum(axis=1)
    is_end = (arcs == 1) & (hits.mean(axis=1) * 360 <= _MAX_ARC_DEG)
    ends = np.zeros(floor.shape, bool)
    ends[rows[is_end], columns[is_end]] = True
    # The two faces of one wall are one end.
    groups, _ = ndimage.label(ndimage.binary_dilation(ends, iterations=2))
    group_of, points, towards = (
        groups[rows, columns][is_end],
        points[is_end],
        -hits[is_end].astype(float) @ ring,
    )
    lines = np.zeros(floor.shape, np.uint8)
    for group in np.unique(group_of):
        own, direction = points[group_of == group], towards[group_of == group].sum(axis=0)
        heading = math.atan2(direction[1], direction[0])
        direction = np.array([math.cos(heading), math.sin(heading)])
        centre = own.mean(axis=0)
        start = centre + direction * (((own - centre) @ direction).max() + 1.5 * cell_m)
        reach_m = plan.cast_rays(start, heading + _FAN, MAX_DOORWAY_M)
        # Of rays that are about as short, the one straight ahead is best.
        best = int((reach_m + 0.4 * np.abs(_FAN)).argmin())
        if reach_m[best] < MAX_DOORWAY_M:
            aim = heading + _FAN[best]
            end = start + (reach_m[best] + cell_m) * np.array([math.cos(aim), math.sin(aim)])
            path = np.stack(plan.to_cell([centre, start, end])[::-1], axis=-1).astype(np.int32)
            cv2.polylines(lines, [path], isClosed=False, color=(1,), thickness=2)
    return lines > 0


def _divide(area: np.ndarray, cell_m: float) -> np.ndarray:
    """Label the wide parts of one connected area, and the corridors between them."""
    neck_m = MAX_DOORWAY_M / 2
    clearance_m = _distance(area) * cell_m
    cores, count = ndimage.label(clearance_m > neck_m)
    wide = np.unique(cores[clearance_m >= _ROOM_RADIUS_M])
    if not len(wide):
        return area.astype(np.int32)
    cores[~np.isin(cores, wide)] = 0
    from_core_m = _distance(cores == 0) * cell_m
    seeds = _grow(cores, area & (from_core_m <= neck_m), round(2 * neck_m / cell_m))
    # The corners of a room lie up to 1.4 times as far from its core as its walls do.
    is_open = cv2.dilate((clearance_m >= 0.4).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    narrow, _ = ndimage.label(is_open & (from_core_m > 1.3 * neck_m))
    for number, box in enumerate(ndimage.find_objects(narrow), 1):
        part = narrow[box] == number
        _, sides, _ = cv2.minAreaRect(cv2.findNonZero(part.astype(np.uint8)))
        if max(sides) * cell_m >= _MIN_CORRIDOR_LENGTH_M:
            seeds[box][part] = count + number
    return _grow(seeds, area, sum(area.shape))


def _distance(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _grow(labels: np.ndarray, within: np.ndarray, max_steps: int) -> np.ndarray:
    """Spread labels to the unlabelled cells of `within`, a cell a step, and never across a wall."""
    width = labels.shape[1] + 2
    grown = np.pad(labels, 1).ravel()
    is_open = np.pad(within & (labels == 0), 1)
    front = np.flatnonzero(ndimage.binary_dilation(is_open).ravel() & (grown > 0))
    is_open = is_open.ravel()
    for _ in range(max_steps):
        reached = []
        for offset in (1, -1, width, -width):
            source = front[is_open[front + offset]]
            grown[source + offset], is_open[source + offset] = grown[source], False
            reached.append(source + offset)
        if not len(front := np.concatenate(reached)):
            break
    return grown.reshape(-1, width)[1:-1, 1:-1]


def _indoors(rooms: np.ndarray, cell_m: float) -> np.ndarray:
    """Drop the floor around the building, and number the rest without gaps.

    Many maps have such floor: with the thresholds that Nav2 saves, its grey is read back as free.
    """
    size = int(rooms.max()) + 1
    edge = np.concatenate([rooms[0], rooms[-1], rooms[:, 0], rooms[:, -1]])
    exists = np.bincount(rooms.ravel(), minlength=size) > 0
    is_kept = exists & (np.bincount(edge, minlength=size) * cell_m < _MAX_OPEN_EDGE_M)
    is_kept[0] = False
    return (is_kept.cumsum() * is_kept).astype(np.int32)[rooms]
