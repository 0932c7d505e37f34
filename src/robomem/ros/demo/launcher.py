"""Starts and stops the nodes of the installed launch file."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from robomem.records.errors import RobomemError
from robomem.ros.demo.launch_reader import NodeCommand, package_prefix, read_launch_file

_LAUNCH_FILE = "robomem.launch.xml"
_STOP_TIMEOUT_S = 70


class Launch:
    """Runs the nodes, with `ros2 launch` if it is installed. Their output goes to `log`.

    `only` selects which nodes to start. `ros2 launch` cannot do that, and is then not used.
    """

    def __init__(
        self,
        arguments: Mapping[str, str],
        log: Path,
        environment: Mapping[str, str] = os.environ,
        only: Collection[str] | None = None,
    ) -> None:
        self.log = log
        if only is None and shutil.which("ros2"):
            command = ["ros2", "launch", "--noninteractive", "robomem", _LAUNCH_FILE]
            command += [f"{name}:={value}" for name, value in arguments.items()]
            nodes = [NodeCommand("ros2 launch", command, dict(environment))]
        else:
            path = package_prefix("robomem", environment) / "share/robomem/launch" / _LAUNCH_FILE
            nodes = read_launch_file(path, arguments, environment)
        with log.open("ab") as output:
            self._processes = {
                node.name: subprocess.Popen(
                    node.command,
                    env=node.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
                for node in nodes
                if only is None or node.name in only
            }

    def __enter__(self) -> Launch:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pids(self) -> dict[str, int]:
        return {name: process.pid for name, process in self._processes.items()}

    def check(self) -> None:
        """Raise if a node has ended."""
        ended = [name for name, process in self._processes.items() if process.poll() is not None]
        # `ros2 launch` keeps running when a node dies, so look for the death in its log.
        if "ros2 launch" in self._processes and b"process has died" in self.log.read_bytes():
            ended.append("a node")
        if ended:
            ending = self.log.read_text(errors="replace")[-2000:]
            raise RobomemError(f"{ended[0]} has ended; {self.log} says:\n{ending}")

    def stop(self) -> dict[str, int]:
        """Stop as Ctrl-C does, and return each process's exit status."""
        for process in self._processes.values():
            process.send_signal(signal.SIGINT)
        for process in self._processes.values():
            try:
                process.wait(_STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                process.kill()
        return {name: process.wait() for name, process in self._processes.items()}
