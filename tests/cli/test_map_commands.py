import numpy as np
import pytest

from robomem.records.entities import Entity
from robomem.records.observations import Absence, Sighting, Visit
from robomem.store.ingest_lock import ingest_lock
from tests.support.driving import latest_spots, seen, shift
from tests.support.memories import at
from tests.support.percepts import looks, record

pytestmark = pytest.mark.usefixtures("no_weights")

MUGS = {"a": (0.0, 2.0), "b": (1.5, 1.5), "c": (4.0, 2.5), "d": (5.0, 1.8), "e": (9.0, 2.0)}
OLD_IN_NEW = shift(3, -12, 120)
ALIGN = ("map", "align", "--from", "default", "--to", "second")


def patrol(store, start_s, mugs, length_m=10, **where):
    views = [seen(start_s + t, 2 * t, mugs, **where) for t in looks(0, length_m / 2)]
    record(store, views, stream=str(start_s))


def in_new_map(mugs):
    return np.array(sorted(tuple((OLD_IN_NEW @ (*xy, 0, 1))[:2]) for xy in mugs.values()))


def test_a_given_transform_carries_positions_poses_and_regions(store, robomem):
    patrol(store, 0, MUGS)
    robomem("place", "add", "hall", "--polygon", "0,0 2,0 0,3")
    in_odom = [sighting.viewpoint.camera_in_odom for sighting in store.select(Sighting)]
    robomem(*ALIGN, "--transform", 3, -12, 120)

    assert latest_spots(store) == pytest.approx(in_new_map(MUGS))
    for sighting in store.select(Sighting):
        measured = sighting.viewpoint.camera.to_frame(sighting.camera_xyz)
        assert measured.distance_m(sighting.position) == pytest.approx(0, abs=1e-6)
    assert [sighting.viewpoint.camera_in_odom for sighting in store.select(Sighting)] == in_odom
    assert {visit.viewpoint.robot.map_id for visit in store.select(Visit)} == {"second"}
    assert {place.region.map_id for place in store.select(Entity) if place.region} == {"second"}
    hall = store.entity_index[store.entity_index.named("hall", "place")[0]].region
    assert hall.points_xy[1] == pytest.approx((2, -12 + 3**0.5))
    assert "nothing is left" in robomem(*ALIGN, "--transform", 3, -12, 120, status=2).err


@pytest.mark.parametrize("map_id", ["second", "default"])
def test_the_transform_is_estimated_despite_a_moved_mug(store, robomem, map_id):
    patrol(store, 0, MUGS)
    later = {f"{name} in other light": xy for name, xy in MUGS.items()}
    del later["e in other light"]
    later["c in other light"] = (3.0, 1.4)
    patrol(store, 1000, later, length_m=6, odom_in_map=OLD_IN_NEW, map_id=map_id)
    command = ALIGN if map_id == "second" else ("map", "align", "--rebuilt", at(500).isoformat())

    version = store.sequence
    (planned,) = robomem(*command, "--dry-run").lines
    assert store.sequence == version
    (done,) = robomem(*command).lines
    assert done == planned | {"merged": 3}
    assert [done[key] for key in ("x", "y", "yaw_deg", "matches")] == pytest.approx(
        [3, -12, 120, 3]
    )
    assert latest_spots(store) == pytest.approx(in_new_map(MUGS | {"f": (3.0, 1.4)}))
    assert not store.select(Absence)


@pytest.mark.parametrize(
    ("mugs", "complaint"),
    [
        ({"a": (0, 2), "b": (3, 2)}, "fewer than 3"),
        ({"a": (0, 2), "b": (2, 2), "c": (4, 2)}, "more than one way"),
    ],
)
def test_too_little_to_go_by_is_refused(store, robomem, mugs, complaint):
    patrol(store, 0, mugs, length_m=5)
    patrol(store, 1000, mugs, length_m=5, odom_in_map=OLD_IN_NEW, map_id="second")
    assert complaint in robomem(*ALIGN, status=2).err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("map", "align"), "both maps"),
        (ALIGN, "fewer than 3"),
        ((*ALIGN, "--transform", "nan", 0, 0), "finite"),
        ((*ALIGN, "--rebuilt", "whenever"), "whenever"),
        (("map", "align", "--from", " "), "empty"),
        (("map", "align", "--from", "typo", "--transform", 1, 0, 0), "'typo'"),
    ],
)
def test_bad_requests(store, robomem, arguments, complaint):
    assert complaint in robomem(*arguments, status=2).err


def test_it_waits_for_no_ingest(store, robomem):
    with ingest_lock(store.folder, "the memory node"):
        assert "the memory node" in robomem(*ALIGN, "--transform", 1, 0, 0, status=2).err
