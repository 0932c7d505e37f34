"""Questions about what happened: when, who, how often, and which came first."""

from collections.abc import Sequence

from robomem.language.calendar_words import spoken_date
from robomem.language.time_parser import find_time
from robomem.memory.facts.grammar import first_verb, join, noun_phrases, stems
from robomem.memory.facts.inversion import answered, uninverted
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, Rounds, in_own_voice
from robomem.reasoning.onboard.occasions import Occasion, asks_of_speech, occasions
from robomem.recall import wording
from robomem.records.answers import Answer

_MOST_CITED = 20


def _one(case: Case, found: Sequence[Occasion]) -> Occasion:
    return found[0] if case.question.order == "first" else found[-1]


def when(case: Case) -> Rounds[Answer | None]:
    question, snapshot = case.question, case.snapshot
    found = yield from occasions(case, question.words, every=bool(question.order))
    if not found:
        return None
    occasion = _one(case, found)
    passage = occasion.passage
    time, said = passage.time, snapshot.phrases.when(passage.time)
    # "I went yesterday" is about another day than the one on which it is said.
    told = find_time(passage.text, time.astimezone(snapshot.zone), past=True)
    if told and passage.is_speech and not asks_of_speech(case):
        vaguely = f"{told.phrase}, as said on {spoken_date(snapshot.date_of(time))}"
        time, said = told.since, f"on {spoken_date(told.day)}" if told.day else vaguely
    if "ago" in question.lowers:
        said = f"{wording.ago((snapshot.now - time).total_seconds())}, {said}"
    statement = uninverted(question.words[first_verb(question.words) or 0 :])
    short = statement and len(statement) < 16
    text = f"{in_own_voice(statement) if statement and short else 'That was'} {said}"
    return case.answer(text, occasion.fit, [passage], time=time)


def who(case: Case) -> Rounds[Answer | None]:
    question = case.question

    def doers(occasion: Occasion) -> list[str]:
        speaker = occasion.passage.speaker
        names = [speaker] if speaker and asks_of_speech(case) else occasion.agents
        return [name for name in names if name not in question.names]

    found = [one for one in (yield from occasions(case, question.words)) if doers(one)]
    if not found:
        return None
    found = [_one(case, found)] if question.order else found[-_MOST_CITED:]
    names = wording.listed(list(dict.fromkeys(name for one in found for name in doers(one))))
    statement = answered(question.words, [Word(names, "NAME")])
    text = in_own_voice(statement) if statement else f"It was {names}"
    return case.answer(text, found[-1].fit, [one.passage for one in found])


def count(case: Case) -> Rounds[Answer | None]:
    question = case.question
    found = yield from occasions(case, question.words)
    if not found:
        return None
    counted = question.focus[-1].lemma if question.focus else "time"
    several = stems(word for word in found[-1].passage.words if word.is_plural)
    if counted == "day":
        total = len({case.snapshot.date_of(one.passage.time) for one in found})
        text = f"That happened on {wording.counted(total, 'day')}"
    elif counted != "time" and stems(question.focus[-1:]) & several:
        return None  # "Orders six boxes" is one occasion, and the number is the reader's to find.
    elif counted in ("people", "person") or case.tools.meanings.is_person(counted):
        total = len({name for one in found for name in one.agents})
        text = f"{wording.counted(total, 'person', 'people')} did that"
    else:
        total = len(found)
        text = f"That happened {wording.counted(total, 'time')}"
    cited = [one.passage for one in found[-_MOST_CITED:]]
    return case.answer(text, min(one.fit for one in found), cited, count=total) if total else None


def which_first(case: Case) -> Rounds[Answer | None]:
    """ "Which came first, A or B?" and "Did A happen before or after B?"."""
    question = case.question
    words, lowers = question.words, question.lowers
    cut = len(lowers) - 1 - lowers[::-1].index("or")
    relative = lowers[cut - 1] in ("before", "after")
    commas = [index + 1 for index in range(cut) if words[index].tag == "PUNCT"]
    phrases = [start for start, _ in noun_phrases(words[:cut])] or [0]
    start = commas[-1] if commas else phrases[0 if relative else -1]
    sides = [words[start : cut - relative], words[cut + 1 + relative :]]
    found = []
    for side in sides:
        is_name = all(word.tag == "NAME" for word in side)  # "Who came first, Ana or Bo?"
        asked = [*side, *words[1:start]] if is_name else list(side)
        part = case.asking(question.reworded(0, len(words), asked))
        if not (each := (yield from occasions(part, asked, every=False))):
            return None
        found.append(each[-1] if question.order == "last" else each[0])
    if found[0].passage.time == found[1].passage.time:
        return None
    in_order = found[0].passage.time < found[1].passage.time
    if relative:
        text = f"That was {'before' if in_order else 'after'} {join(sides[1])}"
    else:
        order = question.order or ("last" if "after" in lowers else "first")
        side = sides[in_order != (order == "first")]
        text = f"{order}, {join(side)}" if first_verb(side) else f"{join(side)} came {order}"
    return case.answer(text, min(one.fit for one in found), [one.passage for one in found])
