"""Facts with their evidence, and the list of all facts, including those about no entity."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from robomem.recall import profiles
from robomem.recall.browsing.filters import filter_by
from robomem.recall.browsing.items import Item, Page, item, page_of, pinned_among, with_items
from robomem.recall.decay import Decay
from robomem.recall.snapshot import Snapshot
from robomem.records.facts import Fact, merge_duplicate_facts
from robomem.records.profiles import Belief

FACTS_PER_PAGE = 15
_SOURCES_PER_FACT = 4

FactChoice = Literal["all", "no_subject", "retracted"]


class SupportedFact(msgspec.Struct, frozen=True):
    belief: Belief
    state: Literal["holds", "former", "retracted"]
    pinned: bool
    tellings: int
    #: The latest few records that stated the fact, newest first.
    sources: tuple[Item, ...]


def supported(snapshot: Snapshot, facts: Iterable[Fact]) -> list[SupportedFact]:
    facts, decay = list(facts), Decay(snapshot)
    pinned = pinned_among(snapshot, [fact.id for fact in facts])
    return [
        SupportedFact(
            belief=replace(profiles.belief(snapshot, fact, decay), observation_ids=()),
            state=_state(snapshot, fact),
            pinned=fact.id in pinned,
            tellings=len(fact.sources or fact.observation_ids),
            sources=tuple(
                item(snapshot, source)
                for source in snapshot.get(fact.observation_ids[::-1][:_SOURCES_PER_FACT])
            ),
        )
        for fact in facts
    ]


def facts_page(
    snapshot: Snapshot, choice: FactChoice, words: str, number: int
) -> Page[SupportedFact]:
    """Return a page of the facts that have the words, newest first."""
    facts = merge_duplicate_facts(snapshot.select(Fact))[::-1]
    if choice == "no_subject":
        facts = [fact for fact in facts if fact.subject_id is None]
    elif choice == "retracted":
        facts = [fact for fact in facts if fact.is_retracted]
    if words.strip():
        fits = filter_by(words)
        facts = [fact for fact in facts if fits(snapshot.phrases.record_text(fact))]
    page = page_of(facts, number, FACTS_PER_PAGE)
    return with_items(page, supported(snapshot, page.items))


def _state(snapshot: Snapshot, fact: Fact) -> Literal["holds", "former", "retracted"]:
    if fact.is_retracted:
        return "retracted"
    has_ended = fact.holds_until is not None and fact.holds_until <= snapshot.now
    return "former" if fact.superseded_by or has_ended or fact.weight <= 0 else "holds"
