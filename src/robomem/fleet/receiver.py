"""Applies the other robots' shared records to the local store."""

import logging
from collections.abc import Callable, Sequence

from robomem.fleet.identity_matching import IdentityMatcher
from robomem.memory import job_kinds
from robomem.privacy.erasure import forgetting
from robomem.privacy.erasure.forgotten_names import namesakes
from robomem.privacy.erasure.word_sense import LoadModel, WordSense
from robomem.records.base import Record
from robomem.records.entities import Entity, Link, Name, Sample
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.sharing import PeerChanges, entities_in
from robomem.store.peers import known_peers, note_peer, note_unsent_erasures, unsent_erasures
from robomem.store.search.index_text import index_text
from robomem.store.store import Store

log = logging.getLogger(__name__)

_RECONCILE_BATCH = 50


class Receiver:
    """Applies the changes that `Feed` pulls from other robots. It implements `RecordReceiver`.

    A model is run here only to apply an erasure. Other work that needs a model is queued as jobs.
    """

    def __init__(
        self,
        store: Store,
        identities: IdentityMatcher,
        on_erasure: Callable[[Erasure], object],
        load_model: LoadModel,
    ):
        """`on_erasure` is called to clear any data that is held outside the store."""
        self._store = store
        self._identities = identities
        self._on_erasure = on_erasure
        self._has_erased = False
        self._load_model = load_model
        self._sense = WordSense()

    def register_peer(self, robot: str) -> None:
        store = self._store
        if robot == store.robot and store.robot not in known_peers(store):
            log.warning(
                "another memory in Neo4j is also called %r, and counts as this robot's own past;"
                " if it is another robot's, give each its own `robot` setting",
                store.robot,
            )
        note_peer(store, robot)

    def prepare(self, changes: PeerChanges) -> None:
        self._sense = forgetting.sense_for(changes.records, self._load_model)

    def apply(self, changes: PeerChanges) -> int:
        records = self._acceptable_records(changes)
        # Apply erasures before removals, because an erasure cascades through links and names.
        changed = sum(self._erase(record) for record in records if isinstance(record, Erasure))
        changed += self._put([record for record in records if not isinstance(record, Erasure)])
        changed += self._follow_late_links([r for r in records if isinstance(r, Link)])
        changed += self._follow_late_names([r for r in records if isinstance(r, Name)])
        return changed + self._remove(changes.removed)

    def revert(self, records: Sequence[Record]) -> None:
        waiting = self._store.outbox.waiting(record.id for record in records)
        self._put([record for record in records if record.id not in waiting])

    def finish_pull(self) -> None:
        """Match identities, and purge erased data from the disk.

        Matching waits for the last page, because any page may hold a split that forbids a merge.
        """
        store = self._store
        note_unsent_erasures(store)
        while store.jobs.due(job_kinds.RECONCILE, 1):
            with store.transaction():
                jobs = store.jobs.due(job_kinds.RECONCILE, _RECONCILE_BATCH)
                for job in jobs:
                    self._identities.reconcile(job.record_id)
                store.jobs.finish(jobs)
        if self._has_erased:
            self._has_erased = False
            store.finish_purge()

    def _acceptable_records(self, changes: PeerChanges) -> list[Record]:
        """Return the records to apply, leaving out changes to this robot's own records.

        Such a change is accepted if another memory with this robot's name sent it, and the record
        has no unsent change here.
        """
        store = self._store
        own = {record.id for record in changes.records if record.origin == store.robot}
        waiting = store.outbox.waiting(own)
        return [
            record
            for record in changes.records
            if record.id not in own
            or (record.id not in waiting and changes.sender == store.robot)
            # Accept an entity that was lost by restoring a backup, as the sender's records need it.
            or (isinstance(record, Entity) and store.get(record.id) is None)
        ]

    def _erase(self, erasure: Erasure) -> bool:
        if self._store.get(erasure.id) is not None:
            return False
        forgetting.apply(self._store, erasure, self._sense)
        self._store.outbox.unmark([erasure.id])
        self._on_erasure(erasure)
        self._has_erased = True
        return True

    def _put(self, records: Sequence[Record]) -> int:
        store, changed = self._store, []
        for record in sorted(records, key=lambda record: not isinstance(record, Entity)):
            # Skip a record whose entity is missing: both are erased, or both will be sent later.
            if all(map(store.entity_index.get, entities_in(record))):
                previous = store.get(record.id)
                if store.put(record):
                    changed.append((previous, record))
        store.outbox.unmark(record.id for _, record in changed)
        # Follow up only now, because indexing a fact needs the names that were stored above.
        for previous, record in changed:
            self._follow_up(record, previous)
        return len(changed)

    def _follow_up(self, record: Record, previous: Record | None) -> None:
        store = self._store
        if isinstance(record, Name | Sample):
            store.jobs.add(job_kinds.RECONCILE, record.entity_id)
        elif isinstance(record, Link):
            for entity_id in (record.entity_id, record.into_id):
                self._reconsider(entity_id)
        elif isinstance(record, Fact) and getattr(previous, "text", None) != record.text:
            store.words.set(record.id, index_text(record, store.entity_index) or "")
            store.jobs.add(job_kinds.TEXT_INDEX, record.id)
            self._reconsider(record.subject_id or record.teller_id)

    def _reconsider(self, entity_id: str | None) -> None:
        """Queue a review of the entity's facts, but only if this robot made some of them.

        A review cannot change other robots' facts.
        """
        store = self._store
        if entity_id and any(
            fact.origin == store.robot
            for fact in store.select(Fact, about=store.entity_index.members(entity_id))
        ):
            store.jobs.add(job_kinds.RECONSIDER, entity_id)

    def _follow_late_links(self, links: Sequence[Link]) -> int:
        """Erase any entity that another robot has linked to an already erased one."""
        store, undone = self._store, {link.undoes for link in links}
        changed = 0
        for link in links:
            ends = (link.entity_id, link.into_id)
            left = tuple(end for end in ends if not store.is_erased(end))
            # Skip a link that was itself erased while one of its ends was not: that shows that a
            # split had already undone the link.
            if len(left) != 1 or link.retracted or link.id in undone or store.is_erased(link.id):
                continue
            for cause in store.select(Erasure, about=ends):
                if cause.until is None and cause.reason != "expiry":
                    changed += self._erase_also(left, cause)
                    break
        return changed

    def _follow_late_names(self, names: Sequence[Name]) -> int:
        """Erase anyone whose name in another robot's log is that of a person forgotten here.

        Only erasures that have not yet been sent to Neo4j are extended in this way.
        """
        store = self._store
        return sum(
            self._erase_also(tuple(namesakes(store, cause, names)[0]), cause)
            for cause in (store.get_many(unsent_erasures(store), Erasure) if names else ())
        )

    def _erase_also(self, ids: tuple[str, ...], cause: Erasure) -> bool:
        if ids:
            erasure_id = make_id("erasure", self._store.robot, ids)
            also = Erasure(id=erasure_id, time=cause.time, erased=ids, reason="consequence")
            forgetting.apply(self._store, also, self._sense)
            self._has_erased = True
        return bool(ids)

    def _remove(self, removed: dict[str, str]) -> int:
        store = self._store
        waiting = store.outbox.waiting(removed)
        gone = [
            record
            for record in store.get_many(removed)
            if record.origin == removed[record.id]
            and not (record.origin == store.robot and record.id in waiting)
        ]
        store.delete(*(record.id for record in gone))
        store.outbox.unmark(record.id for record in gone)
        for fact in (record for record in gone if isinstance(record, Fact)):
            self._reconsider(fact.subject_id or fact.teller_id)
        return len(gone)
