"""The on-board fact extractor: grammar restates each sentence, and sentence vectors sort it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import cast

from robomem.language.calendar_words import spoken_date
from robomem.language.time_parser import find_time
from robomem.memory.facts import lexicon
from robomem.memory.facts.descriptions import descriptions
from robomem.memory.facts.grammar import first_verb, is_past, marks_change
from robomem.memory.facts.meanings import Classifier, Meanings, load_examples
from robomem.memory.facts.restating import SOMEONE, Restater, Statement
from robomem.memory.facts.scopes import scopes
from robomem.memory.facts.told_places import told_place
from robomem.memory.facts.word import Word
from robomem.records.facts import FactKind
from robomem.records.text_models import Claim, Line, Turn

#: Below this score for its best kind, a sentence is not clearly a fact. Some need more.
_CLEAR, _VERY_CLEAR = 0.3, 0.5
#: These make an order, or what a note tells, hold for more than the moment.
_STANDING = frozenset(
    ("always", "never", "usually", "whenever", "unless", "every", "each", "only", "if", "must")
)
_MOST_PLAIN_WORDS = 16
_UNRESOLVED = ("he", "she", "him", "it", "they", "them", "you", "your", "that", "this")


class OnboardExtractor:
    def __init__(self, meanings: Meanings):
        self._meanings = meanings

    @cached_property
    def _kinds(self) -> Classifier:
        return Classifier(self._meanings, load_examples(__package__, "kinds.yaml"))

    def extract(self, turn: Turn) -> list[Claim]:
        restater = Restater(turn.people, self._meanings.is_person)
        lines = (*turn.earlier, Line(turn.speaker, turn.text, turn.is_speech))
        *_, statements = map(restater.restate, lines)
        claims: list[Claim] = []
        for statement in statements:
            if statement.mood in ("statement", "request") and len(statement.words) > 2:
                identities = list(self._identities(statement, turn))
                claim = self._claim(_without_apposition(statement), turn)
                said_already = identities and claim and claim.kind in ("role", "relation", "habit")
                said_already = said_already and not statement.relative
                claims += [*identities, *([claim] if claim and not said_already else [])]
        return [claim for claim in claims if SOMEONE not in claim.text.split("'s")[0].split()]

    def _identities(self, statement: Statement, turn: Turn) -> Iterator[Claim]:
        """Roles and relations, which are often given in passing."""
        opening = statement.words[:4]
        if statement.subject and "'s " not in statement.subject and marks_change(statement.words):
            for found in descriptions(statement.words, self._meanings):
                if found.scope == "denied" and found.occupation > 0.35:
                    text = f"{statement.subject} is not {found.text} any more."
                    hearsay = turn.is_speech and turn.speaker != statement.subject
                    yield Claim(
                        text, "role", statement.subject, hearsay, None, statement.earlier_used
                    )
        if any(w.tag == "NEG" or w.lower in lexicon.MODALS for w in opening) or _is_former(opening):
            return
        for found in descriptions(statement.words, self._meanings):
            name = found.name or statement.subject
            if not name and "being" in statement.spoken.lower().split():  # "Being a vet is hard"
                name = turn.speaker
            if not found.is_stated or not name or "'s " in name or name == found.owner:
                continue
            related = found.owner or found.words[0].lower == "our"
            single = not found.words[-1].is_plural and found.personhood > 0.3
            if found.occupation > 0.35 and single and not found.owner:
                kind: FactKind = "role"
            elif found.personhood > 0.5 and related:
                kind = "relation"
            else:
                continue
            hearsay = turn.is_speech and turn.speaker not in (name, found.owner)
            hearsay = hearsay or statement.source == "report"
            text = f"{name} is {found.text}."
            yield Claim(text, kind, name, hearsay, earlier_used=statement.earlier_used)

    def _is_someone(self, name: str) -> bool:
        if name.lower() in ("gonna", "gotta", "wanna"):
            return False
        return " " in name or name == SOMEONE or self._meanings.is_personal_name(name)

    def _scores(self, statement: Statement) -> dict[str, float]:
        first = next((word.text for word in statement.words if word.text in statement.people), None)
        return self._kinds.scores(statement.text.replace(first, "Sam") if first else statement.text)

    def _claim(self, statement: Statement, turn: Turn) -> Claim | None:
        scores, used = self._scores(statement), statement.earlier_used
        if placement := self._placement(statement, turn, scores):
            return placement
        if turn.is_speech and _is_instruction(statement, turn, scores):
            return Claim(statement.text, "instruction", earlier_used=used)
        kind = max(scores, key=scores.__getitem__)
        if _gives_a_value(statement) and scores["attribute"] > _CLEAR / 2 and kind != "plan":
            kind, scores = "attribute", {"attribute": 1.0}
        # The classifier's examples are short and plain, so it is less to be trusted on the rest.
        is_chatty = len(statement.words) > _MOST_PLAIN_WORDS or statement.spoken.endswith("!")
        is_loose = kind == "role" or (kind == "ownership" and len(statement.words) > 8)
        least = _VERY_CLEAR if is_chatty or is_loose else _CLEAR
        if kind in ("none", "instruction", "location") or scores[kind] < least:
            return None
        if kind == "role" and "intended" in scopes(statement.words):
            kind, scores = "plan", {"plan": scores[kind]}
        text, day = _dated(statement, turn)
        subject = _subject(statement, turn, kind)
        if subject and subject not in turn.people and not self._is_someone(subject):
            subject = _subject(replace(statement, subject=None), turn, kind)
        if not _lasts(statement, turn, kind, day) or not _stands_alone(statement, subject, kind):
            return None
        if subject and subject not in text:
            if subject != turn.speaker or scores[kind] < _VERY_CLEAR:
                return None
            text = f'{subject} says: "{text}"'
        of_another = subject is not None and turn.is_speech and subject != turn.speaker
        hearsay = of_another or statement.source == "report"
        subject = None if subject and "'s " in subject else subject
        return Claim(text, cast(FactKind, kind), subject, hearsay, day, used)

    def _placement(
        self, statement: Statement, turn: Turn, scores: dict[str, float]
    ) -> Claim | None:
        told = told_place(statement.words) if statement.mood == "statement" else None
        # "The meeting is in doubt" and "my sister is in town" place no thing.
        if told is None or self._meanings.is_person(told.thing.split()[-1].lower()):
            return None
        if len(statement.words) > _MOST_PLAIN_WORDS:
            return None
        if not told.belongs and scores["location"] < 0.5 * max(scores.values()):
            return None
        return Claim(
            told.text,
            "belongs" if told.belongs else "location",
            told.thing,
            hearsay=statement.source == "report",
            day=_dated(statement, turn)[1],
            earlier_used=statement.earlier_used,
        )


def _without_apposition(statement: Statement) -> Statement:
    """ "Ana's friend Bo skates" as "Bo skates": who Bo is makes a fact of its own."""
    texts = [word.text for word in statement.words]
    if not statement.relative or statement.subject not in texts:
        return statement
    return replace(statement, words=statement.words[texts.index(statement.subject) :])


def _gives_a_value(statement: Statement) -> bool:
    """As "the alarm code is 4471" does, in which the value says nothing of the kind."""
    words, verb = statement.words, first_verb(statement.words)
    if statement.subject or not verb or words[verb].lower != "is" or len(words) <= verb + 1:
        return False
    definite = words[0].lower in ("the", "our") and words[verb - 1].tag == "NOUN"
    return definite and words[verb + 1].tag in ("NUM", "NOUN", "NAME")


def _is_former(words: Sequence[Word]) -> bool:
    """ "I was a nurse" and "I used to smoke" say what no longer holds."""
    verb = first_verb(words)
    return verb is not None and words[verb].lower in ("was", "were", "used")


def _is_standing(words: Sequence[Word]) -> bool:
    lowers = [word.lower for word in words]
    return not _STANDING.isdisjoint(lowers) or "from now on" in " ".join(lowers)


def _is_instruction(statement: Statement, turn: Turn, scores: dict[str, float]) -> bool:
    if statement.addressee in turn.people:
        return False
    words, score, best = statement.words, scores["instruction"], max(scores.values())
    if sum(word.is_content for word in words) < 2 or len(words) < 4:
        return False
    # Whoever is called by name and is no known person is taken for the robot.
    to_robot, standing = statement.addressee is not None, _is_standing(words)
    if statement.mood != "request":
        if words[0].lower == "you" and marks_change(words) and "denied" in scopes(words):
            return to_robot or score > 0.4 * best  # It lifts one: "You no longer need to..."
        marked = standing or words[0].lower == "no"
        own_state = statement.subject == turn.speaker or is_past(words)
        return marked and not own_state and score > (0.3 if to_robot else 0.8) * best
    if standing:
        return to_robot or score > 0.4 * best
    forbids = any(word.tag == "NEG" for word in words)
    return score == best and (forbids or score > (0.5 if to_robot else 0.7))


def _subject(statement: Statement, turn: Turn, kind: str) -> str | None:
    words = statement.words
    owners = [a.text for a, b in pairwise(words) if b.tag == "POSS"]
    if kind == "ownership" and (known := [name for name in owners if name in turn.people]):
        return known[0]
    if statement.subject and statement.mood == "statement":
        return statement.subject
    named = next((word.text for word in words if word.text in turn.people), None)
    # "Nothing beats a crossword" is its speaker's opinion.
    return named or (turn.speaker if kind == "preference" else None)


def _lasts(statement: Statement, turn: Turn, kind: str, day: date | None) -> bool:
    """Whether it tells of a state or a plan, not of something going on or done once."""
    words, verb = statement.words, first_verb(statement.words)
    if statement.mood == "request":
        return kind == "preference"
    if verb is None:
        return turn.is_speech
    main = next((word for word in words[verb : verb + 3] if word.tag == "VERB"), words[verb])
    if not turn.is_speech:  # A note tells an event in the present tense.
        return main.tag == "AUX" or main.lemma in lexicon.STATES or _is_standing(words)
    if marks_change(words) or _is_standing(words):
        return True
    if main.tag == "VERB" and main.lower.endswith("ing"):
        return kind in ("plan", "role") and (
            day is not None or kind == "role" or "next" in statement.text
        )
    return not is_past(words) or words[verb].lower in lexicon.HAVE


def _stands_alone(statement: Statement, subject: str | None, kind: str) -> bool:
    """Whether it still means something away from its conversation."""
    words = [word for word in statement.words if word.tag != "PUNCT"]
    if [word.lower for word in words[1:3]] == ["'s", "name"]:
        return False  # Names are records of their own.
    content = [word for word in words if word.is_content and word.text != subject]
    if {word.tag for word in content} in (set(), {"VERB"}, {"NAME"}) and len(content) < 2:
        return False
    if words[-1].tag == "AUX":
        return False
    if words[-1].lower in _UNRESOLVED or words[0].lower in ("he", "she", "they", "you"):
        return False
    timed = kind == "habit" and any(word.is_calendar for word in words)
    return subject is not None or (
        (kind in ("attribute", "plan") or timed) and bool(first_verb(words))
    )


def _dated(statement: Statement, turn: Turn) -> tuple[str, date | None]:
    """The text with "next Friday" as a date, and that date."""
    text = statement.text
    period = find_time(text, turn.time, past=is_past(statement.words))
    if period is None or period.is_named or period.phrase not in text:
        return text, None
    head, _, tail = text.partition(period.phrase)
    before = [word for word in statement.words if head.rstrip().endswith(word.text)][-1:]
    if before and before[0].tag in ("DET", "ADJ"):  # "every Friday", "a lazy Sunday"
        return text, None
    if period.day is None:
        return f"{head}{period.phrase} (as of {spoken_date(turn.time.date())}){tail}", None
    on = "" if before and before[0].tag == "PREP" else "on " if head else "On "
    return f"{head}{on}{spoken_date(period.day)}{tail}", period.day
