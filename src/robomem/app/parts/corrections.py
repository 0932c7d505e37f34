"""Enrols people and objects, and applies a user's corrections to entities, sentences and facts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from robomem.app.write_path import WritePath
from robomem.memory import corrections, job_kinds
from robomem.memory.facts import retraction
from robomem.memory.naming import checked_name
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.answers import EntityRef, Hit
from robomem.records.errors import BadInput, MemoryBusy
from robomem.records.geometry import Xyxy
from robomem.records.times import now


class Corrections:
    """The user's corrections to the memory. All methods work while another process ingests."""

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        self._zone = write_path.settings.zone

    def enroll(
        self,
        name: str,
        paths: Sequence[str | os.PathLike[str]],
        *,
        new: bool = False,
        kind: str = "person",
        owner: str | None = None,
    ) -> EntityRef:
        from robomem.app.ingestion.gallery_samples import from_file
        from robomem.memory.people.enrolment import enrol

        name = checked_name(name)
        if kind not in ("person", "object"):
            raise BadInput(f"enrolment teaches a person or an object, not {kind!r}")
        if owner is not None and kind != "object":
            raise BadInput("only an object has an owner")
        if not paths:
            raise BadInput("enrolment needs at least one photo or recording")
        if kind == "object":
            return self._enroll_object(name, list(map(Path, paths)), owner, new)
        models = self._write_path.models
        samples = [sample for path in paths for sample in from_file(models, Path(path), now())]
        return self._ref(enrol(self._store, self._write_path.galleries, name, samples, new))

    def _enroll_object(
        self, name: str, paths: list[Path], owner: str | None, new: bool
    ) -> EntityRef:
        owner_id = None if owner is None else self._find(owner)
        if owner_id and self._store.entity_index[owner_id].kind != "person":
            raise BadInput(f"the owner {owner!r} is not a person")
        object_id = self._write_path.jobs.teacher.enrol(name, paths, owner_id, new)
        self._catch_up(job_kinds.RECOGNISE, job_kinds.TEXT_INDEX, job_kinds.RECONSIDER)
        return self._ref(object_id)

    def enroll_box(self, name: str, keyframe_id: str, box: Xyxy, *, new: bool = False) -> EntityRef:
        """Teach the object in a keyframe's box, which is given in fractions of the picture."""
        teacher = self._write_path.jobs.teacher
        object_id = teacher.enrol_box(checked_name(name), keyframe_id, box, new)
        self._catch_up(job_kinds.RECOGNISE, job_kinds.TEXT_INDEX, job_kinds.RECONSIDER)
        return self._ref(object_id)

    def rename(self, name_or_id: str, name: str) -> EntityRef:
        entity_id = self._find(name_or_id)
        corrections.rename(self._store, entity_id, name)
        return self._ref(entity_id)

    def unname(self, name_or_id: str, name: str) -> EntityRef:
        entity_id = self._find(name_or_id)
        corrections.unname(self._store, entity_id, name)
        return self._ref(entity_id)

    def relabel(self, name_or_id: str, label: str | None) -> EntityRef:
        from robomem.memory import relabelling

        entity_id = corrections.find_entity(self._store, name_or_id, by_label=True)
        if label is None:
            relabelling.dismiss(self._store, entity_id)
        else:
            relabelling.relabel(self._store, entity_id, label)
        self._catch_up(job_kinds.TEXT_INDEX)
        return self._ref(entity_id)

    def mend(
        self, record_id: str, text: str | None, speaker: str | None, english: str | None
    ) -> Hit:
        from robomem.memory import mending

        if text is None and speaker is None and english is None:
            raise BadInput("give the right words, the right speaker, or both")
        record_id, write_path = checked_text(record_id, "record id"), self._write_path
        text = None if text is None else checked_text(text, "text")
        english = None if english is None else checked_text(english, "English")
        speaker_id = None if speaker is None else self._find(speaker)
        mending.mend(
            self._store,
            write_path.indexer,
            write_path.galleries,
            record_id,
            text,
            speaker_id,
            english,
        )
        self._catch_up(job_kinds.SHOWING, job_kinds.FACTS, job_kinds.RECONSIDER)
        return Snapshot(self._store, self._zone).hit(mending.find_sentence(self._store, record_id))

    def merge(self, keep: str, other: str) -> EntityRef:
        keep_id = self._find(keep)
        corrections.merge(self._store, keep_id, self._find(other))
        self._write_path.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(keep_id)

    def split(self, name_or_id: str, *, keep_apart: bool = True) -> tuple[EntityRef, EntityRef]:
        """Undo a merge. Without `keep_apart`, the two may be suggested and merged again."""
        from robomem.consolidation.steps import redraw_after_split

        undone = corrections.split(self._store, self._find(name_or_id), veto=keep_apart)
        redraw_after_split(self._store, self._zone, (undone.into_id, undone.entity_id))
        self._write_path.jobs.run_all([job_kinds.RECONSIDER])
        return self._ref(undone.into_id), self._ref(undone.entity_id)

    def keep_apart(self, one: str, other: str) -> tuple[EntityRef, EntityRef]:
        from robomem.memory.merge_candidates import keep_apart

        one_id, other_id = self._find(one), self._find(other)
        keep_apart(self._store, one_id, other_id)
        return self._ref(one_id), self._ref(other_id)

    def reopen(self, one: str, other: str) -> tuple[EntityRef, EntityRef]:
        """Undo `keep_apart`, or the same effect of a split."""
        from robomem.memory.merge_candidates import reopen

        one_id, other_id = self._find(one), self._find(other)
        reopen(self._store, one_id, other_id)
        return self._ref(one_id), self._ref(other_id)

    def mark_answer(self, answer_id: str, is_right: bool | None) -> None:
        """Mark an answer right or wrong for training, or with None remove its mark."""
        from robomem.app.answer_marks import mark_answer

        mark_answer(self._store, answer_id, is_right)

    def retract(self, fact_id: str) -> Hit:
        fact = retraction.retract(self._store, checked_text(fact_id, "fact id"))
        return Snapshot(self._store, self._zone).hit(fact)

    def reinstate(self, fact_id: str) -> Hit:
        fact = retraction.reinstate(self._store, checked_text(fact_id, "fact id"))
        return Snapshot(self._store, self._zone).hit(fact)

    def _catch_up(self, *kinds: str) -> None:
        """Run the jobs that a correction queued, unless a process that ingests will run them."""
        from robomem.store.ingest_lock import ingest_lock

        # An endpoint takes seconds for each episode, so its captions are left to `learn`.
        describing = () if self._write_path.settings.llm_url else (job_kinds.CAPTION,)
        with suppress(MemoryBusy):
            # The lock is only tried, so that an ingest can start while the jobs run.
            with ingest_lock(self._store.folder, "a correction"):
                pass
            self._write_path.jobs.run_all([*kinds, *describing])

    def _find(self, name_or_id: str) -> str:
        return corrections.find_entity(self._store, name_or_id)

    def _ref(self, entity_id: str) -> EntityRef:
        return self._store.entity_index.ref(entity_id)
