"""An in-memory index of entities, their names and their merges."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import cast, get_args

from robomem.language.name_keys import name_key
from robomem.records.answers import EntityRef
from robomem.records.base import Record
from robomem.records.entities import (
    MIN_OBJECT_CONFIDENCE,
    UNDECIDED_VOICE,
    Entity,
    Kind,
    Link,
    Name,
    NameSource,
)
from robomem.records.ids import ENTITY_TAG
from robomem.store.change_feed import RecordCache
from robomem.store.database import Database

_TRUST = {source: rank for rank, source in enumerate(reversed(get_args(NameSource)))}
_SHORT_ID_DIGITS = 4
MAX_NAME_WORDS = 6


class EntityIndex:
    """Resolves ids and names to entities. `Store.entity_index` returns an up-to-date instance.

    Given `at`, a method ignores what was learnt later. A user's corrections apply at all times,
    since they say who someone always was.
    """

    def __init__(self, database: Database):
        self._lock = database.lock
        self._cache: RecordCache[Record] = RecordCache(database, Entity, Name, Link)
        self._entities: dict[str, Entity] = {}
        self._labelled: dict[str, dict[str, Entity]] = defaultdict(dict)
        self._names_of: dict[str, dict[str, Name]] = defaultdict(dict)
        self._names_by_key: dict[str, dict[str, Name]] = defaultdict(dict)
        self._links_of: dict[str, dict[str, Link]] = defaultdict(dict)
        #: The first word of every name ever indexed, so that `named_in` can skip other words.
        self._first_words: set[str] = set()
        #: Caches `display` for the present time. Any change clears it.
        self._displays: dict[str, str] = {}

    def refresh(self) -> None:
        with self._lock:
            for before, after in self._cache.refresh():
                self._displays.clear()
                if isinstance(after, Name):
                    self._first_words.update(name_key(after.name).split()[:1])
                if before is not None:
                    for index in self._indexes(before):
                        del index[before.id]
                if after is not None:
                    for index in self._indexes(after):
                        index[after.id] = after

    def _indexes(self, record: Record) -> list[dict]:
        if isinstance(record, Name):
            return [self._names_of[record.entity_id], self._names_by_key[name_key(record.name)]]
        if isinstance(record, Link):
            return [self._links_of[end] for end in {record.entity_id, record.into_id}]
        return [self._entities, self._labelled[cast(Entity, record).label]]

    def get(self, entity_id: str) -> Entity | None:
        """Return the entity with exactly this id, without following merges."""
        return self._entities.get(entity_id)

    def __getitem__(self, entity_id: str) -> Entity:
        return self._entities[entity_id]

    def entities(
        self,
        kind: Kind | None = None,
        at: datetime | None = None,
        among: Iterable[str] | None = None,
        *,
        with_hidden: bool = False,
    ) -> list[Entity]:
        """Return one entity for each merged group, oldest first.

        An unnamed voice that may belong to a known face (`UNDECIDED_VOICE`) is left out, and so
        is an object that `is_hidden`, unless `with_hidden`.
        """
        with self._lock:
            ids = self._entities if among is None else {self.canonical(i, at) for i in among}
            found = [
                entity
                for entity in filter(None, map(self.get, ids))
                if kind in (None, entity.kind)
                and self.canonical(entity.id, at) == entity.id
                and self._exists_at(entity.id, at)
                and (entity.label != UNDECIDED_VOICE or self.names(entity.id, at))
                and (with_hidden or entity.kind != "object" or not self.is_hidden(entity.id))
            ]
        return sorted(found, key=lambda entity: (entity.time, entity.id))

    def belief(self, entity_id: str) -> float:
        """Return the probability that an entity's group is real and rightly labelled.

        A thing that somebody has named is real, whatever the detectors make of it.
        """
        members = list(filter(None, map(self.get, self.members(entity_id))))
        if any(member.dismissed for member in members):
            return 0.0
        belief = max((member.belief for member in members), default=1.0)
        if belief < 1 and self.names(entity_id):
            belief = 1.0
        # An answer about a taught object is no surer than the match that it rests on.
        links = (link for member in members for link in self.active_links(member.id))
        return min([belief, *(link.probability for link in links)])

    def is_hidden(self, entity_id: str) -> bool:
        """Return whether a user dismissed the object, or the evidence for it is too weak."""
        return self.belief(entity_id) < MIN_OBJECT_CONFIDENCE

    def labelled(self, label: str) -> list[str]:
        """Return the id of every entity with this label, including merged ones."""
        with self._lock:
            return list(self._labelled.get(label, ()))

    def wordings(self) -> list[tuple[str, str]]:
        """Return (id, text) pairs: one for each name, and one per entity for colour and label."""
        with self._lock:
            named = [(i, n.name) for i, names in self._names_of.items() for n in names.values()]
            return named + [(e.id, f"{e.colour or ''} {e.label}") for e in self._entities.values()]

    def _exists_at(self, entity_id: str, at: datetime | None) -> bool:
        if at is None:
            return True
        members = filter(None, map(self.get, self.members(entity_id, at)))
        return any(member.time <= at for member in members) or bool(self.names(entity_id, at))

    def links(self, entity_id: str) -> list[Link]:
        """Return the merge links to or from exactly this id, retracted or not, oldest first."""
        with self._lock:
            links = list(self._links_of.get(entity_id, {}).values())
        return sorted(links, key=lambda link: (link.time, link.id))

    def active_links(self, entity_id: str, at: datetime | None = None) -> list[Link]:
        links = self.links(entity_id)
        undone = {link.undoes for link in links if link.undoes and not _is_active(link, at)}
        return [
            link
            for link in links
            if _is_active(link, at) and not link.undoes and link.id not in undone
        ]

    def canonical(self, entity_id: str, at: datetime | None = None) -> str:
        """Return the id that represents the entity's whole merged group."""
        if not self._links_of.get(entity_id):
            return entity_id
        path = [entity_id]
        while onward := [
            link.into_id for link in self.active_links(path[-1], at) if link.entity_id == path[-1]
        ]:
            # Two robots merged the same pair in opposite directions, which made a cycle.
            if onward[0] in path:
                return min(path[path.index(onward[0]) :])
            path.append(onward[0])
        return path[-1]

    def members(self, entity_id: str, at: datetime | None = None) -> list[str]:
        """Return every id in the entity's merged group, starting with the canonical one."""
        if not self._links_of.get(entity_id):
            return [entity_id]
        group = [self.canonical(entity_id, at)]
        for member in group:
            for link in self.active_links(member, at):
                if link.entity_id not in group and self.canonical(link.entity_id, at) == group[0]:
                    group.append(link.entity_id)
        return group

    def names(self, entity_id: str, at: datetime | None = None) -> list[Name]:
        """Return the merged group's names, best first.

        Guessed names come last. Among the others, if a user merged A into B, B's names rank above
        A's. Remaining ties go to the most trusted name, then to the latest.
        """
        members = self.members(entity_id, at)
        with self._lock:
            names = [
                n
                for m in members
                for n in self._names_of.get(m, {}).values()
                if _is_known_at(n, at)
            ]
        if len(names) < 2:
            return names
        overridden: set[str] = set()
        # One pass is enough, as each member is listed after the one that it was merged into.
        for member in members:
            for link in self.active_links(member, at):
                if link.entity_id == member and (
                    link.reason == "user" or link.into_id in overridden
                ):
                    overridden.add(member)
        return sorted(
            names,
            key=lambda n: (
                n.source != "guessed",
                n.entity_id not in overridden,
                _TRUST[n.source],
                n.entity_id == members[0],
                n.time,
                n.id,
            ),
            reverse=True,
        )

    def name(self, entity_id: str, at: datetime | None = None) -> str | None:
        names = self.names(entity_id, at)
        return names[0].name if names else None

    def display(self, entity_id: str, at: datetime | None = None) -> str:
        """Return the entity's name, or else a description such as "red cup" or "person 3fa9"."""
        if at is not None:
            return self._display(entity_id, at)
        with self._lock:
            if entity_id not in self._displays:
                self._displays[entity_id] = self._display(entity_id, None)
            return self._displays[entity_id]

    def _display(self, entity_id: str, at: datetime | None) -> str:
        if name := self.name(entity_id, at):
            return name
        canonical = self.canonical(entity_id, at)
        entity = self.get(canonical)
        if entity is not None and entity.kind == "object":
            return " ".join(filter(None, (entity.colour, entity.label)))
        kind, _, digits = canonical.partition("_")
        return f"{kind} {digits[:_SHORT_ID_DIGITS]}"

    def ref(self, entity_id: str, at: datetime | None = None) -> EntityRef:
        canonical = self.canonical(entity_id, at)
        return EntityRef(canonical, self[canonical].kind, self.name(canonical, at))

    def render(self, text: str, at: datetime | None = None) -> str:
        """Replace each entity tag with the entity's name or description."""
        return ENTITY_TAG.sub(lambda match: self.display(match[1], at), text)

    def named(self, name: str, kind: Kind | None = None, at: datetime | None = None) -> list[str]:
        """Return the canonical ids of the entities with this name. Several may share a name."""
        with self._lock:
            names = list(self._names_by_key.get(name_key(name), {}).values())
        ids = {self.canonical(name.entity_id, at) for name in names if _is_known_at(name, at)}
        entities = [e for e in map(self.get, ids) if e is not None and kind in (None, e.kind)]
        return [entity.id for entity in sorted(entities, key=lambda e: (e.time, e.id))]

    def named_in(self, text: str, at: datetime | None = None) -> list[str]:
        """Return the canonical ids of the entities that the text names, preferring longer names."""
        words = name_key(text).split()
        found: list[str] = []
        start = 0
        while start < len(words):
            length = 1
            longest = MAX_NAME_WORDS if words[start] in self._first_words else 0
            for end in range(min(len(words), start + longest), start, -1):
                phrase = " ".join(words[start:end])
                if self._names_by_key.get(phrase) and (ids := self.named(phrase, at=at)):
                    found += ids
                    length = end - start
                    break
            start += length
        return list(dict.fromkeys(found))

    def with_id_prefix(self, prefix: str) -> list[str]:
        with self._lock:
            return sorted(entity_id for entity_id in self._entities if entity_id.startswith(prefix))


def _is_known_at(name: Name, at: datetime | None) -> bool:
    return at is None or name.source == "user" or name.time <= at


def _is_active(link: Link, at: datetime | None) -> bool:
    if at is None or link.vetoed or link.reason == "user":
        return link.retracted is None
    return link.time <= at and (link.retracted is None or at < link.retracted)
