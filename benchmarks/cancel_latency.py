"""How long a `Reason` goal takes to end once it is cancelled, with real models at work.

    scripts/ros_isolated.sh sh -c '"$ROBOMEM_PYTHON" -m benchmarks.cancel_latency'

The reasoner runs in its own process. The time is the wall's, from the client's cancel request to
its having the result. Goals that were answered before the cancel arrived are counted apart.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from robomem_msgs.action import Reason

from robomem.app.memory import Memory
from robomem.ros.demo.planner import Planner

SCENARIO = Path(__file__).parent / "held_out" / "care_home"


def measure(planner, questions, at_once):
    """Seconds for each goal that was cancelled. One goal of each round is; the rest are load."""
    pauses, latencies_s = random.Random(0), []
    for number in range(len(questions)):
        goals = [Reason.Goal(question=questions[number - n]) for n in range(at_once)]
        handles = [planner.send(goal) for goal in goals]
        results = [handle.get_result_async() for handle in handles]
        planner.pass_time(pauses.uniform(0, 0.8))
        started = time.perf_counter()
        handles[-1].cancel_goal_async()
        if planner.outcome(results[-1]).result.error_code == Reason.Result.CANCELLED:
            latencies_s.append(time.perf_counter() - started)
        for result in results:
            planner.outcome(result)
    return latencies_s


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--at-once", type=int, nargs="+", default=[1, 4])
    arguments = parser.parse_args()
    lines = (SCENARIO / "questions.jsonl").read_text().splitlines()[: arguments.rounds]
    questions = [json.loads(line)["question"] for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        with Memory.open(folder) as memory:
            memory.ingest(SCENARIO / "observations.jsonl", wait=False)
        command = ["-m", "robomem.ros", "reasoner", "--ros-args", "-p", f"memory:={folder}"]
        reasoner = subprocess.Popen([sys.executable, *command])

        def check():
            if reasoner.poll() is not None:
                sys.exit("the reasoner ended")

        rclpy.init()
        try:
            planner = Planner(check)
            for at_once in arguments.at_once:
                times_ms = 1000 * np.array(measure(planner, questions, at_once) or [np.nan])
                print(
                    f"{at_once} at once: {np.isfinite(times_ms).sum()} of {len(questions)} were"
                    f" cancelled in flight; median {np.median(times_ms):.0f} ms,"
                    f" p95 {np.percentile(times_ms, 95):.0f} ms, worst {times_ms.max():.0f} ms;"
                    f" load average {os.getloadavg()[0]:.1f}"
                )
        finally:
            reasoner.terminate()
            reasoner.wait()
            rclpy.shutdown()


if __name__ == "__main__":
    main()
