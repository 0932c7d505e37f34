"""Lists the people that the memory knows, with when and where each was last noticed."""

from datetime import datetime
from itertools import chain
from typing import NamedTuple

from robomem.records.geometry import Position
from robomem.records.observations import Sighting, Utterance
from robomem.store.store import Store

#: How many of the latest utterances that mention a person are read, in turn, to find their own.
_PAGES = 16, 256


class KnownPerson(NamedTuple):
    id: str
    name: str | None
    #: The ids that were merged into this one.
    aliases: tuple[str, ...]
    #: The end of their latest sighting. None if they were never seen.
    seen: datetime | None
    heard: datetime | None
    position: Position | None


def known_people(store: Store, limit: int) -> list[KnownPerson]:
    """Return the people who were noticed last, latest first."""
    entity_index = store.entity_index
    groups = {
        person.id: entity_index.members(person.id) for person in entity_index.entities("person")
    }
    everyone = [member for members in groups.values() for member in members]
    sightings = store.last_about_each(Sighting, targets=everyone, until=None)
    spoke = store.derived("last heard", [Utterance], lambda: _last_heard(store, everyone), everyone)
    people = []
    for person_id, members in groups.items():
        seen = [s for m in members if (s := sightings.get(m)) and s.entity_id == m]
        heard = [spoke[member] for member in members if member in spoke]
        last = max(seen, key=lambda sighting: sighting.end, default=None)
        person = KnownPerson(
            person_id,
            entity_index.name(person_id),
            tuple(members[1:]),
            last.end if last else None,
            max(heard, default=None),
            last.position if last else None,
        )
        people.append(person)

    def noticed(person: KnownPerson) -> datetime:
        return max(filter(None, (person.seen, person.heard, entity_index[person.id].time)))

    return sorted(people, key=noticed, reverse=True)[:limit]


def _last_heard(store: Store, person_ids: list[str]) -> dict[str, datetime]:
    """Return when each person last spoke. An utterance also mentions those whom it names."""
    heard = {}
    for person_id, last in store.last_about_each(Utterance, targets=person_ids, until=None).items():
        pages = (
            store.select(Utterance, about=[person_id], newest_first=True, limit=size)
            for size in _PAGES
        )
        utterances = chain([last], chain.from_iterable(pages))
        if own := next((each for each in utterances if each.speaker_id == person_id), None):
            heard[person_id] = own.end
    return heard
