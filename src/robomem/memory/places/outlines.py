"""Finds the outlines of a grid's rooms, and the doorways between them."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from robomem.memory.places.segmentation import segment, working_grid
from robomem.records.entities import Region
from robomem.records.geometry import Xy
from robomem.records.grid import Grid
from robomem.records.maps import Doorway

#: A laser cannot see behind furniture. A dent in a room's outline counts as furniture, and so as
#: part of the room, if none of it is further than this from the room's free floor.
_MAX_FURNITURE_DEPTH_M = 1.7
#: An outline reaches this far into the walls, so that it holds what hangs on them.
_INTO_WALL_M = 0.05
_MIN_DOORWAY_M = 0.45
_SIDE_M = 0.4


class FloorPlan(NamedTuple):
    rooms: list[Region]
    doorways: list[Doorway]


def floor_plan(grid: Grid) -> FloorPlan:
    """Return the rooms and doorways of a grid that has at least one free cell."""
    grid = working_grid(grid)
    labels = segment(grid)
    whole = _with_furniture(labels, grid)
    boxes = enumerate(ndimage.find_objects(whole), 1)
    rooms = [_outline(grid, whole[box] == number, box) for number, box in boxes if box]
    return FloorPlan(rooms, _doorways(grid, labels))


def _with_furniture(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Give each room the shallow dents in its bounding rectangle, and the faces of its walls."""
    cell_m = grid.resolution_m
    claimed, claim_m = labels.copy(), np.where(labels > 0, 0, np.inf).astype(np.float32)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        # Without its doorways, which would stretch the rectangle over the walls.
        body = _opened(labels[box] == number, round(0.9 / cell_m))
        points = cv2.findNonZero((body if body.any() else labels[box] == number).astype(np.uint8))
        inside = np.zeros(labels[box].shape, np.uint8)
        cv2.fillConvexPoly(
            inside, np.rint(cv2.boxPoints(cv2.minAreaRect(points))).astype(int), (1,)
        )
        depth_m = ndimage.distance_transform_edt(labels[box] != number) * cell_m
        dents = _opened((inside > 0) & (depth_m > 0), round(0.2 / cell_m))
        dents, count = ndimage.label(dents)
        sizes = np.bincount(dents.ravel(), minlength=count + 1)
        others = np.bincount(dents[labels[box] > 0], minlength=count + 1)
        is_furniture = others <= 0.1 * sizes
        is_furniture[dents[depth_m > _MAX_FURNITURE_DEPTH_M]] = is_furniture[0] = False
        is_won = is_furniture[dents] & (depth_m < claim_m[box])
        claimed[box][is_won], claim_m[box][is_won] = number, depth_m[is_won]
    if not claimed.any():
        return claimed
    distance, nearest = ndimage.distance_transform_edt(claimed == 0, return_indices=True)
    return np.where(distance <= max(1.5 * _INTO_WALL_M / cell_m, 1), claimed[tuple(nearest)], 0)


def _opened(mask: np.ndarray, diameter: int) -> np.ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter | 1,) * 2)
    opened = cv2.morphologyEx(np.pad(mask, 1).astype(np.uint8), cv2.MORPH_OPEN, disc)
    return opened[1:-1, 1:-1] > 0


def _outline(grid: Grid, room: np.ndarray, box: tuple[slice, slice]) -> Region:
    # Traced at twice the resolution, so that neighbouring outlines leave almost no gap.
    fine = np.kron(room, np.ones((2, 2))).astype(np.uint8)
    contours, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 2.5, closed=True)[:, 0]
    columns, rows = (corners / 2 - 0.25).T
    points = grid.to_world(rows + box[0].start, columns + box[1].start)
    return Region(grid.frame, grid.map_id, tuple(map(_rounded, points)), is_room=True)


def _doorways(grid: Grid, labels: np.ndarray) -> list[Doorway]:
    """Return the stretches along which two rooms touch."""
    beside = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    pairs = np.where((labels > 0) & (beside > labels), labels * (labels.max() + 1) + beside, 0)
    stretches, _ = ndimage.label(pairs, np.ones((3, 3)))
    doorways = []
    for number, box in enumerate(ndimage.find_objects(stretches), 1):
        own = np.where(stretches[box] == number, pairs[box], 0)
        for pair in np.unique(own[own > 0]):
            rows, columns = np.nonzero(own == pair)
            points = grid.to_world(rows + box[0].start, columns + box[1].start)
            first = points[np.linalg.norm(points - points[0], axis=1).argmax()]
            last = points[np.linalg.norm(points - first, axis=1).argmax()]
            if (width_m := math.dist(first, last)) >= _MIN_DOORWAY_M:
                middle = points[np.linalg.norm(points - (first + last) / 2, axis=1).argmin()]
                across = (last - first)[::-1] * (1, -1) / width_m * _SIDE_M
                sides = _rounded(middle + across), _rounded(middle - across)
                doorways.append(Doorway((_rounded(first), _rounded(last)), sides))
    return doorways


def _rounded(point: np.ndarray) -> Xy:
    return round(float(point[0]), 3), round(float(point[1]), 3)
