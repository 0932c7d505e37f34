"""Enrols people, and applies a user's corrections to entities and facts."""

import os
from collections.abc import Sequence
from pathlib import Path

from robomem.app.write_path import WritePath
from robomem.memory import corrections, job_kinds
from robomem.memory.facts import retraction
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.answers import EntityRef, Hit
from robomem.records.errors import BadInput
from robomem.records.times import now


class Corrections:
    """The user's corrections to the memory. All methods work while another process ingests."""

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone

    def enroll(
        self, name: str, paths: Sequence[str | os.PathLike[str]], *, new: bool = False
    ) -> EntityRef:
        from robomem.app.ingestion.gallery_samples import from_file
        from robomem.memory.people.enrolment import enrol

        checked_name(name)
        if not paths:
            raise BadInput("enrolment needs at least one photo or recording")
        models = self._write_path.models
        samples = [sample for path in paths for sample in from_file(models, Path(path), now())]
        return self._ref(enrol(self._store, self._write_path.galleries, name, samples, new))

    def rename(self, name_or_id: str, name: str) -> EntityRef:
        entity_id = self._find(name_or_id)
        corrections.rename(self._store, entity_id, name)
        return self._ref(entity_id)

    def unname(self, name_or_id: str, name: str) -> EntityRef:
        entity_id = self._find(name_or_id)
        corrections.unname(self._store, entity_id, name)
        return self._ref(entity_id)

    def merge(self, keep: str, other: str) -> EntityRef:
        keep_id = self._find(keep)
        corrections.merge(self._store, keep_id, self._find(other))
        self._write_path.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(keep_id)

    def split(self, name_or_id: str) -> tuple[EntityRef, EntityRef]:
        from robomem.consolidation.steps import redraw_after_split

        undone = corrections.split(self._store, self._find(name_or_id))
        redraw_after_split(self._store, self._zone, (undone.into_id, undone.entity_id))
        self._write_path.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(undone.into_id), self._ref(undone.entity_id)

    def keep_apart(self, one: str, other: str) -> tuple[EntityRef, EntityRef]:
        from robomem.memory.merge_candidates import keep_apart

        one_id, other_id = self._find(one), self._find(other)
        keep_apart(self._store, one_id, other_id)
        return self._ref(one_id), self._ref(other_id)

    def retract(self, fact_id: str) -> Hit:
        fact = retraction.retract(self._store, checked_text(fact_id, "fact id"))
        return Snapshot(self._store, self._zone).hit(fact)

    def reinstate(self, fact_id: str) -> Hit:
        fact = retraction.reinstate(self._store, checked_text(fact_id, "fact id"))
        return Snapshot(self._store, self._zone).hit(fact)

    def _find(self, name_or_id: str) -> str:
        return corrections.find_entity(self._store, name_or_id)

    def _ref(self, entity_id: str) -> EntityRef:
        return self._store.entity_index.ref(entity_id)
