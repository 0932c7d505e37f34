"""One validated line of an observation log."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.records.geometry import Position


class LogLine(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An utterance or note has `text`; a sighting or absence has `name`, `label` or both."""

    type: Literal["utterance", "sighting", "absence", "note"]
    #: Timezone-aware, in UTC.
    time: datetime
    end: datetime | None = None
    id: str | None = None
    place: str | None = None
    speaker: str | None = None
    text: str | None = None
    label: str | None = None
    name: str | None = None
    on: str | None = None
    position: Position | None = None
