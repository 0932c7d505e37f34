"""Finds the spatial relations of a detection: what it stands on, and what is near it."""

import math

from robomem.records.boxes import area, centre, contains, fraction_inside, grown
from robomem.records.percepts import SeenObject, ViewPercept

SURFACES = {
    *("dining table", "table", "coffee table", "side table", "desk", "counter", "workbench"),
    *("shelf", "bookcase", "cabinet", "chest of drawers", "filing cabinet", "nightstand", "pallet"),
}
_SEATS = {"chair", "armchair", "stool", "ottoman", "couch", "sofa", "bed", "bench"}
_FIXED = {"door", "window", "curtain", "window blind", "radiator", "rug", "wardrobe"}
FURNITURE = SURFACES | _SEATS | _FIXED | {"refrigerator", "toilet", "oven"}
_ON_FLOOR = FURNITURE | {"person"}
_NEAR_M = 0.7
_MAX_NEAR = 3
_CONFIDENT_SCORE = 0.4


def standing_on(seen: SeenObject, view: ViewPercept) -> str | None:
    if seen.label in _ON_FLOOR:
        return None
    foot = centre(seen.xyxy)[0], seen.xyxy[3]
    under = [
        other
        for other in view.objects
        if area(other.xyxy) > 2 * area(seen.xyxy)
        and _within_reach(seen, other)
        and (
            (other.label in SURFACES and contains(grown(other.xyxy, 1.05), *foot))
            or (other.label in _SEATS and fraction_inside(seen.xyxy, other.xyxy) > 0.9)
        )
    ]
    # Prefer a table to a seat, since the box of a chair behind a table often contains what is on
    # the table.
    best = min(under, key=lambda other: (other.label in _SEATS, area(other.xyxy)), default=None)
    return best.label if best else None


def standing_near(seen: SeenObject, view: ViewPercept, on: str | None) -> tuple[str, ...]:
    others = [
        (distance, other.label)
        for other in view.objects
        if other is not seen
        and other.label not in ("person", on)
        and other.score >= _CONFIDENT_SCORE
        and (distance := _normalised_distance(seen, other)) <= 1
    ]
    return tuple(dict.fromkeys(label for _, label in sorted(others)))[:_MAX_NEAR]


def _within_reach(seen: SeenObject, support: SeenObject) -> bool:
    if seen.camera_xyz is None or support.camera_xyz is None or support.size_m is None:
        return True
    return math.dist(seen.camera_xyz, support.camera_xyz) <= max(support.size_m)


def _normalised_distance(seen: SeenObject, other: SeenObject) -> float:
    """Return the distance between two detections, scaled so that up to 1 counts as near."""
    if seen.camera_xyz and other.camera_xyz:
        return math.dist(seen.camera_xyz, other.camera_xyz) / _NEAR_M
    reach_px = math.sqrt(area(seen.xyxy)) + math.sqrt(area(other.xyxy))
    return math.dist(centre(seen.xyxy), centre(other.xyxy)) / max(reach_px, 1)
