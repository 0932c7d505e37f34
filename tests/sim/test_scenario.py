import itertools
import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from matplotlib.path import Path as Outline
from robomem_sim.layout import make_layout, viewpoints
from robomem_sim.sensor_noise import Localiser, noisy_depth_mm, planar
from robomem_sim.world import write_world

from robomem.records.errors import BadInput
from robomem.ros.demo.launch_reader import read_launch_file

ROOT = Path(__file__).resolve().parents[2]


def test_a_seed_gives_one_layout():
    assert make_layout(7) == make_layout(7) != make_layout(8)


def test_five_seeds_in_a_row_give_every_shape():
    assert len({make_layout(seed).shape for seed in range(3, 8)}) == 5


def room_of(layout, thing):
    (room,) = (r for r in layout.rooms if Outline(r.outline).contains_point(thing.xyz[:2]))
    return room


@pytest.mark.parametrize("seed", [*range(10), 44, 78])  # The first plan of these two is too tight.
def test_the_changes_happen_out_of_sight_and_no_object_is_inside_another(seed):
    layout = make_layout(seed)
    things = {thing.name: thing for thing in layout.things}
    was, removed = things[layout.moved.name], things[layout.removed]
    assert was != removed and room_of(layout, was) == room_of(layout, removed)
    old, new = room_of(layout, was).centre, room_of(layout, layout.moved).centre
    assert len({old, new, viewpoints(layout.rooms)[-1]}) == 3
    assert layout.rooms[0].centre == pytest.approx((0, 0))

    objects = [thing for thing in (*layout.things, layout.moved) if thing.label]
    for one, other in itertools.permutations(objects, 2):
        assert one.distance_m(other.to_world(other.bounds.mean(axis=0))) > 0


@pytest.mark.parametrize("seed", range(6))
def test_each_flat_has_three_things_outside_coco_and_an_even_seed_moves_one(seed):
    layout = make_layout(seed)
    outside = {"kettle", "candle", "toolbox"}
    assert outside < {thing.label for thing in layout.things}
    assert (layout.moved.label in outside) == (seed % 2 == 0)


def test_the_world_holds_every_thing_and_its_textures(tmp_path):
    layout = make_layout(1)
    world = ElementTree.parse(write_world(layout, tmp_path / "a & b"))
    names = [model.get("name") for model in world.iter("model")]
    assert names == ["ground", *(thing.name for thing in layout.things)]
    assert all(
        Path(file.text).is_file() for tag in ("albedo_map", "uri") for file in world.iter(tag)
    )


def test_the_robot_drives_on_one_plane_and_bumps_into_everything_else(tmp_path):
    world = ElementTree.parse(write_world(make_layout(1), tmp_path))
    shapes = {
        model.get("name"): [shape.tag for shape in model.iterfind(".//collision/geometry/*")]
        for model in world.iter("model")
    }
    assert shapes.pop("ground") == ["plane"]
    assert shapes == {name: [] if name.startswith("floor") else ["box"] for name in shapes}


def test_meshes_have_their_real_size_and_fit_the_flat(data):
    layout = make_layout(1, data / "gazebo_models")
    things = layout.things
    height_m = {thing.label: thing.bounds[1, 2] for thing in things}
    assert height_m["cup"] == pytest.approx(0.081, abs=0.005)
    assert 0.6 < height_m["dining table"] < 1.0
    tables = [thing for thing in things if thing.label == "dining table"]
    for thing in things:
        if thing.label in ("cup", "bottle", "bowl", "banana", "apple", "vase"):
            assert min(table.distance_m(np.array(thing.xyz)) for table in tables) < 1e-6
        if thing.label:
            assert thing.floor_distance_m(np.array(viewpoints(layout.rooms))).min() > 0.4


def test_a_folder_without_meshes_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no visual mesh"):
        make_layout(1, tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_odometry_drifts_until_one_correction_of_half_a_metre(seed):
    localiser, errors_m = Localiser(seed), []
    for x in np.arange(0, 25, 0.05):
        localiser.follow(planar(x, 0, 0))
        errors_m.append(math.dist(localiser.robot_in_map[:2, 2], (x, 0)))
    (jump,) = np.flatnonzero(np.abs(np.diff(errors_m)) > 0.15)
    assert errors_m[jump] == pytest.approx(0.5, abs=0.02)
    assert max(errors_m[jump + 1 :]) < 0.1
    assert math.dist(localiser.robot_in_odom[:2, 2], (x, 0)) > 0.5


def test_depth_gets_noise_and_holes():
    true_m = np.repeat(np.float32([[1], [3], [np.inf]]), 5000, axis=1)
    near, far, sky = noisy_depth_mm(true_m, np.random.default_rng(0))
    assert [row[row > 0].std() for row in (near, far)] == pytest.approx([5, 29], rel=0.1)
    assert (near == 0).mean() == pytest.approx(0.02, abs=0.01)
    assert not sky.any()


def test_the_launch_file_uses_ros_gz_bridge_and_keeps_the_truth_from_robomem(tmp_path):
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for package in ("robomem", "robomem_sim", "ros_gz_bridge"):
        (index / package).touch()
    environment = {"AMENT_PREFIX_PATH": str(tmp_path)}
    nodes = {n.name: n for n in read_launch_file(ROOT / "launch/sim.launch.xml", {}, environment)}
    assert nodes["bridge"].command[0].endswith("ros_gz_bridge/parameter_bridge")
    assert {name for name, node in nodes.items() if "seed:=1" in node.command} == {
        "simulator",
        "stage",
    }
    settings = yaml.safe_load((ROOT / "ros2_ws/src/robomem_sim/config/bridge.yaml").read_text())
    assert not {"depth", "pose", "/tf"} & {entry["ros_topic_name"] for entry in settings}
