"""Runs one pass of consolidation, in steps that are short enough to run during a recording."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Generator
from datetime import datetime, tzinfo

from robomem.consolidation import routines
from robomem.consolidation.coverage import thin_coverage
from robomem.consolidation.deduplication import merge_duplicates
from robomem.consolidation.disk_budget import DiskBudget
from robomem.consolidation.low_disk import DiskGuard
from robomem.consolidation.summariser import Summariser
from robomem.feedback.actions import learn_from_actions
from robomem.memory.facts.derived import is_derived, replace_derived
from robomem.memory.galleries import ThresholdsFor
from robomem.records.facts import Fact
from robomem.records.routines import ROUTINE_PREFIX
from robomem.records.summaries import Consolidation, Summary
from robomem.store.store import Store

log = logging.getLogger(__name__)

_STEP_SUMMARIES = 500
#: The size of the -shm file, which SQLite keeps beside the database.
_LOG_INDEX_BYTES = 2**16


def consolidate(
    store: Store,
    zone: tzinfo,
    now: datetime,
    budget_bytes: int | None,
    thresholds: ThresholdsFor,
    index: Callable[[], object],
    signals_secret: Callable[[str], bool],
) -> Generator[None, None, Consolidation]:
    """Consolidate the memory, yielding after each step. It is safe to stop after any step.

    `index` runs the pending `TEXT_INDEX` jobs.
    """
    steps = _steps(store, zone, now, budget_bytes, thresholds, index, signals_secret)
    while True:
        with store.disk.using_reserve():
            try:
                next(steps)
            except StopIteration as finished:
                return finished.value
        yield


def _steps(
    store: Store,
    zone: tzinfo,
    now: datetime,
    budget_bytes: int | None,
    thresholds: ThresholdsFor,
    index: Callable[[], object],
    signals_secret: Callable[[str], bool],
) -> Generator[None, None, Consolidation]:
    before, merged = store.space.size(), 0
    store.waiting_sound.expire()
    if budget_bytes is not None and before > budget_bytes and store.waiting_sound.clear():
        log.warning("the memory is over its budget, so waiting speech gets no second hearing")
    guard = DiskGuard(store, zone)
    yield from guard.make_room()
    for new_link in merge_duplicates(store, thresholds):
        merged += new_link is not None
        yield
    summariser = Summariser(store, zone, signals_secret)
    habits = 0
    if (yield from _summarise_while_there_is_room(store, summariser, now)):
        habits = yield from _derive_routines(store, zone)
        index()
        yield from thin_coverage(store, zone, now)
    store.outbox.drop_unsynced_deletions()
    budget = DiskBudget(store, zone, summariser, budget_bytes or 0, index)
    if budget_bytes is not None:
        yield from budget.enforce(now)
        index()
        store.disk.trim_reserve(budget_bytes - store.space.size() - _LOG_INDEX_BYTES)
    dropped = budget.dropped + Counter(keyframe=guard.dropped_keyframes)
    return Consolidation(
        summaries=len(summariser.written),
        habits=habits,
        merged=merged,
        dropped=dict(sorted(dropped.items())),
        packed=budget.packed,
        thinned=budget.thinned,
        bytes_before=before,
        bytes_after=store.space.size(),
        budget_bytes=budget_bytes,
        within_budget=budget_bytes is None or budget.is_met(),
    )


def _summarise_while_there_is_room(
    store: Store, summariser: Summariser, now: datetime
) -> Generator[None, None, bool]:
    """Summarise days until the disk is full, and return whether all were done.

    A later pass does any that are left.
    """
    days = summariser.summarise(now)
    while store.disk.headroom_bytes() > store.disk.min_headroom_bytes:
        if next(days, False) is False:
            return True
        yield
    log.warning("the disk is full, so summaries and routines wait for a later pass")
    return False


def redraw_after_split(store: Store, zone: tzinfo, entity_ids: Collection[str]) -> None:
    """Derive routines and action lessons again for entities that were wrongly merged."""
    members = {
        member for entity_id in entity_ids for member in store.entity_index.members(entity_id)
    }
    if store.select(Summary, about=members, limit=1):
        for _ in _derive_routines(store, zone, members):
            pass
    with store.transaction():
        for entity_id in entity_ids:
            learn_from_actions(store, entity_id)


def _derive_routines(
    store: Store, zone: tzinfo, about: set[str] | None = None
) -> Generator[None, None, int]:
    found = routines.RoutineMiner(store, zone)
    # Summaries are read in time order, so that the result does not depend on when each was written.
    for count, summary in enumerate(store.select(Summary)):
        if summary.origin == store.robot:
            found.read(summary)
        if count % _STEP_SUMMARIES == 0:
            yield
    facts = [f for f in found.facts() if about is None or not about.isdisjoint(f.mentions())]
    with store.transaction():
        before = [
            f for f in store.select(Fact, about=about) if is_derived(f, store, ROUTINE_PREFIX)
        ]
        new = replace_derived(store, facts, before)
    return sum(not fact.superseded_by for fact in new)
