"""Whom the user trusts, and the model that judges how sensitive a text is."""

from typing import Literal, NamedTuple, Protocol

import msgspec

from robomem.records.base import Record
from robomem.records.embedding import Embedding

#: "met" means seen or heard on several days.
HouseholdReason = Literal["trusted", "enrolled", "met"]


class Trust(Record, frozen=True, kw_only=True):
    """A user's decision that a person is, or is not, one of the household. The latest holds."""

    entity_id: str
    trusted: bool

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id,)


class HouseholdMember(msgspec.Struct, frozen=True):
    """A person who is told passwords, codes, and matters of health or money."""

    id: str
    name: str | None
    reason: HouseholdReason


class Sensitivity(NamedTuple):
    """Independent scores for one text, from about 0 for no to about 1 for yes."""

    #: It is about a password, a code, someone's health or someone's money.
    sensitive: float
    #: It asks that something be told to nobody else.
    confidential: float
    #: Its subject is in a neighbouring turn, as with "It's 4711" or "Keep that to yourself".
    dependent: float


class SensitivityModel(Protocol):
    """Judges a text by its sentence vector. Raises `ModelUnavailable` for another model's."""

    def classify(self, vector: Embedding) -> Sensitivity:
        """For one sentence or clause."""

    def screen(self, vector: Embedding) -> Sensitivity:
        """A rougher score for a whole turn, which may have several sentences."""
