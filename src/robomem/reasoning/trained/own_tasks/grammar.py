"""What the planner's slots leave open: a verb's particle, and the part that a person plays."""

import re

from robomem.language.stems import lemmas
from robomem.reasoning.trained.case import Case

_PARTICLE = "(on|in|off|out|up|down|away)"
#: A particle after the object, and not a preposition. "In" is one only at the end of a clause.
_LATE_PARTICLE = rf"(?!in \w){_PARTICLE}\b(?! (?:of|the|an?|my|\w+day|\d+)\b)"
#: These may end in a preposition, as in "Which room did you fold the towels in?".
_STRANDING_KINDS = ("did_where", "did_detail", "put", "taken")
_YOU = re.compile(r"\byou\b", re.IGNORECASE)
_EVER = re.compile(r"\bn?ever\b", re.IGNORECASE)


def asks_ever(case: Case) -> bool:
    return bool(_EVER.search(case.question))


def particle_of(case: Case, verb: str, thing: str) -> str | None:
    """Return the particle that stands beside the thing, as in "turn the oven on"."""
    question, thing = _without(case, "time"), re.escape(thing)
    found = re.search(f"{re.escape(verb)} {_PARTICLE} {thing}", question)
    found = found or re.search(f"{thing} {_LATE_PARTICLE}", question)
    if found and found[1] in ("on", "in"):
        place, rest = case.plan.slots.get("place"), question[found.end() :].lstrip()
        if case.plan.kind in _STRANDING_KINDS or (place and rest.startswith(place)):
            return None
    return found[1] if found else None


def particles_in(order: str) -> set[str]:
    """Return the particle of an order's verb, if it has one."""
    order = order.lower()
    found = re.match(rf"\w+ {_PARTICLE}\b", order) or re.search(f" {_LATE_PARTICLE}", order)
    return {found[1]} if found else set()


def is_requester(case: Case) -> bool:
    """Return whether the question's person gave the task, and is not the one whom it served.

    They are then the subject of a verb, as in "did Noah ask you" and "did you do what I said".
    """
    person, action = (case.plan.slots.get(name, "") for name in ("person", "action"))
    question = _without(case, "time", "thing", "first", "last")
    if not (mentions := list(re.finditer(rf"\b{re.escape(person)}\b", question))):
        return False
    found = mentions[-1]  # The first may be that of "Tell me...".
    before, after = question[: found.start()].rstrip(), question[found.end() :].lower()
    if before.endswith((" to", " for")) or (action and before.endswith(action)):
        return False
    words = re.findall(r"[\w']+", _EVER.sub("", after))
    if "you" in words[1:3] and words[1] != "from":
        return True
    return bool(words and "VERB" in lemmas(words[0]) and _YOU.search(before))


def _without(case: Case, *slots: str) -> str:
    question = case.inquiry.question
    for words in filter(None, map(case.plan.slots.get, slots)):
        question = question.replace(f" {words}", "", 1)
    return question
