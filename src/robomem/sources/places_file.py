"""Reads named map regions from a YAML file. `docs/reference/formats.md` shows the format."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.sources.messages.fields import frame_name
from robomem.sources.yaml_file import read_yaml

Point = tuple[float, float] | None


class _PlaceEntry(msgspec.Struct, forbid_unknown_fields=True):
    name: str | int
    polygon: list[tuple[float, float]] | None = None
    centre: Point = None
    center: Point = None
    radius: float | None = None
    private: bool | None = None


class _PlacesDocument(msgspec.Struct, forbid_unknown_fields=True):
    places: list[_PlaceEntry]
    frame: str = "map"
    map_id: str | int | None = None


def _read(path: Path) -> _PlacesDocument:
    return read_yaml(path, _PlacesDocument, _as_list_of_places)


def _as_list_of_places(document: object) -> object:
    if isinstance(document, list):
        document = {"places": document}
    if isinstance(document, dict) and isinstance(places := document.get("places"), dict):
        document["places"] = [_named(name, shape) for name, shape in places.items()]
    return document


def read_privacy(path: Path) -> dict[str, bool | None]:
    """Return whether each place is private, or None where the file does not say."""
    return {str(place.name): place.private for place in _read(path).places}


def read_places(path: Path, map_id: str) -> list[tuple[str, Region | None]]:
    """Return each place's name and region. `map_id` applies unless the file names its own."""
    file = _read(path)
    in_map = map_id if file.map_id in (None, "") else str(file.map_id)
    regions: dict[str, tuple[str, Region | None]] = {}
    for place in file.places:
        name = str(place.name)
        try:
            if name.casefold() in regions:
                raise BadInput("is defined twice")
            centre = place.centre or place.center
            regions[name.casefold()] = (
                name,
                make_region(place.polygon, centre, place.radius, file.frame, in_map),
            )
        except BadInput as error:
            raise BadInput(f"{path}: place {name!r}: {error}") from None
    return list(regions.values())


def _named(name: object, shape: object) -> dict[str, object]:
    return {"name": name, **(shape if isinstance(shape, dict) else {"polygon": shape})}


def make_region(
    polygon: Sequence[Sequence[float]] | None,
    centre: Sequence[float] | None,
    radius_m: float | None,
    frame: str,
    map_id: str,
) -> Region | None:
    """Return a validated polygon or circle, or None for a place that is given no geometry."""
    if polygon is None and centre is None and radius_m is None:
        return None
    if (polygon is None) == (centre is None) or (centre is None) != (radius_m is None):
        raise BadInput("give either a polygon, or a centre and a radius")
    corners = polygon if polygon is not None else [centre or ()]
    if not all(len(point) == 2 and all(map(math.isfinite, point)) for point in corners):
        raise BadInput("a point is two finite numbers, x and y")
    points = tuple((float(x), float(y)) for x, y in corners)
    if radius_m is not None and not 0 < radius_m < math.inf:
        raise BadInput(f"the radius must be more than 0 metres, not {radius_m}")
    edges = zip(points, points[1:] + points[:1], strict=True)
    if polygon is not None and not sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges):
        raise BadInput("a polygon needs three or more corners, in order, that enclose an area")
    return Region(frame_name(frame), map_id, points, radius_m or 0.0)
