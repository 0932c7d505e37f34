"""Whom the user trusts, and the model that judges how sensitive a text is."""

from typing import NamedTuple, Protocol

from robomem.records.base import Record
from robomem.records.embedding import Embedding


class Trust(Record, frozen=True, kw_only=True):
    """A user's decision that a person is, or is not, one of the household. The latest holds."""

    entity_id: str
    trusted: bool

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id,)


class Sensitivity(NamedTuple):
    """Independent probabilities for one text."""

    #: It is about a password, a code, someone's health or someone's money.
    sensitive: float
    #: It asks that something be told to nobody else.
    confidential: float
    #: Its subject is in a neighbouring turn, as with "It's 4711" or "Keep that to yourself".
    dependent: float


class SensitivityModel(Protocol):
    def classify(self, vector: Embedding) -> Sensitivity:
        """Judge a text by its sentence vector. Raises `ModelUnavailable` for a foreign vector."""
