"""The viewer's profile page for one entity, with the evidence for each statement on it."""

import msgspec
from msgspec.structs import replace

from robomem.recall import profiles
from robomem.recall.browsing.cards import Card, card
from robomem.recall.browsing.facts import FACTS_PER_PAGE, SupportedFact, supported
from robomem.recall.browsing.items import (
    Item,
    Page,
    Tag,
    item,
    items_for,
    page_of,
    with_items,
)
from robomem.recall.browsing.occupants import occupants
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.facts import merge_duplicate_facts
from robomem.records.profiles import Belief, Merge, Placement, Profile

_MAX_FILES, _CONTENTS_PER_PAGE = 12, 120


class SupportedPlacement(msgspec.Struct, frozen=True):
    placement: Placement
    evidence: tuple[Item, ...]


class MergedPart(msgspec.Struct, frozen=True):
    merge: Merge
    #: The name that this entity had before it was merged, if any.
    name: str | None
    file: Item | None


class ProfilePage(msgspec.Struct, frozen=True, kw_only=True):
    """Everything on an entity's profile page. Lists are newest first."""

    card: Card
    #: The profile with its lists emptied. The fields below replace them.
    profile: Profile
    facts: Page[SupportedFact]
    former_facts: Page[SupportedFact]
    whereabouts: tuple[SupportedPlacement, ...]
    parts: tuple[MergedPart, ...]
    contents: Page[Tag]
    utterances: tuple[Item, ...]
    summaries: tuple[Item, ...]
    pictures: tuple[Item, ...]
    clips: tuple[Item, ...]


def profile_page(
    snapshot: Snapshot, entity_id: str, facts_page: int, former_page: int, contents_page: int
) -> ProfilePage:
    members = snapshot.members(entity_id)
    profile = profiles.profile(snapshot, members[0])
    gallery = _gallery(snapshot, members)
    keyframes = snapshot.latest(Evidence, about=members, limit=_MAX_FILES)
    pictures = [file for file in gallery if file.kind != "voice"][:_MAX_FILES]
    pictures += (file for file in keyframes if file.kind == "keyframe")
    return ProfilePage(
        card=card(snapshot, members[0]),
        profile=replace(
            profile,
            facts=(),
            former_facts=(),
            placements=(),
            merges=(),
            contents=(),
            utterances=(),
            episodes=(),
            summaries=(),
            files=(),
        ),
        facts=_supported(snapshot, profile.id, profile.facts, facts_page),
        former_facts=_supported(snapshot, profile.id, profile.former_facts[::-1], former_page),
        whereabouts=tuple(
            SupportedPlacement(replace(stay, evidence=()), items_for(snapshot, stay.evidence[::-1]))
            for stay in reversed(profile.placements)
        ),
        parts=tuple(_part(snapshot, merge, gallery) for merge in reversed(profile.merges)),
        contents=page_of(_contents(snapshot, members[0]), contents_page, _CONTENTS_PER_PAGE),
        utterances=items_for(snapshot, profile.utterances[::-1]),
        summaries=items_for(snapshot, profile.summaries[::-1]),
        pictures=tuple(item(snapshot, file) for file in pictures),
        clips=tuple(item(snapshot, file) for file in gallery if file.kind == "voice")[:_MAX_FILES],
    )


def _gallery(snapshot: Snapshot, members: list[str]) -> list[Evidence]:
    samples = snapshot.select(Sample, about=members, newest_first=True)
    return snapshot.store.get_many(filter(None, (s.evidence_id for s in samples)), Evidence)


def _supported(
    snapshot: Snapshot, entity_id: str, beliefs: tuple[Belief, ...], number: int
) -> Page[SupportedFact]:
    page = page_of(beliefs, number, FACTS_PER_PAGE)
    facts = {fact.id: fact for fact in merge_duplicate_facts(snapshot.facts_about(entity_id))}
    return with_items(page, supported(snapshot, (facts[belief.id] for belief in page.items)))


def _contents(snapshot: Snapshot, place_id: str) -> list[Tag]:
    if snapshot.entity_index[place_id].kind != "place":
        return []
    everyone = occupants(snapshot, snapshot.entity_index.entities())
    return [each.entity for each in everyone if each.place_id == place_id and not each.gone]


def _part(snapshot: Snapshot, merge: Merge, gallery: list[Evidence]) -> MergedPart:
    names = snapshot.entity_index.names(merge.entity_id)
    own = sorted(
        (file for file in gallery if merge.entity_id in file.entity_ids),
        key=lambda file: file.kind == "voice",
    )
    return MergedPart(
        merge,
        next((name.name for name in names if name.entity_id == merge.entity_id), None),
        item(snapshot, own[0]) if own else None,
    )
