"""Finds every occasion of an event that a question describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import capitalised, first_verb, is_past, join, stems
from robomem.memory.facts.inversion import uninverted
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.passages import Passage
from robomem.reasoning.onboard.vetting import tells_no_such_deed
from robomem.recall.operator_table import MAX_HITS
from robomem.records.facts import Fact

#: Words that belong to the asking and not to the event.
_FRAME = lexicon.REPORTING_VERBS | lexicon.word_set(
    "time different distinct people person number count total far happen occur recent latest "
    "earliest first last date one individual separate altogether occasion get"
)
_FIRST_HITS = 24
_MOST_JUDGED = 8
_FITS = 0.62


@dataclass(frozen=True)
class Occasion:
    passage: Passage
    fit: float
    entailed: float = 0.0

    @property
    def verb(self) -> Word | None:
        verbs = (
            w for w in self.passage.words if w.tag == "VERB" and w.lemma not in ("call", "name")
        )
        return next(verbs, None)

    @property
    def agents(self) -> list[str]:
        """Who did it: the names before the verb."""
        words = self.passage.words
        before = words[: words.index(self.verb) if self.verb else None]
        owners = {word.text for word, after in pairwise(before) if after.tag == "POSS"}
        return [word.text for word in before if word.tag == "NAME" and word.text not in owners]


def asks_of_speech(case: Case) -> bool:
    words = case.question.words
    return any(word.tag == "VERB" and word.lemma in lexicon.REPORTING_VERBS for word in words)


def occasions(case: Case, words: Sequence[Word], every: bool = True) -> Rounds[list[Occasion]]:
    """Oldest first. Without `every`, only those among the first hits."""
    wanted, hypothesis = _described(words), _hypothesis(words)
    if all(word.tag == "NAME" for word in wanted):
        return []
    likeness, text, k = case.tools.meanings.likeness, join(wanted), _FIRST_HITS
    hits = yield from case.search(text, k, entities=case.links.person_ids or None, **case.window)
    short = sorted(_happenings(case), key=lambda p: -likeness(text, p.text))[:_MOST_JUDGED]
    judged = [_judged(case, wanted, hypothesis, passage) for passage in short]
    # What was noted counts for more than what was said of it.
    best = max(judged, key=lambda one: one.fit - 0.15 * one.passage.is_speech, default=None)
    if best is None or best.fit < _FITS:
        return []
    # A count must not stop at the top hits: search on while the hits are still occasions.
    found, before = _like(case, best, judged, wanted), 0
    while every and hits == k and len(found) - before > 1 and case.inquiry.rounds_left:
        k, before = min(MAX_HITS, 8 * k), len(found)
        query = join(word for word in best.passage.words if word.tag != "NAME")
        hits = yield from case.search(
            query, k, types=[best.passage.record.type, "summary"], **case.window
        )
        found = _like(case, best, judged, wanted)
    doers = _doers(case)
    found = [one for one in found if not one.agents or doers <= set(one.agents)]
    return sorted(found, key=lambda occasion: occasion.passage.time)


def _described(words: Sequence[Word]) -> list[Word]:
    content = (word for word in words if word.is_content and not word.is_calendar)
    return [word for word in content if _FRAME.isdisjoint((word.lemma, word.lower))]


def _hypothesis(words: Sequence[Word]) -> str:
    """That the event took place, as a sentence."""
    words = [w for w in words if w.tag != "ADV" or w.lower == "here"]
    verb = first_verb(words)
    if verb is None or (_described(words[:verb]) and not _described(words[verb:])):
        return f"There is {join(_described(words))}."
    statement = uninverted(words[verb:]) or [Word("Someone", "PRON"), *words[verb:]]
    return f"{capitalised(join(statement))}."


def _happenings(case: Case) -> list[Passage]:
    """Notes and descriptions, and speech that tells of something past."""
    period, any_speech = case.question.period, asks_of_speech(case)
    return [
        passage
        for passage in case.eligible()
        if any_speech or not passage.is_speech or any(is_past(s.words) for s in passage.statements)
        if not isinstance(passage.record, Fact)
        if period is None or period.since <= passage.time <= period.until
        if any_speech or not tells_no_such_deed(case.question.words, passage)
    ]


def _judged(case: Case, wanted: Sequence[Word], hypothesis: str, passage: Passage) -> Occasion:
    case.inquiry.check()
    words = passage.words
    close = [case.tools.closeness(word, words) for word in wanted if word.tag != "NAME"]
    coverage = (sum(close) / len(close) + min(close)) / 2
    entailed = (
        case.tools.meanings.judge(passage.text, hypothesis).entails if max(close) > 0.5 else 0.0
    )
    # "Gus mends the leak" is no occasion of leaking, but "gives it a wash" is one of washing.
    verbs = stems(word for word in wanted if word.tag == "VERB")
    its_verbs = stems(word for word in words if word.tag == "VERB")
    only_named = verbs & stems(words) - its_verbs and its_verbs.isdisjoint(lexicon.LIGHT_VERBS)
    fit = max(coverage, (coverage + entailed) / 2) - 0.25 * bool(only_named)
    return Occasion(passage, fit, 0.0 if only_named else entailed)


def _like(
    case: Case, best: Occasion, judged: Sequence[Occasion], wanted: Sequence[Word]
) -> list[Occasion]:
    """The best one, those that fit as well in other words, and those in much the same words."""
    things = stems(w for w in wanted if w.tag != "VERB") & stems(best.passage.words)
    found = {best.passage.record.id: best}
    for one in judged:
        reworded = one.entailed > 0.9 and bool(things) and things <= stems(one.passage.words)
        if reworded or one.fit >= max(0.8, best.fit - 0.1):
            found.setdefault(one.passage.record.id, one)
    for passage in _happenings(case):
        one = Occasion(passage, best.fit)
        if things <= stems(passage.words) and _same_deed(case, best, one):
            found.setdefault(passage.record.id, one)
    return [one for one in found.values() if one.passage.is_speech == best.passage.is_speech]


def _same_deed(case: Case, one: Occasion, other: Occasion) -> bool:
    if one.verb is None or other.verb is None:
        return False
    nouns = [stems(w for w in o.passage.words if w.tag == "NOUN") for o in (one, other)]
    return bool(nouns[0] & nouns[1]) and case.tools.closeness(one.verb, [other.verb]) > 0.7


def _doers(case: Case) -> set[str]:
    """The people that the question has doing it."""
    question = case.question
    if asks_of_speech(case) or not lexicon.BE.isdisjoint(question.lowers):
        return set()
    pairs = pairwise(question.words)
    return {w.text for w, after in pairs if w.tag == "NAME" and after.tag in ("VERB", "ADV")}
