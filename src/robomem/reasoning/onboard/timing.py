"""Keeps an answer from passing over a time that the question names."""

import re
from dataclasses import replace

from robomem.reasoning.onboard import watching
from robomem.reasoning.onboard.case import UNKNOWN, Case, Rounds
from robomem.reasoning.onboard.occasions import occasions
from robomem.reasoning.onboard.placing import HABITUAL
from robomem.records.answers import Answer

#: A time given by an event, as in "during the party" or "when Ana left".
_EVENT = re.compile(r"(?<=\w )(?:during|after|since|while|when) \w.*?(?=[?.!]*$)")
_MOST_SEARCHED = 20
#: The robot sees only part of what happens, so a "no" from silence is not certain.
_ABSENCE_CONFIDENCE = 0.7


def is_spoken_of(case: Case) -> bool:
    """Whether someone called the question's month, year or holiday by name, on whatever day."""
    period = case.question.period
    if period is None or not period.is_named:
        return False
    hits = case.inquiry.recall.search(period.phrase, _MOST_SEARCHED, ["utterance", "note"])
    return any(_mentions(hit.text, period.phrase) for hit in hits)


def not_then(case: Case) -> Rounds[Answer | None]:
    """Answer "no" for what the robot has seen or noted at other times, but not in this one."""
    question = case.question
    if question.period is None or not question.is_past:
        return None
    ever = replace(case, question=replace(question, period=None))
    text = f"No, I have no record of that {question.period.phrase}."
    if watching.asks_of_presence(case):  # It was asked for the period already, in vain.
        seen = yield from watching.presence(ever)
        evidence = seen.evidence if seen and seen.status == "answered" else ()
    elif (yield from occasions(case, question.words, every=False)):
        return None
    else:
        found = yield from occasions(ever, question.words, every=False)
        noted = [each.passage for each in found if not each.passage.is_speech]
        evidence = tuple(hit for passage in noted for hit in passage.evidence(case.snapshot))
    if not evidence:
        return None
    return Answer(status="answered", answer=text, confidence=_ABSENCE_CONFIDENCE, evidence=evidence)


def checked(case: Case, answer: Answer) -> Answer:
    """Return the answer, or `unknown` if it takes no account of the question's time."""
    question = case.question
    is_place_now = answer.age_s is not None and HABITUAL.isdisjoint(question.lowers)
    words = question.unread_time
    if not words and is_place_now and question.period is None:
        event = _EVENT.search(question.text) if question.is_past else None
        words = question.other_time or (event[0] if event else None)
    if not words or answer.status == "ambiguous":
        return answer
    if answer.status == "answered" and any(_mentions(hit.text, words) for hit in answer.evidence):
        return answer
    if words == question.other_time:
        notice = f'I know where things have been, but not where they are "{words}".'
    else:
        notice = f'I could not work out the time "{words}". Give a date or a time of day.'
    return Answer(status="unknown", answer=UNKNOWN.answer, notice=notice)


def _mentions(text: str, time_words: str) -> bool:
    """Whether the text has the word that carries the time: "2019" of "in 2019"."""
    last = re.findall(r"\w+", time_words.lower())[-1]
    return last not in ("ago", "back") and bool(re.search(rf"\b{last}s?\b", text.lower()))
