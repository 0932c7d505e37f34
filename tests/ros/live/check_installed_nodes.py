"""The nodes of the workspace `ROBOMEM_TEST_WORKSPACE` start, in that workspace's own Python."""

import os
import shlex
import subprocess
from pathlib import Path

from robomem.ros.demo.launcher import Launch
from tests.support.ros_live import Observer, ros_context

NODES = ("vision", "hearing", "memory", "reasoner")


def sourced(workspace):
    script = f"source {shlex.quote(str(workspace))}/install/local_setup.bash && env -0"
    pairs = subprocess.check_output(["bash", "-c", script], text=True).split("\0")[:-1]
    return dict(pair.split("=", 1) for pair in pairs)


def test_the_nodes_start_and_stop(tmp_path):
    workspace = Path(os.environ["ROBOMEM_TEST_WORKSPACE"])
    arguments = {"autostart": "false", "memory": str(tmp_path / "memory")}
    with (
        ros_context(),
        Launch(arguments, tmp_path / "log", sourced(workspace), only=NODES) as launch,
    ):
        planner = Observer(launch.check)
        names = {f"robomem: /{node}" for node in NODES}
        planner.wait_until(lambda: names <= planner.diagnostics.keys(), "the nodes")
        for pid in launch.pids.values():
            python = Path(f"/proc/{pid}/cmdline").read_text().partition("\0")[0]
            assert python == str(workspace / ".robomem-venv/bin/python")
        planner.destroy_node()
        assert set(launch.stop().values()) == {0}, launch.log.read_text()
