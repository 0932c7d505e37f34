"""The memory as it stood at one time. Every operator reads through this, so nothing later leaks."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, tzinfo
from functools import cached_property, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from msgspec.structs import replace

from robomem.language.summary_text import outline, words_of
from robomem.recall import wording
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
    Visit,
)
from robomem.records.outcomes import Action
from robomem.records.summaries import Summary, cited_id, is_stand_in
from robomem.store.present import present
from robomem.store.queries import Repeats
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope

R = TypeVar("R", bound=Record)
F = TypeVar("F", bound=Callable)
#: Takes records as they stood. Returns those that a read may see, in order, whole or redacted.
RecordFilter = Callable[[list[Record]], list[Record]]

_MOST_NEIGHBOURS = 2
#: A read of these also gets what summaries keep of them. With sightings, that includes who spoke.
_FOLDED_TYPES = frozenset({Sighting, Absence, Visit})
_SUMMARY_PAGE = 8
_MOST_QUOTED = 600


def once_a_question(method: F) -> F:
    """For a function of a moment. A long history names the same few spots again and again."""

    @wraps(method)
    def keeping(snapshot: "Snapshot", *arguments: object) -> object:
        if (key := (method, arguments)) not in snapshot._results:
            snapshot._results[key] = method(snapshot, *arguments)
        return snapshot._results[key]

    return cast(F, keeping)


def _as_of(repeats: Repeats, at_us: int) -> Repeats:
    rows = repeats.rows
    if isinstance(repeats.example, Utterance):  # one that is under way is not known yet
        rows = rows[rows[:, 2] <= at_us]
    return repeats._replace(rows=np.column_stack((rows[:, :2], np.minimum(rows[:, 2], at_us))))


def _without_speech(record: R) -> R:
    """Return the record as a sign that someone spoke, without what they said."""
    if isinstance(record, Utterance):
        return cast(R, replace(record, text=""))
    if isinstance(record, Summary) and any(spot.text for spot in record.spots):
        spots = (replace(s, text=None) if s.sort == "said" else s for s in record.spots)
        return cast(R, replace(record, spots=tuple(spots)))
    return record


class Snapshot:
    """Make one for each question. Every record that it returns has passed `filters`."""

    def __init__(
        self,
        store: StoreReader,
        zone: tzinfo,
        at: datetime | None = None,
        filters: Sequence[RecordFilter] = (),
    ):
        self.store = store
        self.entity_index = store.entity_index
        self.zone = zone
        self.at = at
        self.filters = filters
        self.hides_records_ahead = False
        #: Slow operators call this now and then; whatever it raises ends them.
        self.check: Callable[[], None] = lambda: None
        self._results: dict[tuple, Any] = {}
        self._unmentioned: dict[str, set[str]] = {}
        self._is_restricted = False

    def restrict(self, disclosure: RecordFilter) -> None:
        """Show only what an asker may be told. Call it before the first read."""
        self.filters = (disclosure, *self.filters)
        self._is_restricted = True

    def is_withheld(self, entity_id: str) -> bool:
        """Whether the entity is known only from words that the asker may not be told."""
        if not self._is_restricted or not (names := self.entity_index.names(entity_id, self.at)):
            return False
        if self.as_they_stood(names):
            return False
        members = self.members(entity_id)
        return not any(self.latest(t, about=members) for t in (Sighting, Fact, Note, Utterance))

    @cached_property
    def now(self) -> datetime:
        """The time asked about: `at`, or else the memory's present."""
        return self.at or present(self.store).time

    def hide_records_dated_ahead(self) -> None:
        """Read as of the present, if a wrong clock has dated some records after it."""
        if self.at is None:
            self.now, self.hides_records_ahead = present(self.store)
            self.at = self.now if self.hides_records_ahead else None

    def show_records_dated_ahead(self) -> None:
        """Undo `hide_records_dated_ahead`. Call it before anything is read."""
        if self.hides_records_ahead:
            self.at, self.hides_records_ahead = None, False

    def cutoff(self, until: datetime | None) -> datetime | None:
        return min(filter(None, (self.at, until)), default=None)

    @contextmanager
    def surveyed(self, *types: type[Record], about: Collection[str]) -> Iterator[None]:
        """For reading about many entities: learn at once which have no such records."""
        self._unmentioned = self.store.unmentioned(*types, targets=about)
        try:
            yield
        finally:
            self._unmentioned = {}

    def _has_none(self, types: Sequence[type[Record]], about: Collection[str] | None) -> bool:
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
        """As `Store.select`, with each record as it stood."""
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
        """Read on until `limit` records have passed `keep`, or there are no more."""
        cutoff = self.cutoff(until)
        if since and cutoff and since > cutoff:
            return []
        if self._has_none(types, about) and not self._may_be_folded(types, about):
            return []
        page = limit
        while True:
            stored = self.store.select(
                *types,
                about=about,
                since=since,
                until=cutoff,
                newest_first=newest_first,
                limit=page,
            )
            kept = list(filter(keep, self.as_they_stood(stored, words=Sighting not in types)))
            if page is None or limit is None or len(kept) >= limit or len(stored) < page:
                break
            page *= 8
        if not self._may_be_folded(types, about):
            return kept[:limit]
        if limit is not None and len(kept) >= limit:  # only what could displace one of these
            edge = kept[limit - 1].time
            since, cutoff = (max(edge, since or edge), cutoff) if newest_first else (since, edge)
        folded = self._folded(types, about, since, cutoff, newest_first, limit, keep)
        if folded:
            kept = sorted((*kept, *folded), key=lambda record: record.time, reverse=newest_first)
        return kept[:limit]

    def repeats(
        self, *types: type[R], about: Collection[str], among: int, keep: Callable[[R], bool]
    ) -> list[Repeats]:
        """The latest `among` records or more, as they stood. `keep` judges one of each gist."""
        stored = self.store.repeats(Scope(types, about, until=self.at), among)
        if self._is_restricted:
            stored = [each._replace(example=_without_speech(each.example)) for each in stored]
        found = [each for each in stored if keep(cast(R, each.example))]
        if self.at is not None:
            cut = (_as_of(each, times.to_us(self.at)) for each in found)
            found = [each for each in cut if len(each.rows)]
        folded = self._folded(types, about, None, self.at, True, among, keep)
        return [*found, *map(Repeats.of_one, folded)]

    def _folded(
        self,
        types: tuple[type[R], ...],
        about: Collection[str] | None,
        since: datetime | None,
        until: datetime | None,
        newest_first: bool,
        limit: int | None,
        keep: Callable[[R], bool] | None,
    ) -> list[R]:
        """Stand-ins for the dropped records, from the summaries that took their place."""
        if not self._may_be_folded(types, about):
            return []
        found: list[R] = []
        wanted = None if about is None else set(about)

        def read(summaries: Iterable[Summary]) -> None:
            for summary in self.as_they_stood(summaries, words=False):
                found.extend(
                    record
                    for record in summary.stand_ins()
                    if isinstance(record, types)
                    and (since is None or record.last_time >= since)
                    and (until is None or record.time <= until)
                    and (wanted is None or not wanted.isdisjoint(record.mentions()))
                    and (keep is None or keep(record))
                )

        select = partial(self.store.select, Summary, about=about, newest_first=newest_first)
        page, done = None if limit is None else _SUMMARY_PAGE, 0
        while True:
            summaries = select(since=since, until=until, limit=page)
            read(summaries[done:])
            if page is None or limit is None or len(summaries) < page:
                return found
            if len(found) >= limit:
                break
            page, done = page * 4, page
        # Summaries overlap, so those that follow may yet have nearer spells.
        edge = sorted((record.time for record in found), reverse=newest_first)[limit - 1]
        rest = select(since=edge, until=until) if newest_first else select(since=since, until=edge)
        taken = {summary.id for summary in summaries}
        read(summary for summary in rest if summary.id not in taken)
        return found

    def _may_be_folded(self, types: Sequence[type[Record]], about: Collection[str] | None) -> bool:
        if _FOLDED_TYPES.isdisjoint(types) or self._has_none([Summary], about):
            return False
        return self._is_summarised(None if about is None else tuple(about))

    @once_a_question
    def _is_summarised(self, about: tuple[str, ...] | None) -> bool:
        return bool(self.store.select(Summary, about=about, limit=1))

    def facts_about(self, entity_id: str, until: datetime | None = None) -> list[Fact]:
        """Oldest first, former ones too."""
        return list(self._facts_about(entity_id, until))

    @once_a_question
    def _facts_about(self, entity_id: str, until: datetime | None) -> list[Fact]:
        return self.select(Fact, about=self.members(entity_id), until=until)

    def get(self, record_ids: Iterable[str], *, words: bool = True) -> list[Record]:
        """The records that existed, as they stood, in the order asked for."""
        return self.as_they_stood(self.store.get_many(record_ids), words=words)

    def as_they_stood(self, records: Iterable[R], *, words: bool = True) -> list[R]:
        """Without those that did not exist yet, or that a filter hides.

        A read of who was where needs no `words`. For an asker it gets all speech with blank text,
        so a secret still shows that its teller was there, and no model has to judge it.
        """
        kept: list[Any] = list(records)
        if self._is_restricted and not words:
            kept = list(map(_without_speech, kept))
        if self.at is not None:
            kept = [then for record in kept if (then := self._as_it_stood(record, self.at))]
        for record_filter in self.filters:
            kept = record_filter(kept)
        return kept

    def _as_it_stood(self, record: R, at: datetime) -> R | None:
        if record.time > at:
            return None
        if isinstance(record, Fact):
            # A retraction is dated after the last telling, which a wrong clock may have put ahead.
            stays_retracted = self.hides_records_ahead and record.is_retracted
            return cast(R, record if stays_retracted else record.as_of(at))
        if record.last_time <= at:
            return record
        if isinstance(record, Summary):
            so_far = record.as_of(at)
            return cast(R, replace(so_far, text=outline(so_far))) if so_far.rows else None
        if isinstance(record, Utterance):
            return None  # Its words are not timed one by one, and some come later.
        if isinstance(record, Episode):
            return cast(R, self._episode_so_far(record, at))
        if (
            isinstance(record, Sighting)
            and record.keyframe_id
            and not self.get([record.keyframe_id])
        ):
            return cast(R, replace(record, end=at, keyframe_id=None, box=None))
        return replace(record, end=at)

    def _episode_so_far(self, episode: Episode, at: datetime) -> Episode:
        observations = self.get(episode.observation_ids, words=False)
        seen = {self.canonical(i) for o in observations for i in o.mentions() if i}
        return replace(
            episode,
            end=at,
            open=True,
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
        """Or either is unknown."""
        return not one or not other or one == other or self.canonical(one) == self.canonical(other)

    def ref(self, entity_id: str) -> EntityRef:
        return self.entity_index.ref(entity_id, self.at)

    @once_a_question
    def display(self, entity_id: str) -> str:
        return self.entity_index.display(entity_id, self.at)

    @once_a_question
    def mention(self, entity_id: str) -> str:
        """The entity inside a sentence: "Ana", "the red cup"."""
        name = self.display(entity_id)
        entity = self.entity_index.get(self.canonical(entity_id))
        if entity is None or entity.kind == "person" or name.startswith("place "):
            return name
        return wording.the(name)

    def place_name(self, place_id: str | None) -> str | None:
        return self.display(place_id) if place_id else None

    @once_a_question
    def in_place(self, place_id: str | None) -> str:
        return wording.in_place(self.mention(place_id)) if place_id else ""

    @once_a_question
    def spot(self, on: str | None, near: tuple[str, ...], place_id: str | None) -> str:
        """Such as "on the desk in the study"; empty when there are no words for it."""
        if on:
            close = wording.on_support(on)
        else:
            things = [wording.the(thing) for thing in near[:_MOST_NEIGHBOURS]]
            close = f"near {wording.listed(things)}" if near else ""
        return f"{close} {self.in_place(place_id)}".strip()

    def when(self, instant: datetime) -> str:
        local = instant.astimezone(self.zone)
        return f"on {local:%A} {local.day} {local:%B %Y} at {local:%H:%M}"

    def date_of(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()

    def day(self, day: date) -> tuple[datetime, datetime]:
        """Its first and last instants in the memory's time zone."""
        return datetime.combine(day, time.min, self.zone), datetime.combine(
            day, time.max, self.zone
        )

    def hit(self, record: Record, score: float = 0.0) -> Hit:
        if self._is_restricted and isinstance(record, Utterance) and not record.text:
            record = next(iter(self.get([record.id])), record)  # Its words, if they may be told.
        speaker_id = getattr(record, "speaker_id", None) or getattr(record, "teller_id", None)
        kind = record.kind if isinstance(record, Evidence) else record.type
        return Hit(
            id=cited_id(record),
            source_id=record.source_id if isinstance(record, Observation) else None,
            type="summary" if is_stand_in(record) else kind,
            time=record.time,
            text=self._text(record),
            score=score,
            end=record.last_time if record.last_time > record.time else None,
            speaker=self.display(speaker_id) if speaker_id else None,
            place=self.place_name(getattr(record, "place_id", None)),
        )

    def attempt(self, tried: Action) -> str:
        """Such as "I failed to fetch the mug: the gripper slipped"."""
        what = self.mention(tried.entity_id) if tried.entity_id else None
        how = "managed" if tried.succeeded else "failed"
        parts = (f"I {how} to", tried.action.replace("_", " "), what, self.in_place(tried.place_id))
        return " ".join(filter(None, parts)) + (f": {tried.reason}" if tried.reason else "")

    def _text(self, record: Record) -> str:
        where = self.in_place(getattr(record, "place_id", None))
        match record:
            case Utterance() if not record.text:
                who = self.mention(record.speaker_id) if record.speaker_id else "someone"
                return wording.sentence(who, "spoke", where)
            case Utterance() | Note():
                return record.text
            case Summary():
                words = textwrap.shorten(words_of(record), _MOST_QUOTED, placeholder=" ...")
                return self.entity_index.render(f"{outline(record)} {words}".strip(), self.at)
            case Action():
                return wording.sentence(self.attempt(record))
            case Fact():
                return self.entity_index.render(record.text, self.at)
            case Sighting():
                spot = self.spot(record.on, record.near, record.place_id)
                return wording.sentence(
                    self.mention(record.entity_id), f"seen {spot}" if spot else "was seen"
                )
            case Absence():
                where = f"{wording.on_support(record.on)} {where}".strip() if record.on else where
                return wording.sentence(
                    self.mention(record.entity_id), "no longer", where or "there"
                )
            case Visit():
                return wording.sentence("the robot", where)
            case Episode() if record.description:
                return self.entity_index.render(record.description, self.at)
            case Episode() | Evidence():
                shown = list(dict.fromkeys(map(self.mention, record.entity_ids)))
                what = "an episode" if isinstance(record, Episode) else f"a {record.kind}"
                company = f"with {wording.listed(shown)}" if shown else ""
                return wording.sentence(what, where, company)
        return record.type
