"""English phrases for entities, locations, times and records, with the names of a given time."""

import textwrap
from collections.abc import Callable
from datetime import datetime, tzinfo
from itertools import pairwise

from robomem.language.handling import handling_clause
from robomem.language.summary_text import outline, words_of
from robomem.recall import wording
from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import (
    ROBOT,
    Absence,
    Note,
    Sighting,
    Utterance,
    Visit,
)
from robomem.records.summaries import Summary
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.tracks import TrackChunk
from robomem.store.entity_index import EntityIndex

_MAX_NEARBY_OBJECTS = 2
_MAX_QUOTED_CHARACTERS = 600
_ATTEMPTS = {
    "succeeded": "I managed to {}",
    "failed": "I failed to {}",
    "running": "I set out to {}, and have not finished",
    "cancelled": "I set out to {}, but that was cancelled",
    "interrupted": "I set out to {}, but was interrupted",
}


class Phrases:
    """Turns ids and records into English for one snapshot.

    `at` returns the time whose names and merges apply, or None for the present.
    """

    def __init__(self, entity_index: EntityIndex, zone: tzinfo, at: Callable[[], datetime | None]):
        self._entity_index = entity_index
        self._zone = zone
        self._at = at
        # A long history names the same few entities and spots many times.
        self._names: dict[str, str] = {}
        self._mentions: dict[str, str] = {}
        self._spots: dict[tuple[str | None, tuple[str, ...], str | None], str] = {}

    def display(self, entity_id: str) -> str:
        """Return the entity's name, or a short description if it has none."""
        if entity_id not in self._names:
            self._names[entity_id] = self._entity_index.display(entity_id, self._at())
        return self._names[entity_id]

    def mention(self, entity_id: str) -> str:
        """Return the entity as it is written inside a sentence: "Ana", "the red cup"."""
        if entity_id not in self._mentions:
            name = self.display(entity_id)
            entity = self._entity_index.get(self._entity_index.canonical(entity_id, self._at()))
            is_bare = entity is None or entity.kind == "person" or name.startswith("place ")
            self._mentions[entity_id] = name if is_bare else wording.the(name)
        return self._mentions[entity_id]

    def in_place(self, place_id: str | None) -> str:
        """Return a phrase such as "in the study", or "" if the place is unknown."""
        return wording.in_place(self.mention(place_id)) if place_id else ""

    def spot(self, on: str | None, near: tuple[str, ...], place_id: str | None) -> str:
        """Return a phrase such as "on the desk in the study", or "" if no part is known."""
        if (key := (on, near, place_id)) not in self._spots:
            if on:
                close = wording.on_support(on)
            else:
                things = [wording.the(thing) for thing in near[:_MAX_NEARBY_OBJECTS]]
                close = f"near {wording.listed(things)}" if near else ""
            self._spots[key] = f"{close} {self.in_place(place_id)}".strip()
        return self._spots[key]

    def when(self, instant: datetime) -> str:
        """Return a phrase such as "on Monday 3 March 2025 at 09:15", in the memory's time zone."""
        local = instant.astimezone(self._zone)
        return f"on {local:%A} {local.day} {local:%B %Y} at {local:%H:%M}"

    def aim(self, task: Task) -> str:
        """Return what a task was to do, as in "put the milk on the shelf for Ana"."""
        where = self.spot(task.on, (), task.last_place_id)
        if task.action == NAVIGATE and task.succeeded and task.last_place_id:
            where = f"to {self.mention(task.last_place_id)}"
        parts = (
            task.action_words,
            task.entity_id and self.mention(task.entity_id),
            where,
            task.asker_id and f"for {self.mention(task.asker_id)}",
            task.goal and f'("{task.goal}")',
        )
        return " ".join(filter(None, parts))

    def attempt(self, task: Task) -> str:
        """Describe a task, as in "I failed to fetch the mug: the gripper slipped"."""
        text = _ATTEMPTS[task.outcome].format(self.aim(task))
        return f"{text}: {task.reason}" if task.reason else text

    def own_handling(self, seen: Sighting) -> str:
        """Describe the robot's own pick or put, as in "I put the milk in the fridge"."""
        thing = self.mention(seen.entity_id)
        if seen.is_held:
            return f"I picked up {thing}"
        return f"I put {thing} {self.spot(seen.on, seen.near, seen.place_id) or 'down'}"

    def record_text(self, record: Record) -> str:
        """Return the text that is shown for a record in hits and evidence."""
        where = self.in_place(getattr(record, "place_id", None))
        match record:
            case Utterance() if not record.text:
                who = self.mention(record.speaker_id) if record.speaker_id else "someone"
                return wording.sentence(who, "spoke", where)
            case Utterance():
                return record.spoken
            case Note():
                return record.text
            case Summary():
                words = textwrap.shorten(
                    words_of(record), _MAX_QUOTED_CHARACTERS, placeholder=" ..."
                )
                return self._render(f"{outline(record)} {words}".strip())
            case Task():
                return wording.sentence(self.attempt(record))
            case Coverage():
                return "The parts of the floor that I saw."
            case TrackChunk():
                metres = sum(one.distance_m(other) for one, other in pairwise(record.points()))
                return f"My track over {metres:.1f} m."
            case Sighting() if record.handler_id == ROBOT:
                return wording.sentence(self.own_handling(record))
            case Fact():
                return self._render(record.text)
            case Sighting() | Absence() if handler_id := self._handler(record):
                return wording.sentence(self._handling(record, handler_id))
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
                return self._render(record.description)
            case Episode() | Evidence():
                shown = list(dict.fromkeys(map(self.mention, record.entity_ids)))
                what = "an episode" if isinstance(record, Episode) else f"a {record.kind}"
                company = f"with {wording.listed(shown)}" if shown else ""
                return wording.sentence(what, where, company)
        return record.type

    def _handler(self, record: Sighting | Absence) -> str | None:
        """Return who handled the object, unless this memory does not know them."""
        return record.handler_id if self._entity_index.get(record.handler_id or "") else None

    def _handling(self, record: Sighting | Absence, handler_id: str) -> str:
        spot = self.spot(record.on, getattr(record, "near", ()), record.place_id)
        person, thing = self.mention(handler_id), self.mention(record.entity_id)
        return handling_clause(record, person, thing, spot)

    def _render(self, text: str) -> str:
        return self._entity_index.render(text, self._at())
