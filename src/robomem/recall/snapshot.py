"""A read-only view of the memory as of one time.

Every operator reads through a snapshot, so that no later record can leak into an answer, nor an
earlier one if the question has a `since`.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, tzinfo
from functools import cached_property, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from msgspec.structs import replace

from robomem.language.summary_text import outline
from robomem.recall.phrases import Phrases
from robomem.recall.record_positions import record_position
from robomem.recall.summarised_observations import SUMMARISED_TYPES, read_stand_ins
from robomem.recall.time_bounds import EVENT_TYPES, counts_since, record_since, repeats_since
from robomem.records import times
from robomem.records.answers import EntityRef, Hit
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import (
    Absence,
    Note,
    Observation,
    Sighting,
    Utterance,
)
from robomem.records.summaries import Summary, cited_id, is_stand_in
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk
from robomem.store.current_time import present
from robomem.store.queries import Repeats
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope

R = TypeVar("R", bound=Record)
F = TypeVar("F", bound=Callable)
#: Takes records as of the snapshot's time. Returns those that the reader may see, in order, whole
#: or redacted.
RecordFilter = Callable[[list[Record]], list[Record]]


def cached_per_snapshot(method: F) -> F:
    """Cache the results of a function whose first argument is a snapshot, on that snapshot."""

    @wraps(method)
    def cached(snapshot: "Snapshot", *arguments: object) -> object:
        if (key := (method, arguments)) not in snapshot._cache:
            snapshot._cache[key] = method(snapshot, *arguments)
        return snapshot._cache[key]

    return cast(F, cached)


def _repeats_as_of(repeats: Repeats, at_us: int) -> Repeats:
    rows = repeats.rows
    if isinstance(repeats.example, Utterance):  # An unfinished utterance is not known yet.
        rows = rows[rows[:, 2] <= at_us]
    return repeats._replace(rows=np.column_stack((rows[:, :2], np.minimum(rows[:, 2], at_us))))


def _without_speech(record: R) -> R:
    """Return the record as a sign that someone spoke, without what they said."""
    if isinstance(record, Utterance):
        return cast(R, replace(record, text=""))
    if isinstance(record, Summary) and any(spot.text for spot in record.spots):
        spots = (s.with_text(None) if s.sort == "said" else s for s in record.spots)
        return cast(R, replace(record, spots=tuple(spots)))
    return record


class Snapshot:
    """The memory as of `at`, for one question. Every record returned has passed `filters`.

    With `since`, what happened before then is hidden, and so is a fact that has been neither told
    nor confirmed since. Entities and their names stay known. Set it before the first read.
    """

    def __init__(
        self,
        store: StoreReader,
        zone: tzinfo,
        at: datetime | None = None,
        filters: Sequence[RecordFilter] = (),
        since: datetime | None = None,
    ):
        self.store = store
        self.entity_index = store.entity_index
        self.zone = zone
        self.at = at
        self.since = since
        self.filters = filters
        self.phrases = Phrases(self.entity_index, zone, lambda: self.at)
        self.hides_records_ahead = False
        #: Slow operators call this regularly. It cancels them by raising an exception.
        self.check: Callable[[], None] = lambda: None
        self._cache: dict[tuple, Any] = {}
        self._unmentioned: dict[str, set[str]] = {}
        self._is_restricted = False

    def restrict(self, disclosure: RecordFilter) -> None:
        """Show only what `disclosure` lets the asker hear. Call this before the first read."""
        self.filters = (disclosure, *self.filters)
        self._is_restricted = True

    def is_withheld(self, entity_id: str) -> bool:
        """Return whether the entity is known only from speech that the asker may not hear."""
        if not self._is_restricted or not (names := self.entity_index.names(entity_id, self.at)):
            return False
        if self.visible(names):
            return False
        members = self.members(entity_id)
        return not any(self.latest(t, about=members) for t in (Sighting, Fact, Note, Utterance))

    @cached_property
    def now(self) -> datetime:
        """The time asked about: `at`, or else the memory's present."""
        return self.at or present(self.store).time

    def hide_records_dated_ahead(self) -> None:
        """If a wrong clock has dated records in the future, hide them by setting `at` to now."""
        if self.at is None:
            self.now, self.hides_records_ahead = present(self.store)
            self.at = self.now if self.hides_records_ahead else None

    def show_records_dated_ahead(self) -> None:
        """Undo `hide_records_dated_ahead`. Call it before anything is read."""
        if self.hides_records_ahead:
            self.at, self.hides_records_ahead = None, False

    def cutoff(self, until: datetime | None) -> datetime | None:
        """Return the earlier of `until` and the snapshot's time."""
        return min(filter(None, (self.at, until)), default=None)

    def start(self, since: datetime | None) -> datetime | None:
        """Return the later of `since` and the snapshot's own."""
        return max(filter(None, (self.since, since)), default=None)

    def reconfirmed_facts(self, scope: Scope) -> Scope | None:
        """Return a scope for the facts that were learnt before `since`, and confirmed after it.

        The indexes date a fact at its first telling, so a scope that starts at `since` misses them.
        """
        if self.since is None or Fact not in scope.types or not (ids := self._reconfirming_ids()):
            return None
        return dataclasses.replace(scope, types=[Fact], about=ids, since=None)

    @cached_per_snapshot
    def _reconfirming_ids(self) -> list[str]:
        since, earlier = self.since, self.store.select(Fact, until=self.since)
        return [
            fact.sources[-1].cited_id
            for fact in earlier
            if since and fact.sources and counts_since(fact, since)
        ]

    @contextmanager
    def skipping_empty_reads(self, *types: type[Record], about: Collection[str]) -> Iterator[None]:
        """Within the block, skip reads of `types` for entities in `about` that have none.

        One query finds those entities in advance, which speeds up reads about many entities.
        """
        self._unmentioned = self.store.unmentioned(*types, targets=about)
        try:
            yield
        finally:
            self._unmentioned = {}

    def _is_known_empty(self, types: Sequence[type[Record]], about: Collection[str] | None) -> bool:
        without = self._unmentioned.get(types[0].type_name()) if len(types) == 1 else None
        return without is not None and about is not None and without.issuperset(about)

    def select(
        self,
        *types: type[R],
        about: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[R]:
        """Select records as `Store.select` does, but as of the snapshot's time, and filtered."""
        return self.latest(
            *types, about=about, since=since, until=until, newest_first=newest_first, limit=limit
        )

    def latest(
        self,
        *types: type[R],
        about: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        newest_first: bool = True,
        limit: int | None = 1,
        keep: Callable[[R], bool] | None = None,
    ) -> list[R]:
        """Return up to `limit` records that pass `keep`, reading more pages as needed."""
        cutoff = self.cutoff(until)
        if self.since and Fact in types:
            found = self._facts_since(about, since, cutoff)
            if others := [each for each in types if each is not Fact]:
                found += self.select(*others, about=about, since=since, until=until)
            found.sort(key=lambda record: record.time, reverse=newest_first)
            return list(filter(keep, found))[:limit]
        if all(issubclass(each, EVENT_TYPES) for each in types):
            since = self.start(since)
        if since and cutoff and since > cutoff:
            return []
        if self._is_known_empty(types, about) and not self._may_have_stand_ins(types, about):
            return []
        page = limit
        while True:
            self.check()
            stored = self.store.select(
                *types,
                about=about,
                since=since,
                until=cutoff,
                newest_first=newest_first,
                limit=page,
            )
            kept = list(filter(keep, self.visible(stored, words=Sighting not in types)))
            if page is None or limit is None or len(kept) >= limit or len(stored) < page:
                break
            page *= 8
        if not self._may_have_stand_ins(types, about):
            return kept[:limit]
        # Read only the stand-ins whose times could earn them a place among the first `limit`.
        if limit is not None and len(kept) >= limit:
            edge = kept[limit - 1].time
            since, cutoff = (max(edge, since or edge), cutoff) if newest_first else (since, edge)
        stand_ins = self._stand_ins(types, about, since, cutoff, newest_first, limit, keep)
        if stand_ins:
            kept = sorted((*kept, *stand_ins), key=lambda record: record.time, reverse=newest_first)
        return kept[:limit]

    def _facts_since(
        self, about: Collection[str] | None, since: datetime | None, until: datetime | None
    ) -> list[Any]:
        """Return the facts in a window, by the later dates that the snapshot's `since` gives."""
        facts = self.visible(self.store.select(Fact, about=about, until=until))
        return [fact for fact in facts if (since or fact.time) <= fact.time <= (until or fact.time)]

    def repeats(
        self, *types: type[R], about: Collection[str], among: int, keep: Callable[[R], bool]
    ) -> list[Repeats]:
        """Return at least the latest `among` records, in groups that differ only in time.

        `keep` is called on one example from each group.
        """
        stored = self.store.repeats(Scope(types, about, self.since, self.at), among)
        if self._is_restricted:
            stored = [
                each._replace(example=_without_speech(each.example))
                for each in stored
                # The robot's own pick or put may be part of a task that is withheld.
                if not getattr(each.example, "handler_id", None) or self.visible([each.example])
            ]
        found = [each for each in stored if keep(cast(R, each.example))]
        if self.at is not None:
            cut = (_repeats_as_of(each, times.to_us(self.at)) for each in found)
            found = [each for each in cut if len(each.rows)]
        if self.since is not None:
            cut = (repeats_since(each, self.since) for each in found)
            found = [each for each in cut if len(each.rows)]
        stand_ins = self._stand_ins(types, about, self.since, self.at, True, among, keep)
        return [*found, *map(Repeats.of_one, stand_ins)]

    def _stand_ins(
        self,
        types: tuple[type[R], ...],
        about: Collection[str] | None,
        since: datetime | None,
        until: datetime | None,
        newest_first: bool,
        limit: int | None,
        keep: Callable[[R], bool] | None,
    ) -> list[R]:
        """Return stand-ins for dropped records, from the summaries that replaced them."""
        if not self._may_have_stand_ins(types, about):
            return []
        visible = partial(self.visible, words=False)
        scope = Scope(types, about, since, until)
        return read_stand_ins(self.store, visible, scope, newest_first, limit, keep)

    def _may_have_stand_ins(
        self, types: Sequence[type[Record]], about: Collection[str] | None
    ) -> bool:
        if SUMMARISED_TYPES.isdisjoint(types) or self._is_known_empty([Summary], about):
            return False
        return self._is_summarised(None if about is None else tuple(about))

    @cached_per_snapshot
    def _is_summarised(self, about: tuple[str, ...] | None) -> bool:
        return bool(self.store.select(Summary, about=about, limit=1))

    def facts_about(self, entity_id: str, until: datetime | None = None) -> list[Fact]:
        """Return the entity's facts, oldest first, including superseded ones."""
        return list(self._facts_about(entity_id, until))

    @cached_per_snapshot
    def _facts_about(self, entity_id: str, until: datetime | None) -> list[Fact]:
        return self.select(Fact, about=self.members(entity_id), until=until)

    def get(self, record_ids: Iterable[str], *, words: bool = True) -> list[Record]:
        """Return the visible records with these ids, in the order given."""
        return self.visible(self.store.get_many(record_ids), words=words)

    def visible(self, records: Iterable[R], *, words: bool = True) -> list[R]:
        """Return the records as of the snapshot's time, without later ones or filtered ones.

        Pass `words=False` to read only who was where. A restricted snapshot then blanks the text of
        all speech. A secret utterance thus still shows that its speaker was present, and no model
        has to judge whether the asker may hear it.
        """
        kept: list[Any] = [record for record in records if not self._is_of_hidden_object(record)]
        if self._is_restricted and not words:
            kept = list(map(_without_speech, kept))
        if self.at is not None:
            kept = [then for record in kept if (then := self._record_as_of(record, self.at))]
        if self.since is not None:
            kept = [record for record in kept if counts_since(record, self.since)]
        for record_filter in self.filters:
            kept = record_filter(kept)
        # Cut only after filtering, because a fact is as secret as its first source, however old.
        if self.since is not None:
            kept = [rest for record in kept if (rest := self._record_since(record, self.since))]
        return kept

    def _is_of_hidden_object(self, record: Record) -> bool:
        if not isinstance(record, Sighting | Absence | Summary) or not record.entity_id:
            return False
        return record.entity_id.startswith("object_") and self._is_hidden(record.entity_id)

    @cached_per_snapshot
    def _is_hidden(self, entity_id: str) -> bool:
        return self.entity_index.is_hidden(entity_id)

    def _record_since(self, record: R, since: datetime) -> R | None:
        rest = record_since(record, since)
        if isinstance(rest, Episode) and record.time < since:
            return cast(R, self._episode_part(rest))
        if isinstance(rest, Sighting) and record.time < since:
            return cast(R, self._without_hidden_keyframe(rest))
        return rest

    def _record_as_of(self, record: R, at: datetime) -> R | None:
        if record.time > at:
            return None
        if isinstance(record, Fact):
            # Keep the retraction even if it is dated after `at`. It is dated after the fact's last
            # source, which a wrong clock may have put in the future.
            stays_retracted = self.hides_records_ahead and record.is_retracted
            return cast(R, record if stays_retracted else record.as_of(at))
        if record.last_time <= at:
            return record
        if isinstance(record, Task):
            return cast(R, record.as_of(at))
        if isinstance(record, TrackChunk):
            return cast("R | None", record.between(None, at))
        if isinstance(record, Summary):
            so_far = record.as_of(at)
            return cast(R, replace(so_far, text=outline(so_far))) if so_far.rows else None
        if isinstance(record, Utterance):
            # The utterance was unfinished at `at`. Its words have no timestamps, so hide it whole.
            return None
        if isinstance(record, Episode):
            return cast(R, self._episode_part(replace(record, end=at, open=True)))
        if isinstance(record, Sighting):
            return cast(R, self._without_hidden_keyframe(replace(record, end=at)))
        return replace(record, end=at)

    def _without_hidden_keyframe(self, sighting: Sighting) -> Sighting:
        if sighting.keyframe_id and not self.get([sighting.keyframe_id]):
            return replace(sighting, keyframe_id=None, box=None)
        return sighting

    def _episode_part(self, episode: Episode) -> Episode:
        """Return a cut episode with only its visible contents. Its description covers the whole."""
        observations = self.get(episode.observation_ids, words=False)
        seen = {self.canonical(i) for o in observations for i in o.mentions() if i}
        return replace(
            episode,
            description=None,
            observation_ids=tuple(observation.id for observation in observations),
            entity_ids=tuple(i for i in episode.entity_ids if self.canonical(i) in seen),
            keyframe_ids=tuple(keyframe.id for keyframe in self.get(episode.keyframe_ids)),
        )

    def canonical(self, entity_id: str) -> str:
        return self.entity_index.canonical(entity_id, self.at)

    def members(self, entity_id: str) -> list[str]:
        return self.entity_index.members(entity_id, self.at)

    def same_place(self, one: str | None, other: str | None) -> bool:
        """Return whether the two places are the same, or either is unknown."""
        return not one or not other or one == other or self.canonical(one) == self.canonical(other)

    def ref(self, entity_id: str) -> EntityRef:
        return self.entity_index.ref(entity_id, self.at)

    def display(self, entity_id: str) -> str:
        return self.phrases.display(entity_id)

    def place_name(self, place_id: str | None) -> str | None:
        return self.display(place_id) if place_id else None

    def date_of(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()

    def hit(self, record: Record, score: float = 0.0) -> Hit:
        """Return the record as a search result or a piece of evidence."""
        if self._is_restricted and isinstance(record, Utterance) and not record.text:
            # The text was blanked. Restore it if the asker may hear it.
            record = next(iter(self.get([record.id])), record)
        speaker_id = getattr(record, "speaker_id", None) or getattr(record, "teller_id", None)
        kind = record.kind if isinstance(record, Evidence) else record.type
        return Hit(
            id=cited_id(record),
            source_id=record.source_id if isinstance(record, Observation | Task) else None,
            type="summary" if is_stand_in(record) else kind,
            time=record.time,
            text=self.phrases.record_text(record),
            score=score,
            end=record.last_time if record.last_time > record.time else None,
            speaker=self.display(speaker_id) if speaker_id else None,
            place=self.place_name(getattr(record, "place_id", None)),
            position=record_position(self.store, record),
            language=record.language if isinstance(record, Utterance) else None,
            english=record.english if isinstance(record, Utterance) else None,
        )
