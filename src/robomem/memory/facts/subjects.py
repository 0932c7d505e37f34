"""Links the words of a statement to entities, and creates those that have only been spoken of."""

import re
from collections.abc import Mapping
from datetime import datetime

from robomem.language.stems import content_stems
from robomem.memory.naming import MAX_NAME_LENGTH, give_name, named_in, new_entity
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.ids import ENTITY_TAG, make_id, tag
from robomem.records.observations import Note, Utterance
from robomem.records.predicates import Party
from robomem.store.entity_index import name_key
from robomem.store.scope import Scope
from robomem.store.store import Store

_DETERMINER = re.compile(r"^(?:the|an?|our|his|her|their|your) ", re.IGNORECASE)
_MAX_NAME_WORDS, _MAX_RELATIONS_READ, _MAX_TELLINGS_READ = 3, 16, 1000


class WasForgotten(Exception):
    """The entity that these words made was erased, and must not be made from them again."""


def split_owner(words: str) -> tuple[str, str]:
    """Split "Ana's bike" into its owner and the rest. "The bike" has no owner, and is "bike"."""
    owner, _, rest = words.replace("\u2019", "'").rpartition("'s ")
    return owner, _DETERMINER.sub("", rest)


class Subjects:
    """Resolves the names in one observation. `speakers` maps its speakers' names to their ids."""

    def __init__(self, store: Store, observation: Record, speakers: Mapping[str, str]):
        self._store = store
        self._observation = observation
        self._speakers = dict(speakers)
        self._bound: dict[str, str] = {}
        #: The observations of earlier talk without which some words would not have been resolved.
        #: A fact is as secret as those, since it may show a name that only they gave.
        self.relied_on: list[str] = []

    def bind(self, words: str, entity_id: str) -> None:
        """Take the words for this entity from now on."""
        self._bound[words] = entity_id

    def known(self, words: str) -> str | None:
        """Return the one entity that has these words as its name, if there is one."""
        if words in self._speakers:
            return self._speakers[words]
        entity_index = self._store.entity_index
        name = _DETERMINER.sub("", words)
        ids = entity_index.named(name, "person") or entity_index.named(name)
        return self._member_named(ids[0], name) if len(ids) == 1 else None

    def resolve(
        self, words: str, party: Party, owner: str = "", may_create: bool = True
    ) -> str | None:
        """Return the entity that the words mean, which may be a new one.

        None stands for what is no entity: an event, a relative with no name, or a name that several
        people have. `owner` is whose the thing is, if the words do not say.
        """
        if party == "none" or not words or len(words) > MAX_NAME_LENGTH // 2:
            return None
        if party == "thing":
            return self._bound.get(words) or self._thing(words, owner, may_create)
        if entity_id := self.known(words) or self._relative(words):
            return entity_id
        # "Tomas Brandt" may be the Tomas who is known, so he gets no entity of his own.
        is_known = (self._store.entity_index.named(name) for name in (words, words.split()[0]))
        if may_create and _is_name(words) and not any(is_known):
            return self._create("person", "person", words)
        # "Ana's son" and "Ana's car" look alike, so words that may be either create nothing.
        if party == "either" and not _is_name(words):
            return self._thing(words, may_create=False)
        return None

    def tagged(self, words: str) -> tuple[str, list[str]]:
        """Return the words with tags for people's names, and the ids of all that they name."""
        entity_index = self._store.entity_index
        people, others = dict(self._speakers), []
        for entity_id in named_in(entity_index, words):
            for name in entity_index.names(entity_id):
                if entity_index[entity_id].kind != "person":
                    others.append(entity_id)
                elif len(entity_index.named(name.name, "person")) == 1 and name.name in words:
                    people.setdefault(name.name, self._member_named(entity_id, name.name))
        # A tag that the talk itself holds is only text.
        words = ENTITY_TAG.sub(r"\1", words)
        for called in sorted(people, key=len, reverse=True):
            words = re.sub(rf"(?<![\w<]){re.escape(called)}(?!\w)", tag(people[called]), words)
        return words, [*ENTITY_TAG.findall(words), *others]

    def _relative(self, words: str) -> str | None:
        """Return who "Ana's sister" is, if Ana was said to have just one."""
        owner, role = split_owner(words)
        if not (owner_id := owner and self.known(owner)):
            return None
        members = self._store.entity_index.members(owner_id)
        found = {
            fact.value_id: fact.sources[0].observation_id
            for fact in self._holding(role, members, self._observation.time)
            if fact.predicate in ("related_to", "has_pet")
            and fact.subject_id in members
            and fact.qualifier == role
        }
        if len(found) != 1:
            return None
        self.relied_on += found.values()
        return next(iter(found))

    def _thing(self, words: str, owner: str = "", may_create: bool = True) -> str | None:
        """Return the one known object that fits the words, or else a new one with that name."""
        entity_index = self._store.entity_index
        stated_owner, plain = split_owner(words)
        # "A bike" of Ana's is not whatever bike the robot has seen.
        is_new = bool(owner) and words.lower().startswith(("a ", "an "))
        name = f"{stated_owner or owner}'s {plain}" if stated_owner or is_new else plain
        if not (wanted := content_stems(plain)):
            return None
        if named := entity_index.named(name, "object") or entity_index.named(name, "place"):
            return self._member_named(named[0], name)
        if not owner and (person_id := self.known(words)):
            return person_id
        head = content_stems(plain.split()[-1])
        fitting = [
            entity.id
            for entity in entity_index.entities("object", self._observation.time)
            if not is_new and _fits(entity_index.display(entity.id), entity.label, wanted, head)
            if split_owner(entity_index.display(entity.id))[0] in ("", stated_owner or owner)
            or not (stated_owner or owner)
        ]
        fitting = [i for i in fitting if not (stated_owner and self._is_anothers(i, stated_owner))]
        if len(fitting) == 1:
            heard = (name.observation_id for name in entity_index.names(fitting[0]))
            self.relied_on += filter(None, heard)
            return fitting[0]
        return self._create("object", plain.split()[-1].lower(), name) if may_create else None

    def _is_anothers(self, object_id: str, owner: str) -> bool:
        """Return whether the object is known to be owned, and not by `owner`."""
        entity_index = self._store.entity_index
        members = entity_index.members(object_id)
        owners = {
            entity_index.canonical(fact.subject_id)
            for fact in self._holding("owns", members)
            if fact.predicate == "owns" and fact.value_id in members and fact.subject_id
        }
        return bool(owners) and entity_index.canonical(self.known(owner) or "") not in owners

    def _holding(self, word: str, about: list[str], until: datetime | None = None) -> list[Fact]:
        """Return the positive, standing facts with this word, by a search of bounded cost."""
        scope = Scope([Fact], about, until=until)
        hits = self._store.words.search(word, scope, _MAX_RELATIONS_READ)
        facts = self._store.get_many(dict(hits), Fact)
        return [fact for fact in facts if fact.polarity == "positive" and fact.stands]

    def _was_erased_since(self, kind: Kind, name: str) -> bool:
        """Return whether talk up to this observation made an entity that was erased after it."""
        store, observation = self._store, self._observation
        if not (later := store.select(Erasure, since=observation.time)):
            return False
        scope = Scope([Utterance, Note], None, until=observation.time)
        said = (observation.id, *dict(store.words.search(name, scope, _MAX_TELLINGS_READ)))
        made = {make_id(kind, name_key(name), observation_id) for observation_id in said}
        return any(made.intersection(erasure.erased) for erasure in later)

    def _create(self, kind: Kind, label: str, name: str) -> str:
        observation = self._observation
        if self._was_erased_since(kind, name):
            raise WasForgotten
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


def _is_name(words: str) -> bool:
    is_bare = split_owner(words) == ("", words) and len(words.split()) <= _MAX_NAME_WORDS
    return is_bare and not words[0].islower() and words != "Someone" and bool(content_stems(words))


def _fits(display: str, label: str, wanted: frozenset[str], head: frozenset[str]) -> bool:
    heads = (content_stems(words.rpartition(" ")[2]) for words in (display, label))
    return wanted <= content_stems(f"{display} {label}") and head in heads
