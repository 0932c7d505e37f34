"""A routine: what consolidation found to recur. A fact of the kind "habit" carries it."""

from typing import Literal

import msgspec

#: The start of the id of each fact that carries a routine.
ROUTINE_PREFIX = "routine"

Pace = Literal[
    "most days", "every few days", "about weekly", "about every two weeks", "about monthly"
]
Weekday = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Routine(msgspec.Struct, frozen=True, kw_only=True):
    """Whose routine it is stands in its fact's `subject_id`. Field names are public JSON."""

    #: A person's "stay" in a place at one part of the day, a person's "visit", or an "event" that
    #: notes tell of.
    kind: Literal["stay", "visit", "event"]
    #: It held once, and no longer does.
    stopped: bool = False
    pace: Pace = "most days"
    #: Set if nearly all occasions fall on it.
    weekday: Weekday | None = None
    #: For a stay: where, and "morning", "afternoon", "evening" or "night".
    place_id: str | None = None
    part_of_day: str | None = None
    #: For an event: who or what, and what it does, as in "The printer" and "jams". People are
    #: `ids.tag` placeholders.
    actor: str | None = None
    activity: str | None = None
