"""Takes a question apart: whom and what it names, which time, and what kind of answer it wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal

from robomem.language.time_parser import Period, read_time
from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import capitalised, first_verb, is_past, join, parse, sentences
from robomem.memory.facts.inversion import without_marks
from robomem.memory.facts.moods import without_address
from robomem.memory.facts.persons import with_name
from robomem.memory.facts.word import Word

Form = Literal["yes_no", "where", "when", "who", "count", "duration", "choice", "open"]

_MOST_CHARACTERS = 400
#: Joined to the front of a word, it hides the word from the reader of times.
_MARK = "__"
_FIRST = ("first", "earliest", "earlier", "originally")
_LAST = ("last", "latest", "later", "recent", "recently")
_TIME_NOUNS = ("time", "day", "date", "weekday", "month", "year", "morning", "evening")
SORTS = ("kind", "sort", "type")
#: With "you" or "me" these only lead up to the question: "Can you tell me ...".
_LEAD_INS = ("know", "tell", "remind", "remember", "recall", "idea", "clue", "say", "wonder")


@dataclass(frozen=True)
class Question:
    #: The asking sentence, with the asker's name for "I" and without a past time's words.
    words: tuple[Word, ...]
    #: Any other sentences and clauses, such as "I need the keys".
    aside: tuple[Word, ...] = ()
    period: Period | None = None
    #: It says "my" or "do I", and nobody said who asks.
    lacks_asker: bool = False
    #: Words for a past time that was not read. They are still among `words`.
    unread_time: str | None = None
    #: Words for a time that is neither past nor now, such as "tomorrow".
    other_time: str | None = None

    @property
    def text(self) -> str:
        """A whole question, even for one as terse as "Ana's job?"."""
        return capitalised(f"{join(self.in_full)}?")

    @property
    def in_full(self) -> list[Word]:
        words = list(self.words)
        if words and words[-1].tag == "WH" and first_verb(words):  # "Bo is Ana's what?"
            return words
        if not words or first_verb(words) is not None or self.wh is not None:
            return words
        if words[0].tag in ("NOUN", "ADJ") or words[0].text not in self.names:
            article = [] if words[0].tag == "DET" else [Word("the", "DET")]
            words = [*article, Word(words[0].lower, words[0].tag), *words[1:]]
        return [Word("What", "WH"), Word("is", "AUX"), *words]

    @property
    def lowers(self) -> list[str]:
        return [word.lower for word in self.words]

    @property
    def wh(self) -> int | None:
        """Where the question word stands."""
        if self.words and self.words[0].tag == "AUX":
            return None
        return next((i for i, word in enumerate(self.words) if word.tag == "WH"), None)

    @property
    def focus(self) -> tuple[Word, ...]:
        """The kind of thing asked for: "music" in "what kind of music" and in "Ana's music?"."""
        words = self.words
        start = 0 if self.wh is None else self.wh + 1
        if start < len(words) and words[start].lower in lexicon.BE:
            start += 1
        found: list[Word] = []
        for word in words[start:]:
            if word.tag == "POSS" or (word.lower == "of" and found and found[-1].lemma in SORTS):
                found = []
            elif word.tag == "NOUN":
                found.append(word)
            elif word.tag not in ("DET", "ADJ", "NAME") and word.lower not in ("many", "much"):
                break
        return tuple(found)

    @property
    def is_past(self) -> bool:
        return is_past(self.words)

    @property
    def order(self) -> Literal["first", "last"] | None:
        lowers = set(self.lowers)
        if self.lowers[:1] == ["where"]:  # "Where was it earlier?" means before, not at first.
            lowers.discard("earlier")
        return "first" if lowers.intersection(_FIRST) else "last" if lowers & set(_LAST) else None

    @property
    def names(self) -> list[str]:
        """Names that stand for someone, unlike the one in "the Bosch drill"."""
        words = self.words
        found = [
            word.text
            for index, word in enumerate(words)
            if word.tag == "NAME" and (index == 0 or words[index - 1].tag not in ("DET", "NOUN"))
        ]
        return list(dict.fromkeys(found))

    @property
    def form(self) -> Form:
        lowers = self.lowers
        if "or" in lowers and (self.order or {"before", "after"} & set(lowers)):
            return "choice"
        if self.wh is None:
            return self._form_without_wh()
        wh, after = lowers[self.wh], " ".join(lowers[self.wh + 1 : self.wh + 3])
        if wh == "how":
            if after.startswith(("many", "often")):
                return "count"
            return "when" if after == "long ago" else "duration" if after[:4] == "long" else "open"
        if wh in ("what", "which") and after.split(" ")[0] in _TIME_NOUNS:
            return "when"
        forms: dict[str, Form] = {"where": "where", "whereabouts": "where", "when": "when"}
        return "who" if wh in ("who", "whom") else forms.get(wh, "open")

    def _form_without_wh(self) -> Form:
        words, lowers = self.words, self.lowers
        if words and words[0].tag == "AUX":
            return "yes_no"
        if lowers[:2] in (["number", "of"], ["count", "of"]) or lowers[:1] in (
            ["total"],
            ["count"],
        ):
            return "count"
        if self.order and lowers[1:2] in (["person"], ["one"]):
            return "who"
        if (self.order and lowers[0] in (*_FIRST, *_LAST, "most")) or lowers[:2] == ["date", "of"]:
            return "when"
        verb = first_verb(words)
        has_subject = bool(verb) and words[verb - 1].lower != "to"  # type: ignore[operator]
        return "yes_no" if has_subject or "still" in lowers else "open"

    def reworded(self, start: int, end: int, words: Sequence[Word]) -> "Question":
        return replace(self, words=(*self.words[:start], *words, *self.words[end:]))

    def reparsed(self) -> "Question":
        """With each word's part of speech judged afresh, as rewording may change it."""
        return replace(self, words=tuple(parse(f"{join(self.words)}?", self.names)[:-1]))


def read_question(
    text: str, names: Sequence[str], asker: str | None, now: datetime, *, reads_time: bool = True
) -> Question:
    """`names` are the known people that it names, and `now` is in the memory's time zone."""
    parts = sentences(text[-_MOST_CHARACTERS:])
    main = next((part for part in reversed(parts) if part.endswith("?")), parts[-1])
    aside = [word for part in parts if part is not main for word in parse(part, names)]
    words = _parsed(main, names)
    past = is_past(words) or not first_verb(words)
    period, unread = read_time(_without_namesakes(main, names), now, past)
    unread, other = unread and unread.replace(_MARK, ""), None
    if not past or (period and period.since > now):
        is_now = period is not None and period.since <= now <= period.until
        other = unread or (period.phrase if period and not is_now else None)
        period = unread = None
    elif period and (unread or not reads_time):
        unread, period = unread or period.phrase, None
    elif period:
        words = _parsed(period.rest.replace(_MARK, ""), names)
    lead, words = _without_lead_in(without_marks(words))
    aside += lead
    words = _with_dropped_verb(words)
    # "Where should I put it" is about anyone.
    general = any(
        one.lower in lexicon.MODALS and other.lower == "i" for one, other in pairwise(words)
    )
    if [word.lower for word in words[:2]] in (["tell", "me"], ["remind", "me"]):
        del words[1]
    personal = any(word.lower in lexicon.FIRST_PERSON for word in words)
    if general:
        words = [Word("you", "PRON") if word.lower == "i" else word for word in words]
    if asker:
        words = with_name([*words, Word("?", "PUNCT")], lexicon.FIRST_PERSON, asker)[:-1]
    lacks_asker = personal and not general and not asker
    return Question(tuple(words), tuple(aside), period, lacks_asker, unread, other)


def _without_namesakes(text: str, names: Sequence[str]) -> str:
    """Mark a person called April or May, so that "before May" is not read as a month."""
    for name in names:
        text = re.sub(rf"(?<!\bin )(?<!\d )\b{re.escape(name)}\b(?! \d)", rf"{_MARK}\g<0>", text)
    return text


def _with_dropped_verb(words: list[Word]) -> list[Word]:
    """ "Ana a vegan?" and "Ana keen on golf?" lack only their "is"."""
    if (
        len(words) < 3
        or words[0].tag != "NAME"
        or any(w.tag in ("WH", "AUX", "VERB") for w in words)
    ):
        return words
    describes = words[1].lower in ("a", "an") or [w.tag for w in words[1:3]] == ["ADJ", "PREP"]
    return [Word("Is", "AUX"), *words] if describes and words[-1].tag != "PREP" else words


def _parsed(sentence: str, names: Sequence[str]) -> list[Word]:
    words = parse(f"{sentence.rstrip('?.! ')}?", names)
    plain, called = without_address(words, names)
    if first_verb(plain) is not None or called is None or called not in names:
        return plain
    # With no verb, the name in "Favourite colour, Ana?" says whose.
    first = Word(plain[0].lower, plain[0].tag)
    return [Word(called, "NAME"), Word("'s", "POSS"), first, *plain[1:]]


def _without_lead_in(words: list[Word]) -> tuple[list[Word], list[Word]]:
    for index, word in enumerate(words[:-1]):
        lead = words[:index]
        if not lead or lead[0].tag == "WH":
            continue
        after_comma = lead[-1].text in ",:-" and word.tag in ("WH", "AUX")
        if after_comma or (word.tag == "WH" and any(w.lemma in _LEAD_INS for w in lead[-3:])):
            return lead, words[index:]
    return [], words
