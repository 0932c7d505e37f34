import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from robomem.records.errors import BadInput
from robomem.ros.demo.launch_reader import read_launch_file

ROOT = Path(__file__).resolve().parents[2]
LAUNCH_FILE = ROOT / "launch/robomem.launch.xml"


@pytest.fixture
def environment(tmp_path):
    prefix = tmp_path / "my (own) workspace"
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "robomem").touch()
    (prefix / "share/robomem").symlink_to(ROOT)
    return {"AMENT_PREFIX_PATH": f"/nowhere:{prefix}"}


def test_arguments_reach_the_nodes(environment):
    arguments = {"image": "/head/rgb", "memory": "/é $(var x)/2026", "namespace": "r1"}
    nodes = {node.name: node for node in read_launch_file(LAUNCH_FILE, arguments, environment)}
    assert list(nodes) == ["vision", "hearing", "memory", "reasoner"]
    assert "image:=/head/rgb" in nodes["vision"].command
    assert nodes["reasoner"].environment["ROBOMEM_MEMORY"] == "/é $(var x)/2026"
    for node in nodes.values():
        assert {"__ns:=/r1", "use_sim_time:=false"} <= set(node.command)
        parameters = node.command[node.command.index("--params-file") + 1]
        assert parameters.endswith("my (own) workspace/share/robomem/launch/parameters.yaml")


def test_arguments_that_are_left_out_override_neither_file_nor_environment(environment):
    environment["ROBOMEM_MODEL_SET"] = "permissive"
    for node in read_launch_file(LAUNCH_FILE, {}, environment):
        assert not [word for word in node.command if word.startswith(("memory:=", "model_set:="))]
        assert node.environment["ROBOMEM_MODEL_SET"] == "permissive"
        assert node.environment["ROBOMEM_MEMORY"] == ""


@pytest.mark.parametrize("file", ["robomem", "camera", "realsense"])
def test_every_node_gets_the_cpu_budget(environment, file):
    nodes = read_launch_file(ROOT / f"launch/{file}.launch.xml", {"cpu_budget": "0.5"}, environment)
    assert {node.environment["ROBOMEM_CPU_BUDGET"] for node in nodes} == {"0.5"}


@pytest.mark.parametrize(
    ("file", "readers"),
    [("robomem", ["vision", "hearing", "memory", "reasoner"]), ("camera", ["second_camera"])],
)
def test_transforms_can_be_a_namespaces_own(environment, file, readers):
    arguments = {"namespace": "r1", "tf": "tf", "tf_static": "tf_static"}
    nodes = read_launch_file(ROOT / f"launch/{file}.launch.xml", arguments, environment)
    remaps = {"/tf:=tf", "/tf_static:=tf_static"}
    assert [node.name for node in nodes if remaps <= set(node.command)] == readers


def test_the_realsense_preset_names_both_lenses_and_passes_the_rest_on(environment):
    arguments = {"camera": "/r1/d435", "audio": "/mic"}
    nodes = read_launch_file(ROOT / "launch/realsense.launch.xml", arguments, environment)
    assert {
        "image:=/r1/d435/color/image_raw",
        "camera_info:=/r1/d435/color/camera_info",
        "depth:=/r1/d435/depth/image_rect_raw",
        "depth_camera_info:=/r1/d435/depth/camera_info",
    } <= set(nodes[0].command)
    assert "audio:=/mic" in nodes[1].command


def test_a_further_camera_is_a_vision_node_of_its_own_name(environment):
    arguments = {"name": "wrist", "image": "/wrist/rgb"}
    (node,) = read_launch_file(ROOT / "launch/camera.launch.xml", arguments, environment)
    assert {"__node:=wrist", "image:=/wrist/rgb"} <= set(node.command)


def test_the_rviz_config_shows_markers_and_the_annotated_image():
    displays = yaml.safe_load((ROOT / "launch/robomem.rviz").read_text())["Visualization Manager"]
    shown = {each["Topic"]["Value"] for each in displays["Displays"] if "Topic" in each}
    assert {"robomem/markers", "robomem/vision/annotated"} <= shown


@pytest.mark.parametrize("file", ["robomem", "camera", "realsense"])
def test_a_users_dds_set_up_is_left_alone(environment, file):
    environment["FASTDDS_BUILTIN_TRANSPORTS"] = "LARGE_DATA"
    for node in read_launch_file(ROOT / f"launch/{file}.launch.xml", {}, environment):
        changed = dict(node.environment.items() - environment.items())
        assert all(name.startswith("ROBOMEM_") for name in changed)
        assert not changed["ROBOMEM_DDS_PROFILE"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("launch/*.launch.xml")), ids=lambda p: p.name)
def test_only_the_shutdown_time_can_reach_an_including_file(path):
    """`ros2 launch` shares all that stands outside a group, and `set_parameter` from inside too."""
    root = ElementTree.parse(path).getroot()
    outside = [(each.tag, each.get("name")) for each in root]
    assert outside == [("arg", "sigterm_timeout"), ("group", None)]
    assert not [each for each in root.iter() if each.tag in ("set_parameter", "set_remap")]


@pytest.mark.parametrize(
    ("body", "arguments", "cause"),
    [
        ('<executable cmd="x"/>', {}, "<executable> is not understood"),
        ('<include file="missing.xml"/>', {}, "No such file"),
        ('<let name="a" value="b" if="true"/>', {}, "cannot have if"),
        ('<let name="a"/>', {}, "cannot have value"),
        ('<let name="a" value="$(eval 1)"/>', {}, "$(eval 1)"),
        ('<let name="a" value="$(var b)"/>', {}, "$(var b)"),
        ('<let name="a" value="$(var b"/>', {}, "$(var b"),
        ('<let name="a" value="$(find-pkg-share nav2)"/>', {}, "nav2 is not built"),
        ('<remap from="a" to="b"/>', {}, "cannot stand in <launch>"),
        ("", {"imgae": "x"}, "no argument imgae"),
        ("<let", {}, "not well-formed"),
    ],
)
def test_the_reader_refuses_what_it_does_not_know(tmp_path, environment, body, arguments, cause):
    path = tmp_path / "odd.launch.xml"
    path.write_text(f"<launch>{body}</launch>")
    with pytest.raises(BadInput, match=re.escape(cause)):
        read_launch_file(path, arguments, environment)


def test_compose_keeps_neo4j_private_and_uses_real_launch_arguments(environment):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all(port.startswith("127.0.0.1:") for port in services["neo4j"]["ports"])
    assert "${NEO4J_PASSWORD:?" in services["neo4j"]["environment"]["NEO4J_AUTH"]
    arguments = dict(word.split(":=") for word in services["robomem"]["command"] if ":=" in word)
    assert len(read_launch_file(LAUNCH_FILE, arguments, environment)) == 4


def test_compose_takes_the_hosts_ros_distro_discovery_and_time_zone():
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["robomem"]
    assert service["build"]["args"]["ROS_DISTRO"] == "${ROS_DISTRO:-jazzy}"
    assert "jazzy" not in (ROOT / "Dockerfile").read_text().partition("FROM")[2]
    passed_on = {name for name, value in service["environment"].items() if value is None}
    assert {"RMW_IMPLEMENTATION", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "TZ"} <= passed_on
