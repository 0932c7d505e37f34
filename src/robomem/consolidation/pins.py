"""Pins, and the other records that are protected from eviction."""

from datetime import datetime, timedelta

from robomem.feedback.actions import required_action_ids
from robomem.memory import job_kinds
from robomem.memory.corrections import find_entity
from robomem.records.base import Record
from robomem.records.entities import Name
from robomem.records.episodes import Episode
from robomem.records.errors import BadInput
from robomem.records.facts import Fact
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting, Visit
from robomem.records.summaries import Pin
from robomem.records.tasks import Task
from robomem.store.store import Store

#: Younger records are not evicted, because the recorder may still hold them and write them again.
_MIN_AGE = timedelta(minutes=10)


def pin(store: Store, name_or_id: str, time: datetime) -> Pin:
    with store.transaction():
        target_id = _target(store, name_or_id)
        pin_id = store.fresh_id(make_id("pin", store.robot, target_id))
        stored = store.get(pin_id, Pin)
        stored = stored or Pin(id=pin_id, time=time, origin=store.robot, target_id=target_id)
        store.put(stored)
        return stored


def unpin(store: Store, name_or_id: str) -> Pin:
    with store.transaction():
        target_id = _target(store, name_or_id)
        pins = store.select(Pin, about=store.entity_index.members(target_id))
        if not pins:
            raise BadInput(f"{name_or_id!r} is not pinned; `robomem pins` lists what is")
        own = [each for each in pins if each.origin == store.robot]
        if not own:
            raise BadInput(f"the robot {pins[0].origin} pinned {name_or_id!r}; unpin it there")
        store.delete(*(each.id for each in own))
        return own[0]


def _target(store: Store, name_or_id: str) -> str:
    record = store.get(name_or_id)
    if record is None:
        return find_entity(store, name_or_id)
    return record.target_id if isinstance(record, Pin) else record.id


class ProtectedRecords:
    """The records that eviction must keep.

    Entities, names, galleries and facts are never candidates, so they are not listed here.
    """

    def __init__(self, store: Store, now: datetime):
        self._store = store
        self._fresh_after = now - _MIN_AGE
        self._pins: list[Pin] | None = None
        self._pinned_entities: set[str] = set()
        self._pinned: set[str] = set()
        #: The latest sighting and absence of each entity, which `where` needs.
        self.latest = [
            record
            for entity in store.entity_index.entities()
            if entity.kind != "place"
            for member in store.entity_index.members(entity.id)
            for kind in (Sighting, Absence)
            for record in store.select(kind, about=[member], newest_first=True, limit=1)
        ]
        self._needed = store.space.ids_with_queued_jobs(job_kinds.FACTS) | {
            record.id for record in self.latest
        }
        self._needed.update(v.id for v in store.select(Visit, newest_first=True, limit=1))
        self._needed.update(name.observation_id or "" for name in store.select(Name))
        # Keep the running tasks, and the last of each outcome of each action on each entity.
        tasks = store.select(Task)
        self._needed.update({(t.action, t.entity_id, t.outcome): t.id for t in tasks}.values())
        self._needed.update(t.id for t in tasks if t.is_open and t.as_of(now).outcome == "running")
        for fact in store.select(Fact):
            self._needed.update(required_action_ids(fact))
            if not fact.superseded_by:
                self._needed.update(_last_evidence(fact))
        self.refresh()

    def refresh(self) -> None:
        """Reload the pins. Call this in the evicting transaction, as a user may have added one."""
        store = self._store
        pins = store.select(Pin)
        if pins == self._pins:
            return
        self._pins, entity_index = pins, store.entity_index
        targets = {each.target_id for each in pins}
        self._pinned_entities = {
            m for i in targets if entity_index.get(i) for m in entity_index.members(i)
        }
        self._pinned = set()
        found: list[Record] = store.get_many(targets)
        if self._pinned_entities:
            found += store.select(Sighting, Absence, Fact, about=self._pinned_entities)
        while found:
            self._pinned.update(record.id for record in found)
            found = store.get_many({i for r in found for i in _evidence_ids(r)} - self._pinned)

    def is_pinned(self, record: Record) -> bool:
        return record.id in self._pinned or not self._pinned_entities.isdisjoint(record.mentions())

    def is_target(self, record: Record) -> bool:
        """Return whether a pin names this exact record, so that the record must keep its id."""
        return any(each.target_id == record.id for each in self._pins or ())

    def holds(self, record: Record) -> bool:
        return (
            record.origin != self._store.robot
            or record.id in self._needed
            or self.is_pinned(record)
        )

    def is_fresh(self, record: Record) -> bool:
        return record.last_time > self._fresh_after or (isinstance(record, Episode) and record.open)


def _last_evidence(fact: Fact) -> tuple[str, ...]:
    if fact.kind == "instruction":
        return fact.observation_ids
    if not fact.sources:
        return fact.observation_ids[-1:]
    return (fact.sources[-1].cited_id, *fact.sources[-1].context_ids)


def _evidence_ids(record: Record) -> list[str]:
    """Return the ids of the keyframes and observations that support a record."""
    ids = [getattr(record, "keyframe_id", None)]
    for field in ("observation_ids", "keyframe_ids", "evidence_ids", "answer_ids"):
        ids += getattr(record, field, ())
    return list(filter(None, ids))
