"""The background job that learns facts from utterances, notes and described episodes."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time, tzinfo

from robomem.memory.facts.conflicts import PLACEMENTS, FactComparer
from robomem.memory.facts.conversation import (
    Spoken,
    is_known_voice,
    line_of,
    people_in,
    turns_before,
)
from robomem.memory.facts.habits import habit_from
from robomem.memory.facts.ledger import Ledger
from robomem.memory.facts.subjects import Subjects
from robomem.memory.indexing import Indexer
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.errors import EndpointFailure
from robomem.records.facts import Fact, Source
from robomem.records.ids import tag
from robomem.records.observations import Note, Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.records.text_models import Claim, FactExtractor, Line, Turn
from robomem.store.store import Store

log = logging.getLogger(__name__)


class FactLearner:
    """Extracts facts and stores them. If an extractor's endpoint fails, the next one is used."""

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        extractors: Sequence[FactExtractor],
        judge: FactComparer,
        embedder: Callable[[], TextEmbedder],
        zone: tzinfo,
    ):
        self._store = store
        self._indexer = indexer
        self._extractors = extractors
        self._ledger = Ledger(store, indexer, judge, embedder)
        self._zone = zone

    def learn(self, record_ids: Iterable[str]) -> list[Fact]:
        """Learn facts from records, and return the new ones.

        This is idempotent, and must be called outside a transaction because it runs models.
        """
        new: list[Fact] = []
        for record in self._store.get_many(record_ids):
            if isinstance(record, Utterance | Note):
                new += self._learn_from_turn(record)
            elif isinstance(record, Episode) and record.description:
                text = self._store.entity_index.render(record.description)
                shown = {self._store.entity_index.display(i): i for i in record.entity_ids}
                new += self._learn_from(record, [Line(None, text, is_speech=False)], [], shown)
            if isinstance(record, Note) and (habit := habit_from(record, self._store, self._zone)):
                new += [habit] if self._store.get(habit.id) is None else []
                self._indexer.prepare([habit])
                self._indexer.save(habit)
        return new

    def reconsider(self, entity_id: str) -> None:
        """Recompute duplicates and superseded facts for an entity after a merge or a split."""
        self.learn(self._ledger.release_split_sources(entity_id))
        self._ledger.reconsider(entity_id)

    def reorder(self, fact_id: str) -> None:
        """Recompute which facts supersede which, after the times of a fact's sources changed."""
        self._ledger.reorder(fact_id)

    def _learn_from_turn(self, record: Spoken) -> list[Fact]:
        entity_index = self._store.entity_index
        earlier = turns_before(self._store, record) if isinstance(record, Utterance) else []
        turns = [*earlier, record]
        ids = [t.speaker_id for t in turns if isinstance(t, Utterance) and t.speaker_id]
        lines = [line_of(turn, entity_index, None) for turn in turns]
        return self._learn_from(record, lines, earlier, {entity_index.display(i): i for i in ids})

    def _learn_from(
        self,
        record: Record,
        lines: Sequence[Line],
        earlier: Sequence[Spoken],
        present: dict[str, str],
    ) -> list[Fact]:
        entity_index = self._store.entity_index
        present = {
            name: i
            for name, i in present.items()
            if (e := entity_index.get(i)) and e.kind == "person"
        }
        turn = Turn(
            text=lines[-1].text,
            time=record.last_time.astimezone(self._zone),
            speaker=lines[-1].speaker,
            is_speech=lines[-1].is_speech,
            earlier=tuple(lines[:-1]),
            people=tuple(sorted({*people_in(lines, entity_index, None), *present})),
        )
        subjects = Subjects(self._store, record, present)
        facts = (self._fact(claim, record, earlier, subjects) for claim in self._extract(turn))
        return [new for fact in filter(None, facts) for new in self._ledger.enter(fact)]

    def _extract(self, turn: Turn) -> list[Claim]:
        for extractor in self._extractors[:-1]:
            try:
                return extractor.extract(turn)
            except EndpointFailure as failure:
                log.info("facts are extracted on board, because %s", failure)
        return self._extractors[-1].extract(turn)

    def _fact(
        self, claim: Claim, record: Record, earlier: Sequence[Spoken], subjects: Subjects
    ) -> Fact | None:
        teller_id = record.speaker_id if isinstance(record, Utterance) else None
        is_instruction = claim.kind == "instruction"
        if is_instruction and not (
            isinstance(record, Utterance) and is_known_voice(record, self._store.entity_index)
        ):
            return None
        # A caption is only a model's guess. Its claims count as hearsay, and those about locations
        # are dropped so that they cannot override sightings.
        is_caption = isinstance(record, Episode)
        if is_caption and claim.kind in PLACEMENTS:
            return None
        subject_id = None if is_instruction else subjects.subject_of(claim)
        if subject_id is None and (is_caption or claim.kind in PLACEMENTS):
            return None
        text, object_ids = subjects.tagged(claim, subject_id)
        if is_instruction and teller_id:
            text = f'{tag(teller_id)} instructed: "{text}"'
            object_ids = tuple(dict.fromkeys((teller_id, *object_ids)))
        context = [turn.id for turn in earlier[::-1][: claim.earlier_used]]
        # A fact from a caption is dated to the episode's end, since the caption did not exist
        # earlier.
        learnt = record.last_time if is_caption else record.time
        since = None
        if claim.day and claim.kind == "location":
            since = min(learnt, datetime.combine(claim.day, time.max, self._zone))
        fact = Fact(
            id="",
            time=learnt,
            text=text,
            kind=claim.kind,
            subject_id=subject_id,
            object_ids=object_ids,
            day=claim.day,
            valid_from=since,
        )
        return fact.with_sources(
            (Source(record.id, learnt, teller_id, claim.hearsay or is_caption, tuple(context)),)
        )
