"""The graph around an entity: the entities that share its facts, sightings and episodes."""

from collections import Counter, defaultdict
from itertools import combinations

import msgspec

from robomem.recall.browsing.cards import Card, card
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Sighting

MAX_NEIGHBOURS = 14
_MAX_RECORDS, _FACTS_PER_TIE = 300, 3


class Tie(msgspec.Struct, frozen=True, kw_only=True):
    neighbour: Card
    #: The latest few current facts that name both entities, and their kinds.
    facts: tuple[str, ...]
    fact_kinds: tuple[str, ...]
    #: How many of the latest few hundred sightings, and episodes, mention both entities.
    sightings: int
    episodes: int


class Neighbourhood(msgspec.Struct, frozen=True):
    centre: Card
    #: Strongest first.
    ties: tuple[Tie, ...]
    #: Pairs of neighbours that shared one of the centre's episodes, the most frequent first.
    between: tuple[tuple[str, str], ...]
    left_out: int


def neighbourhood(snapshot: Snapshot, entity_id: str) -> Neighbourhood:
    members = snapshot.members(entity_id)

    def others(*ids: str | None) -> list[str]:
        found = {snapshot.canonical(each) for each in ids if each} - {members[0]}
        return sorted(filter(snapshot.entity_index.get, found))

    facts = defaultdict(list)
    for fact in snapshot.latest(Fact, about=members, limit=_MAX_RECORDS):
        if not fact.superseded_by and fact.weight > 0:
            for other in others(fact.subject_id, *fact.object_ids):
                facts[other].append(fact)
    seen = snapshot.latest(Sighting, about=members, limit=_MAX_RECORDS)
    sightings = Counter(other for sighting in seen for other in others(*sighting.mentions()))
    participant_lists = [
        others(*e.mentions()) for e in snapshot.latest(Episode, about=members, limit=_MAX_RECORDS)
    ]
    episodes = Counter(other for participants in participant_lists for other in participants)

    ranked = sorted(
        {*facts, *sightings, *episodes},
        key=lambda other: (-len(facts[other]), -sightings[other] - episodes[other], other),
    )
    shown = ranked[:MAX_NEIGHBOURS]
    pairs = Counter(
        pair
        for participants in participant_lists
        for pair in combinations([i for i in participants if i in shown], 2)
    )
    ties = (
        Tie(
            neighbour=card(snapshot, other),
            facts=tuple(
                snapshot.entity_index.render(f.text) for f in facts[other][:_FACTS_PER_TIE]
            ),
            fact_kinds=tuple(fact.kind for fact in facts[other][:_FACTS_PER_TIE]),
            sightings=sightings[other],
            episodes=episodes[other],
        )
        for other in shown
    )
    between = tuple(pair for pair, _ in pairs.most_common(MAX_NEIGHBOURS))
    return Neighbourhood(card(snapshot, members[0]), tuple(ties), between, len(ranked) - len(shown))
