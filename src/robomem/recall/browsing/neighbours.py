"""The graph around an entity: whom and what its facts, sightings and episodes tie it to."""

from collections import Counter, defaultdict
from itertools import combinations

import msgspec

from robomem.recall.browsing.cards import Card, card
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Sighting

MOST_NEIGHBOURS = 14
_READ, _FACTS_A_TIE = 300, 3


class Tie(msgspec.Struct, frozen=True, kw_only=True):
    neighbour: Card
    #: The latest few facts that hold and name both, and their kinds.
    facts: tuple[str, ...]
    fact_kinds: tuple[str, ...]
    #: Among the latest few hundred: sightings of the one in the other, and episodes with both.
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
    for fact in snapshot.latest(Fact, about=members, limit=_READ):
        if not fact.superseded_by and fact.weight > 0:
            for other in others(fact.subject_id, *fact.object_ids):
                facts[other].append(fact)
    seen = snapshot.latest(Sighting, about=members, limit=_READ)
    sightings = Counter(other for sighting in seen for other in others(*sighting.mentions()))
    companies = [
        others(*e.mentions()) for e in snapshot.latest(Episode, about=members, limit=_READ)
    ]
    episodes = Counter(other for company in companies for other in company)

    ranked = sorted(
        {*facts, *sightings, *episodes},
        key=lambda other: (-len(facts[other]), -sightings[other] - episodes[other], other),
    )
    shown = ranked[:MOST_NEIGHBOURS]
    pairs = Counter(
        pair
        for company in companies
        for pair in combinations([i for i in company if i in shown], 2)
    )
    ties = (
        Tie(
            neighbour=card(snapshot, other),
            facts=tuple(snapshot.entity_index.render(f.text) for f in facts[other][:_FACTS_A_TIE]),
            fact_kinds=tuple(fact.kind for fact in facts[other][:_FACTS_A_TIE]),
            sightings=sightings[other],
            episodes=episodes[other],
        )
        for other in shown
    )
    between = tuple(pair for pair, _ in pairs.most_common(MOST_NEIGHBOURS))
    return Neighbourhood(card(snapshot, members[0]), tuple(ties), between, len(ranked) - len(shown))
