"""The four nodes, live over ROS: CPU, memory, disk, and how soon things can be asked about.

Usage: python benchmarks/live.py [--minutes 30] [--models default|permissive] [--out FILE]

It needs `scripts/setup_ros.sh --for-tests`, and runs on a private network. Captions are off.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path

import live_figures
from live_figures import NODES

ROOT = Path(__file__).resolve().parent.parent


class AtLeast(float):
    """A lower limit. A plain number is an upper one."""


#: A title, the figure's keys, and its limits with the default and the permissive models.
TARGETS = [
    ("CPU, cores", ("cores",), 1.0, None),
    ("  required: sensing, storing, answering", ("required_cores",), 0.5, None),
    ("  background", ("background_cores",), None, None),
    ("Summed PSS at its peak, MB", ("pss_peak_mb",), 2500, None),
    ("  mean", ("pss_mb",), None, None),
    ("  slope over the last two thirds, MB an hour", ("pss_mb_an_hour",), None, None),
    ("  growth in that time, share", ("pss_growth_share",), 0.05, None),
    ("Large objects scripted", ("objects", "scripted"), None, None),
    ("  answerable within 1 s, share", ("objects", "within_1_s_share"), AtLeast(0.9), None),
    ("  known in the end, share", ("objects_in_the_end_share",), AtLeast(0.97), None),
    ("  not answerable within 12 s", ("objects", "never_answerable"), None, None),
    ("  the others' p50 s", ("objects", "p50_s"), None, None),
    ("  the others' p95 s", ("objects", "p95_s"), None, 5.0),
    ("Thing outside COCO listed, p50 s", ("outside_coco", "p50_s"), 30.0, None),
    ("  found", ("outside_coco", "found"), None, None),
    ("Sentence answerable, p95 s", ("sentences", "p95_s"), 2.0, None),
    ("  p50 s", ("sentences", "p50_s"), None, None),
    ("  scripted", ("sentences", "scripted"), None, None),
    ("  dropped", ("sentences", "never_answerable"), 0, 0),
    ("Disk growth, MB an hour", ("disk_mb_an_hour",), None, None),
    ("Duplicate entities an hour", ("duplicates_an_hour",), None, None),
]
#: The memory node's gauges, and what waits in each.
QUEUES = {
    "backlog": "percepts",
    "jobs": "facts and image vectors",
    "new_view_scans": "scans of new views",
    "scans": "scans of any keyframe",
    "second_hearings": "second hearings",
}
_SAMPLE_PERIOD_S = 5.0
_INSIDE = "ROBOMEM_LIVE_BENCHMARK"
_ENTER = """
stand_in=$ROBOMEM_WORKSPACE/stand-ins/tf2/install/local_setup.bash
[[ ! -f $stand_in ]] || source "$stand_in"
exec "$ROBOMEM_PYTHON" "$@"
"""


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def pss_mb(pid):
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6


def disk_mb(folder):
    """The memory's size by part. The database's log has a fixed size, and is left out."""
    parts = dict.fromkeys(("database", "reserve", "evidence", "waiting sound"), 0.0)
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if path.parent != folder:
                part = "waiting sound" if path.parent.name == "waiting" else "evidence"
            else:
                part = {".sqlite": "database", ".reserve": "reserve"}.get(path.suffix)
            with suppress(FileNotFoundError, KeyError):
                parts[part] += path.stat().st_size / 1e6
    return parts


def sample_resources(samples, pids, folder, gauges, now_s, until_s):
    """Runs on a thread of its own, and ends early if a node does."""
    with suppress(OSError):
        while not samples or samples[-1]["time_s"] < until_s:
            time.sleep(max(min(len(samples) * _SAMPLE_PERIOD_S, until_s) - now_s(), 0))
            background_ms = {node: gauges(node).get("background_cpu_ms", 0) for node in NODES}
            sample = {
                "time_s": now_s(),
                "cpu_s": {node: cpu_s(pids[node]) for node in NODES},
                "background_s": {node: ms / 1000 for node, ms in background_ms.items()},
                "pss_mb": {node: pss_mb(pids[node]) for node in NODES},
                "backlog": {queue: gauges("memory").get(queue, 0) for queue in QUEUES},
                "disk_mb": disk_mb(folder),
            }
            samples.append(sample)


def node_environment(folder):
    private = ("NEO4J_", "ROBOMEM_LLM_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(private)}
    environment.setdefault("ROBOMEM_MODELS", str(ROOT / "build" / "test-models"))
    spool = str(folder / "spool")
    return environment | {
        "ROBOMEM_CAPTIONS": "false",
        "ROBOMEM_FALL_BACK": "false",
        "ROBOMEM_SPOOL": spool,
    }


def measure(options, folder, result):
    """Fills `result` with as much as was measured, also when it raises."""
    import rclpy
    from live_corridor import Corridor, speech
    from live_questions import Questioner
    from rclpy.signals import SignalHandlerOptions

    from robomem.ros.demo.launcher import Launch
    from robomem.ros.demo.planner import Planner

    duration_s = 60 * options.minutes
    corridor, sentences = Corridor(duration_s), speech(duration_s)[1]
    result["speech_share"] = sum(each.end_s - each.start_s for each in sentences) / duration_s
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as stack:
        arguments = {"memory": str(folder / "memory"), "model_set": options.models}
        launch = Launch(arguments, folder / "nodes.log", node_environment(folder), only=NODES)
        planner = Planner(stack.enter_context(launch).check)
        large = [thing for thing in corridor.things if thing.is_large]
        questioner = Questioner(planner, large, sentences)
        planner.wait_until_ready(*NODES)
        planner.wait_until(questioner.is_connected, "the reasoner's services")
        command = [sys.executable, ROOT / "benchmarks" / "live_player.py", str(duration_s)]
        player = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        stack.callback(player.kill)
        if player.stdout.readline() != "ready\n":
            raise RuntimeError("the player has not started")

        questioner.began_ns = time.time_ns() + 500_000_000
        print(questioner.began_ns, file=player.stdin, flush=True)
        watched = launch.pids, folder / "memory", planner.figures
        watching = (result["samples"], *watched, questioner.now_s, duration_s)
        sampler = threading.Thread(target=sample_resources, args=watching, daemon=True)
        sampler.start()
        stack.callback(note_questions, result, questioner, planner)
        print(f"Playing for {options.minutes:g} minutes", flush=True)

        def is_over():
            if player.poll():
                raise RuntimeError("the player has failed")
            questioner.ask_what_is_due()
            return questioner.is_done and not sampler.is_alive()

        planner.wait_until(is_over, "the last answers", duration_s + 120)
        entities, began_s = questioner.entities(), questioner.began_ns / 1e9
        result |= live_figures.duplicates(entities, corridor, sentences, began_s)
        result["player"] = json.loads(player.stdout.readline())


def note_questions(result, questioner, planner):
    from live_corridor import DATA

    for name in ("objects", "sentences"):
        asked = [each for each in getattr(questioner, name) if each.from_s <= questioner.now_s()]
        result[name] = live_figures.latencies(asked)
        result[name]["events"] = [
            {
                "time_s": each.from_s,
                "latency_s": each.latency_s,
                "what": each.about.label if name == "objects" else each.about.text,
            }
            for each in asked
        ]
    coco = (DATA / "coco_boxes" / "classes.txt").read_text().splitlines()
    waits_s = [wait_s for label, wait_s in questioner.listed.values() if label not in coco]
    median_s = statistics.median(waits_s) if waits_s else None
    result["outside_coco"] = {"found": len(waits_s), "p50_s": median_s}
    result["calls"] = dict(questioner.calls)
    result["counts"] = {node: planner.figures(node) for node in NODES}


def report(result):
    """Prints the table, and returns whether every target is met."""
    met = True
    for title, path, *targets in TARGETS:
        value, target = result, targets[result["models"] == "permissive"]
        for key in path:
            value = (value or {}).get(key)
        is_floor = isinstance(target, AtLeast)
        missed = target is not None and (
            value is None or (value < target if is_floor else value > target)
        )
        met &= not missed
        limit = "" if target is None else f"at {'least' if is_floor else 'most'} {target:g}"
        shown = "none" if value is None else f"{round(value, 2):g}"
        print(f"{title:46}{shown:>9}  {limit}{': MISSED' * missed}")
    for node, cores in result.get("required_cores_by_node", {}).items():
        background, pss = result["background_cores_by_node"][node], result["pss_mb_by_node"][node]
        print(f"{node:10}{cores:5.2f} cores required,{background:5.2f} background,{pss:6.0f} MB")
    for queue, waiting in result.get("backlog", {}).items():
        longest = result["longest_backlog"][queue]
        print(f"Waiting {QUEUES[queue]}: {waiting} at the end, {longest} at most")
    for part, growth_mb in result.get("disk_mb_an_hour_by_part", {}).items():
        print(f"Disk, {part}: {growth_mb:.0f} MB an hour")
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--models", choices=("default", "permissive"), default="default")
    parser.add_argument("--out", type=Path, help="write the figures and time series here, as JSON")
    parser.add_argument("--keep", action="store_true", help="keep the memory and the nodes' log")
    options = parser.parse_args()
    if not options.minutes >= 0.25:
        parser.error("--minutes must be at least 0.25")
    if not os.environ.get(_INSIDE):
        if not (ROOT / "build" / "ros" / "setup.bash").exists():
            parser.error("run scripts/setup_ros.sh --for-tests first")
        isolated = str(ROOT / "scripts" / "ros_isolated.sh")
        command = [isolated, "bash", "-c", _ENTER, "bash", __file__, *sys.argv[1:]]
        os.execve(isolated, command, {**os.environ, _INSIDE: "1"})

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="robomem-live-"))
    result = {"models": options.models, "minutes": options.minutes, "samples": []}
    try:
        measure(options, folder, result)
    except (Exception, KeyboardInterrupt):
        result["error"] = traceback.format_exc()
        print(result["error"], file=sys.stderr)
    if len(result["samples"]) > 1:
        result |= live_figures.resources(result["samples"])
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(result, indent=1))
    met = report(result)
    if options.keep or "error" in result:
        print(f"The memory and the nodes' log are in {folder}")
    else:
        shutil.rmtree(folder)
    if "error" in result or not met:
        sys.exit("The run broke off." if "error" in result else "A target is missed.")


if __name__ == "__main__":
    main()
