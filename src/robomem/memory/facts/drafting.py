"""Turns a statement into a fact: its entities, its time and its sentence."""

import re
from datetime import datetime

from robomem.memory.facts.subjects import Subjects, split_owner
from robomem.memory.facts.validity import validity_of
from robomem.records.facts import Fact
from robomem.records.ids import tag
from robomem.records.predicates import PLACEMENTS, PREDICATES, Polarity
from robomem.records.statements import Statement

_POLARITIES: tuple[Polarity, ...] = ("positive", "negative", "ended")
_PLURAL_NOUN = re.compile(r"\b[a-z]+[^\Wsui]s$")
_PLURAL_VERBS = {"is": "are", "has": "have", "does": "do", "belongs": "belong"}


def drafted(
    statement: Statement, subjects: Subjects, teller_id: str | None, said_at: datetime
) -> Fact | None:
    """Return the fact, without its id and sources. None if it is a location that cannot be used."""
    predicate, is_so = PREDICATES[statement.predicate], statement.polarity == "positive"
    # `where` takes every location fact for a place in which the thing is.
    if predicate.kind in PLACEMENTS and not is_so:
        return None
    is_instruction = predicate.kind == "instruction"
    subject_id = subjects.resolve(statement.subject, predicate.subject)
    if predicate.kind in PLACEMENTS and not (subject_id or "").startswith("object"):
        return None
    subject, in_subject = subjects.tagged(statement.subject)
    validity = validity_of(statement, said_at)
    is_event = statement.predicate == "scheduled"
    # The value's entity comes first, so that the name of a new person is tagged.
    value_id = subjects.resolve(statement.value, predicate.value, statement.subject, is_so)
    value, in_value = subjects.tagged(validity.words if is_event else statement.value)
    text = predicate.sentence.format(
        subject=tag(subject_id) if subject_id else subject,
        qualifier=statement.qualifier,
        verb=_verb(statement),
        value=value or predicate.no_value,
    )
    when, in_when = subjects.tagged("" if is_event else validity.words)
    text = " ".join(f"{text} {when}".split())
    text = f"{text[0].upper()}{text[1:].rstrip(' .')}."
    if is_instruction and teller_id:
        text = f'{tag(teller_id)} instructed: "{text}"'
    others = (is_instruction and teller_id, value_id, *in_value, *in_subject, *in_when)
    return Fact(
        id="",
        time=said_at,
        text=text,
        kind=predicate.kind,
        subject_id=subject_id,
        subject=None if subject_id or is_instruction else subject,
        predicate=statement.predicate,
        qualifier=statement.qualifier,
        value=value or None,
        value_id=value_id,
        polarity=statement.polarity,
        replaces=statement.replaces,
        object_ids=tuple(dict.fromkeys(i for i in others if i and i != subject_id)),
        when=when or None,
        day=validity.day,
        valid_from=validity.since,
        expires=validity.expires,
    )


def _verb(statement: Statement) -> str:
    predicate = PREDICATES[statement.predicate]
    verb = predicate.verbs[_POLARITIES.index(statement.polarity)]
    if predicate.subject == "thing" and _PLURAL_NOUN.search(statement.subject):
        return " ".join(_PLURAL_VERBS.get(word, word) for word in verb.split())
    return verb


def implied_ownership(statement: Statement, subjects: Subjects) -> list[Statement]:
    """Return that Ana owns the bike, if the statement is about the thing "Ana's bike"."""
    owner, thing = split_owner(statement.subject)
    is_owned = PREDICATES[statement.predicate].subject == "thing" and owner
    if not (is_owned and (subjects.known(owner) or "").startswith("person")):
        return []
    if thing_id := subjects.resolve(statement.subject, "thing"):
        subjects.bind(f"the {thing}", thing_id)
    return [Statement(owner, "owns", f"the {thing}")]
