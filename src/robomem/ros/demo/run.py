"""Runs the demo: starts the nodes, plays the recording, asks, and prints the answers."""

import os
import shlex
import tempfile
from pathlib import Path

import rclpy
from msgspec.structs import asdict
from rclpy.signals import SignalHandlerOptions
from robomem_msgs.action import Reason

from robomem.app.settings import Settings, variable_for
from robomem.demo.recording import QUESTIONS, DemoQuestion
from robomem.demo.setup import DEADLINE_S, demo_settings, stage_recording
from robomem.records.times import from_ns
from robomem.ros.conversions.geometry import duration_message, nanoseconds
from robomem.ros.demo.launcher import Launch
from robomem.ros.demo.planner import Planner
from robomem.ros.demo.player import Player
from robomem.sources.observation_log import ObservationLog
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions


def run_demo(parent: Path) -> bool:
    """Run the demo in a new folder under `parent`, and return whether every answer was right."""
    recording = stage_recording(Settings.from_environment())
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent)).resolve()
    memory = str(folder / "memory")
    print("This recording is staged, from still photos and synthetic voices.")
    print(f"Starting the four nodes; they log to {folder / 'nodes.log'}", flush=True)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with Launch({"memory": memory}, folder / "nodes.log", demo_environment()) as launch:
            planner = Planner(launch.check)
            play_and_wait(planner, recording)
            right = [_ask(planner, question) for question in QUESTIONS]
    finally:
        rclpy.shutdown()
    print(f"\n{sum(right)} of {len(right)} answers are right. To ask more:")
    print(f'  .venv/bin/robomem ask --memory {shlex.quote(memory)} "Who is Ana?"')
    return all(right)


def demo_environment() -> dict[str, str]:
    """Return the nodes' environment, without the user's Neo4j server and LLM endpoint."""
    private = ("NEO4J_", "ROBOMEM_LLM_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(private)}
    usual = Settings()
    for name, value in asdict(demo_settings(usual)).items():
        if value != getattr(usual, name):
            environment[variable_for(name)] = str(value)
    return environment


def play_and_wait(planner: Planner, recording: Path) -> None:
    """Play a recording to the four nodes, and return once they have remembered it."""
    source = open_source(recording, SourceOptions())
    assert not isinstance(source, ObservationLog)
    player = Player(planner)
    planner.wait_until_ready("vision", "hearing", "memory", "reasoner")
    print(f"Playing {source.duration_s:.0f} s onto the topics image and audio", flush=True)
    player.play(source.signals(0))
    if player.waited_s >= 1:
        print(f"Playing paused for {player.waited_s:.0f} s in all, for vision to keep up")
    print("Waiting for the memory's background jobs", flush=True)
    planner.wait_until_remembered()


def is_right(question: DemoQuestion, result: Reason.Result) -> bool:
    return (
        (result.status, result.error_code) == (question.status, result.NONE)
        and all(word in result.answer.lower() for word in question.words)
        and bool(result.evidence or result.status == result.UNKNOWN)
    )


def _ask(planner: Planner, question: DemoQuestion) -> bool:
    result = planner.ask(Reason.Goal(question=question.text, deadline=duration_message(DEADLINE_S)))
    print(f"\nQ: {question.text}\nA: {result.error_msg or result.answer} [{result.status}]")
    for evidence in result.evidence:
        time = from_ns(nanoseconds(evidence.time)).astimezone()
        speaker = f" by {evidence.speaker}" if evidence.speaker else ""
        print(f"   {time:%H:%M:%S} {evidence.type}{speaker}: {evidence.text}")
    if not (right := is_right(question, result)):
        print(f"   WRONG: expected {' '.join((question.status, *question.words))}")
    return right
