"""Answers an open question from the few passages that fit it best, and the latest of those."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import cast

from msgspec import structs

from robomem.memory.facts.grammar import first_verb, join, marks_change, parse, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.extracts import Extract, extract
from robomem.reasoning.onboard.passages import Passage
from robomem.reasoning.onboard.phrasing import sentence
from robomem.recall import wording
from robomem.records.answers import Answer
from robomem.records.facts import Fact

MOST_READ = 4
_MOST_UPDATES_READ = 2
_MOST_BESIDE = 5
_OVERTURNS = 0.8
#: Passages this far below the best in relevance are not worth the reader's time.
_RELEVANCE_SPAN = 0.7
#: Confidence that is enough to answer, and enough to stop reading.
_ENOUGH, _SURE = 0.3, 0.85
#: Cosine from which two answers are of one family, as two drinks or two weekdays are.
_SAME_FAMILY = 0.3
_SAME_TRAIT = 0.5


def read(case: Case) -> Rounds[Answer | None]:
    found = yield from find(case)
    if found is None:
        return None
    if successor := _successor(case, found):
        return successor
    others = _beside(case, found)
    if not others:
        return as_answer(case, found)
    values = sorted([*others, (found.passage, found.words)], key=lambda pair: pair[0].time)
    listed = Word(wording.listed([join(words) for _, words in values]), "NOUN")
    text = sentence(case, replace(found, words=(listed,)))
    return case.answer(text, found.confidence, [passage for passage, _ in values])


def _successor(case: Case, found: Extract) -> Answer | None:
    """What overturned the answer and gave no new value: "The meeting is cancelled"."""
    question, snapshot = case.question, case.snapshot
    if question.is_past or question.period or question.order:
        return None
    facts = snapshot.select(Fact, about=[found.passage.record.id])
    facts = [f for f in facts if stems(found.words) & stems(parse(snapshot.hit(f).text))]
    if not facts or not all(fact.superseded_by for fact in facts):
        return None
    later = facts[-1]
    while later.superseded_by and (onward := snapshot.get([later.superseded_by])):
        later = cast(Fact, onward[0])
    text, stale = snapshot.hit(later).text, f"{sentence(case, found)}."
    verdicts = (case.tools.meanings.judge(*pair) for pair in ((text, stale), (stale, text)))
    if later.superseded_by or all(verdict.contradicts < _OVERTURNS for verdict in verdicts):
        return None
    cited = tuple(map(snapshot.hit, snapshot.get((*later.observation_ids[-3:], later.id))))
    return structs.replace(case.answer(text, 0.5 if later.hearsay else 0.8, []), evidence=cited)


def _beside(case: Case, found: Extract) -> list[tuple[Passage, tuple[Word, ...]]]:
    """Further values of a state such as "is allergic to": a second does not cancel the first."""
    question = case.question
    *_, state, last = Word("", ""), *question.words
    if state.tag != "ADJ" or last.tag != "PREP" or question.is_past or not question.names:
        return []
    opening = [question.names[0].lower(), "is", state.lower, last.lower]
    others, listed = [], stems(found.words)
    for passage in sorted(case.eligible(), key=lambda p: p.time, reverse=True):
        for statement in passage.statements:
            words = [word for word in statement.words if word.lower not in ("also", "too")]
            value = tuple(takewhile(lambda word: word.tag not in ("PUNCT", "ADV"), words[4:]))
            if [word.lower for word in words[:4]] == opening and stems(value) - listed:
                others.append((passage, value))
            # Whatever else is said of a thing later, such as having outgrown it, comes first.
            listed |= stems(words)
        if marks_change(passage.words) and passage.record.id == found.passage.record.id:
            break
    return others[:_MOST_BESIDE]


def as_answer(case: Case, found: Extract) -> Answer:
    return case.answer(sentence(case, found), found.confidence, [found.passage])


def find(case: Case) -> Rounds[Extract | None]:
    words = case.question.words
    trailing = words[-1].lower in ("before", "previously", "originally")
    present = [
        w for w in words[: -1 if trailing else None] if w.lower not in ("previous", "former")
    ]
    if len(present) == len(words) or not present:
        return (yield from _latest(case))
    # "What was it before?" is answered by what the latest answer replaced.
    present = [Word({"was": "is", "were": "are"}.get(w.lower, w.text), w.tag) for w in present]
    case = replace(case, question=case.question.reworded(0, len(words), present))
    latest = yield from _latest(case)
    earlier = [p for p in case.eligible() if latest and p.time < latest.passage.time]
    former = _best(case, case.ranked(earlier))
    return former if former and latest and stems(former.words) != stems(latest.words) else None


def _latest(case: Case) -> Rounds[Extract | None]:
    ranked = yield from case.gather()
    best = _best(case, ranked)
    if best is None and case.links.people and case.inquiry.rounds_left:
        # What is said of someone need not name them, nor follow a turn that does.
        yield from case.search(k=8)
        unread = [p for p in case.ranked(case.eligible())[:MOST_READ] if p not in ranked]
        best = _best(case, unread)
    question = case.question
    if best is None or question.period or question.order == "first":
        return best
    if question.is_past and question.order != "last":
        return best
    return (yield from _brought_up_to_date(case, best))


def _best(case: Case, ranked: Sequence[Passage]) -> Extract | None:
    if period := case.question.period:
        during = [p for p in ranked if period.since <= p.time <= period.until]
        ranked = during or [p for p in ranked if p.is_speech]
    best = None
    for passage in ranked[:MOST_READ]:
        if case.relevance(passage) < case.relevance(ranked[0]) - _RELEVANCE_SPAN:
            break
        found = extract(case, passage)
        if found and (best is None or found.confidence > best.confidence):
            best = found
        if best and best.confidence >= _SURE:
            break
    return best if best and best.confidence >= _ENOUGH else None


def _brought_up_to_date(case: Case, best: Extract) -> Rounds[Extract]:
    """Look for something later that takes the answer's place."""
    question, likeness = case.question, case.tools.meanings.likeness
    old = stems(best.words) - stems(question.words)
    yield from case.search(f"{question.text} {join(best.words)}", k=8, since=best.passage.time)

    def changes(passage: Passage) -> bool:
        return marks_change(passage.words) or bool(old & stems(passage.words))

    def bearing(passage: Passage) -> float:
        like = max(likeness(passage.text, text) for text in (best.passage.text, question.text))
        return like + 0.2 * changes(passage)

    later = [p for p in case.eligible() if p.time > best.passage.time and bearing(p) > 0.55]
    if not best.passage.is_only_hearsay(question.names):
        later = [p for p in later if not p.is_only_hearsay(question.names)]
    later = [passage for passage in later if not _is_of_another_trait(case, passage, best)]
    likeliest = sorted(later, key=bearing)[-_MOST_UPDATES_READ:]
    for passage in sorted(likeliest, key=lambda p: p.time, reverse=True):
        update = extract(case, passage)
        if update is None or update.signs["contradicted"] > 0.7:
            continue
        akin = _of_one_family(case, best.words, update.words)
        follows = update.signs["entailed"] > 0.5 or marks_change(passage.words)
        follows = follows or (akin and update.words[-1].tag != "NAME")
        least = 0.05 if akin and changes(passage) else max(_ENOUGH, best.confidence - 0.2)
        if follows and update.confidence >= least:
            return replace(update, signs=max(best, update, key=lambda e: e.confidence).signs)
    return best


def _is_of_another_trait(case: Case, passage: Passage, best: Extract) -> bool:
    """ "Ana's favourite colour is green now" says nothing of what she drinks."""
    subject = passage.words[: first_verb(passage.words) or 0]
    if not any(word.tag == "POSS" for word in subject) or subject[-1].tag != "NOUN":
        return False
    known = (*case.question.words, *best.passage.words)
    return case.tools.closeness(subject[-1], known) < _SAME_TRAIT


def _of_one_family(case: Case, old: Sequence[Word], new: Sequence[Word]) -> bool:
    numeric = [any(word.tag == "NUM" for word in words) for words in (old, new)]
    return all(numeric) or case.tools.meanings.likeness(join(old), join(new)) >= _SAME_FAMILY
