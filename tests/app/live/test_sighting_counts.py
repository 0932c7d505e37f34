from robomem.app.live.sighting_counts import SightingCounts
from robomem.records.geometry import Position
from robomem.records.observations import Sighting
from tests.support.memories import at


def test_a_sighting_counts_once_however_often_it_is_rewritten(store):
    def put(number, position=None):
        fields = {"time": at(0), "end": at(1), "entity_id": "object_1", "position": position}
        with store.transaction():
            store.put(Sighting(id=f"sighting_{number}", **fields))

    put(0)
    counts = SightingCounts(store)
    put(1), put(2)
    assert counts.read() == {"sightings": 2, "sightings_with_position": 0}
    put(2, Position(x=1, y=2, z=0, frame="map", map_id="home"))
    assert counts.read() == {"sightings": 2, "sightings_with_position": 1}
