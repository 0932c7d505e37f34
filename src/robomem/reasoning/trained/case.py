"""One question with its plan, as the parts of the on-board policy share it."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from robomem.language.time_parser import Period, TimeReading, read_time
from robomem.reasoning.policy import Call, Finding, Inquiry
from robomem.reasoning.trained.prompt import ReaderPrompt
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.text_models import Plan, Reader, ScoredReply

T = TypeVar("T")
#: A generator that yields operator calls to the loop, and returns a `T`.
Rounds = Generator[Call, Finding, T]

_NOUN_PHRASE = re.compile(r"\b(the|an?|his|her|their) (?!(last|first|moment)\b)\w", re.IGNORECASE)
_CLOCK_SLACK = timedelta(minutes=10)
_MY = re.compile(r"\b(my|mine)\b", re.IGNORECASE)
_I = re.compile(r"\bi\b|(?<!tell )(?<!remind )\b(me|myself)\b", re.IGNORECASE)
#: "How do I...?" and "What do I do if...?" are the same for whoever asks.
_ABOUT_ASKER = re.compile(
    r"\b(my|mine)\b|(?<!how )(?<!where )\b(am|was|did|have|do) i\b(?! (do|need|have to)\b)",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(did|was|were|had|ha(s|ve)(?! to| got)|ago|since|yesterday)(n't)?\b", re.IGNORECASE
)
_NOT_PAST = re.compile(
    r"\b(is|are|am|do|does|will|shall|should|can|must|(who|what|when|where)'s)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Case:
    inquiry: Inquiry
    #: Returns the model of a role, which it loads at first need.
    models: Callable[[str], Any]
    plan: Plan
    question: str
    #: What the verifier should know of the steps that led here.
    signs: dict[str, float] = field(default_factory=dict)

    @property
    def snapshot(self) -> Snapshot:
        return self.inquiry.recall.snapshot

    @property
    def now(self) -> datetime:
        return self.snapshot.now.astimezone(self.snapshot.zone)

    def slot(self, name: str) -> str | None:
        words = self.plan.slots.get(name)
        return with_asker(words, self.inquiry.asker) if words else None

    def marks(self, marker: str) -> bool:
        """Return whether the question has words for one of `markers.MARKERS`, such as "first"."""
        return marker in self.plan.slots

    def as_kind(self, kind: str, *without: str) -> "Case":
        """Return the same question for another kind's route, without some of its slots."""
        slots = {name: words for name, words in self.plan.slots.items() if name not in without}
        return replace(self, plan=Plan(kind, self.plan.probability, slots))

    def entity(self, name: str) -> str | None:
        """Return a slot as an operator's argument.

        "My keys" are the asker's, or else the only keys that are known, if those have no owner.
        """
        words, resolve = self.slot(name), self.inquiry.recall.resolve
        if words is None or not _MY.match(self.plan.slots[name]) or resolve(words):
            return words
        bare = _MY.sub("the", self.plan.slots[name], 1)
        names = [self.snapshot.display(entity_id) for entity_id in resolve(bare)]
        return bare if len(names) == 1 and not re.search(r"['\u2019]s", names[0]) else words

    def after_operator(self) -> "Case":
        """Return the case for reading what an operator could not answer."""
        return replace(self, signs=self.signs | {"after_operator": 1.0})

    def about(self, question: str, kind: str) -> "Case":
        """Return the case of a question that must be answered on the way to this one."""
        return replace(self, question=question, plan=Plan(kind, self.plan.probability, {}))

    @property
    def is_past(self) -> bool:
        """Whether it asks what happened. "Who fed the cat?" has no auxiliary to say otherwise."""
        return bool(_PAST.search(self.question) or not _NOT_PAST.search(self.question))

    @property
    def lacks_asker(self) -> bool:
        return bool(_ABOUT_ASKER.search(self.question))

    @property
    def has_unplanned_tail(self) -> bool:
        """Whether a noun phrase follows the last slot, as in "...seen Ana water the fern?"."""
        text = self.inquiry.question
        ends = [
            text.find(words) + len(words) for words in self.plan.slots.values() if words in text
        ]
        return bool(ends) and bool(_NOUN_PHRASE.search(text[max(ends) :]))

    @cached_property
    def time(self) -> TimeReading:
        """The question's period, and any words of time that could not be read."""
        return read_time(self.question, self.now)

    @property
    def past_period(self) -> Period | None:
        """The period, if it says when something happened and is not part of a plan or a habit."""
        period = self.time.period
        if period is None or not self.is_past or period.since > self.now:
            return None
        is_part_of_day = period.is_named and period.until - period.since < timedelta(hours=20)
        return None if is_part_of_day else period

    @property
    def window(self) -> dict[str, Any]:
        """The period as an operator's arguments. A clock time covers the minutes around it."""
        if (period := self.time.period) is None:
            return {}
        slack = _CLOCK_SLACK if period.since == period.until else timedelta()
        since = period.since - slack if period.has_start else None
        return {"since": since, "until": period.until + slack}

    @property
    def where_window(self) -> dict[str, datetime | None]:
        """The period as the arguments of `where`, which takes a clock time as `until` alone."""
        period = self.time.period
        return {"until": period.until} if period and period.since == period.until else self.window

    def named_in(self, text: str) -> list[str]:
        """Return the ids of the entities that a text names, and that the asker may know of."""
        named = self.snapshot.entity_index.named_in(text, self.snapshot.at)
        return [entity_id for entity_id in named if not self.snapshot.is_withheld(entity_id)]

    @cached_property
    def people(self) -> list[str]:
        """The ids of the people whom the question names."""
        index = self.snapshot.entity_index
        return [i for i in self.named_in(self.question) if index[i].kind == "person"]

    @cached_property
    def names(self) -> list[str]:
        return [self.snapshot.display(person) for person in self.people]

    def call(self, operator: str, **arguments: Any) -> Rounds[Any]:
        """Run an operator. Return its result, or None if it fails or no round is left."""
        if self.inquiry.rounds_left <= 0:
            return None
        return (yield Call(operator, arguments, only_new=False)).result

    def ask(self, operator: str, **arguments: Any) -> Rounds[Answer]:
        """Run an operator that returns an `Answer`."""
        return (yield from self.call(operator, **arguments)) or unknown()

    def read(self, prompts: Sequence[ReaderPrompt], most: int = 3) -> list[list[ScoredReply]]:
        reader: Reader = self.models("reader")
        return reader.replies([prompt.text for prompt in prompts], most, self.inquiry.check)


def unknown(notice: str | None = None) -> Answer:
    return Answer(status="unknown", answer="I do not know.", notice=notice)


def with_asker(text: str, asker: str | None) -> str:
    """Put the asker's name in place of "I" and "my", as it stands beside their own speech."""
    if asker is None:
        return text
    return _I.sub(lambda _: asker, _MY.sub(lambda _: f"{asker}'s", text))
