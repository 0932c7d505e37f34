"""Maps in a real Neo4j: doorways in the graph, and robots that may or may not share a map."""

import pytest

from robomem.records.observations import Visit
from tests.support.floor_plans import looking, row_of_rooms
from tests.support.percepts import looks, record

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("no_learning")]


def see(memory, seconds, *things):
    map_id = memory.settings.map_id
    views = [looking(t, 1, 2, 0, things, map_id) for t in looks(seconds, seconds + 4)]
    record(memory.store, views, stream=memory.store.robot)


@pytest.mark.parametrize(
    ("ids", "rooms", "is_shared"),
    [
        (("default", "default"), (2, 3), False),
        (("flat", "flat"), (0, 0), True),
        (("default", "home"), (2, 2), True),
    ],
)
def test_a_thing_that_both_saw_counts_once_only_on_a_map_known_to_be_shared(
    fleet, ids, rooms, is_shared
):
    a, b = (fleet.robot(name, map_id=map_id) for name, map_id in zip("ab", ids, strict=True))
    for memory, count in zip((a, b), rooms, strict=True):
        if count:
            memory.load_map(row_of_rooms(count).grid(memory.settings.map_id))
    see(a, 0, ("cup", 3, 2), ("vase", 3, 2.6))
    fleet.settle(a, b)
    see(b, 60, ("cup", 3.05, 2), ("cup", 3, 1.2))
    fleet.settle(a, b)
    fleet.assert_converged(a, b)

    assert [memory.count("cups").count for memory in (a, b)] == [2 if is_shared else 3] * 2
    vase = b.where("vase")
    expected = ids[1] if is_shared else "default@a"
    assert (vase.position.map_id, vase.seen_from.map_id) == (expected, expected)
    [visit] = b.store.select(Visit)
    makers = {b.store.entity_index[i].origin for i in b.store.entity_index.members(visit.place_id)}
    assert ("a" in makers) == is_shared
    assert len(b.rooms()) == rooms[1]


def test_doorways_connect_places_and_follow_merges_and_new_maps(fleet):
    def doorways():
        robot.sync()
        query = "MATCH (:Place)-[c:CONNECTS]->(:Place) RETURN round(c.doorway.x) AS x ORDER BY x"
        return [row["x"] for row in fleet.graph.query(query)]

    robot = fleet.robot("a")
    robot.load_map(row_of_rooms(2).grid())
    assert doorways() == [4]
    robot.load_map(row_of_rooms(3).grid())
    assert doorways() == [4, 8]
    first, second, _ = sorted(robot.rooms(), key=lambda room: room.centre.x)
    robot.merge(first.place.id, second.place.id)
    assert doorways() == [8]
