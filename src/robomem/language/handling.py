"""Says in words who took an object, or put it down."""

from robomem.records.observations import Absence, Sighting


def handling_clause(record: Sighting | Absence, person: str, thing: str, spot: str = "") -> str:
    """Return a clause such as "Ana put the cup on the desk". `spot` is "on the desk", or empty."""
    if isinstance(record, Absence) or record.handling == "took":
        return f"{person} took {thing}"
    return f"{person} put {thing} {spot or 'down'}"
