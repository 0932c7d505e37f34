"""Things that a planner may want to react to. They are derived from records, and not stored."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.records.answers import EntityRef
from robomem.records.geometry import Position

EventKind = Literal[
    "person_recognised",
    "stranger",
    "object_found",
    "object_moved",
    "object_gone",
    "fact_learnt",
    "unusual_person",
    "unusual_object",
]


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """Something that a planner may want to react to, such as a stranger or a moved object.

    Attributes:
        kind: What happened: one of `EventKind`.
        time: When it happened.
        text: The event as a sentence.
        record_id: The id of the sighting, utterance, absence or fact that caused the event.
        entity: The person or object concerned.
        place, position: The name of the place, and the position in metres, if known.
        reason: For an unusual event, why it is unusual. `text` ends with the same words.
    """

    kind: EventKind
    time: datetime
    text: str
    record_id: str
    entity: EntityRef | None = None
    place: str | None = None
    position: Position | None = None
    reason: str | None = None
