"""Ties a question's words to the people, objects and places in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from robomem.memory.facts.grammar import join
from robomem.memory.facts.lexicon import readings
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.names import people_called
from robomem.reasoning.onboard.question import Question
from robomem.recall.operators import Recall
from robomem.records.entities import Kind
from robomem.records.facts import Fact

_LONGEST_PHRASE = 5
_IN_A_THING = ("NOUN", "ADJ", "NAME", "NUM", "VERB")
_TOO_GENERAL = ("thing", "object", "place", "person", "people", "one", "item")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    #: The words for it that the operators take.
    phrase: str
    entity_id: str


@dataclass(frozen=True)
class Links:
    #: A name as it now stands in the question, to everyone who bears it.
    people: dict[str, list[str]] = field(default_factory=dict)
    things: tuple[Mention, ...] = ()
    places: tuple[Mention, ...] = ()

    @property
    def person_ids(self) -> list[str]:
        return [bearers[0] for bearers in self.people.values()]


def link(question: Question, recall: Recall) -> tuple[Question, Links]:
    """The question with each person's name as memory spells it, and what it mentions."""
    words, people = list(question.words), {}
    places = _mentions(words, recall, "place")
    in_a_place = {index for place in places for index in range(place.start, place.end)}
    for index, word in enumerate(words):
        unheard_of = word.tag in ("NOUN", "ADJ") and not readings(word.lower)
        may_be_name = index not in in_a_place and (word.tag == "NAME" or unheard_of)
        if may_be_name and (bearers := people_called(word.text, recall)):
            name = word.text if len(bearers) > 1 else recall.snapshot.display(bearers[0])
            words[index], people[name] = Word(name, "NAME"), bearers
    things = [
        thing
        for thing in _mentions(words, recall, "object")
        if not any(p.start <= thing.start and thing.end <= p.end for p in places)
    ]
    if not things and any(word.lower in ("it", "they", "them") for word in words):
        things = [replace(t, start=0, end=0) for t in _mentions(question.aside, recall, "object")]
    places = [p for p in places if not any(t.start <= p.start and p.end <= t.end for t in things)]
    return replace(question, words=tuple(words)), Links(people, tuple(things), tuple(places))


def _mentions(words: Sequence[Word], recall: Recall, kind: Kind) -> list[Mention]:
    """The longest stretches that name an entity. "Red mug" never shrinks to "mug"."""
    found: list[Mention] = []
    start = 0
    while start < len(words):
        mention = _mention_from(words, start, recall, kind)
        if mention is not None:
            found.append(mention)
        start = mention.end if mention else start + 1
    return found


def _mention_from(words: Sequence[Word], start: int, recall: Recall, kind: Kind) -> Mention | None:
    if words[start].tag in ("AUX", "WH", "PUNCT", "POSS", "DET", "PRON", "PREP"):
        return None
    snapshot = recall.snapshot
    before = words[start - 1] if start else Word("", "")
    owner = words[start - 2].text if before.tag == "POSS" and start > 1 else None
    for end in range(min(len(words), start + _LONGEST_PHRASE), start, -1):
        span = words[start:end]
        phrase = join(span)
        if span[-1].tag in ("PUNCT", "POSS") or phrase.lower() in _TOO_GENERAL:
            continue
        ids = snapshot.entity_index.named(phrase, kind, snapshot.at)
        whole = before.tag not in ("ADJ", "NOUN", "WH") and not (
            end < len(words) and words[end].tag == "NUM"
        )
        plain = all(w.tag in _IN_A_THING for w in span) and span[-1].tag in ("NOUN", "ADJ", "NUM")
        if owner and plain and (owned := recall.resolve(f"{owner}'s {phrase}", kind)):
            return Mention(start, end, f"{owner}'s {phrase}", owned[0])
        if not ids and whole and plain and not span[-1].is_calendar:
            ids = recall.resolve(phrase, kind)
        if owner and len(ids) > 1:
            return None  # Nothing says which of them is the owner's.
        if ids and not (owner and _is_anothers(ids[0], owner, recall)):
            return Mention(start, end, phrase, ids[0])
    return None


def _is_anothers(entity_id: str, owner: str, recall: Recall) -> bool:
    """Whether the thing is known to be someone else's."""
    snapshot = recall.snapshot
    name = snapshot.display(entity_id)
    if "'s " in name:
        return not name.lower().startswith(owner.lower())
    return any(
        fact.kind == "ownership"
        and fact.stands
        and fact.subject_id is not None
        and snapshot.display(fact.subject_id).lower() != owner.lower()
        for fact in snapshot.select(Fact, about=snapshot.members(entity_id))
    )
