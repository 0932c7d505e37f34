"""Names a place after the objects that were seen there."""

from datetime import datetime

from robomem.memory.naming import give_name
from robomem.memory.places.place_names import likely_name
from robomem.records.observations import Sighting
from robomem.store.store import Store

_RECENT_SIGHTINGS = 100


def guess_name(store: Store, place_id: str, time: datetime | None = None) -> str | None:
    """Return the type of room that the place's objects suggest, unless a person has named it.

    It becomes the place's name at `time`, or else at the time of its latest sighting.
    """
    entity_index = store.entity_index
    if any(name.source != "guessed" for name in entity_index.names(place_id)):
        return None
    sightings = store.select(
        Sighting, about=entity_index.members(place_id), newest_first=True, limit=_RECENT_SIGHTINGS
    )
    things = filter(None, (entity_index.get(sighting.entity_id) for sighting in sightings))
    name = likely_name([thing.label for thing in things])
    if name is not None and name != entity_index.name(place_id):
        give_name(store, place_id, name, "guessed", time or sightings[0].time)
    return name
