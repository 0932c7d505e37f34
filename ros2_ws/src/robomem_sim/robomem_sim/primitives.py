"""Furniture and small objects, built from boxes, cylinders and ellipsoids."""

import math
from collections.abc import Callable

from robomem_sim.things import Part, Rgb

Parts = tuple[Part, ...]

COLOURS: dict[str, Rgb] = {
    "red": (0.8, 0.08, 0.07),
    "blue": (0.1, 0.25, 0.8),
    "green": (0.08, 0.5, 0.15),
    "yellow": (0.92, 0.8, 0.1),
    "orange": (1.0, 0.5, 0.03),
    "white": (0.93, 0.93, 0.92),
    "grey": (0.45, 0.46, 0.5),
    "brown": (0.5, 0.3, 0.15),
    "black": (0.05, 0.05, 0.06),
}
_WHITE, _BLACK, _GREY = COLOURS["white"], COLOURS["black"], COLOURS["grey"]


def _shade(rgb: Rgb, gain: float) -> Rgb:
    return min(rgb[0] * gain, 1.0), min(rgb[1] * gain, 1.0), min(rgb[2] * gain, 1.0)


def _cylinder(diameter_m: float, bottom_m: float, top_m: float, rgb: Rgb) -> Part:
    size_m = diameter_m, diameter_m, top_m - bottom_m
    return Part("cylinder", size_m, (0, 0, (bottom_m + top_m) / 2), rgb)


def _legs(x_m: float, y_m: float, height_m: float, side_m: float, rgb: Rgb) -> Parts:
    return tuple(
        Part("box", (side_m, side_m, height_m), (x, y, height_m / 2), rgb)
        for x in (-x_m, x_m)
        for y in (-y_m, y_m)
    )


def _arch(radius_m: float, base_m: float, thickness_m: float, rgb: Rgb) -> Parts:
    """Return a handle: a half circle that stands on the height `base_m`."""
    return tuple(
        Part(
            "cylinder",
            (thickness_m, thickness_m, 0.3 * radius_m),
            (radius_m * math.cos(angle), 0, base_m + radius_m * math.sin(angle)),
            rgb,
            (0, -angle, 0),
        )
        for angle in (step * math.pi / 12 for step in range(13))
    )


def cup(rgb: Rgb) -> Parts:
    handle = [
        Part(
            "cylinder",
            (0.014, 0.014, 0.02),
            (0.048 + 0.034 * math.cos(angle), 0, 0.058 + 0.034 * math.sin(angle)),
            rgb,
            (0, -angle, 0),
        )
        for angle in (step * math.pi / 7 for step in range(-3, 4))
    ]
    inside, band = (
        _cylinder(0.082, 0.1, 0.126, _shade(rgb, 0.3)),
        _cylinder(0.1, 0.045, 0.08, _WHITE),
    )
    return _cylinder(0.098, 0, 0.125, rgb), inside, band, *handle


def bottle(rgb: Rgb) -> Parts:
    return (
        _cylinder(0.078, 0, 0.19, rgb),
        Part("ellipsoid", (0.078, 0.078, 0.11), (0, 0, 0.19), rgb),
        _cylinder(0.03, 0.22, 0.29, rgb),
        _cylinder(0.034, 0.285, 0.305, _WHITE),
        _cylinder(0.08, 0.07, 0.13, _WHITE),
    )


def bowl(rgb: Rgb) -> Parts:
    rings = [
        _cylinder(
            0.2 * math.sqrt(1 - (1 - ring / 12) ** 2), (ring - 2) * 0.008, ring * 0.008 - 0.008, rgb
        )
        for ring in range(2, 13)
    ]
    return *rings, _cylinder(0.185, 0.08, 0.089, _shade(_WHITE, 0.8))


def vase(rgb: Rgb) -> Parts:
    return (
        _cylinder(0.08, 0, 0.02, rgb),
        Part("ellipsoid", (0.16, 0.16, 0.22), (0, 0, 0.11), rgb),
        _cylinder(0.06, 0.2, 0.28, rgb),
        _cylinder(0.085, 0.275, 0.29, rgb),
        _cylinder(0.06, 0.28, 0.291, _BLACK),
    )


def laptop(rgb: Rgb) -> Parts:
    lean = (-0.25, 0.0, 0.0)
    keys = [
        Part("box", (0.021, 0.019, 0.004), (0.026 * column, 0.085 - 0.024 * row, 0.017), _BLACK)
        for column in range(-5, 6)
        for row in range(4)
    ]
    return (
        Part("box", (0.34, 0.24, 0.016), (0, 0, 0.008), _shade(rgb, 1.5)),
        Part("box", (0.1, 0.06, 0.002), (0, -0.07, 0.017), rgb),
        Part("box", (0.34, 0.01, 0.23), (0, 0.145, 0.125), _BLACK, lean),
        Part("box", (0.315, 0.004, 0.195), (0, 0.14, 0.128), (0.25, 0.45, 0.8), lean),
        *keys,
    )


def kettle(rgb: Rgb) -> Parts:
    return (
        _cylinder(0.17, 0, 0.05, rgb),
        Part("ellipsoid", (0.19, 0.19, 0.15), (0, 0, 0.075), rgb),
        _cylinder(0.08, 0.13, 0.152, _shade(rgb, 0.7)),
        Part("ellipsoid", (0.028, 0.028, 0.028), (0, 0, 0.163), _BLACK),
        Part("cylinder", (0.03, 0.03, 0.11), (0.105, 0, 0.115), rgb, (0, 0.75, 0)),
        *_arch(0.07, 0.14, 0.016, _BLACK),
    )


def candle(rgb: Rgb) -> Parts:
    brass = (0.7, 0.55, 0.2)
    return (
        _cylinder(0.13, 0, 0.012, brass),
        _cylinder(0.075, 0.012, 0.025, brass),
        _cylinder(0.06, 0.025, 0.19, rgb),
        _cylinder(0.004, 0.19, 0.205, _BLACK),
        Part("ellipsoid", (0.02, 0.02, 0.05), (0, 0, 0.225), (1.0, 0.75, 0.1)),
    )


def toolbox(rgb: Rgb) -> Parts:
    steel = _shade(_WHITE, 0.8)
    return (
        Part("box", (0.28, 0.14, 0.09), (0, 0, 0.045), rgb),
        Part("box", (0.275, 0.135, 0.006), (0, 0, 0.093), _BLACK),
        Part("box", (0.285, 0.145, 0.04), (0, 0, 0.116), rgb),
        *(Part("box", (0.025, 0.152, 0.045), (x, 0, 0.09), steel) for x in (-0.085, 0.085)),
        *(Part("box", (0.012, 0.016, 0.035), (x, 0, 0.153), _BLACK) for x in (-0.055, 0.055)),
        Part("box", (0.122, 0.018, 0.014), (0, 0, 0.175), _BLACK),
    )


def tv(rgb: Rgb) -> Parts:
    return (
        Part("box", (0.32, 0.18, 0.02), (0, 0, 0.01), rgb),
        Part("box", (0.07, 0.03, 0.12), (0, 0.02, 0.07), rgb),
        Part("box", (0.8, 0.04, 0.48), (0, 0, 0.34), rgb),
        Part("box", (0.75, 0.004, 0.43), (0, -0.02, 0.343), (0.16, 0.22, 0.33)),
    )


def table(rgb: Rgb) -> Parts:
    return (
        Part("box", (1.4, 0.75, 0.04), (0, 0, 0.7), rgb, file="wood.png"),
        Part("box", (1.24, 0.59, 0.07), (0, 0, 0.645), _shade(rgb, 0.7)),
        *_legs(0.62, 0.295, 0.68, 0.06, _shade(rgb, 0.8)),
    )


def chair(rgb: Rgb) -> Parts:
    posts = [Part("box", (0.04, 0.04, 0.46), (x, 0.19, 0.68), rgb) for x in (-0.19, 0.19)]
    rails = [Part("box", (0.38, 0.025, 0.07), (0, 0.19, z), rgb) for z in (0.62, 0.75, 0.88)]
    seat = Part("box", (0.44, 0.44, 0.04), (0, 0, 0.45), _shade(rgb, 1.15))
    return seat, *_legs(0.19, 0.19, 0.44, 0.04, rgb), *posts, *rails


def couch(rgb: Rgb) -> Parts:
    light, lean = _shade(rgb, 1.25), (-0.2, 0.0, 0.0)
    parts = [
        Part("box", (1.6, 0.75, 0.2), (0, 0, 0.18), rgb),
        Part("box", (1.6, 0.14, 0.55), (0, 0.31, 0.5), rgb),
        *_legs(0.8, 0.3, 0.08, 0.06, _BLACK),
    ]
    for x in (-0.84, 0.84):
        parts.append(Part("box", (0.18, 0.76, 0.45), (x, 0, 0.3), rgb))
        parts.append(Part("cylinder", (0.22, 0.22, 0.78), (x, 0, 0.53), light, (math.pi / 2, 0, 0)))
    for x in (-0.5, 0, 0.5):
        parts.append(Part("box", (0.48, 0.54, 0.14), (x, -0.05, 0.35), light))
        parts.append(
            Part("cylinder", (0.14, 0.14, 0.48), (x, -0.32, 0.35), light, (0, math.pi / 2, 0))
        )
        parts.append(Part("box", (0.48, 0.12, 0.38), (x, 0.2, 0.61), light, lean))
        parts.append(Part("ellipsoid", (0.5, 0.22, 0.42), (x, 0.17, 0.62), light, lean))
    return tuple(parts)


def refrigerator(rgb: Rgb) -> Parts:
    return (
        Part("box", (0.66, 0.58, 1.5), (0, 0.03, 0.75), _shade(rgb, 0.9)),
        Part("box", (0.64, 0.02, 1.48), (0, -0.265, 0.75), _BLACK),
        Part("box", (0.66, 0.05, 0.96), (0, -0.3, 0.55), rgb),
        Part("box", (0.66, 0.05, 0.45), (0, -0.3, 1.275), rgb),
        Part("box", (0.03, 0.05, 0.4), (-0.26, -0.35, 0.78), _GREY),
        Part("box", (0.03, 0.05, 0.25), (-0.26, -0.35, 1.22), _GREY),
        Part("box", (0.1, 0.004, 0.13), (0.1, -0.327, 1.25), COLOURS["yellow"]),
    )


def potted_plant(rgb: Rgb) -> Parts:
    parts = [_cylinder(0.24, 0, 0.24, rgb), _cylinder(0.28, 0.22, 0.27, rgb)]
    parts.append(_cylinder(0.24, 0.26, 0.272, (0.12, 0.08, 0.05)))
    for leaf in range(36):
        heading, tilt, half_m = 2.4 * leaf, 0.1 + 0.022 * leaf, 0.3 - 0.004 * leaf
        out_m = half_m * math.sin(tilt)
        xyz = out_m * math.cos(heading), out_m * math.sin(heading), 0.27 + half_m * math.cos(tilt)
        green = _shade((0.12, 0.42, 0.12), 0.7 + 0.15 * (leaf % 5))
        parts.append(Part("ellipsoid", (0.008, 0.05, 2 * half_m), xyz, green, (0, tilt, heading)))
    return tuple(parts)


#: The function that builds each object, keyed by the detector's class name.
BUILDERS: dict[str, Callable[[Rgb], Parts]] = {
    "cup": cup,
    "bottle": bottle,
    "bowl": bowl,
    "vase": vase,
    "laptop": laptop,
    "kettle": kettle,
    "candle": candle,
    "toolbox": toolbox,
    "tv": tv,
    "dining table": table,
    "chair": chair,
    "couch": couch,
    "refrigerator": refrigerator,
    "potted plant": potted_plant,
}
