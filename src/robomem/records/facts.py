"""Facts: the statements that the robot believes about entities, with their sources."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from robomem.records.base import Record, Time
from robomem.records.predicates import Polarity
from robomem.records.routines import Routine

#: "sensitive" is a password, a code, health or money. "confidential" was told in confidence.
Secrecy = Literal["ordinary", "sensitive", "confidential"]

#: How much a second-hand statement adds to a fact's weight. A first-hand one adds 1.
HEARSAY_WEIGHT = 0.5


class Source(msgspec.Struct, frozen=True, gc=False):
    """One observation that supports a fact."""

    observation_id: str
    time: Time
    teller_id: str | None = None
    hearsay: bool = False
    #: The earlier turns that are needed to resolve words such as "it" or "me too".
    context_ids: tuple[str, ...] = ()
    #: The id of the summary that replaced the observation, if consolidation dropped it.
    summary_id: str | None = None

    @property
    def cited_id(self) -> str:
        return self.summary_id or self.observation_id


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """A report on whether a fact proved true. It raises or lowers the fact's weight by 1."""

    time: Time
    held: bool
    #: Whether a user retracted the fact. Sources and checks up to this time then no longer count.
    retracts: bool = False


class Fact(Record, frozen=True, kw_only=True):
    """A statement about entities. `time` is when it was learnt.

    Use `as_of` to get the fact as it was known at an earlier time.
    """

    #: One sentence that stands alone, with entities as `ids.tag` placeholders.
    text: str
    #: A `FactKind`. Readers accept others, so that later versions can add some.
    kind: str
    subject_id: str | None = None
    #: The subject's words, tagged like `text`, if it is no entity: "the inspection".
    subject: str | None = None
    #: A key of `PREDICATES`. Facts of format 1, routines and lessons have only their `text`.
    predicate: str | None = None
    #: What narrows the predicate, such as "colour" for "favourite", or "sister" for "related_to".
    qualifier: str | None = None
    #: The value's words, tagged like `text`, and its id if it is an entity.
    value: str | None = None
    value_id: str | None = None
    polarity: Polarity = "positive"
    #: Whether the teller said that it takes the place of an earlier value.
    replaces: bool = False
    #: How secret its first telling was.
    sensitivity: Secrecy = "ordinary"
    #: Other entities in the statement.
    object_ids: tuple[str, ...] = ()
    #: The person who first stated the fact.
    teller_id: str | None = None
    #: Whether the fact is known only from people other than its subject.
    hearsay: bool = False
    weight: float = 1.0
    observation_ids: tuple[str, ...] = ()
    #: The supporting observations, oldest first. The four fields above are derived from them.
    sources: tuple[Source, ...] = ()
    #: The words that say when it holds, with their date, tagged like `text`.
    when: str | None = None
    #: The date that the fact refers to, such as that of "next Friday", in the memory's time zone.
    day: date | None = None
    valid_from: Time | None = None
    #: When it stops holding by its own words, as a plan for Friday does on Friday night.
    expires: Time | None = None
    #: When the fact that supersedes this one was learnt. It is set together with `superseded_by`.
    valid_until: Time | None = None
    superseded_by: str | None = None
    checks: tuple[Check, ...] = ()
    #: The id of an earlier fact with the same meaning. Profiles show the two as one fact.
    duplicate_of: str | None = None
    #: The fact's original successor. It is saved here while `superseded_by` names an earlier
    #: successor that comes from a merged entity or another robot.
    own_successor_id: str | None = None
    #: Set if the fact states a routine that consolidation found. `text` is generated from it.
    routine: Routine | None = None

    def mentions(self) -> tuple[str | None, ...]:
        return (self.subject_id, *self.object_ids, *self.observation_ids)

    @property
    def is_retracted(self) -> bool:
        """Whether a user retracted the fact, and nobody has stated it again since."""
        return self.weight <= 0 and any(check.retracts for check in self.checks)

    @property
    def stands(self) -> bool:
        """Whether the fact is current: neither superseded nor retracted."""
        return not (self.superseded_by or self.is_retracted)

    @property
    def holds_until(self) -> datetime | None:
        """When the fact was superseded or expires, whichever is first."""
        return min(filter(None, (self.valid_until, self.expires)), default=None)

    @property
    def last_told(self) -> datetime:
        return self.sources[-1].time if self.sources else self.time

    def with_sources(self, sources: tuple[Source, ...]) -> Fact:
        """Return a copy with these sources (oldest first), and the fields derived from them."""
        cited = (i for s in sources for i in (s.cited_id, *s.context_ids))
        retracted_at = max((check.time for check in self.checks if check.retracts), default=None)
        weights = [(s.time, HEARSAY_WEIGHT if s.hearsay else 1.0) for s in sources]
        weights += [(check.time, 1.0 if check.held else -1.0) for check in self.checks]
        return replace(
            self,
            time=sources[0].time,
            sources=sources,
            teller_id=sources[0].teller_id,
            hearsay=all(source.hearsay for source in sources),
            weight=max(
                0.0,
                sum(each for time, each in weights if retracted_at is None or time > retracted_at),
            ),
            observation_ids=tuple(dict.fromkeys(cited)),
        )

    def as_of(self, at: datetime | None) -> Fact:
        """Return the fact as known at `at`, without later sources, checks or successor."""
        if at is None:
            return self
        heard = tuple(source for source in self.sources if source.time <= at)
        # `time` is kept as it is, since a habit is learnt at its third occasion and not at its
        # first source.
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


def merge_duplicate_facts(facts: Sequence[Fact]) -> list[Fact]:
    """Merge each group of duplicates into one fact, with the first's id and all the sources."""
    if not any(fact.duplicate_of for fact in facts):
        return list(facts)
    return [group[0] if len(group) == 1 else _merged(group) for group in duplicate_groups(facts)]


def _merged(group: Sequence[Fact]) -> Fact:
    last = max(reversed(group), key=lambda fact: fact.last_told)
    sources = {source.observation_id: source for fact in group for source in fact.sources}
    checks = {check for fact in group for check in fact.checks}
    return replace(
        group[0],
        checks=tuple(sorted(checks, key=lambda check: check.time)),
        superseded_by=last.superseded_by,
        valid_until=last.valid_until,
    ).with_sources(tuple(sorted(sources.values(), key=lambda source: source.time)))
