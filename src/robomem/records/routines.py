"""Routines: recurring patterns that consolidation finds and stores in facts of kind "habit"."""

from typing import Literal

import msgspec

#: The id prefix of facts that carry a routine.
ROUTINE_PREFIX = "routine"

Pace = Literal[
    "most days", "every few days", "about weekly", "about every two weeks", "about monthly"
]
Weekday = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class Routine(msgspec.Struct, frozen=True, kw_only=True):
    """A recurring pattern. Its fact's `subject_id` says whose routine it is.

    Attributes:
        kind: "stay" if a person is in a place at one part of the day, "visit" if a person comes
            regularly, or "event" if notes report something repeatedly.
        stopped: Whether the routine has ended.
        pace: How often it recurs.
        weekday: Set if nearly all occurrences fall on this day.
        place_id, part_of_day: For a stay, the place, and "morning", "afternoon", "evening" or
            "night".
        activity: For an event, the note that recurs, with people as `ids.tag` placeholders.
        actor: Set only in stored events whose `activity` is a verb phrase, as in "The printer"
            and "jams".
    """

    kind: Literal["stay", "visit", "event"]
    stopped: bool = False
    pace: Pace = "most days"
    weekday: Weekday | None = None
    place_id: str | None = None
    part_of_day: str | None = None
    actor: str | None = None
    activity: str | None = None
