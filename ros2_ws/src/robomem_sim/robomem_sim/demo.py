"""Runs sim.launch.xml headless to its end, and fails unless the robot reaches the moved object."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from robomem import Memory
from robomem.records.errors import BadInput, RobomemError
from robomem.ros.demo.launch_reader import NodeCommand, package_prefix, read_launch_file
from robomem_sim.map_scoring import remembered_rooms, room_ious
from robomem_sim.plot import draw_run
from robomem_sim.scoring import remembered_objects, score
from robomem_sim.truth import is_saved, load_truth, load_views

_STOP_TIMEOUT_S = 60


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/run_sim.sh", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--meshes", type=Path, help="a folder of scanned models")
    parser.add_argument("--folder", type=Path, help="a new folder for the run's files")
    arguments = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # The nodes are then stopped on any of these signals.
        signal.signal(number, signal.default_int_handler)
    try:
        folder = _new_folder(arguments.folder)
        print(f"Starting Gazebo and the nodes; they log to {folder / 'nodes.log'}", flush=True)
        _play(_nodes(arguments.seed, arguments.meshes, folder), folder)
        return 0 if _score_run(folder) else 1
    except RobomemError as error:
        print(f"robomem_sim: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 130


def _new_folder(folder: Path | None) -> Path:
    try:
        if folder is None:
            Path("build/sim").mkdir(parents=True, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix="run-", dir="build/sim")).resolve()
        folder.mkdir(parents=True)
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error
    return folder.resolve()


def _nodes(seed: int, meshes: Path | None, folder: Path) -> list[NodeCommand]:
    arguments = {"seed": str(seed), "folder": str(folder), "meshes": str(meshes or "")}
    # Only this package's bridge can pace Gazebo, so use it wherever Gazebo's bindings can be
    # imported.
    probe = [sys.executable, "-m", "robomem_sim.transport"]
    if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
        arguments |= {"bridge": "robomem_sim", "paced": "true"}
    # Simulated data must not reach a real robot's Neo4j server or LLM endpoint.
    private = ("NEO4J_", "ROBOMEM_LLM_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(private)}
    environment |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": folder.name}
    path = package_prefix("robomem", environment) / "share/robomem/launch/sim.launch.xml"
    return read_launch_file(path, arguments, environment)


def _play(nodes: list[NodeCommand], folder: Path) -> None:
    log = folder / "nodes.log"
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with log.open("ab") as output, log.open(errors="replace") as log_reader:
        try:
            for node in nodes:
                processes[node.name] = subprocess.Popen(
                    node.command,
                    env=node.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            while not is_saved(folder):
                time.sleep(0.5)
                for line in log_reader:
                    if "[stage]: " in line:
                        print(f"  {line.partition('[stage]: ')[2]}", end="", flush=True)
                for name, process in processes.items():
                    if process.poll() is not None:
                        ending = log.read_text(errors="replace")[-2000:]
                        raise RobomemError(f"{name} has ended; {log} says:\n{ending}")
        finally:
            _stop(list(processes.values()))


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    for process in processes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_TIMEOUT_S)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # `gz` may leave child processes.


def _score_run(folder: Path) -> bool:
    truth = load_truth(folder)
    with Memory.open(folder / "memory") as memory:
        remembered, rooms = remembered_objects(memory), remembered_rooms(memory)
    result = score(truth, remembered)
    draw_run(truth, remembered, rooms, load_views(folder), folder / "run.png")
    seen = len(result.in_view)
    print(
        f"Found {len(rooms)} rooms, which overlap the {len(truth.rooms)} true ones with a mean IoU "
        f"of {statistics.mean(room_ious(truth.rooms, rooms)):.2f}.\n"
        f"Remembered {seen - len(result.missed)} of {seen} objects that came into view, with "
        f"{len(result.duplicated)} duplicates, a median of "
        f"{statistics.median(result.errors_m or [float('nan')]):.2f} m from their true boxes.\n"
        f"The move was {'' if result.move_reported else 'not '}reported, and the removal was"
        f"{'' if result.removal_reported else ' not'}.\n"
        f"The robot ended {result.final_distance_m:.2f} m from the {truth.order}, facing "
        f"{abs(result.final_bearing_deg):.0f} degrees off it: "
        f"{'success' if result.arrived else 'FAILURE'}. See {folder / 'run.png'}"
    )
    return result.arrived


if __name__ == "__main__":
    sys.exit(main())
