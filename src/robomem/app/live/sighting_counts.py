"""Counts the sightings that are stored from now on, and those of them that have a position."""

from collections import OrderedDict

from robomem.records.observations import Sighting
from robomem.store.store import Store

#: A sighting is rewritten while it lasts. One that has left this many behind is taken as final.
_MAX_OPEN = 1000


class SightingCounts:
    def __init__(self, store: Store) -> None:
        self._arrivals = store.arrivals(Sighting)
        self._has_position: OrderedDict[str, bool] = OrderedDict()
        self._all = self._with_position = 0

    def read(self) -> dict[str, int]:
        for sighting in self._arrivals.poll():
            self._all += sighting.id not in self._has_position
            self._with_position -= self._has_position.pop(sighting.id, False)
            self._has_position[sighting.id] = sighting.position is not None
            self._with_position += sighting.position is not None
            if len(self._has_position) > _MAX_OPEN:
                self._has_position.popitem(last=False)
        return {"sightings": self._all, "sightings_with_position": self._with_position}
