"""How long a few commands take, from start to exit.

Usage: python benchmarks/startup.py [--memory DIR] [--runs N] [--out FILE]

Without --memory, it makes one of 2,000 entities and a few sentences. Each command runs once
untimed, so the figures are with Python's bytecode and the files cached.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from robomem import Memory

#: Each command's words, and its target in seconds. The last needs the largest model, the reader.
COMMANDS = {
    "--help": (["--help"], 0.5),
    "entities": (["entities"], 0.5),
    "where": (["where", "crate 7"], 0.5),
    "ask, where": (["ask", "Where is crate 7?"], 3),
    "ask, reading": (["ask", "Who brought the ladder?"], 3),
}
ENTITIES = 2000
SENTENCES = (
    "The crates on the top shelf are out of my reach.",
    "Carla brought the ladder this morning, so we can get at them.",
    "Good. I will start with the ones by the window.",
    "Mind the second step, it is loose.",
)


def make_memory(folder):
    start, log = datetime(2026, 3, 2, tzinfo=timezone.utc), folder / "log.jsonl"
    lines = (
        {"type": "sighting", "time": (start + timedelta(minutes=n)).isoformat()}
        | {"name": f"crate {n}", "label": "crate", "position": [n % 50, n // 50, 0]}
        for n in range(ENTITIES)
    )
    said = (
        {"type": "utterance", "time": (start + timedelta(minutes=n)).isoformat()}
        | {"speaker": ("Ana", "Bo")[n % 2], "text": text}
        for n, text in enumerate(SENTENCES)
    )
    log.write_text("\n".join(map(json.dumps, (*lines, *said))))
    with Memory.open(folder / "memory") as memory:
        memory.ingest(log, wait=False)
    return folder / "memory"


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(arguments, runs, target_s):
    command = [Path(sys.executable).with_name("robomem"), *arguments]
    caching = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    printed = subprocess.run(command, env=caching, check=True, capture_output=True).stdout
    walls, cpu_before = [], children_cpu_s()
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        walls.append(time.perf_counter() - started)
    return {
        "median_s": statistics.median(walls),
        "worst_s": max(walls),
        "cpu_s": (children_cpu_s() - cpu_before) / runs,
        "first_line": printed.decode().partition("\n")[0],
        "target_s": target_s,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--memory", type=Path, metavar="DIR")
    parser.add_argument("--runs", type=int, default=9, metavar="N")
    parser.add_argument("--quick", dest="runs", action="store_const", const=3, help="3 runs")
    parser.add_argument("--out", type=Path, metavar="FILE", help="for the figures, as JSON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        memory = arguments.memory or make_memory(Path(scratch))
        figures = {
            name: measure([*words, "--memory", memory], arguments.runs, target_s)
            for name, (words, target_s) in COMMANDS.items()
        }
    print(f"{'robomem':14}{'median':>9}{'worst':>9}{'CPU':>9}{'target':>9}")
    for name, figure in figures.items():
        seconds = (figure[key] for key in ("median_s", "worst_s", "cpu_s", "target_s"))
        verdict = "" if figure["median_s"] <= figure["target_s"] else "  missed"
        times = "".join(f"{s:7.2f} s" for s in seconds)
        print(f"{name:14}{times}{verdict}  {figure['first_line'][:50]}")
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
