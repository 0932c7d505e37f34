"""Lists the people that the memory knows, with when and where each was last noticed."""

from datetime import datetime
from typing import NamedTuple

from robomem.records.geometry import Position
from robomem.records.observations import Sighting, Utterance
from robomem.store.store import Store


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
    utterances = store.last_about_each(Utterance, targets=everyone, until=None)
    people = []
    for person_id, members in groups.items():
        seen = [s for m in members if (s := sightings.get(m)) and s.entity_id == m]
        heard = [u.end for m in members if (u := utterances.get(m)) and u.speaker_id == m]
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
