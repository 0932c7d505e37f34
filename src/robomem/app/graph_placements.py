"""Tells the graph where objects are now, by the same rules as `where`."""

from collections.abc import Sequence
from datetime import timezone

from robomem.recall.fleet_view import FleetView, RemoteHistoryReader
from robomem.recall.placements import present_placement
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.errors import GraphUnavailable
from robomem.records.profiles import Placement
from robomem.records.sharing import entities_in
from robomem.store.store import Store


class _PlacesById(Snapshot):
    """Gives places by id, since two may have one name."""

    def place_name(self, place_id: str | None) -> str | None:
        return place_id and self.canonical(place_id)


def present_placements(
    store: Store, remote: RemoteHistoryReader | None, object_ids: Sequence[str]
) -> dict[str, Placement]:
    """Return the present placement of each object that has one, with an id as its `place`."""
    entity_index = store.entity_index

    def of_known_entities(records: list[Record]) -> list[Record]:
        return [record for record in records if all(map(entity_index.get, entities_in(record)))]

    view = FleetView(store, remote) if remote else None
    snapshot = _PlacesById(view or store, timezone.utc, filters=[of_known_entities])
    found = {i: present_placement(snapshot, i) for i in object_ids if entity_index.get(i)}
    if view and view.local_only:
        raise GraphUnavailable("Neo4j did not give the other robots' sightings")
    return {object_id: placement for object_id, placement in found.items() if placement}
