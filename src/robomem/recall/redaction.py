"""Cuts one claim out of the words that it was read from, and leaves the rest of them.

"Gus, the plumber, fitted the pump" without "Gus is a plumber" is "Gus fitted the pump".
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from robomem.recall.query import STOP_WORDS
from robomem.records.ids import ENTITY_TAG
from robomem.store.search.stemming import stem

CUT = "[…]"

_TOKEN = re.compile(rf"{ENTITY_TAG.pattern}|\w+(?:[-.:]\w+)*|['\u2019]\w+|\S")
_SENTENCE_ENDS = frozenset(".!?")
_CLAUSE_ENDS = _SENTENCE_ENDS | {",", ";", "and", "but"}
#: This many other words among a claim's own are part of it, as in "a plumber called Gus".
_MOST_FILLERS = 1


@dataclass(frozen=True)
class Claim:
    """A statement as sets of word stems."""

    #: What it says, without stop words and names.
    words: frozenset[str]
    #: Whom it is about. It holds "i" if that is the speaker.
    names: frozenset[str]


@dataclass
class _Token:
    text: str
    #: The white space before it.
    space: str
    stem: str
    is_content: bool
    is_cut: bool = False


_Run = list[_Token]


class Redactor:
    def __init__(self, likeness: Callable[[str, str], float]):
        self._likeness = likeness

    def claim(self, text: str, names: Collection[str]) -> Claim:
        named = {token.stem for name in names for token in self._tokens(name)}
        words = {token.stem for token in self._tokens(text) if token.is_content}
        return Claim(frozenset(words - named), frozenset(named))

    def without(
        self, text: str, claim: Claim, others: Sequence[Claim], wording: str, is_reply: bool
    ) -> str:
        """Return `text` without `claim`. `others` were read from it too, and stand.

        `wording` is the claim as a sentence. With `is_reply`, it takes an earlier turn to read it.
        """
        sentences = _split(self._tokens(text), _SENTENCE_ENDS)
        # A question claims nothing, unless there is nothing else.
        stated = [each for each in sentences if each[-1].text != "?"] or sentences
        has_words = [s for s in stated if any(token.stem in claim.words for token in s)]
        if has_words:
            _cut_claim(has_words, claim, others)
        elif stated and (is_reply or len(stated) == 1):  # Such as "Me too", or a paraphrase.
            _cut_rest(stated[0], claim, others)
        elif stated:
            _cut_rest(max(stated, key=lambda s: self._likeness(wording, _join(s))), claim, others)
        return " ".join(filter(None, (_rejoin(each, claim) for each in sentences))) or CUT

    def _tokens(self, text: str) -> _Run:
        tokens, end = [], 0
        for match in _TOKEN.finditer(text):
            word = match[0].lower()
            is_content = word[0].isalnum() and word not in STOP_WORDS
            key = stem(word) if is_content else word
            tokens.append(_Token(match[0], text[end : match.start()], key, is_content))
            end = match.end()
        return tokens


def _split(tokens: _Run, ends: Collection[str]) -> list[_Run]:
    """Split after each run of `ends`."""
    runs: list[_Run] = []
    for token in tokens:
        if not runs or (runs[-1][-1].stem in ends and token.stem not in ends):
            runs.append([])
        runs[-1].append(token)
    return runs


def _cut_claim(sentences: Sequence[_Run], claim: Claim, others: Sequence[Claim]) -> None:
    """Cut the best match, and any other whole one that no standing claim accounts for."""
    is_shared = any(claim.words <= other.words for other in others)
    is_first = True
    while windows := [(w, s) for s in sentences if (w := _window(s, claim))]:
        window, sentence = max(windows, key=lambda pair: _fit(pair[0], claim))
        is_whole = claim.words <= {token.stem for token in window}
        if not is_first and (is_shared or not is_whole):
            return
        is_first = False
        outside = {t.stem for s in sentences for t in s if not t.is_cut and not _is_in(t, window)}
        needed = {word for other in others for word in other.words} - outside
        if claim.words & {token.stem for token in window} <= needed:
            needed -= claim.words
        own = claim.words | claim.names
        # A claim that is worded otherwise may have one of its words anywhere in the clause.
        clauses = [] if is_whole else _split(sentence, _CLAUSE_ENDS)
        around = [t for clause in clauses if any(_is_in(w, clause) for w in window) for t in clause]
        tight = (
            run
            for run in (around, window)
            if run and sum(t.is_content and t.stem not in own for t in run) <= _MOST_FILLERS
        )
        cut = next(tight, [token for token in window if token.stem in claim.words])
        for token in cut:
            token.is_cut |= token.is_content and token.stem not in needed | claim.names


def _cut_rest(sentence: _Run, claim: Claim, others: Sequence[Claim]) -> None:
    """Cut each clause that no standing claim accounts for."""
    needed = {word for other in others for word in other.words}
    for clause in _split(sentence, _CLAUSE_ENDS):
        if all(token.stem not in needed for token in clause):
            for token in clause:
                token.is_cut = token.stem not in _CLAUSE_ENDS | claim.names


def _is_in(token: _Token, run: _Run) -> bool:
    return any(token is other for other in run)


def _window(sentence: _Run, claim: Claim) -> _Run:
    """Return the shortest run with as much of the claim as the sentence still holds."""
    wanted = claim.words | claim.names
    found = [i for i, token in enumerate(sentence) if token.stem in wanted and not token.is_cut]
    stems = {sentence[i].stem for i in found}
    if stems.isdisjoint(claim.words):
        return []
    latest: dict[str, int] = {}
    runs = []
    for index in found:
        latest[sentence[index].stem] = index
        if len(latest) == len(stems):
            runs.append(sentence[min(latest.values()) : index + 1])
    return [token for token in min(runs, key=len) if not token.is_cut]


def _fit(window: _Run, claim: Claim) -> tuple[int, bool, int]:
    stems = {token.stem for token in window}
    return len(stems & claim.words), not stems.isdisjoint(claim.names), -len(window)


def _rejoin(sentence: _Run, claim: Claim) -> str:
    """Return the sentence without what is cut, and without the clauses that this empties."""
    if not any(token.is_cut for token in sentence):
        return _join(sentence)
    clauses = _split(sentence, _CLAUSE_ENDS)
    kept: _Run = []
    has_content = False
    for clause, following in zip(clauses, [*clauses[1:], []], strict=True):
        says_more = any(t.is_content and not t.is_cut and t.stem not in claim.names for t in clause)
        has_content |= says_more
        # A clause that opens with a lower-case content word shares the subject of the one before.
        goes_on = bool(following and following[0].is_content and following[0].text.islower())
        if not any(token.is_cut for token in clause):
            kept += clause
        elif says_more:
            kept += _without_cuts(clause, claim)
        elif goes_on:
            subject = [token for token in clause[:1] if token.stem in claim.names]
            kept = [*kept, *subject] if subject else _without_last(kept)
    if not has_content:
        return ""
    text = _join([*_without_last(kept), *(t for t in sentence[-1:] if t.stem in _SENTENCE_ENDS)])
    return text[0].upper() + text[1:]


def _without_last(tokens: _Run) -> _Run:
    """Drop the punctuation or conjunction at the end."""
    while tokens and tokens[-1].stem in _CLAUSE_ENDS:
        tokens = tokens[:-1]
    return tokens


def _without_cuts(clause: _Run, claim: Claim) -> _Run:
    """The stop words before a cut go with it. It is marked, unless a name takes its place."""
    kept: _Run = []
    for token, following in zip(clause, [*clause[1:], None], strict=True):
        if not token.is_cut:
            kept.append(token)
            continue
        while kept and not kept[-1].is_content and kept[-1].stem not in claim.names:
            kept.pop()
        if following is None or following.stem not in claim.names:
            kept.append(_Token(CUT, " ", CUT, is_content=False))
    return kept


def _join(tokens: _Run) -> str:
    return "".join(token.space + token.text for token in tokens).strip()
