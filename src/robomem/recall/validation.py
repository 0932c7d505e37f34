"""Checks the arguments of the read operators, and raises `BadInput` for a bad one."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import cast

from robomem.recall.operator_table import SEARCH_TYPES
from robomem.records.errors import BadInput

MAX_CHARACTERS = 2000
MIN_CHOICES, MAX_CHOICES = 2, 16


def checked_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise BadInput(f"the {what} must be text, not {type(text).__name__}")
    if not text.strip():
        raise BadInput(f"the {what} is blank")
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"the {what} has {len(text)} characters; the limit is {MAX_CHARACTERS}")
    # Replace lone surrogates, which is how bytes that are not UTF-8 arrive from a command line.
    return text.strip().encode(errors="replace").decode()


def checked_choices(choices: object) -> tuple[str, ...]:
    """Return a question's choices, spelt as given. None or an empty list means an open question."""
    if choices is None:
        return ()
    if isinstance(choices, str | bytes) or not isinstance(choices, Sequence):
        raise BadInput(f"the choices must be a list of texts, not {type(choices).__name__}")
    if choices and not MIN_CHOICES <= len(choices) <= MAX_CHOICES:
        raise BadInput(f"give from {MIN_CHOICES} to {MAX_CHOICES} choices, not {len(choices)}")
    seen = set()
    for number, choice in enumerate(choices, 1):
        if (text := checked_text(choice, f"choice number {number}")) in seen:
            raise BadInput(f"the choice {text!r} is given twice")
        seen.add(text)
    return tuple(choice.encode(errors="replace").decode() for choice in choices)


def checked_count(count: object, what: str, maximum: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= maximum:
        raise BadInput(f"{what} must be a whole number from 1 to {maximum}, not {count!r}")
    return count


def check_radius(radius_m: object) -> None:
    is_number = isinstance(radius_m, int | float) and not isinstance(radius_m, bool)
    if radius_m is not None and not (is_number and 0 < cast(float, radius_m) < math.inf):
        raise BadInput(f"the radius must be a positive number of metres, not {radius_m!r}")


def checked_types(types: str | Collection[str] | None) -> list[str]:
    """Return the valid record type names in `types`, which may be one comma-separated text."""
    if types is None:
        return list(SEARCH_TYPES)
    given = types.split(",") if isinstance(types, str) else types
    names = [name for name in (str(name).strip().lower() for name in given) if name]
    for name in names or [""]:
        check_choice(name, "type", SEARCH_TYPES)
    return list(dict.fromkeys(names))


def check_choice(value: object, what: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise BadInput(f"there is no {what} {value!r}; choose from {', '.join(choices)}")


def check_window(since: datetime | None, until: datetime | None) -> None:
    if since and until and since > until:
        raise BadInput(f"since ({since.isoformat()}) is after until ({until.isoformat()})")
