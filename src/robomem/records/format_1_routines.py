"""Parses the routines of format 1, which stored only a sentence from one of three templates.

The next consolidation rewrites this robot's routines as typed records. Routines from a fleet robot
that has not been upgraded keep the old form.
"""

import re
from typing import get_args

import msgspec

from robomem.records.routines import Pace, Routine

_STAY = re.compile(r"<\w+> is in the <(?P<place_id>\w+)> most (?P<part_of_day>\w+)s\.")
_PACED = re.compile(
    rf"(?P<what>.+) (?P<pace>{'|'.join(get_args(Pace))})(?:, on (?P<weekday>\w+day)s)?\."
)
_VISIT = re.compile(r"<person_\w+> comes")


def routine_of_format_1(text: str) -> Routine | None:
    """Return the routine that a format 1 sentence states, or None if no template matches.

    An event gets no `actor` or `activity`, because the sentence does not mark where one ends.
    """
    held = text.replace(" no longer ", " ", 1)
    if stay := _STAY.fullmatch(held):
        fields = {"kind": "stay", **stay.groupdict()}
    elif paced := _PACED.fullmatch(held):
        fields = {"kind": "visit", "pace": paced["pace"], "weekday": paced["weekday"]}
        if not _VISIT.fullmatch(paced["what"]):
            fields["kind"] = "event"
    else:
        return None
    return msgspec.convert({**fields, "stopped": held != text}, Routine)
