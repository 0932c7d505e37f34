"""Finds who is meant by "Ana's sister" or "whoever broke the lamp", and puts the name in."""

from collections.abc import Sequence
from dataclasses import replace

from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import join, noun_phrases, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard import reading
from robomem.reasoning.onboard.case import Case, Rounds
from robomem.reasoning.onboard.linking import link
from robomem.reasoning.onboard.occasions import occasions
from robomem.reasoning.onboard.passages import Passage
from robomem.reasoning.onboard.question import Question

#: A noun that may be a person's is worth one search.
_MAYBE_PERSON = 0.2
_MOST_JUDGED = 4
_WHO = Word("Who", "WH")


def with_names(case: Case) -> Rounds[Case]:
    """The case with its described person named, or as it is if there is none or nobody fits."""
    words = case.question.words
    if case.inquiry.rounds_left < 2:
        return case
    if span := _relative_clause(case):
        start, verb, end = span
        found = yield from _doer(_asking(case, [_WHO, *words[verb:end]]))
    elif description := _description(case):
        start, end = description
        found = yield from _bearer(case, words[start:end])
    else:
        return case
    if found is None:
        return case
    name, passage = found
    question = case.question.reworded(start, end, [Word(name, "NAME")])
    question, links = link(question.reparsed(), case.inquiry.recall)
    return replace(case, question=question, links=links, grounds=passage.evidence(case.snapshot))


def _asking(case: Case, words: Sequence[Word]) -> Case:
    return case.asking(*link(Question(tuple(words)), case.inquiry.recall))


def _relative_clause(case: Case) -> tuple[int, int, int] | None:
    """Where "the one who broke the lamp" starts, where its verb is, and where it ends."""
    words = case.question.words
    for index, word in enumerate(words[:-1]):
        if word.lower == "whoever":
            start = index
        elif index > 1 and word.lower in ("who", "that") and words[index - 2].tag == "DET":
            noun = words[index - 1].lemma
            if word.lower == "that" and noun != "one" and not case.tools.meanings.is_person(noun):
                continue
            start = index - 2
        else:
            continue
        return start, index + 1, _clause_end(words, index + 1, outer=words[:start])
    return None


def _clause_end(words: Sequence[Word], verb: int, outer: Sequence[Word]) -> int:
    """The outer question goes on at its own verb, or at what follows the clause's object."""
    spans = [span for span in noun_phrases(words) if span[0] > verb]
    if not spans:
        return verb + 1
    start, end = spans[0]
    while len(spans) > 1 and spans[1][0] == end + 1 and words[end].lower in lexicon.LOCATIVES:
        start, end = spans.pop(1)
    awaits_verb = any(word.lower in lexicon.DO | lexicon.MODALS for word in outer)
    if awaits_verb and not any(word.tag in ("VERB", "AUX") for word in words[end:]):
        bare = [i for i in range(start + 2, end) if "VB" in lexicon.verb_forms(words[i].lower)]
        return bare[-1] if bare else end
    if any(word.lower in lexicon.BE for word in outer) and end - start > 2:
        return end - ("ADJ" in lexicon.readings(words[end - 1].lower))
    return end


def _description(case: Case) -> tuple[int, int] | None:
    """The span of "Ana's sister" or "the plumber", unless the question is who that is."""
    question, words = case.question, case.question.words
    for start, end in noun_phrases(words):
        possessed = end - start > 2 and words[start + 1].tag == "POSS"
        if not possessed and words[start].lower not in ("the", "our", "your"):
            continue
        first = start + (2 if possessed else 1)
        last = next((i for i in range(first, end) if words[i].tag == "POSS"), end)
        nouns = [i for i in range(first, last) if words[i].tag == "NOUN"]
        if not nouns or any(word.tag == "NAME" for word in words[first:last]):
            continue
        nouns = [i for i in nouns if "ADJ" not in lexicon.readings(words[i].lower)] or nouns
        head = max(nouns, key=lambda i: case.tools.meanings.personhood(words[i].lemma))
        is_known = any(m.start <= head < m.end for m in (*case.links.things, *case.links.places))
        rest = [w for w in (*words[:start], *words[head + 1 :]) if w.is_content or w.lower == "do"]
        asks_name = not rest or {word.lemma for word in rest} <= {"name", "call"}
        # A word after the noun may be the question's own verb or adjective, wrongly marked.
        lacks_verb = "VERB" not in {word.tag for word in words} and not lexicon.DO.isdisjoint(
            question.lowers
        )
        spare = {"VERB"} if lacks_verb else {"ADJ"}
        modifies = any(not spare & lexicon.readings(w.lower).keys() for w in words[head + 1 : last])
        if (
            modifies
            or is_known
            or words[head].is_plural
            or (asks_name and question.form != "where")
        ):
            continue
        if case.tools.meanings.personhood(words[head].lemma) > _MAYBE_PERSON:
            qualified = [w.tag for w in words[head + 1 : head + 3]] == ["PREP", "NAME"]
            return start, head + (3 if qualified else 1)  # "our contact at Acme"
    return None


def _describes_someone(case: Case, noun: Word, words: Sequence[Word]) -> bool:
    """Whether the noun is used of a person here, unlike "forklift" in "forklift driver"."""
    for start, end in noun_phrases(words):
        apposed = words[end - 1].tag == "NAME" and end - start > 1
        nouns = (
            words[start:end]
            if case.tools.meanings.is_person(noun.lemma)
            else [words[end - 1 - apposed]]
        )
        if case.tools.closeness(noun, nouns) > 0.7:
            predicate = start > 0 and words[start - 1].lower in lexicon.BE | {"as", ","}
            called = end < len(words) and words[end].lemma in ("call", "name")
            if apposed or called or predicate or case.tools.meanings.personhood(noun.lemma) > 0.35:
                return True
    return False


def _doer(case: Case) -> Rounds[tuple[str, Passage] | None]:
    if case.question.is_past:
        found = [e for e in (yield from occasions(case, case.question.words, False)) if e.agents]
        if found:
            return found[-1].agents[0], found[-1].passage
    extract = yield from reading.find(case)
    names = [word.text for word in extract.words if word.tag == "NAME"] if extract else []
    return (names[0], extract.passage) if extract and names else None


def _bearer(case: Case, description: Sequence[Word]) -> Rounds[tuple[str, Passage] | None]:
    case = _asking(case, [_WHO, Word("is", "AUX"), *description])
    owners = set(case.question.names)
    head = [word for word in description if word.tag == "NOUN"][-1]
    ranked = yield from case.gather()
    fitting = [p for p in ranked if case.tools.closeness(head, p.words) > 0.7]
    best: tuple[float, str, Passage] | None = None
    for passage in fitting[:_MOST_JUDGED]:
        own = [s for s in passage.statements if _describes_someone(case, head, s.words)]
        if not own:
            continue
        unnamed = any(s.relative and s.subject not in passage.names for s in own)
        candidates = [name for name in passage.names if name not in owners]
        if not candidates and passage.speaker and any(s.subject == passage.speaker for s in own):
            candidates = [passage.speaker] if passage.speaker not in owners else []
        for name in candidates:
            hypothesis = f"{name} is {join(description)}."
            score = case.tools.meanings.judge(passage.attributed, hypothesis).entails
            literal = stems([head]) <= stems(passage.words) and len(candidates) == 1
            score += 0.5 * (literal and (not unnamed or bool(owners)))
            if best is None or score > best[0]:
                best = score, name, passage
    return best[1:] if best and best[0] >= 0.5 else None
