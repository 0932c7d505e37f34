"""Words what the reader took from a passage as one sentence."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from robomem.language.calendar_words import spoken_date
from robomem.language.time_parser import find_time
from robomem.memory.facts.grammar import first_verb, is_past, join, parse, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, in_own_voice
from robomem.reasoning.onboard.extracts import Extract, as_statement

_DEICTIC = {"today", "tonight", "tomorrow", "yesterday", "next", "last", "this", "ago"}
_PLURALS = {"is": "are", "was": "were", "has": "have", "does": "do"}


def _dated(case: Case, found: Extract) -> Extract:
    """ "Tomorrow" means the day after it was said."""
    text, said = join(found.words), found.passage.time.astimezone(case.snapshot.zone)
    period = find_time(text, said, past=is_past(found.passage.statements[-1].words))
    if not period or not period.day or _DEICTIC.isdisjoint(period.phrase.lower().split()):
        return found
    return replace(found, words=tuple(parse(text.replace(period.phrase, spoken_date(period.day)))))


def _with_preposition(case: Case, found: Extract) -> Extract:
    """ "Where does Ana live?" is not answered by "Ana lives Leeds"."""
    question, first = case.question, found.words[0]
    if question.form != "where" or first.tag in ("PREP", "ADV") or question.words[-1].tag == "PREP":
        return found
    if first_verb(found.words) is not None:
        return found
    verbs = stems(word for word in question.words if word.tag == "VERB")
    pairs = pairwise(found.passage.words)
    towards = "go" in verbs or any(stems([a]) & verbs and b.lower == "to" for a, b in pairs)
    preposition = "to" if towards else "in" if first.tag == "NAME" else "at"
    return replace(found, words=(Word(preposition, "PREP"), *found.words))


def _agreeing(statement: list[Word], reply: Sequence[Word]) -> list[Word]:
    """ "Who" takes a singular verb, and its answer may not: "Ana and Bo were there"."""
    head = list(takewhile(lambda word: word.tag != "PREP", reply))
    if not (head and (head[-1].is_plural or any(word.lower == "and" for word in head))):
        return statement
    is_subject = statement[: len(reply)] == list(reply)
    at = len(reply) if is_subject else 1 if statement[0].lower == "there" else len(statement)
    if at >= len(statement):
        return statement
    verb = statement[at]
    plural = _PLURALS.get(verb.lower) or (verb.lemma if verb.lower.endswith("s") else verb.text)
    agreed = Word(plural, verb.tag) if verb.tag in ("AUX", "VERB") else verb
    return [*statement[:at], agreed, *statement[at + 1 :]]


def sentence(case: Case, found: Extract) -> str:
    found = _with_preposition(case, _dated(case, found))
    if statement := as_statement(case, found.words):
        return in_own_voice(_agreeing(statement, found.words))
    if first_verb(found.words):
        return join(found.words)
    if first_verb(found.words) == 0:  # Without its subject it would not read as a sentence.
        whole = (s.text for s in found.passage.statements if join(found.words) in join(s.words))
        return next((text for text in whole if len(text.split()) < 20), join(found.words))
    return f"It {'was' if case.question.is_past else 'is'} {join(found.words)}"
