"""Reads and writes lengths and coordinates."""

import re

from robomem.language.calendar_words import CARDINAL, any_of, number

_UNITS_M = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("cm", "centimetre", "centimetres", "centimeter", "centimeters"), 0.01),
    **dict.fromkeys(("mm", "millimetre", "millimetres", "millimeter", "millimeters"), 0.001),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("inch", "inches"), 0.0254),
    **dict.fromkeys(("yard", "yards"), 0.9144),
}
_DECIMAL = r"(?:\d{1,9}(?:\.\d+)?|\.\d+)"
_LENGTH = re.compile(
    rf"(?:(?P<digits>{_DECIMAL})|(?P<half>half an?)|an?|(?P<words>{CARDINAL}))"
    rf"(?P<more> and a half)?[ -]?(?P<unit>{any_of(_UNITS_M)})"
)
_POINT = re.compile(rf"[(\[]? *(-?{_DECIMAL}(?: *, *-?{_DECIMAL}){{1,2}}) *[)\]]?")


def read_length_m(text: str) -> float | None:
    """Read a whole text such as "50 cm" or "two and a half metres". None for any other."""
    if (match := _LENGTH.fullmatch(" ".join(text.lower().split()))) is None:
        return None
    if match["digits"]:
        count = float(match["digits"])
    else:
        count = 0.5 if match["half"] else number(match["words"]) if match["words"] else 1
    return (count + (0.5 if match["more"] else 0)) * _UNITS_M[match["unit"]]


def read_point(text: str) -> tuple[float, ...] | None:
    """Read a whole text of two or three coordinates, such as "(1.5, -2)". None for any other."""
    match = _POINT.fullmatch(text.strip())
    return tuple(map(float, match[1].split(","))) if match else None


def metres(length_m: float) -> str:
    return f"{length_m:.2f} m" if length_m < 1 else f"{length_m:.1f} m"
