"""Follows an erasure to what was made from it: episodes, summaries, facts, traces and tasks."""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from robomem.privacy.erasure.erased_records import DERIVED_TYPES, RECORD_ID, ErasedRecords
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.erasures import is_person
from robomem.records.facts import Fact, Source
from robomem.records.ids import ENTITY_TAG
from robomem.records.observations import (
    Note,
    Utterance,
)
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk


def follow_episodes(plan: ErasedRecords) -> None:
    for episode in plan.store.scan(Episode):
        parts = (*episode.observation_ids, *episode.keyframe_ids)
        if episode.id in plan.gone:
            continue
        if parts and plan.gone.issuperset(parts):
            plan.delete([episode])
        elif episode.id in plan.undescribed or (
            not plan.gone.isdisjoint(episode.keyframe_ids)
            or plan.refers_to_gone(episode.description or "")
        ):
            plan.undescribed.add(episode.id)
            plan.amended[episode.id] = episode.undescribed()


def follow_summaries(plan: ErasedRecords, people: set[str]) -> None:
    """Erase or scrub each interval of a summary, as the observations behind it would be."""
    for stored in plan.store.scan(Summary):
        summary = cast(Summary, plan.amended.get(stored.id, stored))
        if summary.id in plan.gone or summary.entity_id in plan.gone:
            plan.delete([summary])
            continue
        is_named = not people.isdisjoint(summary.named_ids)
        intervals = []
        for interval in summary.intervals():
            spot, text = (
                plan.without_name_in_location(summary, interval.spot),
                interval.spot.text,
            )
            if text and spot.sort == "described":
                if is_named or plan.refers_to_gone(text):
                    continue
            elif text and spot.sort == "said":
                spot = plan.names.scrub_speech(summary, spot)
            elif text and plan.names.scrub(summary, text) != text:
                continue
            intervals.append(interval._replace(spot=spot))
        plan.keep_intervals(summary, intervals)
        if summary.id not in plan.gone and plan.refers_to_gone(summary.text):
            plan.amended[summary.id] = replace(summary.with_intervals(intervals), text="")


def follow_derived(plan: ErasedRecords) -> None:
    stored = [fact for fact in plan.store.scan(Fact) if fact.id not in plan.gone]
    facts = [without_false_tags(plan, fact) for fact in stored]
    plan.delete([fact for fact in facts if _mentions_erased(plan, fact)])
    references: list[tuple[Record, set[str | None]]] = []
    for record in plan.store.scan(*DERIVED_TYPES):
        if isinstance(record, TrackChunk):  # It refers to nothing, and a span only cuts it.
            continue
        own = replace(record, parent_id=None, answer_ids=()) if isinstance(record, Task) else record
        texts = set(_texts(msgspec.to_builtins(replace(own, origin=""))))
        ids = {*record.mentions(), *RECORD_ID.findall("\n".join(texts))}
        # An amended record counts like an erased one, since a trace quotes its evidence as it
        # was before the name was scrubbed.
        if not (plan.amended.keys().isdisjoint(ids) and plan.gone.isdisjoint(ids)) or any(
            map(plan.names.mentions_in, texts)
        ):
            plan.delete([record])
        references.append((record, ids))
    count = -1
    while count != len(plan.gone):  # Repeat, since a trace cites a fact, which cites a summary.
        count = len(plan.gone)
        plan.delete(record for record, ids in references if not plan.gone.isdisjoint(ids))
        for fact in facts:
            if fact.id not in plan.gone:
                _prune_sources(plan, fact)


def _source_turns(plan: ErasedRecords, fact: Fact) -> list[Utterance | Note]:
    records = plan.store.get_many(source.observation_id for source in fact.sources)
    return [record for record in records if isinstance(record, Utterance | Note)]


def without_false_tags(plan: ErasedRecords, fact: Fact) -> Fact:
    """Return the fact without wrong tags for the erased people.

    For example, a fact from "the test is on 4 May" may have tagged the person May, and gets the
    plain word back.
    """
    entities = filter(None, (fact.subject_id, *fact.object_ids))
    if not (people := {i for i in entities if i in plan.gone and is_person(i)}):
        return fact
    heard, names = _source_turns(plan, fact), plan.names
    words = [word for each in heard for word in names.spellings_in(each.text)]
    if not words or any(e.id in plan.gone or names.mentions_in(e.text) for e in heard):
        return fact

    def untagged(tagged: str) -> str:
        return ENTITY_TAG.sub(lambda tag: words[0] if tag[1] in people else tag[0], tagged)

    text = untagged(fact.text)
    # Keep the fact as it is if the word now reads as a name: the tag was right, as for "she" in
    # "she is due in May".
    if names.mentions_in(text):
        return fact
    plan.amended[fact.id] = mended = replace(
        fact,
        text=text,
        subject=fact.subject and untagged(fact.subject),
        value=fact.value and untagged(fact.value),
        when=fact.when and untagged(fact.when),
        value_id=None if fact.value_id in people else fact.value_id,
        subject_id=None if fact.subject_id in people else fact.subject_id,
        object_ids=tuple(i for i in fact.object_ids if i not in people),
    )
    return mended


def _mentions_erased(plan: ErasedRecords, fact: Fact) -> bool:
    """Return whether the fact mentions the erased people.

    A name in it is judged by how it was used in the fact's sources.
    """
    if not plan.gone.isdisjoint(RECORD_ID.findall(fact.text)):
        return True
    if not plan.names.spellings_in(fact.text):
        return False
    heard = [each for each in _source_turns(plan, fact) if plan.names.spellings_in(each.text)]
    if heard:
        return any(each.id in plan.names.naming for each in heard)
    return plan.names.scrub(fact, fact.text) != fact.text


def _prune_sources(plan: ErasedRecords, fact: Fact) -> None:
    """Drop the fact's erased sources.

    If the first source is erased, delete the whole fact, since the fact uses its wording.
    """
    sources = tuple(filter(partial(_source_survives, plan), fact.sources))
    cited = fact.mentions() if not sources else (fact.subject_id, *fact.object_ids)
    if sources[:1] != fact.sources[:1] or not plan.gone.isdisjoint(cited):
        plan.delete([fact])
    elif sources != fact.sources:
        plan.amended[fact.id] = replace(fact.with_sources(sources), time=fact.time)


def _source_survives(plan: ErasedRecords, source: Source) -> bool:
    ids = (source.observation_id, source.summary_id, source.teller_id, *source.context_ids)
    return (
        plan.gone.isdisjoint(ids)
        and source.observation_id not in plan.undescribed
        and not (plan.span and plan.span.overlaps(source.time, source.time))
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
