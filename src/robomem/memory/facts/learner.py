"""The background job that learns facts from utterances, notes and described episodes."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

from msgspec.structs import replace

from robomem.language.stems import content_stems
from robomem.memory.facts import notation
from robomem.memory.facts.conversation import is_known_voice, line_of, turns_before
from robomem.memory.facts.drafting import drafted, implied_ownership
from robomem.memory.facts.grounding import lines_needed
from robomem.memory.facts.habits import habit_from
from robomem.memory.facts.ledger import Ledger
from robomem.memory.facts.relearning import is_of_taught_object
from robomem.memory.facts.subjects import Subjects, WasForgotten
from robomem.memory.indexing import Indexer
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER, is_person
from robomem.records.errors import EndpointFailure
from robomem.records.facts import Fact, Secrecy, Source
from robomem.records.observations import Note, Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.records.predicates import PREDICATES
from robomem.records.statements import Statement
from robomem.records.text_models import FactExtractor, Line, Stretch
from robomem.store.store import Store

log = logging.getLogger(__name__)

_SAYS_ROUTINE = re.compile(
    r"\b(every|each|always|usually|often|never|daily|weekly|\w+days|responsible|in charge)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Telling:
    """A record, with the turns that lead up to it."""

    record: Record
    stretch: Stretch
    earlier_ids: Sequence[str]
    #: The ids of the people who speak or are shown, by the names that the stretch has for them.
    people: dict[str, str]


class FactLearner:
    """Extracts facts and stores them. If an extractor's endpoint fails, the next one is used.

    `secrecy` judges how secret some texts are together.
    """

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        extractors: Sequence[FactExtractor],
        secrecy: Callable[[Sequence[str]], Secrecy],
        embedder: Callable[[], TextEmbedder],
        zone: tzinfo,
    ):
        self._store = store
        self._indexer = indexer
        self._extractors = extractors
        self._secrecy = secrecy
        self._ledger = Ledger(store, indexer, embedder)
        self._zone = zone

    def learn(self, record_ids: Iterable[str]) -> list[Fact]:
        """Learn facts from records, and return the new ones.

        This is idempotent, and must be called outside a transaction because it runs models.
        """
        new: list[Fact] = []
        tellings = list(filter(None, map(self._telling, self._store.get_many(record_ids))))
        extracted = self._extract([telling.stretch for telling in tellings])
        for telling, statements in zip(tellings, extracted, strict=True):
            record = telling.record
            # Someone may have been erased while the model ran, and must not come back.
            if statements and (now := self._telling(self._store.get(record.id))) != telling:
                new += self.learn([record.id]) if now else []
                continue
            new += self._enter(statements, telling)
            if isinstance(record, Note) and (habit := habit_from(record, self._store, self._zone)):
                new += [habit] if self._store.get(habit.id) is None else []
                self._indexer.prepare([habit])
                self._indexer.save(habit)
        return new

    def learn_ownership(self, record: Record, owner_id: str, object_id: str, words: str) -> None:
        """Store that a person owns an object, which `record` calls by these words."""
        if (telling := self._telling(self._store.get(record.id))) is None:
            return
        owner = self._store.entity_index.display(owner_id)
        subjects = Subjects(self._store, telling.record, {owner: owner_id})
        subjects.bind(f"the {words}", object_id)
        if fact := self._fact(Statement(owner, "owns", f"the {words}"), telling, subjects):
            self._ledger.enter(fact)

    def reconsider(self, entity_id: str) -> None:
        """Recompute duplicates and superseded facts for an entity after a merge or a split."""
        self.learn(self._ledger.release_split_sources(entity_id))
        self._ledger.reconsider(entity_id)

    def reorder(self, fact_id: str) -> None:
        """Recompute which facts supersede which, after the times of a fact's sources changed."""
        self._ledger.reorder(fact_id)

    def _telling(self, record: Record | None) -> _Telling | None:
        entity_index = self._store.entity_index
        if isinstance(record, Utterance | Note):
            earlier = turns_before(self._store, record) if isinstance(record, Utterance) else []
            turns = [*earlier, record]
            ids = [t.speaker_id for t in turns if isinstance(t, Utterance) and t.speaker_id]
            lines = [line_of(turn, entity_index, None) for turn in turns]
        elif isinstance(record, Episode) and record.description and record.is_captioned:
            earlier, ids = [], list(record.entity_ids)
            lines = [Line(None, entity_index.render(record.description), is_speech=False)]
        else:
            return None
        people = (i for i in ids if (entity := entity_index.get(i)) and entity.kind == "person")
        named = {entity_index.display(person): person for person in people}
        return _Telling(record, lines, [turn.id for turn in earlier], named)

    def _extract(self, stretches: Sequence[Stretch]) -> list[list[Statement]]:
        for extractor in self._extractors[:-1]:
            try:
                return extractor.extract(stretches)
            except EndpointFailure as failure:
                log.info("facts are extracted on board, because %s", failure)
        return self._extractors[-1].extract(stretches)

    def _enter(self, statements: Sequence[Statement], telling: _Telling) -> list[Fact]:
        new = []
        for told in statements:
            subjects = Subjects(self._store, telling.record, telling.people)
            if self._may_learn(told, telling, subjects):
                with suppress(WasForgotten):
                    for statement in (told, *implied_ownership(told, subjects)):
                        fact = self._fact(statement, telling, subjects)
                        new += self._ledger.enter(fact) if fact else []
        return new

    def _may_learn(self, statement: Statement, telling: _Telling, subjects: Subjects) -> bool:
        record, predicate = telling.record, PREDICATES[statement.predicate]
        if predicate.kind == "instruction" and not (
            isinstance(record, Utterance) and is_known_voice(record, self._store.entity_index)
        ):
            return False
        # "Ana waters the fern" in a note is one occasion. `habit_from` counts those.
        is_routine = statement.predicate in ("usually", "responsible_for")
        line = telling.stretch[-1]
        if is_routine and not line.is_speech and not _SAYS_ROUTINE.search(line.text):
            return False
        # A caption is only a model's guess, so it may not override sightings or add entities.
        if isinstance(record, Episode) and (
            predicate.subject == "thing" or predicate.value != "none"
        ):
            return False
        if isinstance(record, Episode) and not subjects.known(statement.subject):
            return False
        # The words alone would be taken for another object than the one that was shown.
        learnt = (
            self._store.select(Fact, about=[record.id]) if predicate.kind == "ownership" else ()
        )
        if any(is_of_taught_object(self._store, known) for known in learnt):
            return False
        return not (
            self._is_of_forgotten(statement, telling) or self._was_settled(statement, record)
        )

    def _is_of_forgotten(self, statement: Statement, telling: _Telling) -> bool:
        """Return whether the line was about someone or something that has since been erased."""
        is_scrubbed = any(FORGOTTEN_PLACEHOLDER in line.text for line in telling.stretch)
        if is_scrubbed and FORGOTTEN_PLACEHOLDER.strip("[]") in notation.written(statement).lower():
            return True
        named = getattr(telling.record, "named_ids", ())
        return any(self._store.is_erased(i) and not is_person(i) for i in named)

    def _was_settled(self, statement: Statement, record: Record) -> bool:
        """Return whether the record already gave this fact, in format 1 or as a retracted one."""
        value = content_stems(statement.value)
        subject = content_stems("" if statement.predicate == "must" else statement.subject)
        subject |= content_stems(statement.qualifier or "")

        def says_it(known: Fact) -> bool:
            words = content_stems(self._store.entity_index.render(known.text))
            return subject <= words and 2 * len(value & words) >= len(value)

        return any(
            says_it(known)
            for known in self._store.select(Fact, about=[record.id])
            if known.predicate is None
            or (known.is_retracted and known.predicate == statement.predicate)
            if any(source.observation_id == record.id for source in known.sources)
            # A routine only cites the record.
            if known.time == known.sources[0].time
        )

    def _fact(self, statement: Statement, telling: _Telling, subjects: Subjects) -> Fact | None:
        record, entity_index = telling.record, self._store.entity_index
        teller_id = record.speaker_id if isinstance(record, Utterance) else None
        # A fact from a caption is dated to the episode's end, since the caption did not exist
        # earlier.
        is_caption = isinstance(record, Episode)
        learnt = record.last_time if is_caption else record.time
        fact = drafted(statement, subjects, teller_id, learnt.astimezone(self._zone))
        if fact is None:
            return None
        is_of_other = (
            isinstance(record, Utterance)
            and (subject := entity_index.get(fact.subject_id or "")) is not None
            and subject.kind == "person"
            and teller_id not in entity_index.members(subject.id)
        )
        needed = lines_needed(statement, telling.stretch) or 0
        earlier_ids = (*telling.earlier_ids[::-1][:needed], *subjects.relied_on)
        context_ids = tuple(i for i in dict.fromkeys(earlier_ids) if i != record.id)
        said = [line.text for line in telling.stretch[-needed - 1 :]]
        fact = replace(fact, sensitivity=self._secrecy([entity_index.render(fact.text), *said]))
        source = Source(record.id, learnt, teller_id, is_caption or is_of_other, context_ids)
        return fact.with_sources((source,))
