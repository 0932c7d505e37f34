"""What someone is, and what they are to another: the answer is a noun for a person."""

from robomem.memory.facts.descriptions import descriptions
from robomem.memory.facts.grammar import first_verb, parse, stems
from robomem.memory.facts.scopes import scope_of
from robomem.reasoning.onboard import reading
from robomem.reasoning.onboard.case import UNKNOWN, Case, Rounds
from robomem.reasoning.onboard.passages import Passage
from robomem.reasoning.onboard.placing import leftover, masked
from robomem.reasoning.onboard.question import Question
from robomem.records.answers import Answer
from robomem.records.profiles import Profile

_RELATING = {"relate", "relation", "relationship", "connect", "connection", "know", "link", "other"}
_LIKELY_ROLE = 0.45
_MOST_JUDGED = 6


def asks_for_role(case: Case) -> bool:
    question = case.question
    if question.form != "open" or len(question.names) != 1 or question.is_past:
        return False
    return case.tools.intents.scores(masked(case))["role"] > 0.45


def asks_for_relation(case: Case) -> bool:
    rest = [word for word in leftover(case) if word.tag != "NAME"]
    asks = case.question.form in ("open", "who") and len(case.question.names) == 2
    return asks and stems(rest) <= _RELATING and "with" not in case.question.lowers


def _gather(case: Case, kind: str) -> Rounds[list[Passage]]:
    """Search, and take in what the profile's facts of this kind rest on."""
    yield from case.search(entities=case.links.person_ids or None)
    for person in case.links.person_ids[:1]:
        profile = (yield from case.call("profile", entity=person)).result
        if isinstance(profile, Profile):
            facts = case.snapshot.get(fact.id for fact in profile.facts if fact.kind == kind)
            case.passages.add(map(case.snapshot.hit, facts))
    return case.eligible()


def role(case: Case) -> Rounds[Answer | None]:
    (name,), meanings = case.question.names, case.tools.meanings
    found, given_up = [], []
    for passage in (yield from _gather(case, "role")):
        for statement in passage.statements:
            for said in descriptions(statement.words, meanings):
                about = said.name or statement.subject or passage.speaker
                if said.scope in ("denied", "former") and about == name:
                    given_up.append((passage.time, said.words[-1].lemma))
                its_own = said.is_stated and about == name
                # "That is what nurses are for" may speak of oneself; "if a nurse asks" does not.
                hinted = (
                    said.words[-1].is_plural and passage.speaker == name and name in passage.names
                )
                prior = said.occupation + (0.3 + 0.3 * said.personhood) * its_own
                if (its_own or hinted) and prior > _LIKELY_ROLE and not (said.owner or said.scope):
                    found.append((prior, passage, said.text))
    found = [
        (prior, passage, job)
        for prior, passage, job in found
        if not any(time >= passage.time and noun in job.split() for time, noun in given_up)
    ]
    if given_up and not found:
        return UNKNOWN
    judged = []
    for prior, passage, job in sorted(found, key=lambda item: -item[0])[:_MOST_JUDGED]:
        case.inquiry.check()
        verdict = meanings.judge(passage.attributed, f"{name} works as {job}.")
        judged.append(((prior + verdict.entails - verdict.contradicts / 2) / 2, passage, job))
    best = max((score for score, _, _ in judged), default=0.0)
    if best < 0.3:
        return None
    score, passage, job = max((j for j in judged if j[0] > best - 0.1), key=lambda j: j[1].time)
    return case.answer(f"{name} is {job}", min(score, 0.95), [passage])


def work(case: Case) -> Rounds[Answer | None]:
    """For those who say what they do, as in "I teach maths", and not what they are."""
    (name,) = case.question.names
    words = parse(f"What does {name} do for a living?", [name])[:-1]
    case = case.asking(Question(tuple(words)), case.links)
    found = yield from reading.find(case)
    if found is None or not found.passage.is_speech:
        return None
    if scope_of(found.words[-1:], found.passage.words):
        return None
    is_work = (
        first_verb(found.words) is not None
        or case.tools.meanings.occupation(found.words[-1].lemma) > 0.3
    )
    return reading.as_answer(case, found) if is_work else None


def relation(case: Case) -> Rounds[Answer | None]:
    names, meanings = case.question.names, case.tools.meanings
    found = []
    for passage in (yield from _gather(case, "relation")):
        for said in descriptions(passage.words, meanings):
            if said.owner in names:
                text = f"{names[1 - names.index(said.owner)]} is {said.text}"
                entails = meanings.judge(passage.text, f"{text}.").entails
                found.append(((said.personhood + entails) / 2, passage, text))
    if not found:
        return None
    score, passage, text = max(found, key=lambda item: item[0])
    return case.answer(text, min(score, 0.95), [passage]) if score > 0.3 else None
