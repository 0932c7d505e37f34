"""What is believed about entities."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.routines import Routine

#: "location" is where a thing was said to be, and "belongs" where it is meant to be.
FactKind = Literal[
    "preference",
    "habit",
    "role",
    "relation",
    "ownership",
    "attribute",
    "plan",
    "instruction",
    "location",
    "belongs",
]

#: What one telling adds to a fact's weight when it is not at first hand.
HEARSAY_WEIGHT = 0.5


class Source(msgspec.Struct, frozen=True, gc=False):
    """One observation behind a fact."""

    observation_id: str
    time: Time
    teller_id: str | None = None
    hearsay: bool = False
    #: Earlier turns without which the observation's "it" or "me too" cannot be read.
    context_ids: tuple[str, ...] = ()
    #: What took the observation's place when it was dropped.
    summary_id: str | None = None

    @property
    def cited_id(self) -> str:
        return self.summary_id or self.observation_id


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """A planner acted on the fact. Each check adds the weight of one telling, or takes it away."""

    time: Time
    held: bool
    #: A user said that it is wrong, so no telling or check up to then counts.
    retracts: bool = False


class Fact(Record, frozen=True, kw_only=True):
    """A statement about entities. `time` is when it was learnt; read it through `as_of`."""

    #: One sentence that stands alone, with entities as `ids.tag` placeholders.
    text: str
    #: A `FactKind`. Readers accept others, so that later versions can add some.
    kind: str
    subject_id: str | None = None
    #: Other entities in the statement.
    object_ids: tuple[str, ...] = ()
    #: Who first said so.
    teller_id: str | None = None
    #: Known only from others than its subject.
    hearsay: bool = False
    weight: float = 1.0
    observation_ids: tuple[str, ...] = ()
    #: Oldest first. The four fields above sum these up.
    sources: tuple[Source, ...] = ()
    #: The day that it speaks of, such as "next Friday", in the memory's time zone.
    day: date | None = None
    valid_from: Time | None = None
    #: Set with `superseded_by`, to the time when the successor was learnt.
    valid_until: Time | None = None
    superseded_by: str | None = None
    checks: tuple[Check, ...] = ()
    #: An earlier fact that says the same. Profiles show the two as one: see `fold_duplicates`.
    duplicate_of: str | None = None
    #: The successor that it has on its own, while a merged entity's or another robot's comes first.
    own_successor_id: str | None = None
    #: For a routine that consolidation drew. `text` is made from it.
    routine: Routine | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.subject_id, *self.object_ids, *self.observation_ids)

    @property
    def is_retracted(self) -> bool:
        """By a user, and it has not been told again since."""
        return self.weight <= 0 and any(check.retracts for check in self.checks)

    @property
    def stands(self) -> bool:
        """Neither superseded nor retracted."""
        return not (self.superseded_by or self.is_retracted)

    @property
    def last_told(self) -> datetime:
        return self.sources[-1].time if self.sources else self.time

    def with_sources(self, sources: tuple[Source, ...]) -> Fact:
        """The fact as these sources, oldest first, support it."""
        cited = (i for s in sources for i in (s.cited_id, *s.context_ids))
        void = max((check.time for check in self.checks if check.retracts), default=None)
        weights = [(s.time, HEARSAY_WEIGHT if s.hearsay else 1.0) for s in sources]
        weights += [(check.time, 1.0 if check.held else -1.0) for check in self.checks]
        return replace(
            self,
            time=sources[0].time,
            sources=sources,
            teller_id=sources[0].teller_id,
            hearsay=all(source.hearsay for source in sources),
            weight=max(0.0, sum(each for time, each in weights if void is None or time > void)),
            observation_ids=tuple(dict.fromkeys(cited)),
        )

    def as_of(self, at: datetime | None) -> Fact:
        """The fact without the repetitions, checks and the successor that came after `at`."""
        if at is None:
            return self
        heard = tuple(source for source in self.sources if source.time <= at)
        # A habit is learnt at its third occasion, later than its first source.
        fact = replace(self, checks=tuple(check for check in self.checks if check.time <= at))
        fact = replace(fact.with_sources(heard), time=self.time) if heard else fact
        if self.superseded_by and self.valid_until and at < self.valid_until:
            return replace(fact, superseded_by=None, valid_until=None)
        return fact


def duplicate_groups(facts: Iterable[Fact]) -> list[list[Fact]]:
    """Group the facts that say the same, in the order given."""
    by_id = {fact.id: fact for fact in facts}
    groups: dict[str, list[Fact]] = {}
    for fact in by_id.values():
        path = [fact.id]
        while (link := by_id.get(path[-1])) and link.duplicate_of not in (None, *path):
            path.append(link.duplicate_of or "")
        groups.setdefault(path[-1], []).append(fact)
    return list(groups.values())


def fold_duplicates(facts: Sequence[Fact]) -> list[Fact]:
    """Show duplicates as one fact, with the first one's id and wording and everyone's tellings."""
    if not any(fact.duplicate_of for fact in facts):
        return list(facts)
    return [group[0] if len(group) == 1 else _folded(group) for group in duplicate_groups(facts)]


def _folded(group: Sequence[Fact]) -> Fact:
    last = max(reversed(group), key=lambda fact: fact.last_told)
    sources = {source.observation_id: source for fact in group for source in fact.sources}
    checks = {check for fact in group for check in fact.checks}
    return replace(
        group[0],
        checks=tuple(sorted(checks, key=lambda check: check.time)),
        superseded_by=last.superseded_by,
        valid_until=last.valid_until,
    ).with_sources(tuple(sorted(sources.values(), key=lambda source: source.time)))
