"""Entity resolution: finds the entities that a name, a description or an id may refer to."""

import re
from bisect import bisect
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import lru_cache

from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Entity, Kind, Name
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting, Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.records.tasks import Task
from robomem.records.times import EPOCH
from robomem.store.entity_index import name_key

_ID_PREFIX = re.compile(r"(?:(person|object|place)[ _])?([0-9a-f]{4,20})")
_POSSESSIVE = re.compile(r"(.+?)['\u2019]s? +(.+)")
_DETERMINERS = frozenset({"the", "a", "an", "this", "that", "our", "any", "all", "some"})
_KIND_WORDS: dict[str, Kind] = {
    "person": "person",
    "object": "object",
    "thing": "object",
    "place": "place",
}
#: Everyday synonyms for the detectors' class labels. Sentence embeddings cannot replace this table:
#: "mug" is as close to "cup" as "washer" is to "dryer".
_SYNONYMS = {
    "bike": "bicycle",
    "cellphone": "phone",
    "fridge": "refrigerator",
    "gray": "grey",
    "houseplant": "plant",
    "knive": "knife",
    "mobile": "phone",
    "motorbike": "motorcycle",
    "mug": "cup",
    "people": "person",
    "purse": "handbag",
    "rucksack": "backpack",
    "smartphone": "phone",
    "sofa": "couch",
    "teacup": "cup",
    "television": "tv",
    "telly": "tv",
}
#: Two labels are synonyms from this cosine up. Related but different things reach 0.7.
_MIN_SYNONYM_COSINE = 0.8
_MAX_NAME_WORDS = 4
#: An object is doubtful, probable or sure. Among equally sure ones, the latest seen comes first.
BELIEF_STEPS = (0.5, 0.8)


def _singular(word: str) -> str:
    plural = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us"))
    return word[:-1] if plural else word


def _stem(word: str) -> str:
    """Return a key that is the same for a noun, its plural and its everyday synonyms."""
    word = _singular(word)
    word = _SYNONYMS.get(word, word)
    return re.sub(r"ie$", "y", re.sub(r"(?<=[sxh])e$", "", word))


def _words(text: str) -> list[str]:
    return name_key(re.sub(r"['\u2019]s\b", "", text)).split()


@lru_cache(maxsize=8192)
def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _words(text)))


def word_stems(text: str) -> list[str]:
    """Return the words of a noun phrase as they are compared, without articles."""
    words = _words(text)
    # A last "a" is no article, as in "bay A".
    return [_stem(w) for i, w in enumerate(words, 1) if w not in _DETERMINERS or i == len(words)]


def _head_noun(words: Sequence[str]) -> str | None:
    """Return the head noun of a phrase: "keys" in "car keys", "pallet" in "pallet 7"."""
    return next((word for word in reversed(words) if word.isalpha() and len(word) > 1), None)


class EntityResolver:
    """`label_of` gives the detectors' label for a word, such as "tap" for "faucet", or None.

    A task on a thing that is not known yet creates an entity of that name. With `for_locating`,
    that placeholder is passed over, or it would hide the thing itself once that is seen.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        embedder: Callable[[], TextEmbedder],
        label_of: Callable[[str], str | None] = lambda _: None,
        *,
        for_locating: bool = False,
    ):
        self._for_locating = for_locating
        self._label_of = label_of
        self._snapshot = snapshot
        self._embedder = embedder
        self._called: dict[str, list[str]] = {}

    def objects_called(self, words: str) -> list[str]:
        """Return the objects whose names or labels have these words. It loads no model."""
        if words not in self._called:
            bare = [word for word in _words(words) if word not in _DETERMINERS]
            self._called[words] = self._by_words(bare, "object") if bare else []
        return self._called[words]

    def is_class_name(self, phrase: str) -> bool:
        """Return whether the detectors know a phrase as the name of a class."""
        return self._label_of(phrase) is not None

    def resolve(self, text: str, kind: Kind | None = None) -> list[str]:
        """Return the canonical ids that fit `text`: the named, the surest, then the latest seen."""
        text = text.strip()
        words = _words(text)
        while len(words) > 1 and words[0] in _DETERMINERS:
            words = words[1:]
        entity_index, at = self._snapshot.entity_index, self._snapshot.at
        found = (
            self._by_id(text, kind, whole=True)
            or self._kept(entity_index.named(text, kind, at))
            or self._kept(entity_index.named(" ".join(words), kind, at))
            or self._by_id(text, kind, whole=False)
            or self._by_words(words, kind)
        )
        if not found and (possessive := _POSSESSIVE.fullmatch(text)):
            found = self._owned(possessive[1], possessive[2], kind)
        elif not found:
            found = self._by_other_name(words, kind) or self._by_meaning(words, kind)
        found = [entity_id for entity_id in found if not self._snapshot.is_withheld(entity_id)]
        if len(found) < 2:
            return found
        return sorted(found, key=lambda entity_id: self._rank_key(entity_id, words), reverse=True)

    def _rank_key(self, entity_id: str, words: Sequence[str]) -> tuple[bool, bool, int, datetime]:
        snapshot = self._snapshot
        name = snapshot.entity_index.name(entity_id, snapshot.at)
        # An exact word match ranks above a synonym.
        literal = set(map(_singular, words)) <= set(map(_singular, _words(name or "")))
        latest = snapshot.latest(Sighting, Utterance, about=snapshot.members(entity_id))
        believed = bisect(BELIEF_STEPS, snapshot.entity_index.belief(entity_id))
        return literal, name is not None, believed, latest[0].end if latest else EPOCH

    def _by_id(self, text: str, kind: Kind | None, whole: bool) -> list[str]:
        snapshot, text = self._snapshot, text.lower()
        if whole:
            ids = [text] if snapshot.entity_index.get(text) else []
        elif match := _ID_PREFIX.fullmatch(text):
            kinds = [match[1]] if match[1] else ["person", "object", "place"]
            ids = [
                i for k in kinds for i in snapshot.entity_index.with_id_prefix(f"{k}_{match[2]}")
            ]
        else:
            return []
        groups = dict.fromkeys(map(snapshot.canonical, ids))
        return [
            i for i in groups if self._existed(i) and kind in (None, snapshot.entity_index[i].kind)
        ]

    def _existed(self, entity_id: str) -> bool:
        snapshot = self._snapshot
        if snapshot.entity_index.get(entity_id) is None:
            return False
        members = snapshot.get(snapshot.members(entity_id))
        return bool(members or snapshot.entity_index.names(entity_id, snapshot.at))

    def _descriptions(self, entity: Entity) -> list[tuple[str, ...]]:
        snapshot = self._snapshot
        names = [name.name for name in snapshot.entity_index.names(entity.id, snapshot.at)]
        members = filter(None, map(snapshot.entity_index.get, snapshot.members(entity.id)))
        labels = [f"{member.colour or ''} {member.label}" for member in members]
        return [_stems(text) for text in dict.fromkeys((*names, *labels))]

    def _by_words(self, words: Sequence[str], kind: Kind | None) -> list[str]:
        """Return the entities whose names, colour and label contain every word.

        Except for a person, the words must include a head noun, so "car" does not find "car keys".
        """
        entity_index, at = self._snapshot.entity_index, self._snapshot.at
        stems = [_stem(word) for word in words]
        if len(stems) == 1 and stems[0] in _KIND_WORDS:
            return [
                e.id for e in entity_index.entities(kind, at) if e.kind == _KIND_WORDS[stems[0]]
            ]
        found = []
        for entity in self._with_stems(stems, kind):
            descriptions = self._descriptions(entity)
            if (
                stems
                and set(stems) <= {stem for description in descriptions for stem in description}
                and (entity.kind == "person" or set(map(_head_noun, descriptions)) & set(stems))
            ):
                found.append(entity.id)
        return self._kept(found)

    def _kept(self, entity_ids: list[str]) -> list[str]:
        return [i for i in entity_ids if not (self._for_locating and self._is_placeholder(i))]

    def _is_placeholder(self, entity_id: str) -> bool:
        snapshot = self._snapshot
        if snapshot.entity_index[entity_id].label != "object":
            return False
        members = snapshot.members(entity_id)
        return bool(snapshot.latest(Task, about=members)) and not snapshot.latest(
            Sighting, Absence, about=members
        )

    def _with_stems(self, stems: Collection[str], kind: Kind | None) -> list[Entity]:
        """Return the entities that have the rarest of `stems`, as no others can have them all."""
        snapshot = self._snapshot
        by_stem = snapshot.store.derived("stems", (Entity, Name), self._entities_by_stem)
        among = min((by_stem.get(stem, ()) for stem in stems), key=len, default=None)
        return snapshot.entity_index.entities(kind, snapshot.at, among)

    def _entities_by_stem(self) -> dict[str, list[str]]:
        by_stem: dict[str, list[str]] = {}
        for entity_id, text in self._snapshot.store.entity_index.wordings():
            for stem in _stems(text):
                by_stem.setdefault(stem, []).append(entity_id)
        return by_stem

    def _owned(self, owner: str, thing: str, kind: Kind | None) -> list[str]:
        snapshot = self._snapshot
        owners = [i for person in self.resolve(owner, "person") for i in snapshot.members(person)]
        owned = {
            snapshot.canonical(entity_id)
            for fact in snapshot.select(Fact, about=owners)
            if fact.kind == "ownership" and fact.stands and fact.polarity == "positive"
            for entity_id in (fact.subject_id, *fact.object_ids)
            if entity_id
        }
        return [i for i in self.resolve(thing, kind) if i in owned] if owned else []

    def _by_other_name(self, words: Sequence[str], kind: Kind | None) -> list[str]:
        """Return the unnamed objects whose label the last words are another name for.

        A name says more than a label: "car keys" are "keys" to a detector, but no "house keys".
        """
        index, at = self._snapshot.entity_index, self._snapshot.at
        for start in range(len(words))[-_MAX_NAME_WORDS:] if kind in (None, "object") else ():
            if label := self._label_of(" ".join(words[start:])):
                found = self._by_words([*words[:start], *label.split()], "object")
                return [i for i in found if index[i].label == label and not index.names(i, at)]
        return []

    def _by_meaning(self, words: Sequence[str], kind: Kind | None) -> list[str]:
        """Return the objects whose label is a synonym of the last word, and that fit the rest."""
        if not words or kind not in (None, "object"):
            return []
        modifiers = set(map(_stem, words[:-1]))
        by_label: dict[str, list[str]] = {}
        for entity in self._with_stems(modifiers, "object"):
            if modifiers <= {stem for stems in self._descriptions(entity) for stem in stems}:
                by_label.setdefault(entity.label, []).append(entity.id)
        if not by_label:
            return []
        labels = list(by_label)
        asked, *known = self._embedder().embed_texts([words[-1], *labels])
        cosine, label = max(zip(map(asked.cosine, known), labels, strict=True))
        return by_label[label] if cosine >= _MIN_SYNONYM_COSINE else []
