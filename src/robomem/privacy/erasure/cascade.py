"""Works out which records an erasure deletes or changes, by following references between them."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.mending import names_heard_in, taught_in, voice_samples_of
from robomem.memory.taught.showing import may_show
from robomem.privacy.erasure.intervals import merged, parts_outside, times_sensed
from robomem.privacy.erasure.name_matching import is_possessive
from robomem.privacy.erasure.name_scrubbing import Choices, NameSearch
from robomem.privacy.erasure.unlinked_duplicates import undecided_voices
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.codec import ALL_TYPES
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.erasures import FORGOTTEN_PLACEHOLDER, Erasure, is_person, owners
from robomem.records.facts import Fact, Source
from robomem.records.ids import ENTITY_TAG
from robomem.records.maps import OccupancyMap
from robomem.records.observations import (
    OBSERVATION_TYPES,
    Absence,
    Note,
    Sighting,
    Utterance,
    Visit,
)
from robomem.records.scans import Scan
from robomem.records.secrecy import Trust
from robomem.records.summaries import Interval, Pin, Spot, Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk
from robomem.store.peers import knows_other_robots
from robomem.store.store import Store

_ID = re.compile(r"[a-z]+_[0-9a-f]{20}")

_OWNED = (Name, Link, Sample, Vote, Sighting, Absence, Evidence, Scan, Note, Utterance)
#: All other record types, such as traces and actions. Such a record is deleted whenever a record
#: that it refers to is deleted.
_DERIVED = tuple(
    each
    for each in ALL_TYPES
    if each not in (*_OWNED, Entity, Visit, Episode, Recording, Erasure, Fact, Summary, Pin, Trust)
    and each is not OccupancyMap
)

Located = TypeVar("Located", bound=Sighting | Absence | Spot)


class Cascade:
    """The plan of one erasure. Making the plan does not change the store.

    Add what is to be erased, then call `follow`.
    """

    def __init__(self, store: Store, sense: WordSense, choices: Choices | None = None):
        self._store = store
        self._sense = sense
        self._choices = choices or Choices()
        #: Ids that the tombstone will list, whether this memory holds them or not.
        self.gone: set[str] = set()
        #: The stored records among `gone`.
        self.deleted: dict[str, Record] = {}
        #: New versions of records that stay, without the part that must go.
        self.amended: dict[str, Record] = {}
        self.names = NameSearch(store, (), sense, self._choices)
        #: Episodes that lose their description.
        self._undescribed: set[str] = set()
        self._span: Erasure | None = None

    def add_ids(self, record_ids: Collection[str]) -> None:
        self.gone.update(record_ids)
        self._delete(self._store.get_many(record_ids))

    def add_group(self, entity_id: str) -> None:
        """Add an entity under all of its merged ids."""
        members = self._store.entity_index.members(entity_id)
        self.add_ids(members + undecided_voices(self._store, members, decided=self.gone))

    def add_sentence(self, sentence: Utterance | Note) -> None:
        """Add one utterance or note, with its sound and the names that it gave."""
        store = self._store
        samples = voice_samples_of(store, sentence)
        self._delete([sentence, *samples, *names_heard_in(store, sentence)])
        self.add_ids([sample.evidence_id for sample in samples if sample.evidence_id])
        for summary in store.select(Summary, since=sentence.time, until=sentence.end):
            intervals = summary.intervals()
            copy = sentence.time, sentence.text
            self._keep_intervals(summary, [i for i in intervals if (i.start, i.spot.text) != copy])

    def add_span(self, span: Erasure) -> None:
        self._span = span
        for record in self._store.select(*ALL_TYPES, since=span.since, until=span.until):
            if isinstance(record, Sighting | Visit | TrackChunk) and (
                parts := parts_outside(record, span)
            ):
                self.amended.update((part.id, part) for part in parts)
            elif isinstance(record, Summary):
                self._keep_intervals(
                    record, [s for s in record.intervals() if not span.overlaps(*s[:2])]
                )
            elif span.covers(record) or isinstance(record, _DERIVED):
                self._delete([record])
            elif isinstance(record, Episode):
                self._undescribed.add(record.id)
        if knows_other_robots(self._store):
            # In a fleet, erase no entities, since other robots may know them from other times.
            return
        entity_index = self._store.entity_index
        for entity in self._store.select(Entity, since=span.since, until=span.until):
            members = entity_index.members(entity.id)
            if entity.kind != "place" and not self._is_known_otherwise(members):
                self.add_ids(members)

    def follow(self, *, by_name: bool) -> None:
        """Add everything that depends on the erased records.

        With `by_name`, also search all text for the names of the erased people.
        """
        if by_name:
            people = set(filter(is_person, self.gone))
            self.names = NameSearch(self._store, people, self._sense, self._choices)
            self._follow_aliases()
        people = set(filter(is_person, self.gone))
        self._follow_owned(people)
        self._follow_words(people)
        self._follow_shown()
        self._follow_episodes()
        self._follow_summaries(people)
        self._follow_labels()
        self._follow_derived()
        self._delete(self._store.select(Pin, Trust, Scan, about=self.gone))
        self._follow_waiting_scans()
        self._follow_spoken_of()

    def _follow_waiting_scans(self) -> None:
        """Drop the scans that have yet to run where an erased object was, or it would return."""
        store, records = self._store, self.deleted.values()
        erased = {r.id for r in records if isinstance(r, Entity) and r.kind == "object"}
        places = {r.place_id for r in records if isinstance(r, Sighting) and r.entity_id in erased}
        jobs = store.jobs.due(job_kinds.SCAN, store.jobs.count(job_kinds.SCAN)) if places else []
        for scan in store.get_many((job.record_id for job in jobs), Scan):
            keyframe = store.get(scan.keyframe_id, Evidence)
            if scan.pending and keyframe and keyframe.place_id in places:
                self._delete([scan])

    def _delete(self, records: Iterable[Record]) -> None:
        for record in records:
            if not isinstance(record, Erasure):
                self.deleted[record.id] = record
                self.amended.pop(record.id, None)
                # The log lines that a summary replaced must not be ingested again either.
                self.gone.update((record.id, *getattr(record, "folded_ids", ())))

    def _is_known_otherwise(self, members: list[str]) -> bool:
        store = self._store
        evidence = store.select(*OBSERVATION_TYPES, Sample, Summary, *_DERIVED, about=members)
        return (
            any(entity.origin != store.robot for entity in store.get_many(members))
            or any(name.source == "user" for name in store.entity_index.names(members[0]))
            or any(record.id not in self.gone for record in evidence)
        )

    def _follow_aliases(self) -> None:
        """Also erase entities that were only spoken of and that mean the person.

        An example is an entity "Ana" beside the erased "Ana Silva".
        """
        for alias in self.names.aliases:
            heard = self._store.get(alias.observation_id)
            record, text = (
                (heard, heard.text) if isinstance(heard, Utterance | Note) else (alias, alias.name)
            )
            if self.names.scrub(record, text) != text:
                self.add_ids([alias.entity_id])

    def _owns(self, record: Record) -> bool:
        if isinstance(record, Utterance):
            return record.speaker_id in self.gone
        # A note's links to people are ignored here, since `_follow_words` judges its text.
        if isinstance(record, Note):
            return any(i in self.gone and not is_person(i) for i in filter(None, owners(record)))
        return not self.gone.isdisjoint(owners(record))

    def _follow_owned(self, people: set[str]) -> None:
        store = self._store
        self._delete(list(filter(self._owns, store.select(*_OWNED, about=self.gone))))
        for start, end in merged(times_sensed(self.deleted.values(), people)):
            near: list[Evidence | Utterance] = store.select(
                Evidence, Utterance, since=start, until=end
            )
            self._delete(
                record
                for record in near
                if (
                    record.kind == "keyframe"
                    if isinstance(record, Evidence)
                    else _is_unattributed(record)
                )
            )

    def _follow_words(self, people: set[str]) -> None:
        """Delete notes that name the erased people, and scrub their names from what others said."""
        store, names = self._store, self.names
        # Facts reveal which utterances were about the person without naming them: "She is ill."
        facts = map(self._without_false_tags, store.select(Fact, about=people))
        about_them = {s.observation_id for f in facts if f.subject_id in people for s in f.sources}
        spoken: Iterable[Utterance | Note] = store.scan(Utterance, Note) if people else ()
        for record in spoken:
            if record.id in self.gone:
                continue
            text = record.text
            if isinstance(record, Note) and names.scrub(record, text) != text:
                self._delete([record])
                continue
            if isinstance(record, Utterance) and (
                (cleared := names.scrub_speech(record, record)) != record
            ):
                self.amended[record.id] = cleared
                if cleared.text == FORGOTTEN_PLACEHOLDER:  # Its facts may hold a translated name.
                    self._delete(store.select(Fact, about=[record.id]))
                continue
            is_linked = (record.id in about_them and not names.mentions_in(text)) or not (
                people.isdisjoint(record.named_ids) or names.spellings_in(text)
            )
            if is_linked and names.doubt(record, text, "it was taken to be about them"):
                self._delete([record])

    def _follow_shown(self) -> None:
        """Erase the pictures and names of the objects that erased sentences taught."""
        for said in [record for record in self.deleted.values() if isinstance(record, Utterance)]:
            self._delete(taught_in(self._store, said) if may_show(said.text) else ())

    def _follow_episodes(self) -> None:
        for episode in self._store.scan(Episode):
            parts = (*episode.observation_ids, *episode.keyframe_ids)
            if episode.id in self.gone:
                continue
            if parts and self.gone.issuperset(parts):
                self._delete([episode])
            elif episode.id in self._undescribed or (
                not self.gone.isdisjoint(episode.keyframe_ids)
                or self._refers_to_gone(episode.description or "")
            ):
                self._undescribed.add(episode.id)
                self.amended[episode.id] = episode.undescribed()

    def _follow_summaries(self, people: set[str]) -> None:
        """Erase or scrub each interval of a summary, as the observations behind it would be."""
        for stored in self._store.scan(Summary):
            summary = cast(Summary, self.amended.get(stored.id, stored))
            if summary.id in self.gone or summary.entity_id in self.gone:
                self._delete([summary])
                continue
            is_named = not people.isdisjoint(summary.named_ids)
            intervals = []
            for interval in summary.intervals():
                spot, text = (
                    self._without_name_in_location(summary, interval.spot),
                    interval.spot.text,
                )
                if text and spot.sort == "described":
                    if is_named or self._refers_to_gone(text):
                        continue
                elif text and spot.sort == "said":
                    spot = self.names.scrub_speech(summary, spot)
                elif text and self.names.scrub(summary, text) != text:
                    continue
                intervals.append(interval._replace(spot=spot))
            self._keep_intervals(summary, intervals)
            if summary.id not in self.gone and self._refers_to_gone(summary.text):
                self.amended[summary.id] = replace(summary.with_intervals(intervals), text="")

    def _keep_intervals(self, summary: Summary, intervals: list[Interval]) -> None:
        if intervals == summary.intervals():
            return
        if intervals:
            self.amended[summary.id] = replace(summary.with_intervals(intervals), text="")
        else:
            self._delete([summary])

    def _without_name_in_location(self, record: Record, located: Located) -> Located:
        """Scrub the name from a location, since a log may say that a thing is on "Ana's desk"."""
        if located.on and (on := self.names.scrub(record, located.on)) != located.on:
            return replace(located, on=on)
        return located

    def _follow_labels(self) -> None:
        """Remove the person's name from the names of objects, places and files."""
        store, names = self._store, self.names
        labelled: Iterable[Name | Recording | Sighting | Absence] = (
            store.scan(Name, Recording, Sighting, Absence) if names.forms else ()
        )
        for record in labelled:
            if record.id in self.gone:
                continue
            if isinstance(record, Name):
                if not is_person(record.entity_id) and self._is_named_after_them(record):
                    self._delete([record])
                    # Delete the object's facts too, as it is known only from talk about the person.
                    if record.source == "guessed":
                        self._delete(store.select(Fact, about=[record.entity_id]))
            elif isinstance(record, Recording):
                if (file_name := names.scrub(record, record.name)) != record.name:
                    self.amended[record.id] = replace(record, name=file_name)
            elif (cleared := self._without_name_in_location(record, record)) != record:
                self.amended[record.id] = cleared

    def _is_named_after_them(self, name: Name) -> bool:
        """Return whether an object's or place's name is taken from the person's, as "Ana's mug" is.

        A name that was not guessed from speech is only reported as in doubt, unless the user chose
        to erase it.
        """
        names = self.names
        if name.source != "guessed":
            reason = "an object or a place has this name"
            return bool(names.mentions_in(name.name)) and names.doubt(name, name.name, reason)
        is_from_them = name.observation_id in self.gone or name.observation_id in names.naming
        if is_possessive(name.name) and is_from_them:
            return bool(names.spellings_in(name.name))
        if is_possessive(name.name) or (is_from_them and not name.name.islower()):
            return names.scrub(name, name.name) != name.name
        return False

    def _follow_spoken_of(self) -> None:
        """Erase names that were heard only in erased words."""
        store = self._store
        for name in store.select(Name):
            is_theirs = name.id in self.gone or name.observation_id in self.gone
            if name.source != "guessed" or not is_theirs or name.origin != store.robot:
                continue
            others = store.select(*ALL_TYPES, about=[name.entity_id])
            if all(record.id == name.id or record.id in self.gone for record in others):
                self._delete([name])
                # In a fleet the entity stays, since other robots' records may refer to it.
                if not knows_other_robots(store):
                    self.add_ids([name.entity_id])

    def _follow_derived(self) -> None:
        stored = [fact for fact in self._store.scan(Fact) if fact.id not in self.gone]
        facts = [self._without_false_tags(fact) for fact in stored]
        self._delete([fact for fact in facts if self._mentions_erased(fact)])
        references: list[tuple[Record, set[str | None]]] = []
        for record in self._store.scan(*_DERIVED):
            if isinstance(record, TrackChunk):  # It refers to nothing, and a span only cuts it.
                continue
            own = (
                replace(record, parent_id=None, answer_ids=())
                if isinstance(record, Task)
                else record
            )
            texts = set(_texts(msgspec.to_builtins(replace(own, origin=""))))
            ids = {*record.mentions(), *_ID.findall("\n".join(texts))}
            # An amended record counts like an erased one, since a trace quotes its evidence as it
            # was before the name was scrubbed.
            if not (self.amended.keys().isdisjoint(ids) and self.gone.isdisjoint(ids)) or any(
                map(self.names.mentions_in, texts)
            ):
                self._delete([record])
            references.append((record, ids))
        count = -1
        while count != len(self.gone):  # Repeat, since a trace cites a fact, which cites a summary.
            count = len(self.gone)
            self._delete(record for record, ids in references if not self.gone.isdisjoint(ids))
            for fact in facts:
                if fact.id not in self.gone:
                    self._prune_sources(fact)

    def _source_turns(self, fact: Fact) -> list[Utterance | Note]:
        records = self._store.get_many(source.observation_id for source in fact.sources)
        return [record for record in records if isinstance(record, Utterance | Note)]

    def _without_false_tags(self, fact: Fact) -> Fact:
        """Return the fact without wrong tags for the erased people.

        For example, a fact from "the test is on 4 May" may have tagged the person May, and gets the
        plain word back.
        """
        entities = filter(None, (fact.subject_id, *fact.object_ids))
        if not (people := {i for i in entities if i in self.gone and is_person(i)}):
            return fact
        heard, names = self._source_turns(fact), self.names
        words = [word for each in heard for word in names.spellings_in(each.text)]
        if not words or any(e.id in self.gone or names.mentions_in(e.text) for e in heard):
            return fact

        def untagged(tagged: str) -> str:
            return ENTITY_TAG.sub(lambda tag: words[0] if tag[1] in people else tag[0], tagged)

        text = untagged(fact.text)
        # Keep the fact as it is if the word now reads as a name: the tag was right, as for "she" in
        # "she is due in May".
        if names.mentions_in(text):
            return fact
        self.amended[fact.id] = mended = replace(
            fact,
            text=text,
            subject=fact.subject and untagged(fact.subject),
            value=fact.value and untagged(fact.value),
            when=fact.when and untagged(fact.when),
            value_id=None if fact.value_id in people else fact.value_id,
            subject_id=None if fact.subject_id in people else fact.subject_id,
            object_ids=tuple(i for i in fact.object_ids if i not in people),
        )
        return mended

    def _mentions_erased(self, fact: Fact) -> bool:
        """Return whether the fact mentions the erased people.

        A name in it is judged by how it was used in the fact's sources.
        """
        if not self.gone.isdisjoint(_ID.findall(fact.text)):
            return True
        if not self.names.spellings_in(fact.text):
            return False
        heard = [each for each in self._source_turns(fact) if self.names.spellings_in(each.text)]
        if heard:
            return any(each.id in self.names.naming for each in heard)
        return self.names.scrub(fact, fact.text) != fact.text

    def _prune_sources(self, fact: Fact) -> None:
        """Drop the fact's erased sources.

        If the first source is erased, delete the whole fact, since the fact uses its wording.
        """
        sources = tuple(filter(self._source_survives, fact.sources))
        cited = fact.mentions() if not sources else (fact.subject_id, *fact.object_ids)
        if sources[:1] != fact.sources[:1] or not self.gone.isdisjoint(cited):
            self._delete([fact])
        elif sources != fact.sources:
            self.amended[fact.id] = replace(fact.with_sources(sources), time=fact.time)

    def _source_survives(self, source: Source) -> bool:
        ids = (source.observation_id, source.summary_id, source.teller_id, *source.context_ids)
        return (
            self.gone.isdisjoint(ids)
            and source.observation_id not in self._undescribed
            and not (self._span and self._span.overlaps(source.time, source.time))
        )

    def _refers_to_gone(self, text: str) -> bool:
        """Return whether generated text may mention an erased entity.

        Even a doubtful mention counts, since the text can be generated again.
        """
        return not self.gone.isdisjoint(_ID.findall(text)) or bool(self.names.mentions_in(text))


def _is_unattributed(utterance: Utterance) -> bool:
    """Return whether speech has no known speaker, and so may be the erased person's."""
    return utterance.speaker_id is None and utterance.source_id is None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
