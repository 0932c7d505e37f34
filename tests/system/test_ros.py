"""Each test runs one file of tests/ros/live in ROS's own Python, on a private network."""

import contextlib
import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from robomem.ros.demo.preparation import prepare
from tests.support import neo4j_server, ros

pytestmark = pytest.mark.system

#: Each file of checks, and the stand-in message packages that it needs.
WITHOUT_WEIGHTS = {
    "restarts": ("check_restarts.py", []),
    # One network each: after nodes were killed, a new context in the same process can stay deaf.
    **{
        name: (f"check_privacy.py::test_{name}", ["tf2", "vision"])
        for name in (
            "private_speech_goes_nowhere_whichever_node_restarts",
            "on_another_computer_speech_waits_for_the_rules",
            "no_private_view_is_shown_spooled_or_stored",
            "the_reasoner_keeps_nothing_in_a_private_place_and_ends_no_users_pause",
        )
    },
    "lifetime": ("check_lifetime.py", []),
    "cameras": ("check_cameras.py", ["tf2", "vision"]),
    "inputs": ("check_inputs.py", []),
    "video": ("check_video.py", ["foxglove"]),
    "discovery_server": ("check_networks.py::test_a_discovery_server", []),
    "audio_bytes": ("check_microphones.py", ["audio_bytes"]),
    "audio_arrays": ("check_microphones.py", ["audio_arrays"]),
    "hri": ("check_hri.py", ["hri", "tf2"]),
    "map": ("check_map.py", []),
    "nav2_goals": ("check_tasks.py::test_goals_become_tasks", ["nav2", "tf2"]),
    "goals_without_nav2_msgs": ("check_tasks.py::test_goals_become_tasks", ["tf2"]),
    "task_service": ("check_tasks.py::test_the_service_records_tasks_and_moves_things", ["tf2"]),
    "messages": ("check_messages.py", []),
    "searching": ("check_searching.py", []),
    "goals": ("check_goals.py", []),
    "behaviours": ("check_behaviours.py", ["nav2"]),
    "example_planner": ("check_example_planner.py", ["nav2"]),
}


@pytest.fixture(scope="module", autouse=True)
def workspace():
    ros.set_up()


@pytest.fixture(scope="module")
def models_at_hand():
    """The private network leads nowhere, so downloads come first."""
    prepare()


@pytest.fixture(scope="module")
def outcomes(request, workspace, tmp_path_factory):
    """The selected checks run side by side, since they mostly wait."""
    selected = {
        item.callspec.params["name"]
        for item in request.session.items
        if getattr(item, "function", None) is test_without_weights
    }
    # Where there can be no private networks, their domains keep them apart.
    domains = itertools.count(random.randrange(40, 90))
    with ThreadPoolExecutor(3) as pool:
        yield {
            name: pool.submit(
                ros.run_checks, checks, tmp_path_factory.mktemp("ros"), stand_ins, domain=domain
            )
            for (name, (checks, stand_ins)), domain in zip(
                WITHOUT_WEIGHTS.items(), domains, strict=False
            )
            if name in selected
        }


@pytest.mark.parametrize("name", WITHOUT_WEIGHTS)
def test_without_weights(name, outcomes):
    outcomes[name].result()


def test_large_data(tmp_path_factory):
    """Over TCP, Fast DDS 2.14 now and then leaves two processes apart, even bare rclpy ones.

    Nodes that override the transports fail every time.
    """
    checks = "check_networks.py::test_large_data"
    for _ in range(2):
        with contextlib.suppress(pytest.fail.Exception):
            ros.run_checks(checks, tmp_path_factory.mktemp("ros"))
            return
    ros.run_checks(checks, tmp_path_factory.mktemp("ros"))


@pytest.mark.models
def test_a_simulated_robot(models_at_hand, tmp_path):
    ros.run_checks("check_robot.py", tmp_path, stand_ins=["tf2"])


def run_with_neo4j(checks, folder):
    if reason := neo4j_server.why_unavailable():
        pytest.skip(reason)
    elsewhere = bool(os.environ.get("ROBOMEM_TEST_NEO4J_URI"))
    if not elsewhere:
        neo4j_server.fetch()
    ros.run_checks(checks, folder, shared_network=elsewhere)


def test_two_robots_share_neo4j(tmp_path):
    run_with_neo4j("check_two_robots.py", tmp_path)


@pytest.mark.models
def test_the_whole_path(models_at_hand, tmp_path):
    run_with_neo4j("check_whole_path.py", tmp_path)
