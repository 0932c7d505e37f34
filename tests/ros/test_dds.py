from pathlib import Path
from xml.etree import ElementTree

import pytest

from robomem.records.errors import BadInput
from robomem.ros.dds import profile_variables, uses_discovery_server

SHIPPED = Path(__file__).resolve().parents[2] / "launch/fastdds.xml"
OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("distro", "name"), [("humble", OLD), ("jazzy", OLD), ("kilted", NEW)])
def test_our_profile_is_named_as_the_distribution_expects(distro, name):
    assert profile_variables({"ROS_DISTRO": distro}, SHIPPED) == {name: str(SHIPPED)}


@pytest.mark.parametrize("name", [OLD, NEW, "FASTDDS_BUILTIN_TRANSPORTS"])
def test_a_users_variable_keeps_our_profile_out(name):
    assert profile_variables({"ROS_DISTRO": "jazzy", name: "theirs"}, SHIPPED) == {}


def test_a_profile_in_the_working_directory_keeps_ours_out():
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert profile_variables({"ROS_DISTRO": "jazzy"}, SHIPPED) == {}


def test_the_launch_argument_comes_first_and_must_be_a_file():
    shell = {"ROS_DISTRO": "kilted", OLD: "theirs", "ROBOMEM_DDS_PROFILE": "chosen.xml"}
    with pytest.raises(BadInput, match=r"chosen\.xml is not a file"):
        profile_variables(shell, SHIPPED)
    Path("chosen.xml").touch()
    assert profile_variables(shell, SHIPPED) == {OLD: "chosen.xml", NEW: "chosen.xml"}


def test_our_profile_opens_no_network_transport_and_removes_none():
    """On Humble, a UDP transport of ours would reach the network despite ROS_LOCALHOST_ONLY."""
    profile = ElementTree.parse(SHIPPED)
    assert [each.text for each in profile.iterfind(".//{*}type")] == ["SHM"]
    assert profile.findtext(".//{*}useBuiltinTransports") == "true"


@pytest.mark.parametrize(
    ("protocol", "expected"), [("CLIENT", True), ("SUPER_CLIENT", False), ("SIMPLE", False)]
)
def test_a_discovery_server_is_found_in_a_profile(protocol, expected):
    Path("mine.xml").write_text(f"<discoveryProtocol> {protocol} </discoveryProtocol>")
    assert uses_discovery_server({OLD: "mine.xml"}) == expected


def test_a_discovery_server_is_found_in_the_environment():
    assert uses_discovery_server({"ROS_DISCOVERY_SERVER": "127.0.0.1:11811;"})
    assert not uses_discovery_server({"ROS_DISCOVERY_SERVER": "", OLD: "missing.xml"})
