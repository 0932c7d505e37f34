"""Turns search hits into passages that stand alone, and keeps those about the right people."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from robomem.feedback import actions
from robomem.memory.facts.conversation import (
    Spoken,
    is_known_voice,
    line_of,
    people_in,
    turns_after,
    turns_before,
)
from robomem.memory.facts.grammar import marks_change, parse, stems
from robomem.memory.facts.meanings import Meanings
from robomem.memory.facts.moods import binds
from robomem.memory.facts.restating import Restater, Statement
from robomem.memory.facts.word import Word
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Hit
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance
from robomem.records.outcomes import Outcome
from robomem.records.routines import ROUTINE_PREFIX
from robomem.records.summaries import Summary
from robomem.records.text_models import Line

#: The turns after a hit may answer it, or go on about it by a pronoun.
_FOLLOWING = 2
_LATEST_SOURCES = 2
#: The ids of facts that were worked out, and that nobody's words state.
_UNTOLD = (f"{ROUTINE_PREFIX}_", f"{actions.PREFIX}_")


@dataclass(frozen=True)
class Passage:
    record: Record
    speaker: str | None
    statements: tuple[Statement, ...]
    #: The turns before it, oldest first.
    earlier: tuple[Spoken, ...] = ()
    #: The words of what it responds to: the statements of the turn before.
    prompt: tuple[Word, ...] = ()
    #: A fact rests on it, so it is no small talk.
    is_informative: bool = False

    @property
    def time(self) -> datetime:
        return self.record.time

    @property
    def is_speech(self) -> bool:
        return isinstance(self.record, Utterance)

    @property
    def words(self) -> list[Word]:
        return [word for statement in self.statements for word in statement.words]

    @property
    def text(self) -> str:
        return " ".join(statement.text for statement in self.statements)

    @property
    def attributed(self) -> str:
        """The text, led by who said it unless it names them."""
        named = any(word.text == self.speaker for word in self.words)
        return f"{self.speaker}: {self.text}" if self.speaker and not named else self.text

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(word.text for word in self.words if word.tag == "NAME"))

    def is_only_hearsay(self, names: Collection[str]) -> bool:
        """Another's word on these people, with no news of a change, yields to their own."""
        of_them = any(s.subject in names and s.source != "self" for s in self.statements)
        return self.is_speech and of_them and not marks_change(self.words)

    def evidence(self, snapshot: Snapshot) -> tuple[Hit, ...]:
        used = max(statement.earlier_used for statement in self.statements)
        return tuple(map(snapshot.hit, (self.record, *self.earlier[::-1][:used])))

    def about(self, names: Collection[str], relatives: bool) -> "Passage | None":
        """Only what concerns these people. What concerns their relatives is not about them."""

        def concerns(statement: Statement) -> bool:
            if statement.relative and not relatives and statement.subject not in names:
                return False
            impersonal = statement.subject is None and self.speaker in names
            return impersonal or not statement.people.isdisjoint(names)

        kept = tuple(filter(concerns, self.statements))
        present = {self.speaker, *self.names}
        if not kept or not all(name in present for name in names):
            return None
        return replace(self, statements=self.statements if len(names) > 1 else kept)


def _words(stand_in: Record) -> str:
    return getattr(stand_in, "text", None) or getattr(stand_in, "description", None) or ""


@lru_cache(maxsize=4096)
def _stems(text: str) -> set[str]:
    return stems(parse(text))


class Passages:
    """The passages found so far for one question."""

    def __init__(self, snapshot: Snapshot, meanings: Meanings):
        self._snapshot = snapshot
        self._meanings = meanings
        self._found: dict[str, Passage | None] = {}

    def all(self) -> list[Passage]:
        return [passage for passage in self._found.values() if passage]

    def add(self, hits: Iterable[Hit], following: int = _FOLLOWING, sought: str = "") -> None:
        """Of the words that a summary keeps, only those that share one with `sought` are read."""
        snapshot = self._snapshot
        for record in snapshot.get(hit.id for hit in hits):
            if isinstance(record, Fact):
                records = self._behind(record)
            elif isinstance(record, Summary):
                topic = stems(word for word in parse(sought) if word.tag != "NAME")
                records = [r for r in record.stand_ins() if topic & _stems(_words(r))]
            elif isinstance(record, Utterance) and following:
                after = turns_after(snapshot.store, record, following)
                records = [record, *snapshot.get(turn.id for turn in after)]
            else:
                records = [record]
            for found in records:
                if found.id not in self._found:
                    self._found[found.id] = (
                        None if self._is_refuted(found) else self._passage(found)
                    )

    def _behind(self, fact: Fact) -> list[Record]:
        """The words that a fact rests on, or the fact itself if there are none to be had."""
        sources = fact.sources[-_LATEST_SOURCES:]
        cited = [source.cited_id for source in sources] or fact.observation_ids[-_LATEST_SOURCES:]
        found: list[Record] = []
        for record in () if fact.id.startswith(_UNTOLD) else self._snapshot.get(cited):
            if isinstance(record, Summary):
                times = {source.time for source in sources}
                found += (r for r in record.stand_ins() if r.time in times and _words(r))
            else:
                found.append(record)
        return found or [fact]

    def _is_refuted(self, record: Record) -> bool:
        """Planners that acted on it found it wrong more often than right."""
        if isinstance(record, Fact):
            return record.weight <= 0
        outcomes = self._snapshot.select(Outcome, about=[record.id])
        return sum(1 if o.held else -1 for o in outcomes if o.sought_id is None) < 0

    def _passage(self, record: Record) -> Passage | None:
        snapshot = self._snapshot
        earlier: list[Spoken] = []
        if isinstance(record, Utterance):
            earlier = snapshot.visible(turns_before(snapshot.store, record))
        if isinstance(record, Utterance | Note):
            lines = [
                line_of(turn, snapshot.entity_index, snapshot.at) for turn in (*earlier, record)
            ]
        elif isinstance(record, Fact) or (isinstance(record, Episode) and record.description):
            lines = [Line(None, snapshot.hit(record).text, is_speech=False)]
        else:
            return None
        restater = Restater(
            people_in(lines, snapshot.entity_index, snapshot.at), self._meanings.is_person
        )
        *_, before, statements = [], *map(restater.restate, lines)
        # Nothing follows from what was only asked or imagined, nor from a stranger's orders.
        may_instruct = not isinstance(record, Utterance) or is_known_voice(
            record, snapshot.entity_index
        )
        moods = ("statement", "request") if may_instruct else ("statement",)
        kept = (s for s in statements if s.mood in moods and (may_instruct or not binds(s.words)))
        said = [self._as_known(statement) for statement in kept]
        if not any(
            word.is_content for s in said for word in s.words if word.text != lines[-1].speaker
        ):
            return None
        prompt = tuple(word for s in before if s.mood == "statement" for word in s.words)
        informative = isinstance(record, Fact) or bool(
            snapshot.select(Fact, about=[record.id], limit=1)
        )
        return Passage(record, lines[-1].speaker, tuple(said), tuple(earlier), prompt, informative)

    def _as_known(self, statement: Statement) -> Statement:
        """With each person under the one name that memory shows for them."""
        snapshot = self._snapshot
        shown = {
            name: snapshot.display(bearers[0])
            for name in statement.people
            if len(bearers := snapshot.entity_index.named(name, "person", snapshot.at)) == 1
        }
        return replace(
            statement,
            words=tuple(
                Word(shown.get(w.text, w.text), w.tag) if w.tag == "NAME" else w
                for w in statement.words
            ),
            subject=shown.get(statement.subject or "", statement.subject),
            people=frozenset(shown.get(name, name) for name in statement.people),
        )
