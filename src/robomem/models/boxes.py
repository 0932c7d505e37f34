"""Box geometry and non-maximum suppression. Boxes have shape (n, 4): left, top, right, bottom."""

import numpy as np

#: Boxes that overlap more than this show one object, even if their classes differ.
_CROSS_CLASS_MAX_IOU = 0.9
_MAX_CANDIDATES = 1000


def corners(centre_size: np.ndarray) -> np.ndarray:
    centre, half = centre_size[:, :2], centre_size[:, 2:4] / 2
    return np.hstack([centre - half, centre + half])


def clip(xyxy: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.clip(xyxy, 0, [width, height, width, height])


def box_iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the intersection over union of one box with each of the others."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return shared / np.maximum(areas - shared, 1e-9)


def non_max_suppression(
    xyxy: np.ndarray, scores: np.ndarray, max_iou: float, classes: np.ndarray | None = None
) -> list[int]:
    """Apply class-aware non-maximum suppression, and return the kept indices, best first."""
    if classes is None:
        classes = np.zeros(len(scores))
    waiting = np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]
    kept = []
    while len(waiting):
        best, rest = waiting[0], waiting[1:]
        kept.append(int(best))
        limits = np.where(classes[rest] == classes[best], max_iou, _CROSS_CLASS_MAX_IOU)
        waiting = rest[box_iou(xyxy[best], xyxy[rest]) <= limits]
    return kept
