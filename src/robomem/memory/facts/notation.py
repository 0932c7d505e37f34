"""The notation in which the extractor writes a fact: `Bo | no longer works_at | the library`."""

import re

from robomem.records.predicates import Polarity
from robomem.records.statements import Statement

_MARKS: dict[str, Polarity] = {"not": "negative", "no longer": "ended"}
_VERB = re.compile(r"(?:(not|no longer|now) )?(\w+)(?: (.+))?")
_EMPTY = "-"


def parse(text: str) -> Statement:
    """Raises `ValueError`, with the cause, unless the text is one fact."""
    fields = [field.strip() for field in text.split("|")]
    if len(fields) not in (3, 4) or not all(fields):
        raise ValueError("a fact is `subject | predicate | value`, and perhaps `| when`")
    subject, verb, value, *when = fields
    mark, predicate, qualifier = found.groups() if (found := _VERB.fullmatch(verb)) else [verb] * 3
    return Statement(
        subject=subject,
        predicate=predicate,
        value="" if value == _EMPTY else value,
        qualifier=qualifier,
        polarity=_MARKS.get(mark, "positive"),
        replaces=mark == "now",
        when=when[0] if when else None,
    )


def written(statement: Statement) -> str:
    marks = {polarity: mark for mark, polarity in _MARKS.items()}
    mark = "now" if statement.replaces else marks.get(statement.polarity)
    verb = " ".join(filter(None, (mark, statement.predicate, statement.qualifier)))
    return " | ".join(
        filter(None, (statement.subject, verb, statement.value or _EMPTY, statement.when))
    )
