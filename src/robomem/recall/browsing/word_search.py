"""Everything that mentions some words, in groups that are each paged, newest first."""

from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from robomem.recall.browsing.cards import Card, cards, matching
from robomem.recall.browsing.facts import SupportedFact, supported
from robomem.recall.browsing.items import Item, Page, item, page_of, with_items
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Evidence
from robomem.records.facts import Fact

Group = Literal["entities", "said", "notes", "facts", "pictures", "seen", "other"]

_PER_PAGE, _CARDS_PER_PAGE, _PICTURES_PER_PAGE = 8, 6, 12
#: Only the latest pictures of the matching entities are listed. The timeline has them all.
_MAX_PICTURES = 600
_GROUP_OF = {
    "utterance": "said",
    "note": "notes",
    "fact": "facts",
    "sighting": "seen",
    "absence": "seen",
}


class SearchResults(msgspec.Struct, frozen=True, kw_only=True):
    entities: Page[Card]
    said: Page[Item]
    notes: Page[Item]
    facts: Page[SupportedFact]
    #: Keyframes that show one of `entities`.
    pictures: Page[Item]
    seen: Page[Item]
    #: Episodes, summaries and tasks.
    other: Page[Item]


def search_results(
    snapshot: Snapshot, words: str, found: Sequence[tuple[str, str]], numbers: Mapping[Group, int]
) -> SearchResults:
    """Group and page `found`: the type and id of each record with the words, newest first."""
    ids: dict[str, list[str]] = {group: [] for group in (*_GROUP_OF.values(), "other")}
    for type_name, record_id in found:
        ids[_GROUP_OF.get(type_name, "other")].append(record_id)

    def listed(group: Group) -> Page[Item]:
        page = page_of(ids[group], numbers.get(group, 1), _PER_PAGE)
        # Read the store, so that the sightings of a dismissed object fill their page too.
        return with_items(page, (item(snapshot, r) for r in snapshot.store.get_many(page.items)))

    facts = page_of(ids["facts"], numbers.get("facts", 1), _PER_PAGE)
    pictures = page_of(_keyframes(snapshot, words), numbers.get("pictures", 1), _PICTURES_PER_PAGE)
    return SearchResults(
        entities=cards(snapshot, None, words, numbers.get("entities", 1), _CARDS_PER_PAGE),
        said=listed("said"),
        notes=listed("notes"),
        facts=with_items(facts, supported(snapshot, snapshot.store.get_many(facts.items, Fact))),
        pictures=with_items(pictures, (item(snapshot, each) for each in pictures.items)),
        seen=listed("seen"),
        other=listed("other"),
    )


def _keyframes(snapshot: Snapshot, words: str) -> list[Evidence]:
    about = [i for entity in matching(snapshot, None, words) for i in snapshot.members(entity.id)]
    return snapshot.latest(
        Evidence, about=about, limit=_MAX_PICTURES, keep=lambda file: file.kind == "keyframe"
    )
