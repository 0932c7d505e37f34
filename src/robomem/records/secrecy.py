"""Whom the user trusts, and the model that judges how sensitive a text is."""

from typing import Literal, NamedTuple, Protocol

import msgspec

from robomem.records.base import Record
from robomem.records.embedding import Embedding

#: "met" means seen or heard on several days.
HouseholdReason = Literal["trusted", "enrolled", "met"]


def asker_or_visitor(asker: str) -> str:
    """Replace a blank asker, which a planner may pass for a person whom it did not recognise."""
    return "an unknown visitor" if isinstance(asker, str) and not asker.strip() else asker


class Trust(Record, frozen=True, kw_only=True):
    """A user's decision on whether a person belongs to the household. The latest one applies."""

    entity_id: str
    trusted: bool

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id,)


class HouseholdMember(msgspec.Struct, frozen=True):
    """A person who may be told passwords, codes, and matters of health or money.

    Attributes:
        id, name: As in `EntityRef`.
        reason: "trusted" or "enrolled" by a user, or "met", which means seen or heard on several
            days.
    """

    id: str
    name: str | None
    reason: HouseholdReason


class Sensitivity(NamedTuple):
    """Independent scores for one text, from about 0 for no to about 1 for yes."""

    #: The text is about a password, a code, someone's health or someone's money.
    sensitive: float
    #: The text asks that something be told to nobody else.
    confidential: float
    #: The text's topic is in a neighbouring turn, as with "It's 4711" or "Keep that to yourself".
    dependent: float


class SensitivityModel(Protocol):
    """Scores a text's sensitivity from its sentence embedding.

    Both methods raise `ModelUnavailable` for an embedding from a model that they were not trained
    on.
    """

    def classify(self, vector: Embedding) -> Sensitivity:
        """Score one sentence or clause."""

    def screen(self, vector: Embedding) -> Sensitivity:
        """Return rougher scores for a whole turn, which may have several sentences."""
