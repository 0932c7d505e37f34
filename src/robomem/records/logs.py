"""One validated line of an observation log."""

from datetime import datetime
from typing import Literal

import msgspec

from robomem.records.geometry import Position
from robomem.records.kinds import TaskOutcome
from robomem.records.tasks import Effect


class LogLine(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An utterance or note has `text`; a sighting or absence has `name`, `label` or both.

    A pose has `position`. A task has `action` and `outcome`; its `speaker` is who asked for it, and
    its `text` is the goal.
    """

    type: Literal["utterance", "sighting", "absence", "note", "task", "pose"]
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
    yaw: float | None = None
    action: str | None = None
    outcome: TaskOutcome | None = None
    reason: str | None = None
    parent: str | None = None
    involves: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    effect: Effect | None = None
