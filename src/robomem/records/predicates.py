"""The predicates of typed facts: how each is worded, and when a new value replaces the old."""

from dataclasses import dataclass
from typing import Literal

#: "location" is where a thing was said to be, and "belongs" where it is meant to be.
FactKind = Literal[
    "preference",
    "habit",
    "role",
    "relation",
    "ownership",
    "attribute",
    "plan",
    "instruction",
    "location",
    "belongs",
]

#: "ended" says that something was so and is no longer, and "negative" only that it is not so.
Polarity = Literal["positive", "negative", "ended"]
Party = Literal["person", "thing", "either", "none"]
#: Which other values a new value replaces: all of them, all if the teller marked it as a change,
#: those with the same verb if the teller did so, or none.
Replacement = Literal["always", "marked", "same_verb", "never"]


@dataclass(frozen=True)
class Predicate:
    kind: FactKind
    #: The verb of the fact's sentence when it is positive, negative and ended.
    verbs: tuple[str, str, str]
    #: What kind of entity the subject is.
    subject: Party = "person"
    #: What kind of entity the value is, if it can be one.
    value: Party = "none"
    replaces: Replacement = "never"
    #: Whether it needs a qualifier, as "favourite" needs "colour".
    qualified: bool = False
    #: What the sentence says in place of a value that was not told.
    no_value: str = "that"
    #: The template of the fact's text.
    sentence: str = "{subject} {verb} {value}"


def _does(verb: str, rest: str = "") -> tuple[str, str, str]:
    return f"{verb}s {rest}", f"does not {verb} {rest}", f"no longer {verb}s {rest}"


def _is(rest: str = "") -> tuple[str, str, str]:
    return f"is {rest}", f"is not {rest}", f"is no longer {rest}"


_HAS = ("has", "does not have", "no longer has")
_FAULT = ("has a fault:", "does not have the fault:", "no longer has the fault:")
_BARE = ("", "never", "no longer")
_FAVOURITE = "{subject}'s favourite {qualifier} {verb} {value}"
_OF_SUBJECT = "{subject}'s {qualifier} {verb} {value}"
_OF_VALUE = "{value} {verb} {subject}'s {qualifier}"

PREDICATES: dict[str, Predicate] = {
    "likes": Predicate("preference", _does("like")),
    "favourite": Predicate(
        "preference", _is(), replaces="always", qualified=True, sentence=_FAVOURITE
    ),
    "allergic_to": Predicate("attribute", _is("allergic to")),
    "has_condition": Predicate("attribute", _HAS),
    "works_as": Predicate("role", _is(), replaces="marked"),
    "works_at": Predicate("role", _does("work", "at"), replaces="marked"),
    "responsible_for": Predicate("role", _is("responsible for")),
    "works_with": Predicate("relation", _does("work", "with"), value="person"),
    "lives_with": Predicate("relation", _does("live", "with"), value="person", replaces="marked"),
    "related_to": Predicate(
        "relation", _is(), value="person", replaces="marked", qualified=True, sentence=_OF_VALUE
    ),
    "lives_in": Predicate("attribute", _does("live", "in"), replaces="always"),
    "comes_from": Predicate("attribute", _does("come", "from"), replaces="always"),
    "owns": Predicate("ownership", _does("own"), value="thing"),
    "has_pet": Predicate("ownership", _is(), value="thing", qualified=True, sentence=_OF_VALUE),
    "usually": Predicate("habit", _BARE, subject="either", replaces="same_verb"),
    "can": Predicate("attribute", ("can", "cannot", "can no longer")),
    "plans_to": Predicate("plan", _does("plan", "to"), replaces="same_verb"),
    "wants_to": Predicate("plan", _does("want", "to"), replaces="same_verb"),
    "has": Predicate(
        "attribute", _is(), "either", replaces="always", qualified=True, sentence=_OF_SUBJECT
    ),
    "state": Predicate("attribute", _is(), subject="thing", replaces="always"),
    "fault": Predicate("attribute", _FAULT, subject="thing", no_value="it was mended"),
    "located": Predicate("location", _is(), subject="thing", replaces="always"),
    "belongs": Predicate("belongs", _does("belong"), subject="thing", replaces="always"),
    "scheduled": Predicate("plan", _is(), subject="none", replaces="always", no_value="planned"),
    "must": Predicate(
        "instruction", _BARE, "none", replaces="same_verb", sentence="{verb} {value}"
    ),
}

#: The kinds of fact that `where` weighs against sightings.
PLACEMENTS = ("location", "belongs")
