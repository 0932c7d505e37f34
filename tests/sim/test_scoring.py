import math

import numpy as np
import pytest
from msgspec.structs import replace
from robomem_sim import camera
from robomem_sim.primitives import COLOURS, cup
from robomem_sim.scoring import Remembered, score
from robomem_sim.things import Part, Thing
from robomem_sim.truth import Truth, Waypoint

SPOTS = {"moved": (2, -0.5, 0.8), "removed": (2, 0, 0.8), "kept": (2, 0.5, 0.8), "far": (5, 0, 0.8)}
CUPS = {name: Thing(name, "cup", cup(COLOURS["red"]), xyz) for name, xyz in SPOTS.items()}
NEW_SPOT = (0.5, 3, 0.8)


def truth(end=(0.5, 2.2, math.pi / 2), looks=5):
    poses = [(0.0, 0.0, 0.0)] * looks + [end]
    return Truth(
        seed=0,
        shape="",
        rooms=(),
        before=tuple(CUPS.values()),
        after=(replace(CUPS["moved"], xyz=NEW_SPOT), CUPS["kept"], CUPS["far"]),
        changed_ns=(looks - 1) * 250_000_000,
        moved="moved",
        removed="removed",
        path=[Waypoint(i * 250_000_000, pose, pose) for i, pose in enumerate(poses)],
        order="cup",
        ordered_ns=0,
        report="",
        search_ns=None,
    )


def remembered(name, *changes, last=None, label="cup"):
    first = np.array(SPOTS.get(name, name))
    return Remembered("", label, first, np.array(last or first), ("seen", *changes))


def test_a_perfect_memory():
    memory = [remembered("moved", "moved", last=NEW_SPOT), remembered("removed", "gone")]
    result = score(truth(), [*memory, remembered("kept")])
    assert result.in_view == ["moved", "removed", "kept"]
    assert result.errors_m == [0, 0, 0]
    assert result.missed == result.duplicated == result.wrongly_changed == []
    assert result.move_reported and result.removal_reported and result.arrived


def test_each_fault_counts():
    memory = [
        remembered("moved", "gone"),
        remembered(NEW_SPOT),
        remembered("removed", label="bowl"),
        remembered("kept", "gone", "seen", last=(2, 0.5, 1.126)),
        remembered((9, 9, 0)),
    ]
    result = score(truth(), memory)
    assert (result.missed, result.duplicated) == (["removed"], ["moved"])
    assert (result.wrongly_changed, result.strays) == (["kept"], ["cup"])
    assert result.errors_m[-1] == pytest.approx(0.2)
    assert not result.move_reported and not result.removal_reported


@pytest.mark.parametrize("end", [(0.5, 1.9, math.pi / 2), (0.5, 2.2, 1.0)], ids=["far", "askew"])
def test_the_robot_must_end_near_and_facing(end):
    assert not score(truth(end), []).arrived


def test_a_glimpse_is_not_in_view():
    assert score(truth(end=(0, 0, math.pi), looks=4), []).in_view == []


@pytest.mark.parametrize(
    ("screen_y", "heading", "share"), [(2, 0, 1), (0, 0, 0), (0.5, 0, 0.5), (2, math.pi, 0)]
)
def test_visible_share(screen_y, heading, share):
    screen = Thing("screen", "", (Part("box", (0.1, 1, 2), (0, 0, 1)),), (1, screen_y, 0))
    found = camera.visible_fraction(CUPS["removed"], [screen], 0, 0, heading)
    assert found == pytest.approx(share, abs=0.12)
