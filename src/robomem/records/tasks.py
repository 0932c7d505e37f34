"""The robot's own tasks: what it set out to do, for whom, and how that went."""

from __future__ import annotations

import re
from collections.abc import Iterable, Set
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.kinds import TaskOutcome

#: What a task does to its object if it succeeds.
Effect = Literal["pick", "put"]

#: The action of the tasks that Nav2's goals become.
NAVIGATE = "navigate"
DEFAULT_TIMEOUT_S, MAX_TIMEOUT_S = 3600.0, 86_400.0

_ANSWER_ID = re.compile("answer_[0-9a-f]{20}")
_OUTCOME_WORDS: dict[TaskOutcome, tuple[str, ...]] = {
    "succeeded": ("success", "succeeded", "successful", "ok", "done", "true"),
    "failed": ("failure", "failed", "fail", "aborted", "error", "false"),
    "cancelled": ("cancelled", "canceled"),
    "running": ("running",),
}
#: The usual names of planners' manipulation skills. Any other action can be given its effect.
#: Verbs with another common sense are left out, as in "take a photo" and "release the brake".
_ACTIONS_BY_EFFECT: dict[Effect, tuple[str, ...]] = {
    "pick": ("pick", "pickup", "grasp", "grab"),
    "put": ("place", "put", "putdown", "putaway", "drop", "dropoff", "deliver"),
}


# The tag is part of the stored format, of exports and of the search types.
class Task(Record, frozen=True, kw_only=True, tag="action"):
    """Something that the robot did or is doing. It starts at `time`.

    Attributes:
        action: The planner's name for it, such as "fetch".
        succeeded: Whether it has ended well. `outcome` also tells the other cases apart.
        entity_id, place_id: The entity that is acted on, and the place, if known at the start.
        reason: The planner's explanation of the outcome, if it gave one.
        named_ids: The known entities that `action`, `goal` or `reason` names.
        end: When it ended or, while it is open, its last sign of life. None if it was reported as
            one instant.
        unfinished: Why it has neither succeeded nor failed.
        timeout_s: It counts as interrupted once it has been open this long with no sign of life.
        goal: The goal in free words, such as "bring Ana her mug".
        asker_id: The person who asked for it.
        parent_id: The task that it is a step of.
        involved_ids: Other things, people and places that it involves.
        answer_ids: The `answer_id` of each answer that it relied on.
        effect: Whether success means that the entity was picked up or put down.
        end_place_id, on, position: Where it ended. For a pick or a put, where the thing was.
        candidate_ids: While a pick or a put is open, the look-alikes that its entity may be.
        source_id: The id that the task had in an observation log.
    """

    action: str
    succeeded: bool
    entity_id: str | None = None
    reason: str | None = None
    place_id: str | None = None
    named_ids: tuple[str, ...] = ()
    end: Time | None = None
    unfinished: Literal["running", "cancelled", "interrupted"] | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    goal: str | None = None
    asker_id: str | None = None
    parent_id: str | None = None
    involved_ids: tuple[str, ...] = ()
    answer_ids: tuple[str, ...] = ()
    effect: Effect | None = None
    end_place_id: str | None = None
    on: str | None = None
    position: Position | None = None
    candidate_ids: tuple[str, ...] = ()
    source_id: str | None = None

    @property
    def action_words(self) -> str:
        """The action as it is written in a sentence: "pick up" for "pick_up"."""
        return self.action.replace("_", " ")

    @property
    def outcome(self) -> TaskOutcome:
        return self.unfinished or ("succeeded" if self.succeeded else "failed")

    @property
    def is_open(self) -> bool:
        """Whether no end has been reported. An interrupted task can still be finished."""
        return self.unfinished in ("running", "interrupted")

    @property
    def duration_s(self) -> float | None:
        return (self.end - self.time).total_seconds() if self.end else None

    @property
    def last_place_id(self) -> str | None:
        return self.end_place_id or self.place_id

    def mentions(self) -> tuple[str | None, ...]:
        # The parent and the answers are left out, so that erasing one does not erase this task.
        places = self.place_id, self.end_place_id
        return (self.entity_id, self.asker_id, *places, *self.involved_ids, *self.named_ids)

    def with_outcome(self, outcome: TaskOutcome) -> Task:
        if outcome == "succeeded" or outcome == "failed":
            return replace(self, succeeded=outcome == "succeeded", unfinished=None)
        return replace(self, succeeded=False, unfinished=outcome)

    def as_of(self, time: datetime) -> Task:
        """Return what was known of the task at a time after its start."""
        if time < self.last_time:
            blank = dict.fromkeys(("reason", "end_place_id", "on", "position"))
            return replace(self.with_outcome("running"), end=time, named_ids=(), **blank)
        if not self.is_open:
            return self
        has_lapsed = time - self.last_time > timedelta(seconds=self.timeout_s)
        return self.with_outcome("interrupted" if has_lapsed else "running")

    def unlinked(self, ids: Set[str]) -> Task:
        """Return the task without its links to a parent, answers and candidates among `ids`."""
        return replace(
            self,
            parent_id=None if self.parent_id in ids else self.parent_id,
            answer_ids=tuple(i for i in self.answer_ids if i not in ids),
            candidate_ids=tuple(i for i in self.candidate_ids if i not in ids),
        )


def read_outcome(word: object) -> TaskOutcome:
    """Return the outcome that a planner means by a word or a boolean."""
    for outcome, words in _OUTCOME_WORDS.items():
        if str(word).strip().lower() in words:
            return outcome
    raise BadInput(
        f'the outcome must be "success" or "failure", or "cancelled" or "running", not {word!r}'
    )


def checked_answer_ids(ids: Iterable[object]) -> tuple[str, ...]:
    """Check only the ids' form, since the process that answered may have yet to store them."""
    given = tuple(map(str, ids))
    for each in given:
        if not _ANSWER_ID.fullmatch(each):
            raise BadInput(f"{each[:80]!r} is no answer's id; `ask` and `where` give an answer_id")
    return given


def read_effect(given: str | None, action: str) -> Effect | None:
    """Return the effect that was given, or else the one that the action's name implies."""
    key = "".join(filter(str.isalnum, (given or action).lower()))
    for effect, actions in _ACTIONS_BY_EFFECT.items():
        if key == effect or (not given and key in actions):
            return effect
    if given and key != "none":
        raise BadInput(f'the effect must be "pick", "put" or "none", not {given!r}')
    return None
