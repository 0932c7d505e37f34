"""Puts a routine into words."""

from robomem.records.ids import tag
from robomem.records.routines import Routine


def routine_sentence(routine: Routine, subject_id: str | None) -> str:
    """Return a sentence such as "<Rosa> comes about weekly, on Tuesdays.", with entity tags."""
    actor = routine.actor or tag(subject_id or "")
    if routine.kind == "stay":
        predicate = f"is in the {tag(routine.place_id or '')} most {routine.part_of_day}s"
    else:
        activity = routine.activity or "comes"
        # An event quotes its note. Earlier versions stored an actor and a present-tense activity.
        if routine.activity and not routine.actor:
            actor, activity = f'"{routine.activity}"', "is noted"
        on = f", on {routine.weekday}s" if routine.weekday else ""
        predicate = f"{activity} {routine.pace}{on}"
    if not routine.stopped:
        return f"{actor} {predicate}."
    verb, rest = predicate.split(" ", 1)
    if verb in ("is", "are"):
        return f"{actor} {verb} no longer {rest}."
    return f"{actor} no longer {predicate}."
