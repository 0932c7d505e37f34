"""Ties a claim's names to entities, and makes those that have only been spoken of."""

import re
from collections.abc import Mapping

from robomem.memory.facts.conflicts import PLACEMENTS
from robomem.memory.facts.grammar import parse, stems
from robomem.memory.naming import give_name, new_entity
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.language import Claim
from robomem.store.entity_index import name_key
from robomem.store.store import Store

#: What only a person has.
_PERSONAL = ("preference", "habit", "role", "relation")


class Subjects:
    """For one observation. `speakers` maps what its conversation's speakers are called to ids."""

    def __init__(self, store: Store, heard: Record, speakers: Mapping[str, str]):
        self._store = store
        self._heard = heard
        self._speakers = dict(speakers)

    def subject_of(self, claim: Claim) -> str | None:
        name = claim.subject
        if not name:
            return None
        if claim.kind in PLACEMENTS:
            return self._thing(name)
        if name in self._speakers:
            return self._speakers[name]
        entity_index = self._store.entity_index
        if bearers := entity_index.named(name, "person") or entity_index.named(name):
            return self._known_by_then(bearers[0], name) if len(bearers) == 1 else None
        is_person = claim.kind in _PERSONAL or (claim.kind == "attribute" and claim.hearsay)
        if is_person and name[0].isupper() and "'s " not in name:
            return self._spoken_of("person", "person", name)
        return None

    def tagged(self, claim: Claim, subject_id: str | None) -> tuple[str, tuple[str, ...]]:
        """The text with tags for the subject and for people, and the other entities in it."""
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
                    people.setdefault(name.name, self._known_by_then(entity_id, name.name))
        for called in sorted(people, key=len, reverse=True):
            text = re.sub(rf"(?<![\w<]){re.escape(called)}(?!\w)", tag(people[called]), text)
        if claim.kind == "ownership":
            others += self._described_in(text)
        ids = dict.fromkeys((*ENTITY_TAG.findall(text), *others))
        return text, tuple(entity_id for entity_id in ids if entity_id != subject_id)

    def _thing(self, phrase: str) -> str:
        """The one known object that the words fit, or else a new one of that name."""
        entity_index = self._store.entity_index
        if named := entity_index.named(phrase, "object"):
            return self._known_by_then(named[0], phrase)
        owner, _, plain = phrase.rpartition("'s ")
        wanted = stems(parse(f"the {plain}"))
        fitting = [
            entity.id
            for entity in entity_index.entities("object", self._heard.time)
            if wanted <= stems(parse(f"the {entity_index.display(entity.id)} {entity.label}"))
            and name_key(plain).split()[-1:]
            in ([entity.label], entity_index.display(entity.id).split()[-1:])
            and (not owner or "'s " not in entity_index.display(entity.id))
        ]
        if len(fitting) == 1:
            return fitting[0]
        return self._spoken_of("object", plain.split()[-1].lower(), phrase)

    def _described_in(self, text: str) -> list[str]:
        """Nameless objects that the text gives by colour and label."""
        entity_index, words = self._store.entity_index, set(name_key(text).split())
        return [
            entity.id
            for entity in entity_index.entities("object", self._heard.time)
            if entity.colour in words and entity.label in words
        ]

    def _spoken_of(self, kind: Kind, label: str, name: str) -> str:
        heard = self._heard
        name = name if kind == "person" or "'s " in name else name[0].lower() + name[1:]
        with self._store.transaction():
            entity = new_entity(self._store, kind, label, heard.time, name_key(name), heard.id)
            give_name(self._store, entity.id, name, "guessed", heard.time, heard.id)
        return entity.id

    def _known_by_then(self, entity_id: str, name: str) -> str:
        """Return the member of a merged group that bears the name, so that a split finds its facts.

        Someone who is spoken of before they appear has their name from then on.
        """
        entity_index, heard = self._store.entity_index, self._heard
        bearers = (
            n.entity_id for n in entity_index.names(entity_id) if name_key(n.name) == name_key(name)
        )
        entity_id = next(bearers, entity_id)
        if entity_index[entity_id].time > heard.time and not entity_index.names(
            entity_id, heard.time
        ):
            give_name(self._store, entity_id, name, "guessed", heard.time, heard.id)
        return entity_id
