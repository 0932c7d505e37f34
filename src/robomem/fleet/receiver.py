"""Takes the other robots' shared records into the store."""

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
from robomem.records.sharing import Delivery, entities_in
from robomem.store.peers import known_peers, note_peer, note_untold, untold
from robomem.store.search.index_text import index_text
from robomem.store.store import Store

log = logging.getLogger(__name__)

_RECONCILED_AT_ONCE = 50


class Receiver:
    """Only an erasure runs a model here. All else that needs one is left to background jobs."""

    def __init__(
        self,
        store: Store,
        identities: IdentityMatcher,
        on_erasure: Callable[[Erasure], object],
        load_model: LoadModel,
    ):
        """`on_erasure` clears what lies outside the store."""
        self._store = store
        self._identities = identities
        self._on_erasure = on_erasure
        self._has_erased = False
        self._load_model = load_model
        self._sense = WordSense()

    def meet(self, robot: str) -> None:
        store = self._store
        if robot == store.robot and store.robot not in known_peers(store):
            log.warning(
                "another memory in Neo4j is also called %r, and counts as this robot's own past;"
                " if it is another robot's, give each its own `robot` setting",
                store.robot,
            )
        note_peer(store, robot)

    def prepare(self, delivery: Delivery) -> None:
        self._sense = forgetting.sense_for(delivery.records, self._load_model)

    def take(self, delivery: Delivery) -> int:
        records = self._not_ours_to_say(delivery)
        # An erasure is followed through links and names, so it comes before any removal.
        changed = sum(self._erase(record) for record in records if isinstance(record, Erasure))
        changed += self._keep([record for record in records if not isinstance(record, Erasure)])
        changed += self._follow_late_links([r for r in records if isinstance(r, Link)])
        changed += self._follow_late_names([r for r in records if isinstance(r, Name)])
        return changed + self._remove(delivery.removed)

    def revert(self, records: Sequence[Record]) -> None:
        waiting = self._store.outbox.waiting(record.id for record in records)
        self._keep([record for record in records if record.id not in waiting])

    def settle(self) -> None:
        """Only now, since a later page may have held the split that forbids a link."""
        store = self._store
        note_untold(store)
        while store.jobs.due(job_kinds.RECONCILE, 1):
            with store.transaction():
                jobs = store.jobs.due(job_kinds.RECONCILE, _RECONCILED_AT_ONCE)
                for job in jobs:
                    self._identities.reconcile(job.record_id)
                store.jobs.finish(jobs)
        if self._has_erased:
            self._has_erased = False
            store.finish_purge()

    def _not_ours_to_say(self, delivery: Delivery) -> list[Record]:
        """Of this robot's own records, only another of its memories may know better."""
        store = self._store
        own = {record.id for record in delivery.records if record.origin == store.robot}
        waiting = store.outbox.waiting(own)
        return [
            record
            for record in delivery.records
            if record.id not in own
            or (record.id not in waiting and delivery.sender == store.robot)
            # One that was made after a backup, and that the sender's records refer to.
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

    def _keep(self, records: Sequence[Record]) -> int:
        store, changed = self._store, []
        for record in sorted(records, key=lambda record: not isinstance(record, Entity)):
            # Its entity is erased, or has yet to be sent, and then so has the record.
            if all(map(store.entity_index.get, entities_in(record))):
                held = store.get(record.id)
                if store.put(record):
                    changed.append((held, record))
        store.outbox.unmark(record.id for _, record in changed)
        for held, record in changed:  # now that the names are there
            self._follow_up(record, held)
        return len(changed)

    def _follow_up(self, record: Record, held: Record | None) -> None:
        store = self._store
        if isinstance(record, Name | Sample):
            store.jobs.add(job_kinds.RECONCILE, record.entity_id)
        elif isinstance(record, Link):
            for entity_id in (record.entity_id, record.into_id):
                self._reconsider(entity_id)
        elif isinstance(record, Fact) and getattr(held, "text", None) != record.text:
            store.words.set(record.id, index_text(record, store.entity_index) or "")
            store.jobs.add(job_kinds.TEXT_INDEX, record.id)
            self._reconsider(record.subject_id or record.teller_id)

    def _reconsider(self, entity_id: str | None) -> None:
        """Only this robot's own facts can be changed by it."""
        store = self._store
        if entity_id and any(
            fact.origin == store.robot
            for fact in store.select(Fact, about=store.entity_index.members(entity_id))
        ):
            store.jobs.add(job_kinds.RECONSIDER, entity_id)

    def _follow_late_links(self, links: Sequence[Link]) -> int:
        """Whom another robot had found to be an erased person is erased too."""
        store, undone = self._store, {link.undoes for link in links}
        changed = 0
        for link in links:
            ends = (link.entity_id, link.into_id)
            left = tuple(end for end in ends if not store.is_erased(end))
            # A link that went with one end alone had been undone by a split.
            if len(left) != 1 or link.retracted or link.id in undone or store.is_erased(link.id):
                continue
            for cause in store.select(Erasure, about=ends):
                if cause.until is None and cause.reason != "expiry":
                    changed += self._erase_also(left, cause)
                    break
        return changed

    def _follow_late_names(self, names: Sequence[Name]) -> int:
        """Whom another robot's log calls as someone just forgotten here must not come back."""
        store = self._store
        return sum(
            self._erase_also(tuple(namesakes(store, cause, names)[0]), cause)
            for cause in (store.get_many(untold(store), Erasure) if names else ())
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
