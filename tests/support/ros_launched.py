"""Starts the launch file's nodes on stand-in models. As a program, it is one of those nodes."""

import os
import subprocess
import sys
from pathlib import Path

from robomem.ros.demo.launch_reader import read_launch_file

LAUNCH_FILE = Path(__file__).resolve().parents[2] / "launch/robomem.launch.xml"


def launch(nodes, kinds, variables=None, **arguments):
    """Add the processes to `nodes`, a `ros_processes.Nodes`, as NAMESPACE/KIND."""
    for node in read_launch_file(LAUNCH_FILE, arguments, os.environ | (variables or {})):
        if node.name in kinds:
            command = [sys.executable, "-m", __name__, node.name, *node.command[1:]]
            name = f"{arguments.get('namespace', '')}/{node.name}"
            nodes.processes[name] = subprocess.Popen(command, env=node.environment)


if __name__ == "__main__":
    from robomem.app.parts.reading import Reading
    from robomem.ros.__main__ import main
    from tests.support import ros_stand_ins

    ros_stand_ins.stand_in()
    ros_stand_ins.MODELS["reranker"] = None
    Reading.warm_up = lambda _: None
    sys.exit(main(sys.argv[1:]))
