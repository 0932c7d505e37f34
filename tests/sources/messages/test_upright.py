import math

import numpy as np
import pytest

from robomem.records.geometry import Intrinsics
from robomem.sources.messages.cameras import Camera
from robomem.sources.messages.optical_frames import Up
from robomem.sources.messages.pixel_mapping import PixelMapping
from robomem.sources.messages.upright import RollTracker, Turn, turn_picture, turned_axes

LENS = Intrinsics(100, 120, 70, 55)


def up_at(roll_deg, ahead=0.0):
    angle = math.radians(roll_deg)
    across = math.sqrt(1 - ahead**2)
    return Up(np.array([-math.sin(angle) * across, -math.cos(angle) * across, ahead]), True)


def test_the_turn_snaps_to_quarters_and_does_not_follow_a_wobble():
    tracker, turns = RollTracker(), []
    for up in (*map(up_at, (80, 110, 70, 135, 150, 355)), up_at(90, ahead=-0.99), None):
        tracker.update(up)
        turns.append(tracker.picture_deg)
    assert turns == [90, 90, 90, 135, 135, 0, 0, 0]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 33, 200])
def test_a_pixel_shows_the_same_point_after_a_turn(degrees):
    turn, depth_m = Turn(degrees, 160, 120, LENS), np.full((120, 160), np.nan, np.float32)
    depth_m[24:27, 119:122] = 2
    rows, columns = np.nonzero(turn.apply(depth_m) == 2)
    k = turn.turned_intrinsics
    point = 2 * np.array([(columns.mean() - k.cx) / k.fx, (rows.mean() - k.cy) / k.fy, 1])
    expected = 2 * np.array([(120 - LENS.cx) / LENS.fx, (25 - LENS.cy) / LENS.fy, 1])
    np.testing.assert_allclose(turned_axes(degrees)[:3, :3] @ point, expected, atol=0.01)


def test_a_picture_turns_clockwise():
    picture = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    assert (turn_picture(picture, -270) == np.rot90(picture, -1)).all()
    assert turn_picture(picture, None) is picture


@pytest.mark.parametrize("lens", [("equidistant", (0.0,) * 4), ("plumb_bob", (-0.2, 0, 0, 0))])
def test_a_box_follows_its_pixels_into_the_frame_and_back(lens):
    camera = Camera("optical", 160, 120, LENS, *lens)
    mapping, box = PixelMapping(0.5, camera, Turn(90, 160, 120, LENS), np.eye(4)), (40, 60, 80, 90)
    left, top, right, bottom = mapping.box_in_frame(box)
    assert 70 < left < right < 100 and 5 < top < bottom < 40
    assert mapping.box_in_image((left, top, right, bottom)) == pytest.approx(box, abs=2)
