"""Merges entities that two robots met separately, by name or by face and voice embeddings."""

from collections.abc import Collection

from robomem.memory import job_kinds
from robomem.memory.galleries import Galleries
from robomem.memory.merge_links import Reason, fleet_link_id, may_link
from robomem.memory.people.duplicates import has_face
from robomem.records.entities import Link, Sample
from robomem.store.entity_index import name_key
from robomem.store.store import Store

#: The mean of a person's samples scores higher than one noisy sample does. Matching by the mean
#: therefore raises the model's `same` threshold by this fraction of its distance to 1.
_CENTRE_MARGIN = 0.15


class IdentityMatcher:
    """Links entities that different robots met.

    It does not link two entities of one robot by likeness, since that robot may have seen both and
    told them apart.
    """

    def __init__(self, store: Store, galleries: Galleries, models: Collection[str]):
        """Only samples from `models`, whose thresholds are known, are compared.

        A robot on another release may share samples from other models.
        """
        self._models = models
        self._store = store
        self._galleries = galleries

    def reconcile(self, entity_id: str) -> None:
        """Link the entity to its matches. Call this when another robot's name or sample arrives."""
        entity_index = self._store.entity_index
        if (entity := entity_index.get(entity_id)) is None:
            return
        for key in sorted({name_key(name.name) for name in entity_index.names(entity_id)}):
            namesakes = entity_index.named(key, entity.kind)
            for other in namesakes:
                if self._same_by_name(entity_id, other, key, namesakes):
                    link_across_robots(self._store, entity_id, other, "name")
        if entity.kind == "person":
            for lookalike in self._lookalikes(entity_id):
                link_across_robots(self._store, entity_id, lookalike, "likeness")

    def _same_by_name(self, first: str, second: str, key: str, namesakes: list[str]) -> bool:
        entity_index = self._store.entity_index
        if entity_index.canonical(first) == entity_index.canonical(second):
            return False
        ours, theirs = (
            {name.source for name in entity_index.names(one) if name_key(name.name) == key}
            for one in (first, second)
        )
        if "log" in ours and "log" in theirs:  # In an ingested log, a name identifies one entity.
            return True
        groups = {entity_index.canonical(namesake) for namesake in namesakes}
        origins = [origin for group in groups for origin in origins_of(self._store, group)]
        # The name is ambiguous if one robot knows two separate entities by it.
        if len(origins) > len(set(origins)):
            return False
        kind, is_guess = entity_index[first].kind, {"guessed"} in (ours, theirs)
        if kind != "person":
            return kind == "object" or not is_guess
        # Two people who each said "I'm Sam" may be different people, so the name must come from a
        # log on either side or from a user on both. A guessed name is also enough, as it belongs to
        # someone who was only mentioned.
        is_vouched = "log" in ours | theirs or "user" in ours & theirs
        return (is_vouched or is_guess) and not self._look_different(first, second)

    def _samples(self, entity_id: str) -> list[Sample]:
        """Return one sample for each known model and each member of the entity's merged group."""
        samples = self._store.select(Sample, about=self._store.entity_index.members(entity_id))
        galleries = {(sample.entity_id, sample.embedding.model): sample for sample in samples}
        return [sample for (_, model), sample in galleries.items() if model in self._models]

    def _look_different(self, first: str, second: str) -> bool:
        galleries, among = self._galleries, self._store.entity_index.members(second)
        margins = [
            match.score - galleries.thresholds(centre.model).different
            for sample in self._samples(first)
            if (centre := galleries.centre(sample.entity_id, sample.embedding.model))
            for match in galleries.match(centre, among)
        ]
        return bool(margins) and max(margins) < 0

    def _lookalikes(self, entity_id: str) -> list[str]:
        store, galleries, lookalikes = self._store, self._galleries, []
        for sample in self._samples(entity_id):
            model = sample.embedding.model
            if (centre := galleries.centre(sample.entity_id, model)) is None:
                continue
            same, taken = galleries.thresholds(model).same, origins_of(self._store, entity_id)
            for lookalike, score in galleries.match(centre):
                if score < same + _CENTRE_MARGIN * (1 - same):
                    break
                # Similar voices do not link two people who both have a known face.
                if sample.modality == "voice" and all(
                    has_face(store, e) for e in (lookalike, entity_id)
                ):
                    continue
                # Take only the best match from each robot.
                if taken.isdisjoint(origins := origins_of(self._store, lookalike)):
                    taken |= origins
                    lookalikes.append(lookalike)
        return lookalikes


def origins_of(store: Store, entity_id: str) -> set[str]:
    """Return the robots that made the entities of a merged group."""
    entity_index = store.entity_index
    return {e.origin for e in map(entity_index.get, entity_index.members(entity_id)) if e}


def link_across_robots(store: Store, first: str, second: str, reason: Reason) -> bool:
    """Merge two entities if they may be, and return whether that stored a link.

    The link is deterministic, so robots that decide this at the same time make the same record,
    and one split undoes it.
    """
    entity_index = store.entity_index
    roots = [entity_index.get(entity_index.canonical(one)) for one in (first, second)]
    if None in roots or not may_link(store, first, second):
        return False
    older, younger = sorted(filter(None, roots), key=lambda root: (root.time, root.id))
    link_id = fleet_link_id(older.id, younger.id)
    if store.get(link_id) is not None:
        return False
    store.jobs.add(job_kinds.RECONSIDER, older.id)
    link = Link(
        id=link_id, time=younger.time, entity_id=younger.id, into_id=older.id, reason=reason
    )
    return bool(store.put(link))
