"""Cuts one claim out of the text that stated it, and keeps the rest of the text.

"Gus, the plumber, fitted the pump" without "Gus is a plumber" is "Gus fitted the pump".
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from robomem.recall.query import STOP_WORDS
from robomem.records.ids import ENTITY_TAG
from robomem.store.search.stemming import stem

CUT = "[…]"

_TOKEN = re.compile(rf"{ENTITY_TAG.pattern}|\w+n['\u2019]t\b|\w+(?:[-.:]\w+)*|['\u2019]\w+|\S")
_NEGATION = re.compile(r"\w+n['\u2019]t|cannot", re.IGNORECASE)
_SENTENCE_ENDS = frozenset(".!?")
_CLAUSE_ENDS = _SENTENCE_ENDS | {",", ";", "and", "but"}
#: This many unrelated words inside a claim are cut with it, as "called" in "a plumber called Gus".
_MAX_FILLERS = 1


@dataclass(frozen=True)
class ClaimStems:
    """A statement as sets of word stems."""

    #: The statement's content words, without stop words and names.
    words: frozenset[str]
    #: The names of the statement's subject, including "i" if the subject is the speaker.
    names: frozenset[str]
    #: Those of `words` that a typed fact's sentence adds to the talk's own, such as "not like" for
    #: "I hate figs". The text may use them for something else.
    template: frozenset[str] = frozenset()


@dataclass
class _Token:
    text: str
    #: The white space before the token.
    space: str
    stem: str
    is_content: bool
    is_cut: bool = False


_Run = list[_Token]


class Redactor:
    def __init__(self, similarity: Callable[[str, str], float]):
        self._similarity = similarity

    def claim(self, text: str, names: Collection[str]) -> ClaimStems:
        named = {token.stem for name in names for token in self._tokens(name)}
        return ClaimStems(self._content(text) - named, frozenset(named))

    def narrowed(self, claim: ClaimStems, topic: str, value: str) -> ClaimStems:
        """Return a typed fact's claim, given the words for whom it is about and for what it says.

        The topic is kept like a name, since the text may say more about it.
        """
        if not (told := self._content(value) & claim.words):
            return claim
        named = self._content(topic) - told
        return ClaimStems(claim.words - named, claim.names | named, claim.words - named - told)

    def without(
        self,
        text: str,
        claim: ClaimStems,
        others: Sequence[ClaimStems],
        wording: str,
        is_reply: bool,
    ) -> str:
        """Return `text` without `claim`, keeping `others`, the valid claims from the same text.

        `wording` is the claim as a sentence. `is_reply` means that the claim depends on an earlier
        turn.
        """
        sentences = _split(self._tokens(text), _SENTENCE_ENDS)
        _ignore_stray_words(sentences, claim)
        if _matches(sentences, claim):
            _cut_claim(sentences, claim, others)
        # Below, the text has none of the claim's words, as with "Me too" or a paraphrase. Cut from
        # the first sentence of a reply, or else from the sentence that is closest in meaning.
        elif sentences and (is_reply or len(sentences) == 1):
            _cut_rest(sentences[0], claim, others)
        elif sentences:
            nearest = max(sentences, key=lambda each: self._similarity(wording, _join(each)))
            _cut_rest(nearest, claim, others)
        return " ".join(filter(None, (_rejoin(each, claim) for each in sentences))) or CUT

    def _content(self, text: str) -> frozenset[str]:
        return frozenset(token.stem for token in self._tokens(text) if token.is_content)

    def _tokens(self, text: str) -> _Run:
        tokens, end = [], 0
        for match in _TOKEN.finditer(text):
            word = "not" if _NEGATION.fullmatch(match[0]) else match[0].lower()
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


def _ignore_stray_words(sentences: Sequence[_Run], claim: ClaimStems) -> None:
    """Blank the stems of the template's words outside the clauses that state the claim.

    "Ana likes Bach" must not match the end of "I adore Bach. It looks like rain."
    """
    clauses = [clause for sentence in sentences for clause in _split(sentence, _CLAUSE_ENDS)]
    told = claim.words - claim.template
    is_told = any(told & _stems(clause) for clause in clauses)
    for clause in clauses:
        stems = _stems(clause)
        # A reply such as "I like it too" leaves the value to an earlier turn.
        if not (told & stems if is_told else claim.template <= stems and claim.names & stems):
            for token in clause:
                if token.stem in claim.template:
                    token.stem = ""


def _cut_claim(sentences: Sequence[_Run], claim: ClaimStems, others: Sequence[ClaimStems]) -> None:
    """Cut the best match, and any other complete match that no valid claim needs."""
    matches = _matches(sentences, claim)
    whole = [pair for pair in matches if claim.words <= _stems(pair[0])]
    if not whole:
        for window, sentence in _matches_stating_claim(matches, claim, others):
            _cut(window, sentence, sentences, claim, others)
    while whole:
        window, sentence = max(whole, key=lambda pair: _fit(pair[0], claim))
        _cut(window, sentence, sentences, claim, others)
        if any(claim.words <= other.words for other in others):
            return
        whole = [pair for pair in _matches(sentences, claim) if claim.words <= _stems(pair[0])]


def _matches(sentences: Sequence[_Run], claim: ClaimStems) -> list[tuple[_Run, _Run]]:
    """Return (matching tokens, sentence) for each sentence that has some of the claim's words."""
    return [(window, each) for each in sentences if (window := _window(each, claim))]


def _matches_stating_claim(
    matches: Sequence[tuple[_Run, _Run]], claim: ClaimStems, others: Sequence[ClaimStems]
) -> list[tuple[_Run, _Run]]:
    """For a claim spread over sentences, return the matches that state it.

    One is the last match that adds a word of the claim, such as "It is 4471 now". Earlier matches
    usually only say what "it" is. Another match is returned too if it has more of the words that
    are unique to the claim.
    """
    seen: set[str] = set()
    last = matches[0]
    for match in matches:
        if not (stems := _stems(match[0]) & claim.words) <= seen:
            last, seen = match, seen | stems
    own = claim.words.difference(*(other.words for other in others))
    fullest = max((last, *matches), key=lambda pair: len(_stems(pair[0]) & own))
    return [last] if fullest is last else [last, fullest]


def _cut(
    window: _Run,
    sentence: _Run,
    text: Sequence[_Run],
    claim: ClaimStems,
    others: Sequence[ClaimStems],
) -> None:
    """Cut a match, except for words that a valid claim needs and that occur nowhere else."""
    outside = {t.stem for s in text for t in s if not t.is_cut and not _is_in(t, window)}
    needed = {word for other in others for word in other.words} - outside
    if claim.words & _stems(window) <= needed:
        needed -= claim.words
    # If the text paraphrases the claim, the rest of the claim may be anywhere in the clause.
    clauses = [] if claim.words <= _stems(window) else _split(sentence, _CLAUSE_ENDS)
    around = [t for clause in clauses if any(_is_in(w, clause) for w in window) for t in clause]
    own = claim.words | claim.names
    tight = (
        run
        for run in (around, window)
        if run and sum(t.is_content and t.stem not in own for t in run) <= _MAX_FILLERS
    )
    for token in next(tight, [token for token in window if token.stem in claim.words]):
        if token.is_content or token.stem in claim.words:
            token.is_cut |= token.stem not in needed | claim.names


def _stems(run: _Run) -> set[str]:
    return {token.stem for token in run}


def _cut_rest(sentence: _Run, claim: ClaimStems, others: Sequence[ClaimStems]) -> None:
    """Cut each clause that has no word of a valid claim."""
    needed = {word for other in others for word in other.words}
    for clause in _split(sentence, _CLAUSE_ENDS):
        if all(token.stem not in needed for token in clause):
            for token in clause:
                token.is_cut = token.stem not in _CLAUSE_ENDS | claim.names


def _is_in(token: _Token, run: _Run) -> bool:
    return any(token is other for other in run)


def _window(sentence: _Run, claim: ClaimStems) -> _Run:
    """Return the shortest run of tokens that covers the claim's words and names in the sentence.

    Tokens that are already cut are ignored.
    """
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


def _fit(window: _Run, claim: ClaimStems) -> tuple[bool, int]:
    """Return a sort key that prefers a match that names the claim's subject, then a short one."""
    return not _stems(window).isdisjoint(claim.names), -len(window)


def _rejoin(sentence: _Run, claim: ClaimStems) -> str:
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
            is_joined = clause[-1].text.isalpha()
            subject = _subject(clause, claim) if is_joined else []
            kept = [*kept, *subject] if subject else _without_last(kept)
    if not has_content:
        return ""
    text = _join([*_without_last(kept), *(t for t in sentence[-1:] if t.stem in _SENTENCE_ENDS)])
    return text[0].upper() + text[1:]


def _subject(clause: _Run, claim: ClaimStems) -> _Run:
    """Return the clause's opening words, up to the last name before the cut, such as "My boss"."""
    opening = list(takewhile(lambda token: not token.is_cut, clause))
    while opening and opening[-1].stem not in claim.names:
        opening.pop()
    return opening


def _without_last(tokens: _Run) -> _Run:
    """Drop the punctuation or conjunction at the end."""
    while tokens and tokens[-1].stem in _CLAUSE_ENDS:
        tokens = tokens[:-1]
    return tokens


def _without_cuts(clause: _Run, claim: ClaimStems) -> _Run:
    """Replace cut words, and the stop words before them, with `CUT`, unless a name follows."""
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
