"""Geometry of bounding boxes, given as (left, top, right, bottom) in pixels."""

from robomem.records.geometry import Xyxy


def area(box: Xyxy) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def centre(box: Xyxy) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _intersection_area(a: Xyxy, b: Xyxy) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def iou(a: Xyxy, b: Xyxy) -> float:
    shared = _intersection_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-12)


def fraction_inside(inner: Xyxy, outer: Xyxy) -> float:
    """Return the fraction of `inner`'s area that lies inside `outer`."""
    return _intersection_area(inner, outer) / max(area(inner), 1e-12)


def contains(box: Xyxy, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def grown(box: Xyxy, factor: float) -> Xyxy:
    """Return the box scaled by `factor` about its centre."""
    x, y = centre(box)
    half_width, half_height = (box[2] - box[0]) * factor / 2, (box[3] - box[1]) * factor / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


def scaled(box: Xyxy, x_factor: float, y_factor: float) -> Xyxy:
    """Return the box's coordinates in an image that was resized by these factors."""
    return box[0] * x_factor, box[1] * y_factor, box[2] * x_factor, box[3] * y_factor


def clipped(box: Xyxy, width: int, height: int) -> Xyxy:
    """Return the box clipped to an image of this size, and at least one pixel wide and high."""
    left, top = min(max(box[0], 0.0), width - 1.0), min(max(box[1], 0.0), height - 1.0)
    return left, top, max(min(box[2], width), left + 1), max(min(box[3], height), top + 1)


def pixels(box: Xyxy, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Return the row and column slices that crop the box from an image. They are never empty."""
    height, width = shape[:2]
    left, top = min(max(int(box[0]), 0), width - 1), min(max(int(box[1]), 0), height - 1)
    return slice(top, max(round(box[3]), top + 1)), slice(left, max(round(box[2]), left + 1))


def touches_border(box: Xyxy, width: int, height: int) -> bool:
    margin = 0.01 * width
    return min(box[0], box[1], width - box[2], height - box[3]) < margin
