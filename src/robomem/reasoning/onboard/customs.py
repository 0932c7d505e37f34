"""Questions about what is usual, which consolidation's routines answer, and about what was not."""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.language.parts_of_day import PARTS_OF_DAY
from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import parse
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.placing import HABITUAL, leftover
from robomem.recall import wording
from robomem.recall.routines import current_routines, describe_routines
from robomem.records.answers import Answer
from robomem.records.facts import Fact

_OFTEN = lexicon.word_set("often frequently regularly frequency tend most rate pace") | HABITUAL
_ROUTINE = lexicon.word_set("routine habit pattern schedule")
_FRAME = (
    _OFTEN | _ROUTINE | lexicon.word_set("time day part find spend see get usual typical daily")
)
_COMING = lexicon.word_set("come visit show turn drop call arrive appear")
_ODD = lexicon.word_set(
    "unusual odd strange weird abnormal anomaly anomalous suspicious unexpected ordinary "
    "misplaced misplace amiss peculiar"
)
_NOTICING = lexicon.word_set("happen notice see spot occur go event thing place report activity")
_PERCEIVING = lexicon.word_set("notice see spot report")
_PRESENT = lexicon.word_set("here around see")
#: Unlike things of one family, as a printer and a scanner, are nearer than two words for a deed.
_SAME_MEANING, _SAME_THING = 0.6, 0.8
_MOST_TOLD = 3


def unusual(case: Case) -> Rounds[Answer | None]:
    """ "Did anything odd happen last night?" """
    question, links = case.question, case.links
    rest = {word.lemma for word in leftover(case)}
    is_out_of_place = "out of place" in " ".join(question.lowers)
    if not (rest & _ODD or is_out_of_place) or rest - _ODD - _NOTICING:
        return None
    if links.people and rest & _PERCEIVING and "you" not in question.lowers:
        return None  # What someone else noticed is in their words.
    about = [*(m.entity_id for m in (*links.things, *links.places)), *links.person_ids]
    found = (yield from case.call("oddities", entity=next(iter(about), None), **case.window)).answer
    if found is None or found.status != "answered":
        return None
    if question.form != "yes_no":
        return found
    text = found.answer
    text = text[0].lower() + text[1:] if text.startswith("A ") else text
    return replace(found, answer=f"Yes, {text}")


def routine(case: Case) -> Rounds[Answer | None]:
    question, links, snapshot = case.question, case.links, case.snapshot
    lemmas = {word.lemma for word in question.words} | set(question.lowers)
    part = next((part for part in PARTS_OF_DAY if {part, f"{part}s"} & lemmas), None)
    is_now = bool({"this", "tonight", "today", "now", "tomorrow"} & lemmas)
    is_general = bool(part or lemmas & (_OFTEN | _ROUTINE)) or question.form == "when"
    if question.is_past or question.period or question.order or is_now or not is_general:
        return None
    about = [m for person in links.person_ids[:1] for m in snapshot.members(person)]
    facts = current_routines(snapshot, about[0] if about else None)
    if not facts:
        return None
    asked = [word for word in leftover(case) if _FRAME.isdisjoint((word.lemma, word.lower))]
    stays = [fact for fact in facts if _part_of(fact)]
    verdict = ""
    if about and lemmas & _ROUTINE and not asked:
        chosen = [fact for fact in facts if part in (None, _part_of(fact))]
    elif not (asked or links.things) and (part or links.places):
        verdict, chosen = _of_stays(case, stays, part)
    elif question.form in ("count", "when") or lemmas & (_OFTEN - HABITUAL):
        chosen = _of_pace(case, [fact for fact in facts if fact not in stays])
        verdict = "Yes," if question.form == "yes_no" else ""
        if verdict and not lemmas & {"often", "frequently", "regularly"}:
            return None
    else:
        return None
    if not chosen:
        return None
    found = describe_routines(snapshot, chosen[:_MOST_TOLD])
    text, k = found.evidence[0].text, found.count
    yield from case.call("search", text=text, types=["fact"], k=k, rerank=False)
    text = found.answer.rstrip(".")
    text = f"the{text[3:]}" if verdict and text.startswith("The ") else text
    return replace(found, answer=wording.sentence(verdict, text), count=None)


def _part_of(fact: Fact) -> str | None:
    return fact.routine.part_of_day if fact.routine else None


def _of_stays(case: Case, stays: Sequence[Fact], part: str | None) -> tuple[str, list[Fact]]:
    form, links, snapshot = case.question.form, case.links, case.snapshot
    then = [fact for fact in stays if part in (None, _part_of(fact))]
    places = {m for place in links.places for m in snapshot.members(place.entity_id)}
    there = [fact for fact in then if places.intersection(fact.object_ids)]
    likeliest = then[:1] if part else []
    if not links.people:
        return "", there if form == "who" else []
    if form == "when":
        return "", there
    if form == "yes_no" and places:
        return ("Yes,", there[:1]) if there else ("No,", likeliest)
    return "", likeliest if form == "where" and not places else []


def _of_pace(case: Case, facts: Sequence[Fact]) -> list[Fact]:
    """The one that has every word of the question, or a word of like meaning."""
    snapshot, question = case.snapshot, case.question
    taken = {i for place in case.links.places for i in range(place.start, place.end)}
    asked = [
        word
        for index, word in enumerate(question.words)
        if word.is_content and not word.is_calendar and word.text not in case.links.people
        if _FRAME.isdisjoint((word.lemma, word.lower)) and (index not in taken or len(taken) < 2)
    ]
    is_about_coming = bool(asked) or not _PRESENT.isdisjoint(question.lowers)
    if case.links.people and is_about_coming and all(word.lemma in _COMING for word in asked):
        return [fact for fact in facts if fact.routine and fact.routine.kind == "visit"][:1]
    scored = []
    for fact in facts if asked else ():
        words = parse(snapshot.hit(fact).text, case.links.people)
        scored.append((min(_closeness(case, word, words) for word in asked), fact))
    fit, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    return [best] if best and fit >= _SAME_MEANING else []


def _closeness(case: Case, word: Word, others: Sequence[Word]) -> float:
    """No other number or name will do, however near its vector."""
    least = {"NUM": 1.0, "NAME": 1.0, "NOUN": _SAME_THING}.get(word.tag, 0.0)
    closeness = case.tools.closeness(word, others)
    return closeness if closeness >= least else 0.0
