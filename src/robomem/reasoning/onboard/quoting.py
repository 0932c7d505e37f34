"""Questions that ask for no particular value: what someone said, or what is known of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import join, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import MOST_WORDS, Case, Rounds
from robomem.reasoning.onboard.overview import HEARD
from robomem.reasoning.onboard.passages import Passage
from robomem.reasoning.onboard.placing import leftover
from robomem.records.answers import Answer
from robomem.records.facts import Fact
from robomem.records.observations import Utterance
from robomem.records.profiles import Profile

_ON_TOPIC = 0.6
_LATEST = 8
_MOST_ORDERS = 100
_HAVING_ORDERS = ("give", "get", "set", "follow")


def said(case: Case) -> Rounds[Answer | None]:
    """ "What did Ana say about tea?", or "What was said about tea?". None for other questions."""
    question, snapshot = case.question, case.snapshot
    lowers, names = question.lowers, list(case.links.people)
    if "about" in lowers and HEARD.fullmatch(" ".join(lowers[: lowers.index("about")])):
        topic = [word for word in question.words[lowers.index("about") :] if word.is_content]
        yield from case.search(join(topic), types=["utterance", "summary"], **case.window)
        spoken = [passage for passage in case.passages.all() if passage.is_speech]
        return _quoted(case, topic, spoken) if topic else None
    if lowers[:2] != ["what", "did"] or not names or lowers[2:3] != [names[0].lower()]:
        return None
    verb = next((word for word in question.words if word.tag == "VERB"), None)
    if verb is None or verb.lemma not in lexicon.REPORTING_VERBS:
        return None
    topic = [word for word in question.words[3:] if word.is_content and word != verb]
    if topic:
        yield from case.search(entities=case.links.person_ids[:1], **case.window)
    else:
        members, period = snapshot.members(case.links.person_ids[0]), question.period
        since, until = (period.since, period.until) if period else (None, None)
        latest = snapshot.latest(Utterance, about=members, since=since, until=until, limit=_LATEST)
        case.passages.add(map(snapshot.hit, latest), following=0)
    return _quoted(case, topic, [p for p in case.passages.all() if p.speaker == names[0]])


def _quoted(case: Case, topic: Sequence[Word], passages: Sequence[Passage]) -> Answer | None:
    """The sentence that is most on the topic, and the latest of those that are equally so."""
    fitting = [
        (min((case.tools.closeness(w, s.words) for w in topic), default=1.0), p.time, index, s, p)
        for p in passages
        for index, s in enumerate(p.statements)
    ]
    if not fitting:
        return None
    fit, _, _, statement, passage = max(fitting, key=lambda item: item[:3])
    text = f'{passage.speaker or "someone"} said "{_excerpt(statement.spoken, topic)}"'
    return case.answer(text, 0.9 * fit, [passage]) if fit >= _ON_TOPIC else None


def _excerpt(spoken: str, topic: Sequence[Word]) -> str:
    """Of a sentence too long for an answer, the part around the first word of the topic."""
    words, room = spoken.rstrip(".!").split(), MOST_WORDS - 6
    if len(words) <= room + 2:
        return " ".join(words)
    starts = tuple(form for word in topic for form in (word.lower, word.lemma))
    found = next((i for i, word in enumerate(words) if word.lower().startswith(starts)), 0)
    first = max(0, min(found - room // 2, len(words) - room))
    cut_before, cut_after = ["..."] * (first > 0), ["..."] * (first + room < len(words))
    return " ".join((*cut_before, *words[first : first + room], *cut_after))


def orders(case: Case) -> Answer | None:
    """ "What are your standing instructions?": the latest, citing all. None for other questions."""
    question, snapshot = case.question, case.snapshot
    rest = [w for w in leftover(case) if w.lower != "standing" and w.lemma not in _HAVING_ORDERS]
    is_plain = not (case.links.things or case.links.places or question.period)
    if question.form not in ("open", "yes_no") or len(rest) != 1 or not is_plain:
        return None
    if rest[0].lemma not in ("instruction", "order", "rule") or not rest[0].is_plural:
        return None
    tellers = {i for person in case.links.person_ids for i in snapshot.members(person)}

    def holds(fact: Fact) -> bool:
        by_them = not tellers or fact.teller_id in tellers
        return fact.kind == "instruction" and fact.stands and by_them

    facts = snapshot.latest(Fact, about=tellers or None, limit=_MOST_ORDERS, keep=holds)
    if not facts:
        return None
    latest = snapshot.hit(facts[0]).text.replace('."', '"')
    text = (
        latest if len(facts) == 1 else f"Of {len(facts)} instructions, the latest is that {latest}"
    )
    ids = (i for fact in facts for i in (fact.observation_ids[-1], fact.id))
    answer = case.answer(f"Yes, {text}" if question.form == "yes_no" else text, 0.8, [])
    return replace(answer, evidence=tuple(map(snapshot.hit, snapshot.get(ids))), count=len(facts))


def gist(case: Case) -> Rounds[Answer | None]:
    """ "What do you know about Ana?": her weightiest fact. None for any other question."""
    asks = "about" in case.question.lowers and stems(leftover(case)) in ({"know"}, {"tell"})
    subjects = [*case.links.person_ids, *(thing.entity_id for thing in case.links.things)]
    if not asks or len(subjects) != 1:
        return None
    profile = (yield from case.call("profile", entity=subjects[0])).result
    if not isinstance(profile, Profile) or not profile.facts:
        return None
    fact, snapshot = profile.facts[0], case.snapshot
    cited = tuple(map(snapshot.hit, snapshot.get((*fact.observation_ids[-3:], fact.id))))
    return replace(case.answer(fact.text, 0.5 if fact.hearsay else 0.8, []), evidence=cited)
