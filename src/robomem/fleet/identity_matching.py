"""Links what two robots came to know apart, by a name or by a gallery."""

from collections.abc import Collection

from robomem.memory import job_kinds
from robomem.memory.galleries import Galleries
from robomem.memory.merge_links import Reason, fleet_link_id, may_link
from robomem.memory.people.duplicates import has_face
from robomem.records.entities import Link, Sample
from robomem.store.entity_index import name_key
from robomem.store.store import Store

#: A gallery's centre is less noisy than one sample, so it has to clear `same` by this share.
_STRICTER = 0.15


class IdentityMatcher:
    """Two entities of one robot are left alone: it may have seen them side by side."""

    def __init__(self, store: Store, galleries: Galleries, models: Collection[str]):
        """`models` have thresholds here. A robot of another release may use others."""
        self._models = models
        self._store = store
        self._galleries = galleries

    def reconcile(self, entity_id: str) -> None:
        """Call it when another robot's entity, or a name or a sample of one, has arrived."""
        entity_index = self._store.entity_index
        if (entity := entity_index.get(entity_id)) is None:
            return
        for key in sorted({name_key(name.name) for name in entity_index.names(entity_id)}):
            bearers = entity_index.named(key, entity.kind)
            for other in bearers:
                if self._one_by_name(entity_id, other, key, bearers):
                    self._link(entity_id, other, "name")
        if entity.kind == "person":
            for twin in self._twins(entity_id):
                self._link(entity_id, twin, "likeness")

    def _one_by_name(self, first: str, second: str, key: str, bearers: list[str]) -> bool:
        entity_index = self._store.entity_index
        if entity_index.canonical(first) == entity_index.canonical(second):
            return False
        ours, theirs = (
            {name.source for name in entity_index.names(one) if name_key(name.name) == key}
            for one in (first, second)
        )
        if "log" in ours and "log" in theirs:  # there, a name is an identity
            return True
        groups = {entity_index.canonical(bearer) for bearer in bearers}
        origins = [origin for group in groups for origin in self._origins(group)]
        if len(origins) > len(set(origins)):  # some robot knows two of that name
            return False
        kind, is_guess = entity_index[first].kind, {"guessed"} in (ours, theirs)
        if kind != "person":
            return kind == "object" or not is_guess
        # Two who each told a robot "I'm Sam" may well be two. One only spoken of has no other self.
        is_vouched = "log" in ours | theirs or "user" in ours & theirs
        return (is_vouched or is_guess) and not self._look_different(first, second)

    def _origins(self, entity_id: str) -> set[str]:
        entity_index = self._store.entity_index
        return {
            e.origin
            for e in map(entity_index.get, entity_index.members(entity_id))
            if e is not None
        }

    def _samples(self, entity_id: str) -> list[Sample]:
        """One for each gallery of the merged group."""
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

    def _twins(self, entity_id: str) -> list[str]:
        store, galleries, twins = self._store, self._galleries, []
        for sample in self._samples(entity_id):
            model = sample.embedding.model
            if (centre := galleries.centre(sample.entity_id, model)) is None:
                continue
            same, taken = galleries.thresholds(model).same, self._origins(entity_id)
            for twin, score in galleries.match(centre):
                if score < same + _STRICTER * (1 - same):
                    break
                # Alike voices never overrule two different faces.
                if sample.modality == "voice" and all(
                    has_face(store, e) for e in (twin, entity_id)
                ):
                    continue
                if taken.isdisjoint(origins := self._origins(twin)):  # each robot's likest only
                    taken |= origins
                    twins.append(twin)
        return twins

    def _link(self, first: str, second: str, reason: Reason) -> None:
        """Robots that decide this at once make the very same record, so one split undoes it."""
        store = self._store
        entity_index = store.entity_index
        roots = [entity_index.get(entity_index.canonical(one)) for one in (first, second)]
        if None in roots or not may_link(store, first, second):
            return
        older, younger = sorted(filter(None, roots), key=lambda root: (root.time, root.id))
        link_id = fleet_link_id(older.id, younger.id)
        if store.get(link_id) is None:
            store.put(
                Link(
                    id=link_id,
                    time=younger.time,
                    entity_id=younger.id,
                    into_id=older.id,
                    reason=reason,
                )
            )
            store.jobs.add(job_kinds.RECONSIDER, older.id)
