"""The ROS cases: a reasoner node, and a planner's client. The runner starts this in ROS's Python.

Usage: python -m benchmarks.interfaces.over_ros MEMORY ROWS OUT
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.interfaces import cases
from benchmarks.interfaces.timing import Case, measure
from robomem.ros.client import Client


def cases_for(client):
    def read(each, number):
        fields = {(a.ros_fields or [a.name])[0]: v for a, v in each.values(number).items()}
        response = client._call(each.operator.name, **fields)
        return getattr(getattr(response, "answer", None), "status", "")

    changes = {
        "remember": lambda: client.remember(cases.SENTENCE),
        "rename": lambda: client.name("marker", "pen"),
        "relabel": lambda: client.relabel("kettle", "teapot"),
        "pin": lambda: client.pin(cases.THING),
        "unpin": lambda: client.unpin(cases.THING),
        "action": lambda: client.action("fetch", cases.THING, True),
        "pause": client.pause,
        "resume": client.resume,
    }
    return [
        *(Case(each.row, lambda n, each=each: read(each, n)) for each in cases.reads()),
        Case("ask", lambda n: client.ask(cases.question(n)).status),
        *(Case(name, lambda _, f=change: f() and "", False) for name, change in changes.items()),
    ]


def main(folder, rows, out):
    command = ["-m", "robomem.ros", "reasoner", "--ros-args", "-p", f"memory:={folder}"]
    with subprocess.Popen([sys.executable, *command]) as reasoner:
        try:
            with Client(connect_s=120) as client:
                client.time_zone()
                wanted = [case for case in cases_for(client) if re.search(rows, case.row)]
                Path(out).write_text(json.dumps({case.row: measure(case) for case in wanted}))
        finally:
            reasoner.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
