"""Works out what one transaction's writes change in the graph of the present.

Fact edges, doorways and the order of episodes are repaired in that transaction. Placements and the
connections from visits cost more, and a backlog would change them with every batch. They get an
`Outdated` node instead, for `refresh` to act on once the outbox is empty.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timezone

from robomem.graph.feed import decoded
from robomem.graph.linking import Run
from robomem.graph.present.doorways import maps_with, redraw_doorways
from robomem.graph.present.episode_order import relink_episodes
from robomem.graph.present.fact_edges import facts_naming, redraw_facts
from robomem.graph.present.neighbours import objects_using
from robomem.graph.present.place_connections import visits_in
from robomem.records.base import Record
from robomem.records.entities import Entity
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Absence, Sighting, Visit
from robomem.records.summaries import Summary

_TYPES = [
    each.type_name()
    for each in (Entity, Episode, Fact, Sighting, Absence, Visit, Summary, OccupancyMap)
]

_STORED = """
UNWIND $q.ids AS id
MATCH (n:Record {id: id}) WHERE n.type IN $q.types
RETURN collect([n.json, n.memory])
"""
_DETACH = """
UNWIND $q.ids AS id
MATCH (n:Record {id: id}) WHERE n:Entity OR n:Episode
CALL (n) { MATCH (n)-[edge:IN|ON|NEAR|CONNECTS|NEXT]-() DELETE edge }
WITH n WHERE n:Entity
RETURN n.id, n.same_as, n.called
"""
_OBJECTS_AT = """
UNWIND $q.ids AS id
MATCH (:Record {id: id})<-[:AT|MENTIONS]-(:Sighting|Absence|Summary|Fact)-[:OF|ABOUT]->(o:Object)
RETURN collect(DISTINCT o.id)
"""
_VISITS_TO = """
UNWIND $q.ids AS id
MATCH (:Record {id: id})<-[:AT]-(n:Visit|Summary)
RETURN n.memory, min(n.time)
"""
_MARK = """
UNWIND $q.rows AS row
MERGE (mark:Outdated {robot: $robot, id: row[0]})
SET mark.since = CASE WHEN mark.since < row[1] THEN mark.since ELSE row[1] END
"""


class PresentChanges:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._facts: set[str] = set()
        self._subjects: set[str] = set()
        self._entities: set[str] = set()
        self._objects: set[str] = set()
        self._maps: set[str] = set()
        #: By memory, the starts of the episodes and of the visits that came or went.
        self._episodes: dict[str, list[datetime]] = defaultdict(list)
        self._visits: dict[str, list[datetime]] = defaultdict(list)

    def note_record(self, record: Record, memory: str) -> None:
        """Note a record that a memory has written, or one that is about to be replaced."""
        match record:
            case Entity():
                self._objects.add(record.id)
            case OccupancyMap():
                self._maps.add(record.id)
            case Episode():
                self._episodes[memory].append(record.time)
            case Fact(subject_id=str(subject_id)):
                if record.predicate:
                    self._facts.add(record.id)
                    self._subjects.add(subject_id)
                if record.kind == "location":
                    self._objects.add(subject_id)
            case Sighting() | Absence() | Summary() if record.entity_id:
                self._objects.add(record.entity_id)
            case Visit() | Summary() if visits := visits_in(record):
                self._visits[memory].append(visits[0].time)

    def note_stored(self, ids: Collection[str]) -> None:
        """Note the records that these nodes hold. Call this before they are replaced."""
        for body, memory in self._run(_STORED, ids=sorted(ids), types=_TYPES)[0][0] if ids else ():
            for record in decoded([body]):
                self.note_record(record, memory)

    def note_entities(self, ids: Iterable[str]) -> None:
        """Note entities that have appeared, or were renamed, merged or split."""
        self._entities.update(ids)

    def detach(self, ids: list[str]) -> None:
        """Take these nodes out of the present. Call this before they are erased."""
        self.note_stored(ids)
        words: set[str] = set()
        for entity_id, same_as, called in self._run(_DETACH, ids=ids):
            self.note_entities(filter(None, (entity_id, same_as)))
            words.update(called or ())
        self._objects.update(objects_using(self._run, words))

    def apply(self) -> None:
        """Act on all that was noted. Call this after the transaction's last write."""
        run = self._run
        if entity_ids := sorted(self._entities):
            self._facts.update(facts_naming(run, entity_ids))
            self._objects.update(entity_ids, run(_OBJECTS_AT, ids=entity_ids)[0][0])
            for memory, start in run(_VISITS_TO, ids=entity_ids):
                self._visits[memory].append(start.to_native())
            if place_ids := [i for i in entity_ids if i.startswith("place_")]:
                self._maps.update(maps_with(run, place_ids))
        if self._maps:
            redraw_doorways(run, self._maps)
        if self._facts:
            redraw_facts(run, self._facts, self._subjects | self._entities)
        for memory, starts in self._episodes.items():
            relink_episodes(run, memory, min(starts), max(starts))
        # A mark names an object, or else a memory and the time from which its visits changed.
        if marks := [
            *((i, None) for i in sorted(self._objects) if i.startswith("object_")),
            *((m, min(starts).astimezone(timezone.utc)) for m, starts in self._visits.items()),
        ]:
            run(_MARK, rows=marks)
