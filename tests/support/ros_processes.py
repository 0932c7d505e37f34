"""For the checks in tests/ros/live: nodes in processes of their own, on stand-in models."""

import signal
import subprocess
import sys

import pytest

from robomem.store.store import Store
from tests.support.ros_live import Observer, ros_context


class Nodes:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}

    def start(self, kind, *arguments, name=None, host=None):
        """With `host`, the node takes itself to be on a computer of that name."""
        program = f"import socket; socket.gethostname = lambda: {host!r}; " if host else ""
        program += "import runpy; runpy.run_module('tests.support.ros_stand_ins', None, '__main__')"
        command = [sys.executable, "-c", program, kind, "--ros-args"]
        command += ["-p", f"memory:={self.folder}/memory", "-p", f"spool:={self.folder}/spool"]
        command += ["-r", f"__node:={name or kind}", *arguments]
        self.processes[name or kind] = subprocess.Popen(command)

    def end(self, name, how):
        process = self.processes.pop(name)
        process.send_signal(how)
        return process.wait(120)

    def check(self):
        assert [name for name, each in self.processes.items() if each.poll() is not None] == []

    def spooled(self):
        return list(self.folder.glob("spool/*/*/*.percept"))

    def stored(self, kind):
        store = Store(self.folder / "memory", create=False)
        try:
            return sorted(store.scan(kind), key=lambda record: record.time)
        finally:
            store.close()


@pytest.fixture
def nodes(tmp_path):
    nodes = Nodes(tmp_path)
    yield nodes
    for name in list(nodes.processes):
        nodes.end(name, signal.SIGKILL)


@pytest.fixture
def planner(nodes):
    with ros_context():
        planner = Observer(nodes.check)
        yield planner
        planner.destroy_node()
