"""Answers whether a thing that fits some words is among those that were just observed."""

from collections.abc import Collection

from msgspec.structs import replace

from robomem.recall.description_matching import DescriptionMatcher
from robomem.recall.entity_resolution import EntityResolver
from robomem.recall.snapshot import Snapshot
from robomem.recall.whereabouts import where_now
from robomem.records.answers import Answer
from robomem.records.errors import BadInput

#: `where` also takes the best of several poor fits, which is too little to stop a robot for.
_MIN_FIT = 0.5


def sighted(
    snapshot: Snapshot,
    resolver: EntityResolver,
    descriptions: DescriptionMatcher,
    words: str,
    observed_ids: Collection[str],
) -> Answer:
    """Answer where the best fit among the observed entities is, unless it has gone again."""
    fits: dict[str | None, float] = dict.fromkeys(resolver.resolve(words), 1.0)
    if fits and all(snapshot.entity_index[str(each)].kind == "place" for each in fits):
        raise BadInput(f"{words!r} is a place; wait for a thing or a person")
    notice = None
    if observed_ids and not fits:
        matches = descriptions.match(words)
        fits, notice = (
            {match.entity_id: match.probability for match in matches.found},
            matches.notice,
        )
    observed = set(map(snapshot.canonical, observed_ids))
    for entity_id, fit in fits.items():
        if entity_id and entity_id in observed and fit >= _MIN_FIT:
            answer = where_now(snapshot, entity_id)
            if answer.status == "answered":
                return replace(answer, confidence=round(answer.confidence * fit, 3), candidates=())
    return Answer(
        status="unknown", answer=f'I have not seen "{words}" in that time.', notice=notice
    )
