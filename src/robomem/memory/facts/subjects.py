"""Links the names in a claim to entities, and creates entities that have only been mentioned."""

import re
from collections.abc import Mapping

from robomem.memory.facts.conflicts import PLACEMENTS
from robomem.memory.facts.grammar import parse, stems
from robomem.memory.naming import give_name, new_entity
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.text_models import Claim
from robomem.store.entity_index import name_key
from robomem.store.store import Store

#: The kinds of fact whose subject must be a person.
_PERSONAL = ("preference", "habit", "role", "relation")


class Subjects:
    """Resolves the names in one observation. `speakers` maps its speakers' names to their ids."""

    def __init__(self, store: Store, observation: Record, speakers: Mapping[str, str]):
        self._store = store
        self._observation = observation
        self._speakers = dict(speakers)

    def subject_of(self, claim: Claim) -> str | None:
        name = claim.subject
        if not name:
            return None
        if claim.kind in PLACEMENTS:
            return self._resolve_object(name)
        if name in self._speakers:
            return self._speakers[name]
        entity_index = self._store.entity_index
        if named_ids := entity_index.named(name, "person") or entity_index.named(name):
            return self._member_named(named_ids[0], name) if len(named_ids) == 1 else None
        is_person = claim.kind in _PERSONAL or (claim.kind == "attribute" and claim.hearsay)
        if is_person and name[0].isupper() and "'s " not in name:
            return self._create_mentioned("person", "person", name)
        return None

    def tagged(self, claim: Claim, subject_id: str | None) -> tuple[str, tuple[str, ...]]:
        """Return the claim's text with entity tags for names, and the ids of its other entities."""
        entity_index, text = self._store.entity_index, claim.text
        if claim.kind in PLACEMENTS and subject_id and claim.subject:
            said = re.search(r"\b(?:is|are|belongs?) .+", text)
            text = f"{tag(subject_id)} {said[0] if said else f'is where this says: {text}'}"
        people = dict(self._speakers)
        others = []
        for entity_id in entity_index.named_in(ENTITY_TAG.sub("", text)):
            for name in entity_index.names(entity_id):
                if entity_index[entity_id].kind != "person":
                    others.append(entity_id)
                elif len(entity_index.named(name.name, "person")) == 1 and name.name in text:
                    people.setdefault(name.name, self._member_named(entity_id, name.name))
        for called in sorted(people, key=len, reverse=True):
            text = re.sub(rf"(?<![\w<]){re.escape(called)}(?!\w)", tag(people[called]), text)
        if claim.kind == "ownership":
            others += self._described_in(text)
        ids = dict.fromkeys((*ENTITY_TAG.findall(text), *others))
        return text, tuple(entity_id for entity_id in ids if entity_id != subject_id)

    def _resolve_object(self, phrase: str) -> str:
        """Return the one known object that fits the phrase, or else create one with that name."""
        entity_index = self._store.entity_index
        if named := entity_index.named(phrase, "object"):
            return self._member_named(named[0], phrase)
        owner, _, plain = phrase.rpartition("'s ")
        wanted = stems(parse(f"the {plain}"))
        fitting = [
            entity.id
            for entity in entity_index.entities("object", self._observation.time)
            if wanted <= stems(parse(f"the {entity_index.display(entity.id)} {entity.label}"))
            and name_key(plain).split()[-1:]
            in ([entity.label], entity_index.display(entity.id).split()[-1:])
            and (not owner or "'s " not in entity_index.display(entity.id))
        ]
        if len(fitting) == 1:
            return fitting[0]
        return self._create_mentioned("object", plain.split()[-1].lower(), phrase)

    def _described_in(self, text: str) -> list[str]:
        """Return the objects whose colour and class label both appear in the text."""
        entity_index, words = self._store.entity_index, set(name_key(text).split())
        return [
            entity.id
            for entity in entity_index.entities("object", self._observation.time)
            if entity.colour in words and entity.label in words
        ]

    def _create_mentioned(self, kind: Kind, label: str, name: str) -> str:
        observation = self._observation
        name = name if kind == "person" or "'s " in name else name[0].lower() + name[1:]
        with self._store.transaction():
            entity = new_entity(
                self._store, kind, label, observation.time, name_key(name), observation.id
            )
            give_name(self._store, entity.id, name, "guessed", observation.time, observation.id)
        return entity.id

    def _member_named(self, entity_id: str, name: str) -> str:
        """Return the member of a merged group that has this name, so that a split keeps its facts.

        If the observation is older than the entity and its names, the name is also recorded at the
        observation's time.
        """
        entity_index, observation = self._store.entity_index, self._observation
        named_ids = (
            n.entity_id for n in entity_index.names(entity_id) if name_key(n.name) == name_key(name)
        )
        entity_id = next(named_ids, entity_id)
        if entity_index[entity_id].time > observation.time and not entity_index.names(
            entity_id, observation.time
        ):
            give_name(self._store, entity_id, name, "guessed", observation.time, observation.id)
        return entity_id
