"""Erases a person, an object, a sentence or a span of time, with all that was derived from them.

Each erasure is planned first. The plan is both what a dry run shows and what is carried out.
"""

import logging
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from robomem.memory.mending import find_sentence, restore_from_later_words
from robomem.privacy.erasure.cascade import Cascade
from robomem.privacy.erasure.forgotten_names import alias_ids, namesakes
from robomem.privacy.erasure.name_scrubbing import Choices
from robomem.privacy.erasure.preview import entity_summary, sentence_summary, span_summary
from robomem.privacy.erasure.scrubbing import updated_records, write_updates
from robomem.privacy.erasure.word_sense import LoadModel, WordSense
from robomem.records.base import Record
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Link, Name
from robomem.records.erasures import Erasure, is_person
from robomem.records.errors import BadInput
from robomem.records.ids import make_id
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.reports import ErasureSummary, ForgetSummary, SpanSummary
from robomem.records.times import now
from robomem.store.peers import note_unsent_erasures
from robomem.store.scope import Scope
from robomem.store.store import Store

log = logging.getLogger(__name__)

_IDS_PER_TOMBSTONE = 2000
#: Ids with these prefixes go together into the first tombstone, since another robot needs them all
#: to find its copies of the other erased records.
_IDENTITY = ("person_", "object_", "link_", "name_", "vote_", "alias_")


class _Plan(NamedTuple):
    cascade: Cascade
    updated: dict[str, Record]
    summary: ForgetSummary


class Forgetter:
    """Forgets people and objects. Call `Store.purge` afterwards, to remove the bytes."""

    def __init__(self, store: Store, load_model: LoadModel = lambda: None):
        self._store = store
        self._load_model = load_model
        #: The latest dry run: its request, the state of the store, and its plan.
        self._previewed: tuple[object, _Plan] | None = None

    def forget(
        self,
        entity_id: str,
        choices: Choices | None = None,
        *,
        dry_run: bool = False,
        plan_id: str | None = None,
    ) -> ForgetSummary:
        """Erase a person or an object, or with `dry_run` only describe the erasure.

        Given a dry run's `plan_id`, raise `BadInput` if the erasure would now affect others
        differently.
        """
        store, choices, sense = self._store, choices or Choices(), WordSense(self._load_model)

        def state() -> object:
            return entity_id, choices, store.sequence, store.rollbacks

        planned_for, previewed, self._previewed = state(), self._previewed, None
        if previewed and previewed[0] == planned_for:
            plan = previewed[1]
        else:  # Plan before locking the store, since the model is slow.
            plan = _plan(store, entity_id, sense, choices)
        if dry_run:
            self._previewed = planned_for, plan
            return replace(plan.summary, dry_run=True)
        with store.transaction():
            if state() != planned_for:
                plan = _plan(store, entity_id, sense, choices)
            if plan_id not in (None, plan.summary.plan_id):
                raise BadInput("the memory has changed since the preview, so nothing was erased")
            tombstones = _tombstones(store, _listed_ids(plan.cascade), _blank())
            _carry_out(store, plan.cascade, tombstones, plan.updated)
            note_unsent_erasures(store, tombstones[0].id)
        return plan.summary


def _plan(store: Store, entity_id: str, sense: WordSense, choices: Choices) -> _Plan:
    entity_index = store.entity_index
    if entity_index.get(entity_id) is None:
        raise BadInput(f"{entity_id} is erased already")
    if entity_index[entity_id].kind == "place":
        raise BadInput(
            f"{entity_index.display(entity_id)} is a place; forget takes people and objects"
        )
    cascade = Cascade(store, sense, choices)
    cascade.add_group(entity_id)
    cascade.follow(by_name=True)
    if both := choices.also & choices.keep:
        raise BadInput(f"{min(both)} cannot be both erased and kept")
    if unknown := (choices.also | choices.keep) - cascade.names.judged:
        raise BadInput(f"{min(unknown)} is not a record that names them or is in doubt")
    updated = updated_records(store, cascade)
    return _Plan(cascade, updated, entity_summary(store, entity_id, cascade, updated))


def forget_between(
    store: Store, since: datetime | None, until: datetime | None, *, dry_run: bool = False
) -> SpanSummary:
    """Erase a span of time.

    With no `until`, it runs to now, or to the last record if that is later. Call `Store.purge`
    afterwards.
    """
    if since is None and until is None:
        raise BadInput("say whom to forget, or from when or until when")
    if since is not None and until is not None and until < since:
        raise BadInput(f"the span ends at {until.isoformat()}, before it starts")
    with nullcontext() if dry_run else store.transaction():
        present = max(filter(None, (now(), store.latest_time(*OBSERVATION_TYPES))))
        if since is not None and present < since:
            raise BadInput(f"{since.isoformat()} is yet to come; `robomem pause` stops recording")
        until = min(until or present, present)
        span = replace(_blank(), since=since, until=until)
        cascade = Cascade(store, WordSense())
        cascade.add_span(span)
        cascade.follow(by_name=False)
        updated = updated_records(store, cascade)
        summary = span_summary(store, since, until, cascade, updated)
        if not dry_run:
            _carry_out(store, cascade, _tombstones(store, cascade.gone, span), updated)
    return replace(summary, dry_run=dry_run)


def forget_sentence(store: Store, record_id: str, *, dry_run: bool = False) -> ErasureSummary:
    """Erase one utterance or note. Call `Store.purge` afterwards."""
    with nullcontext() if dry_run else store.transaction():
        cascade = Cascade(store, WordSense())
        cascade.add_sentence(find_sentence(store, record_id))
        cascade.follow(by_name=False)
        updated = updated_records(store, cascade)
        summary = sentence_summary(store, cascade, updated)
        if not dry_run:
            _carry_out(store, cascade, _tombstones(store, cascade.gone, _blank()), updated)
            for name in (each for each in cascade.deleted.values() if isinstance(each, Name)):
                if store.entity_index.get(name.entity_id):
                    restore_from_later_words(store, name)
    return replace(summary, dry_run=dry_run)


def expire(store: Store, entity_ids: Collection[str]) -> None:
    """Erase these strangers in one transaction. Call `Store.purge` afterwards."""
    with store.transaction():
        cascade = Cascade(store, WordSense())
        for entity_id in entity_ids:
            cascade.add_group(entity_id)
        cascade.follow(by_name=False)
        _carry_out(
            store, cascade, _tombstones(store, cascade.gone, replace(_blank(), reason="expiry"))
        )


def sense_for(records: Iterable[Record], load_model: LoadModel) -> WordSense:
    """Return the `WordSense` that `apply` needs for the tombstones among these records.

    It may load a model, so call it outside a transaction.
    """
    sense = WordSense(load_model)
    erasures = (record for record in records if isinstance(record, Erasure))
    if any(_is_personal(erasure) and any(map(is_person, erasure.erased)) for erasure in erasures):
        sense.load()
    return sense


def _is_personal(erasure: Erasure) -> bool:
    """Return whether the erasure applies to a person everywhere.

    Expiry and the erasure of a time span do not, as another robot may still know the person.
    """
    return erasure.reason != "expiry" and erasure.until is None


def apply(store: Store, erasure: Erasure, sense: WordSense | None = None) -> None:
    """Store another memory's tombstone, and erase the local copies of what it covers.

    Call `Store.purge` afterwards.
    """
    with store.transaction():
        held = store.get_many(erasure.erased)
        unlinked = _unlinked_namesakes(store, erasure)
        if not (
            held or unlinked or erasure.until or store.count(Scope(ALL_TYPES, about=erasure.erased))
        ):
            store.put(erasure)
            return
        is_personal = _is_personal(erasure)
        cascade = Cascade(store, sense or WordSense())
        cascade.add_ids(erasure.erased)
        # Delete the erased merge links first, so that they are not followed. If the other memory
        # erased a link but only one of its two entities, a user had split them.
        store.delete(*(record.id for record in held if isinstance(record, Link)))
        for entity_id in (*erasure.erased, *unlinked) if is_personal else ():
            if is_person(entity_id) or entity_id.startswith("object_"):
                cascade.add_group(entity_id)
        if span := erasure.passed():
            cascade.add_span(span)
        cascade.follow(by_name=is_personal)
        for record, *_ in cascade.names.doubts if is_personal else ():
            log.warning("%s may name someone who was forgotten, and was kept", record.id)
        listed = _listed_ids(cascade).difference(erasure.erased)
        more = {record_id for record_id in listed if not store.is_erased(record_id)}
        like = erasure if erasure.until or erasure.reason == "expiry" else None
        like = like or replace(erasure, reason="consequence")
        _carry_out(store, cascade, [erasure, *(_tombstones(store, more, like) if more else ())])


def _unlinked_namesakes(store: Store, erasure: Erasure) -> list[str]:
    """Return the local people whose name shows that they are the erased person.

    Log a warning for those who only may be. Only names that this robot learnt count, as other
    robots' may be newer.
    """
    if erasure.reason != "user" or erasure.until or not any(map(is_person, erasure.erased)):
        return []
    own = (name for name in store.select(Name) if name.origin == store.robot)
    same, alike = namesakes(store, erasure, own)
    for person_id in alike:
        log.warning(
            "%s has the name of someone forgotten on %r; if they are the same, forget them here",
            person_id,
            erasure.origin,
        )
    return same


def _blank() -> Erasure:
    return Erasure(id="", time=now(), erased=())


def _tombstones(store: Store, gone: Collection[str], like: Erasure) -> list[Erasure]:
    ids = sorted(gone, key=lambda record_id: (not record_id.startswith(_IDENTITY), record_id))
    parts = [tuple(ids[i : i + _IDS_PER_TOMBSTONE]) for i in range(0, len(ids), _IDS_PER_TOMBSTONE)]
    return [
        replace(
            like,
            id=make_id("erasure", store.robot, part, like.since, like.until),
            origin=store.robot,
            erased=part,
        )
        for part in parts or [()]
    ]


def _listed_ids(cascade: Cascade) -> set[str]:
    return cascade.gone | alias_ids(cascade.names.forms)


def _carry_out(
    store: Store,
    cascade: Cascade,
    tombstones: list[Erasure],
    updated: dict[str, Record] | None = None,
) -> None:
    updated = updated_records(store, cascade) if updated is None else updated
    store.delete(*cascade.deleted)
    store.put(*tombstones)
    write_updates(store, cascade, updated)
