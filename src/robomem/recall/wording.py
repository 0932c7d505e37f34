"""English for places, spans of time and lists."""

import re
from collections.abc import Sequence
from functools import lru_cache

from robomem.records.geometry import Pose

_PREPOSITION = re.compile(
    r"(in|inside|on|at|by|under|behind|beside|near|next to|above|below) ", re.IGNORECASE
)
#: Matches a name that needs no "the": one with a determiner, a possessive, or a trailing number or
#: letter, as in "aisle 4".
_DETERMINED = re.compile(r"^(the|an?|my|our) |['\u2019]s? | (\w*\d\w*|\w)$", re.IGNORECASE)
_OPEN_PLACES = frozenset(
    {"balcony", "deck", "floor", "landing", "mezzanine", "patio", "porch", "roof", "terrace"}
)
_CONTAINERS = frozenset(
    {"bag", "basket", "bin", "bowl", "box", "crate", "cupboard", "drawer", "locker", "sink"}
)
_UNITS_S = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
_LONG_UNITS_S = (("year", 31_557_600), ("month", 2_629_800))
_MAX_LISTED = 8


@lru_cache(maxsize=1024)
def the(noun: str) -> str:
    return noun if _DETERMINED.search(noun) else f"the {noun}"


@lru_cache(maxsize=1024)
def in_place(name: str) -> str:
    return f"{'on' if _last_word(name) in _OPEN_PLACES else 'in'} {the(name)}"


@lru_cache(maxsize=1024)
def on_support(name: str) -> str:
    if _PREPOSITION.match(name):
        return name
    return f"{'in' if _last_word(name) in _CONTAINERS else 'on'} {the(name)}"


def from_pose(pose: Pose) -> str:
    return f"from ({pose.xyz[0]:.1f}, {pose.xyz[1]:.1f}) in {pose.frame}"


def _last_word(name: str) -> str:
    return name.lower().rpartition(" ")[2]


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def duration(seconds: float) -> str:
    """Return a duration in its largest unit and the next, as in "2 hours 5 minutes"."""
    whole = round(seconds)
    for index, (unit, unit_s) in enumerate(_UNITS_S[:-1]):
        if whole >= unit_s:
            smaller, smaller_s = _UNITS_S[index + 1]
            rest = whole % unit_s // smaller_s
            return counted(whole // unit_s, unit) + (f" {counted(rest, smaller)}" if rest else "")
    return counted(whole, "second")


def ago(seconds: float) -> str:
    for unit, unit_s in (*_LONG_UNITS_S, *_UNITS_S):
        if seconds >= 2 * unit_s:
            return f"{counted(round(seconds / unit_s), unit)} ago"
    return "just now"


def listed(items: Sequence[str]) -> str:
    if len(items) > _MAX_LISTED:
        items = [*items[: _MAX_LISTED - 1], f"{len(items) - _MAX_LISTED + 1} others"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def sentence(*parts: str | None) -> str:
    """Join the non-empty parts into a sentence, with a capital and a full stop."""
    text = " ".join(filter(None, parts)).replace(" ,", ",")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")
