"""Questions about where things are, which the `where` operator answers exactly."""

from msgspec.structs import replace

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import first_verb, join, parse, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.linking import Mention
from robomem.recall import wording
from robomem.recall.whereabouts import described
from robomem.records.answers import Answer
from robomem.records.observations import Sighting
from robomem.records.profiles import History

HABITUAL = {"usually", "normally", "typically", "generally", "ordinarily", "always", "mostly"}
_FORMER = {
    "before",
    "previous",
    "previously",
    "former",
    "old",
    "earlier",
    "originally",
    "formerly",
    "prior",
    "until",
}


def masked(case: Case) -> str:
    """The question with stand-ins for its entities, so that only its intent is left."""
    words = [
        Word("Sam", "NAME") if word.text in case.links.people else word
        for word in case.question.words
    ]
    stand_ins = [(m, "item") for m in case.links.things] + [(m, "room") for m in case.links.places]
    for mention, noun in sorted(stand_ins, key=lambda pair: -pair[0].start):
        if mention.end:
            determined = mention.start > 0 and words[mention.start - 1].tag in ("DET", "POSS")
            words[mention.start : mention.end] = [Word(noun if determined else f"the {noun}", "")]
    return f"{join(words)}?"


def leftover(case: Case) -> list[Word]:
    """The content words that name no entity and no time."""
    mentions = (*case.links.things, *case.links.places)
    taken = {index for mention in mentions for index in range(mention.start, mention.end)}
    return [
        word
        for index, word in enumerate(case.question.words)
        if word.is_content and index not in taken and not word.is_calendar
        if word.text not in case.links.people
    ]


def sought(case: Case) -> tuple[str, bool] | None:
    """What a where-question seeks and whether as a habit. None for any other question."""
    question, links = case.question, case.links
    asks_where = question.form == "where"
    if not asks_where and question.wh is not None and question.form != "open":
        return None
    entities = [m.phrase for m in links.things] or list(links.people)
    entities = entities or [m.phrase for m in links.places if asks_where and not leftover(case)]
    if not entities or (not asks_where and not links.things and question.wh is not None):
        return None
    habitual = not HABITUAL.isdisjoint(question.lowers)
    rest = leftover(case)
    bare = question.wh is None and all(w.tag != "AUX" and w.tag != "PREP" for w in question.words)
    if not rest and (asks_where or (bare and links.things)):
        modal = not {"should", "must"}.isdisjoint(question.lowers)
        return entities[0], habitual or modal
    scores = case.tools.intents.scores(masked(case))
    placed = scores["where_now"] + scores["where_usual"]
    if asks_where and links.things:
        placed += 0.3 if question.period is None and _FORMER.isdisjoint(question.lowers) else 1
    if placed < max(0.5, scores["other"], scores["presence"], scores["look"]):
        return None
    if not asks_where and (links.places or _asked_spot(case)):
        return None
    by_habit = scores["where_usual"] > scores["where_now"] and not _is_one_occasion(question.lowers)
    return entities[0], habitual or by_habit


def _is_one_occasion(lowers: list[str]) -> bool:
    return bool({"did", "has", "now", "currently", "last"} & set(lowers))


def where(case: Case, entity: str, usually: bool) -> Rounds[Answer | None]:
    question = case.question
    used_to = any(word.lemma == "use" for word in question.words) and "to" in question.lowers
    former = (
        used_to or question.order == "first" or _FORMER & set(question.lowers) - set(entity.split())
    )
    if (
        former
        and question.period is None
        and (question.is_past or first_verb(question.words) is None)
    ):
        return (yield from _formerly(case, entity))
    if question.period and "been" in question.lowers and not usually:
        return (yield from _each_place(case, entity))
    window = {} if usually else case.window
    finding = yield from case.call("where", entity=entity, usually=usually, **window)
    answer = finding.answer
    if answer and answer.gone:
        return (yield from _taken(case, entity, answer)) or answer
    if (
        answer
        and answer.status == "answered"
        and question.lowers[:2] in (["have", "you"], ["did", "you"])
    ):
        return replace(answer, answer=f"Yes, {answer.answer}")
    return answer


def _each_place(case: Case, entity: str) -> Rounds[Answer | None]:
    """ "Where has it been since Monday?" asks for every place, in order."""
    history = (yield from case.call("history", entity=entity, **case.window)).result
    if not isinstance(history, History):
        return None
    stays = [stay for stay in history.placements if stay.state != "gone"]
    if not stays:
        return None
    places = wording.listed(list(dict.fromkeys(map(described, stays))))
    return Answer(
        status="answered",
        answer=wording.sentence(
            case.snapshot.phrases.mention(history.entity.id), "has been", places
        ),
        confidence=0.85,
        entities=(history.entity,),
        evidence=tuple(stay.evidence[-1] for stay in stays),
    )


def _taken(case: Case, entity: str, gone: Answer) -> Rounds[Answer | None]:
    """A note since the thing was last seen may say who went off with it."""
    seen = case.snapshot.latest(Sighting, about=case.snapshot.members(gone.entities[0].id))
    if not seen or not case.links.things:
        return None
    yield from case.search(entity, k=4, types=["note"], since=seen[0].end)
    head = stems(parse(f"the {entity}")[-1:])
    notes = [p for p in case.passages.all() if p.names and head <= stems(p.words)]
    if not notes:
        return None
    note = max(notes, key=lambda passage: passage.time)
    told = note.statements[0].spoken
    text = f"{case.snapshot.phrases.mention(gone.entities[0].id)} is gone, and I noted that {told}"
    found = case.answer(text, 0.6, [note], gone=True, candidates=gone.candidates)
    return replace(found, evidence=(*found.evidence, *gone.evidence))


def _formerly(case: Case, entity: str) -> Rounds[Answer | None]:
    """The spot before the one that the question names, or else before the present one."""
    history = (yield from case.call("history", entity=entity)).result
    if not isinstance(history, History):
        return None
    stays = [stay for stay in history.placements if stay.state != "gone"]
    lowers = case.question.lowers
    cut = next((lowers.index(word) for word in ("before", "until") if word in lowers), len(lowers))
    named = stems(case.question.words[cut:]) - stems(parse(entity))
    fitting = [index for index, stay in enumerate(stays) if named & stems(parse(stay.where))]
    is_gone = bool(history.placements) and history.placements[-1].state == "gone"
    later = fitting[-1] if fitting else len(stays) - (not is_gone)
    if not stays or (later < 1 and case.question.order != "first"):
        return None
    stay = stays[0 if case.question.order == "first" else later - 1]
    snapshot = case.snapshot
    return Answer(
        status="answered",
        answer=wording.sentence(
            snapshot.phrases.mention(history.entity.id), "was", described(stay)
        ),
        confidence=0.85,
        entities=(history.entity,),
        position=stay.position,
        evidence=(*stay.evidence[::-1], *(s.evidence[0] for s in stays[later : later + 1])),
        seen_from=stay.seen_from,
        place=stay.place,
        time=stay.end,
    )


def _asked_spot(case: Case) -> list[Word]:
    """ "the desk" in "Is the mug on the desk?", when that is all that is asked."""
    words = case.question.words
    after = case.links.things[0].end if case.links.things else 0
    for index in range(after, len(words)):
        if words[index].lower in lexicon.LOCATIVES:
            spot = [word for word in words[index:] if word.is_content and not word.is_calendar]
            others = [word for word in leftover(case) if word not in spot]
            return spot if all(word.tag == "VERB" for word in others) and len(others) < 2 else []
    return []


def is_it_there(case: Case) -> Rounds[Answer | None]:
    """ "Is the mug still on the desk?" None for any other yes-or-no question."""
    thing: Mention | None = next(iter(case.links.things), None)
    spot = _asked_spot(case)
    if thing is None or not spot or case.links.people:
        return None
    usually = not HABITUAL.isdisjoint(case.question.lowers) or any(
        word.tag == "VERB" and word not in spot for word in leftover(case)
    )
    window = {} if usually else case.window
    found = (yield from case.call("where", entity=thing.phrase, usually=usually, **window)).answer
    if found is None or not found.evidence:
        return None
    there = stems(spot) <= stems(parse(found.answer))
    if found.gone and not there and case.links.places:
        return None
    verdict = "Yes" if there and not found.gone else "No"
    confidence = found.confidence or 0.8
    text = (
        found.answer
        if found.answer.startswith("I ")
        else found.answer[0].lower() + found.answer[1:]
    )
    return replace(found, status="answered", answer=f"{verdict}, {text}", confidence=confidence)
