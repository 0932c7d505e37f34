"""Finds the lines that a statement's words came from, so that no invented fact is kept."""

from robomem.language.stems import content_stems
from robomem.records.statements import Statement
from robomem.records.text_models import Stretch

#: An extractor may reword a little, as "leaking" for "drips", but not most of a part.
_MIN_SHARE = 0.5


def lines_needed(statement: Statement, stretch: Stretch) -> int | None:
    """Return how many lines before the last the statement rests on. None if on no line."""
    subject = content_stems("" if statement.predicate == "must" else statement.subject)
    value = content_stems(statement.value)
    wanted = subject | value | content_stems(f"{statement.qualifier or ''} {statement.when or ''}")
    heard: set[str] = set()
    needed = 0
    for back, line in enumerate(reversed(stretch)):
        stems = content_stems(f"{line.speaker or ''} {line.text}")
        if (wanted & stems) - heard:
            needed = back
        heard |= stems
    is_grounded = all(len(part & heard) >= _MIN_SHARE * len(part) for part in (subject, value))
    # "Anna's surname is Anna" has only the talk's words, but says nothing.
    return needed if is_grounded and not (value and value == subject) else None
