"""Unlearns facts, so that the background job learns them afresh from their observations."""

from collections import defaultdict

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.facts.related import fact_id
from robomem.records.base import Record
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Name, Sample
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance
from robomem.records.summaries import Pin
from robomem.store.store import Store


def is_corrected(store: Store, fact: Fact) -> bool:
    """Return whether a user or a planner pinned, retracted or checked the fact."""
    return bool(fact.checks or store.select(Pin, about=[fact.id], limit=1))


def is_of_taught_object(store: Store, fact: Fact) -> bool:
    """Return whether the fact says who owns an object that was shown. Words alone do not."""
    shown = store.select(Sample, about=[fact.value_id or ""]) if fact.predicate == "owns" else ()
    return any(sample.enrolled for sample in shown)


def unlearn(store: Store, fact: Fact) -> None:
    """Delete a fact, and queue its observations. What it superseded gets its successor."""
    about = store.entity_index.members(fact.subject_id) if fact.subject_id else None
    for earlier in store.select(Fact, about=about, until=fact.last_told):
        if earlier.superseded_by == fact.id and earlier.origin == store.robot:
            ending = {"superseded_by": fact.superseded_by, "valid_until": fact.valid_until}
            store.put(replace(earlier, **ending))
    store.delete(fact.id)
    if fact.subject_id:
        store.jobs.add(job_kinds.RECONSIDER, fact.subject_id)
    for source in fact.sources:
        store.jobs.add(job_kinds.FACTS, source.observation_id)


def unlearn_observation(store: Store, observation_id: str) -> None:
    """Take an observation whose words have changed out of every fact that rests on it.

    A fact that a user or a planner corrected stays as it is.
    """
    entity_ids: set[str | None] = set()
    for cited in store.select(Fact, about=[observation_id]):
        fact = store.get(cited.id, Fact)  # Unlearning one fact may change another.
        if fact is None or fact.origin != store.robot or is_corrected(store, fact):
            continue
        if not fact.sources or fact.id != fact_id(fact):  # Upkeep derives these afresh.
            continue
        stale = [s for s in fact.sources if observation_id in (s.observation_id, *s.context_ids)]
        # A fact has the wording and the id of its first source, so it goes with that.
        if fact.sources[0] in stale:
            unlearn(store, fact)
            entity_ids.update((fact.subject_id, *fact.object_ids))
            continue
        store.put(fact.with_sources(tuple(s for s in fact.sources if s not in stale)))
        for source in stale:
            store.jobs.add(job_kinds.FACTS, source.observation_id)
    for entity_id in filter(None, entity_ids):
        _drop_if_only_spoken_of(store, entity_id)


def queue_relearning(store: Store) -> None:
    """Unlearn every fact that can be learnt again, and queue all that was said or noted.

    A fact stays if it was corrected, if it superseded one that stays, or if any of its observations
    is gone.
    """
    with store.transaction():
        facts = [fact for fact in store.select(Fact) if fact.origin == store.robot]
        going = {fact.id: fact for fact in facts if _can_be_relearnt(store, fact)}
        staying = [fact for fact in facts if fact.id not in going]
        predecessors = defaultdict(list)
        for fact in facts:
            predecessors[fact.superseded_by].append(fact.id)
        while staying:
            fact = staying.pop()
            links = [fact.superseded_by, fact.own_successor_id, fact.duplicate_of]
            # A fact with no predicate could not supersede them again.
            links += () if fact.predicate else predecessors[fact.id]
            staying += (going.pop(link) for link in links if link in going)
        store.delete(*going)
        for entity_id in {
            i for fact in going.values() for i in (fact.subject_id, *fact.object_ids)
        }:
            if entity_id and entity_id.startswith("object_"):
                _drop_if_only_spoken_of(store, entity_id)
        for record in store.scan(Utterance, Note, Episode):
            if record.origin == store.robot and (kind := _job_to_learn_from(record)):
                store.jobs.add(kind, record.id)


def _job_to_learn_from(record: Record) -> str | None:
    if not isinstance(record, Episode) or record.caption_length:
        return job_kinds.FACTS
    # The unchecked caption of an earlier release is replaced.
    return job_kinds.CAPTION if record.is_captioned else None


def _can_be_relearnt(store: Store, fact: Fact) -> bool:
    ids = {source.observation_id for source in fact.sources}
    is_told = bool(ids) and fact.id == fact_id(fact)
    if is_of_taught_object(store, fact):
        return False
    return is_told and len(store.get_many(ids)) == len(ids) and not is_corrected(store, fact)


def _drop_if_only_spoken_of(store: Store, entity_id: str) -> None:
    """Delete an entity that only deleted facts were about. A true one is then made again."""
    entity = store.entity_index.get(entity_id)
    if entity is None or entity.origin != store.robot:
        return
    about = store.select(*ALL_TYPES, about=[entity_id])
    names = [record for record in about if isinstance(record, Name)]
    spoken = [record for record in about if isinstance(record, Utterance | Note)]
    is_guessed = bool(names) and all(name.source == "guessed" for name in names)
    has_spoken = any(getattr(turn, "speaker_id", None) == entity_id for turn in spoken)
    if is_guessed and not has_spoken and len(names) + len(spoken) == len(about):
        for turn in spoken:
            store.put(replace(turn, named_ids=tuple(i for i in turn.named_ids if i != entity_id)))
        store.delete(entity_id, *(name.id for name in names))
