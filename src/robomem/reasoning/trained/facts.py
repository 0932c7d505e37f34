"""Questions that the reader answers in its own words: one thing, yes or no, or a list."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from robomem.language.spoken_numbers import in_digits
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.evidence import gather
from robomem.reasoning.trained.prompt import PromptLine
from robomem.reasoning.trained.reading import read
from robomem.reasoning.trained.timing import fits_period, unread_time
from robomem.reasoning.trained.verifier import drafted, verified
from robomem.recall import wording
from robomem.records.answers import Answer

#: The robot sees only part of what happens, so a "no" from silence is not certain.
SILENCE_CONFIDENCE = 0.7
_ASKS_YES_OR_NO = re.compile(r"(is|are|was|were|do|does|did|has|have)(n't)? ", re.IGNORECASE)
#: A line with this probability may well tell of the event, whatever the reader made of it.
_MAY_TELL = 0.3


def fact(case: Case) -> Rounds[Answer]:
    lines = yield from gather(case, case.question)
    if (reading := read(case, "fact", lines)) is None:
        return unread_time(case) or unknown()
    digits = in_digits(reading.value)
    text = f"{reading.value} ({digits})" if digits else reading.value
    answer = drafted(case, reading, text, digits)
    if "where" in case.question.lower():
        answer = replace(answer, place=place_named(case, reading.value))
    return verified(case, answer, reading.signs)


def yes_or_no(case: Case) -> Rounds[Answer]:
    lines = yield from gather(case, case.question)
    answer = _verdict(case, lines)
    if answer.status == "answered" or answer.notice or (period := case.past_period) is None:
        return answer
    if any(fits_period(case, line.hit) and line.probability >= _MAY_TELL for line in lines):
        return answer
    # What the robot has noted at other times, it would probably have noted then too.
    ever = case.about(period.rest, "yesno")
    other = _verdict(ever, (yield from gather(ever, ever.question)))
    if other.value != "yes" or other.evidence[0].type != "note":
        return answer
    if fits_period(case, other.evidence[0]):
        return other
    text = f"No, I have no record of that {period.phrase}."
    confidence = min(other.confidence, SILENCE_CONFIDENCE)
    return replace(other, answer=text, value="no", confidence=confidence, position=None)


def _verdict(case: Case, lines: Sequence[PromptLine]) -> Answer:
    if (reading := read(case, "yesno", lines)) is None:
        return unread_time(case) or unknown()
    verdict = reading.value.lower()
    return verified(case, drafted(case, reading, verdict.title(), verdict), reading.signs)


def fact_or_verdict(case: Case) -> Rounds[Answer]:
    """Read a question that was planned for an operator, whose plan does not give its form."""
    return (yield from (yes_or_no if asks_yes_or_no(case) else fact)(case))


def asks_yes_or_no(case: Case) -> bool:
    return bool(_ASKS_YES_OR_NO.match(case.question))


def listing(case: Case) -> Rounds[Answer]:
    lines = yield from gather(case, case.question)
    if (reading := read(case, "list", lines)) is None:
        return unread_time(case) or unknown()
    items, count = wording.listed(reading.items), len(reading.items)
    if case.plan.kind == "count_list":
        answer = drafted(case, reading, f"{count}: {items}", str(count))
    else:
        answer = drafted(case, reading, items, ", ".join(reading.items))
    return verified(case, replace(answer, count=count, position=None), reading.signs)


def place_named(case: Case, text: str) -> str | None:
    index = case.snapshot.entity_index
    places = (i for i in case.named_in(text) if index[i].kind == "place")
    return case.snapshot.place_name(next(places, None))
