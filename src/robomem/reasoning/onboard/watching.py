"""Questions that sightings answer: who was here, when, how long, how many, what is nearest."""

from msgspec.structs import replace

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import join, stems
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.overview import seen
from robomem.reasoning.onboard.placing import leftover, masked
from robomem.recall import wording
from robomem.recall.placements import present_placement
from robomem.records.answers import Answer
from robomem.records.episodes import Evidence
from robomem.store.entity_index import name_key

_NEAREST = {"nearest", "closest"}
#: Verbs that say no more than that someone was there, some with "up", "in" or "by".
_BEING_THERE = lexicon.word_set(
    "see meet hear spot notice encounter visit come go arrive appear show turn drop pop stop stay "
    "spend present"
)


def asks_of_presence(case: Case) -> bool:
    """Whether all that matters is who or what was there."""
    rest = [word for word in leftover(case) if word.lemma not in ("people", "person", "different")]
    if not rest:
        return bool(lexicon.BE.intersection(case.question.lowers))
    return stems(rest) <= _BEING_THERE


def presence(case: Case) -> Rounds[Answer | None]:
    question, links = case.question, case.links
    place = links.places[0].phrase if links.places else None
    subjects = [*(thing.phrase for thing in links.things), *links.people]
    entity = subjects[0] if subjects else "robot" if place and "you" in question.lowers else None
    if question.form == "who":
        if company := subjects[0] if "with" in question.lowers and subjects else place:
            return (yield from _operate(case, "together", entity=company))
        return None if subjects else seen(case, "person")
    if question.form == "count":
        what, unit = entity or "people", "times" if entity else "entities"
        unit = "days" if "days" in question.lowers else unit
        return (yield from _operate(case, "count", what=what, unit=unit, place=place))
    if entity is None or question.form not in ("when", "duration", "yes_no"):
        return None
    operator = "how_long" if question.form == "duration" else question.order or "last"
    answer = yield from _operate(case, operator, entity=entity, place=place)
    if answer and answer.status == "answered" and question.form == "yes_no":
        return replace(answer, answer=f"Yes, {answer.answer}")
    return answer


def _operate(case: Case, operator: str, **arguments: object) -> Rounds[Answer | None]:
    return (yield from case.call(operator, **arguments, **case.window)).answer


def count_things(case: Case) -> Rounds[Answer | None]:
    """ "How many cups are in the kitchen?" None unless what is counted is a known object."""
    question, links = case.question, case.links
    start = (question.wh or 0) + 2
    thing = next((thing for thing in links.things if thing.start <= start < thing.end), None)
    if thing is None or links.people or any(word.tag != "VERB" for word in leftover(case)):
        return None
    place = links.places[0].phrase if links.places else None
    return (yield from _operate(case, "count", what=thing.phrase, place=place))


def nearest(case: Case) -> Rounds[Answer | None]:
    lowers, links = case.question.lowers, case.links
    if _NEAREST.isdisjoint(lowers) and not (
        "next" in lowers and "to" in lowers and lowers[0] == "what"
    ):
        return None
    cut = lowers.index("to") if "to" in lowers else len(lowers)
    mentions = (*links.things, *links.places)
    what = next((m.phrase for m in mentions if m.start < cut), None)
    to = next((m.phrase for m in mentions if m.start > cut), next(iter(links.people), None))
    if what is None and any(
        w.tag == "NOUN" and w.lemma not in ("thing", "object") for w in leftover(case)
    ):
        return None
    what = "people" if case.question.form == "who" else what
    return (yield from case.call("nearest", what=what, to=to)).answer


def contents(case: Case) -> Answer | None:
    """ "What is on the desk?" """
    words, snapshot = case.question.words, case.snapshot
    lowers = case.question.lowers
    if lowers[:2] != ["what", "is"] or len(lowers) < 4 or lowers[2] not in ("in", "on", "inside"):
        return None
    spot = set(name_key(join(w for w in words[3:] if w.is_content)).split())
    stays = {
        e.id: present_placement(snapshot, e.id)
        for e in snapshot.entity_index.entities("object", snapshot.at)
    }
    there = {
        thing: stay
        for thing, stay in stays.items()
        if stay and stay.state != "gone" and spot and spot <= set(name_key(stay.where).split())
    }
    if not there:
        return None
    things = wording.listed([snapshot.phrases.mention(thing) for thing in there])
    return Answer(
        status="answered",
        answer=wording.sentence("I last saw", things, "there"),
        confidence=0.8,
        entities=tuple(map(snapshot.ref, there)),
        evidence=tuple(stay.evidence[-1] for stay in there.values()),
    )


def look(case: Case) -> Rounds[Answer | None]:
    """The slow last resort, for how a known thing or person looked."""
    links, snapshot = case.links, case.snapshot
    ids = [*(thing.entity_id for thing in links.things), *links.person_ids]
    if not ids or case.tools.intents.label(masked(case)) != "look":
        return None
    colour, stay = snapshot.entity_index[ids[0]].colour, present_placement(snapshot, ids[0])
    if colour and stay and {"colour", "color"} & set(case.question.lowers):
        text = wording.sentence("the", snapshot.entity_index[ids[0]].label, "is", colour)
        refs = (snapshot.ref(ids[0]),)
        return Answer(
            status="answered",
            answer=text,
            confidence=0.7,
            entities=refs,
            evidence=stay.evidence[-1:],
        )
    if not snapshot.select(Evidence, about=snapshot.members(ids[0]), limit=1):
        return None
    return (yield from _operate(case, "look", question=case.question.text, entity=ids[0]))
