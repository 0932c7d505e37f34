"""Rewrites each spoken sentence so that it stands alone, with names in place of pronouns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from robomem.memory.facts import lexicon
from robomem.memory.facts.antecedents import Antecedents
from robomem.memory.facts.grammar import capitalised, first_verb, join, parse, sentences
from robomem.memory.facts.inversion import answered, uninverted, without_marks
from robomem.memory.facts.moods import (
    Mood,
    agreement,
    independent_clauses,
    mood_of,
    split_report,
    with_dropped_subject,
    without_address,
    without_asides,
)
from robomem.memory.facts.persons import with_name
from robomem.memory.facts.word import Word
from robomem.records.text_models import Line

#: Stands for a speaker whom nothing identifies.
SOMEONE = "Someone"
#: Longer turns are cut here, and so are longer sentences.
MOST_SENTENCES = 40
MOST_CHARACTERS = 600
_COLON = Word(":", "PUNCT")
_SECOND_PERSON = ("you", "your", "yours", "yourself")
_THIRD_PERSON = ("he", "she", "him", "her", "his", "hers", "himself", "herself")


@dataclass(frozen=True)
class Statement:
    spoken: str
    words: tuple[Word, ...]
    mood: Mood
    #: Whom it is about: a name, "Ana's boss", or None for a thing or for the robot.
    subject: str | None = None
    #: "boss" when the subject is given as someone's boss.
    relative: str | None = None
    #: The people that it involves, by name.
    people: frozenset[str] = frozenset()
    #: Whether it is said by or of its speaker, of someone else, or on someone else's word.
    source: Literal["self", "other", "report"] = "self"
    #: How many lines before its own it takes to read it.
    earlier_used: int = 0
    #: The name that its turn has called, which may be the robot's.
    addressee: str | None = None

    @property
    def text(self) -> str:
        return capitalised(join(without_marks(self.words))) + "."


def _is_bare_phrase(words: Sequence[Word]) -> bool:
    negative = any(word.lower in lexicon.NEGATIONS for word in words)
    return not negative and any(word.tag in ("NOUN", "NAME", "NUM") for word in words)


class Restater:
    """Follows one conversation. Give it the lines in order."""

    def __init__(self, people: Iterable[str], is_person: Callable[[str], bool]):
        self._people = {*people, SOMEONE}
        self._antecedents = Antecedents(self._people, is_person)
        self._lines: list[tuple[str, list[Statement]]] = []

    def restate(self, line: Line) -> list[Statement]:
        speaker = (line.speaker or SOMEONE) if line.is_speech else ""
        self._people.add(speaker or SOMEONE)
        self._antecedents.next_line()
        statements: list[Statement] = []
        addressee = None
        for sentence, words in self._sentences(line.text):
            if line.is_speech:
                words, called = without_address(words, self._people)
                words = with_dropped_subject(without_asides(words))
                addressee = called or addressee
            if any(word.tag not in ("PUNCT", "INTJ") for word in words) or not statements:
                before = statements[-1] if statements else None
                statement = None if before else self._reply(sentence, words, speaker)
                statements.append(
                    statement or self._statement(sentence, words, speaker, addressee, before)
                )
        self._lines.append((speaker, statements))
        return statements

    def _sentences(self, text: str) -> list[tuple[str, list[Word]]]:
        found: list[tuple[str, list[Word]]] = []
        for sentence in sentences(text)[:MOST_SENTENCES]:
            words = parse(sentence[:MOST_CHARACTERS], self._people)
            # "Olives? Vile." asks nothing: the first part gives the second its topic.
            topic = found[-1][1] if found and found[-1][0].endswith("?") else []
            bare = not any(word.tag in ("WH", "AUX", "VERB") for word in (*topic, *words))
            if bare and _is_bare_phrase(topic):
                sentence, words = f"{found.pop()[0]} {sentence}", [*topic[:-1], _COLON, *words]
            found += [(sentence, part) for part in independent_clauses(words)]
        return found

    def _reply(self, sentence: str, words: list[Word], speaker: str) -> Statement | None:
        """ "Me too", "Yes" or a bare phrase, spelt out from what it responds to."""
        if not speaker or not self._lines or self._lines[-1][0] in ("", speaker):
            return None
        other, said = self._lines[-1]
        if not said:
            return None
        agrees = agreement(sentence)
        if agrees == "likewise":
            own = [s for s in said if other in s.people and s.mood in ("statement", "request")]
            own = [s for s in own if any(word.text == other for word in s.words)] or own
            if not own or (any(word.text == "I" for word in words[:1]) and len(words) > 4):
                return None
            copied = tuple(Word(speaker, "NAME") if w.text == other else w for w in own[-1].words)
            spoken, used = own[-1].spoken, own[-1].earlier_used + 1
            return Statement(
                spoken, copied, own[-1].mood, speaker, None, frozenset({speaker}), "self", used
            )
        if said[-1].mood != "question":
            return None
        asked = parse(said[-1].spoken, self._people)
        asked = without_address(asked, self._people)[0]
        if agrees:
            full = uninverted(asked, negated=agrees == "no")
        elif first_verb(words) is None and _is_bare_phrase(words):
            comma = next((i for i, word in enumerate(words) if word.tag == "PUNCT"), len(words))
            phrase = with_name(words[:comma], lexicon.FIRST_PERSON, speaker)
            if phrase and phrase[0].tag != "NAME":
                phrase[0] = replace(phrase[0], text=phrase[0].lower)
            full = answered(asked, phrase)
        else:
            return None
        if full is None:
            return None
        full = with_name(with_name(full, lexicon.FIRST_PERSON, other), _SECOND_PERSON, speaker)
        statement = self._statement(join(full), full, speaker, None, None)
        return replace(statement, earlier_used=max(1, statement.earlier_used))

    def _statement(
        self,
        sentence: str,
        words: list[Word],
        speaker: str,
        addressee: str | None,
        before: Statement | None,
    ) -> Statement:
        mood = mood_of(words)
        if speaker:
            words = with_name(words, lexicon.FIRST_PERSON, speaker)
            # With a robot listening, "you" is a person only by name or as a retort's subject.
            retorts = before is None and [word.lower for word in words[:1]] == ["you"]
            listener = addressee or (self._lines[-1][0] if retorts and self._lines else None)
            listener = None if listener == speaker else listener
            if listener in self._people and mood != "request":
                words = with_name(words, _SECOND_PERSON, listener)
        words, reach = self._antecedents.resolve(words, speaker, _THIRD_PERSON)
        reporter, words = split_report(words)
        subject, relative = self._antecedents.subject(words)
        people = {word.text for word in words if word.tag == "NAME"}
        if subject is None and speaker and mood == "statement":
            subject, relative = self._implied_subject(words, speaker, before)
            people |= {subject} if subject and not relative else set()
        if before and subject and subject == before.subject:
            people |= before.people if relative else {subject}
        own = subject in (None, speaker) or not speaker
        return Statement(
            sentence,
            tuple(words),
            mood,
            subject,
            relative,
            frozenset(people),
            "report" if reporter not in (None, speaker) else "self" if own else "other",
            reach,
            addressee,
        )

    def _implied_subject(
        self, words: Sequence[Word], speaker: str, before: Statement | None
    ) -> tuple[str | None, str | None]:
        """A sentence that names nobody goes on about the last one's subject, or its speaker."""
        names = [word.text for word in words if word.text in self._people]
        if names:
            return (speaker if speaker in names else None), None
        if any(word.tag in ("DET", "NOUN") for word in words[: first_verb(words) or 0]):
            return None, None
        if (
            before is not None
            and before.mood == "statement"
            and (before.subject or first_verb(before.words))
        ):
            return before.subject, before.relative
        return speaker, None
