"""The interface between the reasoning loop and its policies."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Protocol

from robomem.recall.operators import Recall
from robomem.records.answers import Answer, Hit
from robomem.records.errors import Cancelled, DeadlineExceeded


@dataclass(frozen=True)
class Call:
    """An operator call that a policy chose. `recall.operator_table` lists the operators."""

    operator: str
    arguments: dict[str, Any] = field(default_factory=dict)
    #: Whether a search leaves out the records that earlier rounds returned.
    only_new: bool = True


@dataclass(frozen=True)
class Finding:
    """The result of one operator call."""

    summary: str
    #: The evidence that no earlier round has shown.
    evidence: tuple[Hit, ...] = ()
    #: The operator's own typed result; None after an error.
    result: Any = None
    #: Why the call could not be made, such as a bad argument or an unknown entity.
    error: str | None = None

    @property
    def answer(self) -> Answer | None:
        return self.result if isinstance(self.result, Answer) else None


@dataclass
class Inquiry:
    """One question while it is being answered."""

    question: str
    #: The read operators, as of the time asked about. A policy may call them directly, which does
    #: not count against `rounds_left`.
    recall: Recall
    #: Who "I" and "my" refer to.
    asker: str | None = None
    rounds_left: int = 5
    deadline_s: float = 30.0
    cancelled: Callable[[], bool] | None = None
    #: The monotonic clock for the deadline, in seconds.
    clock: Callable[[], float] = time.monotonic
    #: The texts to pick the answer's `value` from. Empty for an open question.
    choices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._started = self.clock()

    @property
    def seconds_left(self) -> float:
        return self.deadline_s - (self.clock() - self._started)

    def check(self) -> None:
        """Raise if the question was cancelled or is overdue. Call it between slow steps."""
        if self.cancelled is not None and self.cancelled():
            raise Cancelled("the question was cancelled")
        if self.seconds_left <= 0:
            raise DeadlineExceeded(f"no answer within the deadline of {self.deadline_s:g} s")


Pursuit = Generator[Call, Finding, Answer]


class Policy(Protocol):
    def pursue(self, inquiry: Inquiry) -> Pursuit:
        """Yield a call for each round, receive its finding, and return the answer."""
