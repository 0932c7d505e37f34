"""Moves a memory to other embedding models, by embedding its stored evidence again."""

from msgspec.structs import replace

from robomem.app.ingestion import gallery_samples
from robomem.app.models import EMBEDDING_ROLES, Models, pin_name
from robomem.app.progress import progress_bar
from robomem.app.settings import Settings
from robomem.memory import job_kinds
from robomem.memory.galleries import sample_from
from robomem.records.entities import Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.reports import ReindexSummary
from robomem.store.search.index_text import SEARCHABLE_TYPES
from robomem.store.store import Store

_ROLE_OF = {"face": "faces", "voice": "voices", "appearance": "appearance", "crop": "appearance"}


def reindex(store: Store, settings: Settings, progress: bool) -> ReindexSummary:
    """Replace the gallery vectors in one transaction, and queue jobs for the search vectors."""
    models = Models(replace(settings, fall_back=False))
    pinned = {role: name for role in EMBEDDING_ROLES if (name := store.meta(pin_name(role)))}
    wanted = {role: models.name(role) for role in pinned}
    stored = list(store.scan(Sample))
    stale = [s for s in stored if s.embedding.model != wanted.get(_ROLE_OF[s.modality])]
    fresh = _embed_again(store, models, stored, {s.id for s in stale}, progress)

    with store.transaction():
        store.delete(*(sample.id for sample in stale))
        store.put(*fresh)
        store.set_meta("model_set", settings.model_set or "default")
        for role, name in wanted.items():
            store.set_meta(pin_name(role), name)
        if wanted.get("text") != pinned.get("text"):
            store.vectors.drop_model(pinned["text"])
            for record in store.scan(*SEARCHABLE_TYPES):
                store.jobs.add(job_kinds.TEXT_INDEX, record.id)
        if wanted.get("image_text") != pinned.get("image_text"):
            store.vectors.drop_model(pinned["image_text"])
            _queue_images(store)

    entity_index = store.entity_index
    remaining = {(entity_index.canonical(s.entity_id), s.modality) for s in store.scan(Sample)}
    lost = {(entity_index.canonical(s.entity_id), s.modality) for s in stale} - remaining
    people = sorted({entity_id for entity_id, modality in lost if modality != "appearance"})
    return ReindexSummary(
        models=wanted, samples=len(fresh), enroll_again=tuple(map(entity_index.ref, people))
    )


def _embed_again(
    store: Store, models: Models, stored: list[Sample], stale_ids: set[str], progress: bool
) -> list[Sample]:
    """Embed the evidence that has no current sample, even if an earlier model rejected it."""
    up_to_date = {sample.evidence_id for sample in stored if sample.id not in stale_ids}
    enrolled = {sample.evidence_id for sample in stored if sample.enrolled}
    due = [e for e in store.scan(Evidence) if e.kind in _ROLE_OF and e.id not in up_to_date]
    fresh = []
    with progress_bar(progress, "embedding", len(due), "files") as bar:
        for evidence in due:
            data = store.files.read(evidence)
            if data and (gallery_sample := gallery_samples.from_evidence(models, evidence, data)):
                sample = sample_from(
                    evidence.entity_ids[0], gallery_sample, evidence.id in enrolled
                )
                fresh.append(replace(sample, evidence_id=evidence.id))
            bar.update()
    return fresh


def _queue_images(store: Store) -> None:
    for evidence in store.scan(Evidence):
        if evidence.kind in ("keyframe", "crop"):
            store.jobs.add(job_kinds.IMAGE_VECTOR, evidence.id)
    for episode in store.scan(Episode):
        if episode.keyframe_ids:
            store.jobs.add(job_kinds.SCENE_VECTOR, episode.id)
