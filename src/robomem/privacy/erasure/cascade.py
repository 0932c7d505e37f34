"""Works out which records an erasure deletes or changes, by following references between them."""

from robomem.memory import job_kinds
from robomem.memory.mending import names_heard_in, taught_in, voice_samples_of
from robomem.memory.taught.showing import may_show
from robomem.privacy.erasure.derived_records import (
    follow_derived,
    follow_episodes,
    follow_summaries,
)
from robomem.privacy.erasure.erased_records import DERIVED_TYPES, OWNED_TYPES, ErasedRecords
from robomem.privacy.erasure.intervals import merged, parts_outside, times_sensed
from robomem.privacy.erasure.name_scrubbing import Choices, NameSearch
from robomem.privacy.erasure.named_records import (
    follow_aliases,
    follow_labels,
    follow_spoken_of,
    follow_words,
)
from robomem.privacy.erasure.unlinked_duplicates import undecided_voices
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Entity, Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.erasures import Erasure, is_person, owners
from robomem.records.observations import (
    OBSERVATION_TYPES,
    Note,
    Sighting,
    Utterance,
    Visit,
)
from robomem.records.scans import Scan
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.records.tracks import TrackChunk
from robomem.store.peers import knows_other_robots
from robomem.store.store import Store


class Cascade(ErasedRecords):
    """The plan of one erasure. Making the plan does not change the store.

    Add what is to be erased, then call `follow`.
    """

    def __init__(self, store: Store, sense: WordSense, choices: Choices | None = None):
        self._sense = sense
        self._choices = choices or Choices()
        super().__init__(store, sense, self._choices)

    def add_group(self, entity_id: str) -> None:
        """Add an entity under all of its merged ids."""
        members = self.store.entity_index.members(entity_id)
        self.add_ids(members + undecided_voices(self.store, members, decided=self.gone))

    def add_sentence(self, sentence: Utterance | Note) -> None:
        """Add one utterance or note, with its sound and the names that it gave."""
        store = self.store
        samples = voice_samples_of(store, sentence)
        self.delete([sentence, *samples, *names_heard_in(store, sentence)])
        self.add_ids([sample.evidence_id for sample in samples if sample.evidence_id])
        for summary in store.select(Summary, since=sentence.time, until=sentence.end):
            intervals = summary.intervals()
            copy = sentence.time, sentence.text
            self.keep_intervals(summary, [i for i in intervals if (i.start, i.spot.text) != copy])

    def add_span(self, span: Erasure) -> None:
        self.span = span
        for record in self.store.select(*ALL_TYPES, since=span.since, until=span.until):
            if isinstance(record, Sighting | Visit | TrackChunk) and (
                parts := parts_outside(record, span)
            ):
                self.amended.update((part.id, part) for part in parts)
            elif isinstance(record, Summary):
                self.keep_intervals(
                    record, [s for s in record.intervals() if not span.overlaps(*s[:2])]
                )
            elif span.covers(record) or isinstance(record, DERIVED_TYPES):
                self.delete([record])
            elif isinstance(record, Episode):
                self.undescribed.add(record.id)
        if knows_other_robots(self.store):
            # In a fleet, erase no entities, since other robots may know them from other times.
            return
        entity_index = self.store.entity_index
        for entity in self.store.select(Entity, since=span.since, until=span.until):
            members = entity_index.members(entity.id)
            if entity.kind != "place" and not self._is_known_otherwise(members):
                self.add_ids(members)

    def follow(self, *, by_name: bool) -> None:
        """Add everything that depends on the erased records.

        With `by_name`, also search all text for the names of the erased people.
        """
        if by_name:
            people = set(filter(is_person, self.gone))
            self.names = NameSearch(self.store, people, self._sense, self._choices)
            follow_aliases(self)
        people = set(filter(is_person, self.gone))
        self._follow_owned(people)
        follow_words(self, people)
        self._follow_shown()
        follow_episodes(self)
        follow_summaries(self, people)
        follow_labels(self)
        follow_derived(self)
        self.delete(self.store.select(Pin, Trust, Scan, about=self.gone))
        self._follow_waiting_scans()
        follow_spoken_of(self)

    def _follow_waiting_scans(self) -> None:
        """Drop the scans that have yet to run where an erased object was, or it would return."""
        store, records = self.store, self.deleted.values()
        erased = {r.id for r in records if isinstance(r, Entity) and r.kind == "object"}
        places = {r.place_id for r in records if isinstance(r, Sighting) and r.entity_id in erased}
        jobs = store.jobs.due(job_kinds.SCAN, store.jobs.count(job_kinds.SCAN)) if places else []
        for scan in store.get_many((job.record_id for job in jobs), Scan):
            keyframe = store.get(scan.keyframe_id, Evidence)
            if scan.pending and keyframe and keyframe.place_id in places:
                self.delete([scan])

    def _is_known_otherwise(self, members: list[str]) -> bool:
        store = self.store
        evidence = store.select(*OBSERVATION_TYPES, Sample, Summary, *DERIVED_TYPES, about=members)
        return (
            any(entity.origin != store.robot for entity in store.get_many(members))
            or any(name.source == "user" for name in store.entity_index.names(members[0]))
            or any(record.id not in self.gone for record in evidence)
        )

    def _owns(self, record: Record) -> bool:
        if isinstance(record, Utterance):
            return record.speaker_id in self.gone
        # A note's links to people are ignored here, since `_follow_words` judges its text.
        if isinstance(record, Note):
            return any(i in self.gone and not is_person(i) for i in filter(None, owners(record)))
        return not self.gone.isdisjoint(owners(record))

    def _follow_owned(self, people: set[str]) -> None:
        store = self.store
        self.delete(list(filter(self._owns, store.select(*OWNED_TYPES, about=self.gone))))
        for start, end in merged(times_sensed(self.deleted.values(), people)):
            near: list[Evidence | Utterance] = store.select(
                Evidence, Utterance, since=start, until=end
            )
            self.delete(
                record
                for record in near
                if (
                    record.kind == "keyframe"
                    if isinstance(record, Evidence)
                    else _is_unattributed(record)
                )
            )

    def _follow_shown(self) -> None:
        """Erase the pictures and names of the objects that erased sentences taught."""
        for said in [record for record in self.deleted.values() if isinstance(record, Utterance)]:
            self.delete(taught_in(self.store, said) if may_show(said.text) else ())


def _is_unattributed(utterance: Utterance) -> bool:
    """Return whether speech has no known speaker, and so may be the erased person's."""
    return utterance.speaker_id is None and utterance.source_id is None
