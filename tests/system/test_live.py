"""Runs `robomem live` with the real models, on a stream that is served on loopback."""

import json
import queue
import subprocess
import sys
import threading

import pytest

from robomem import Memory, Settings
from robomem.demo.setup import stage_recording
from robomem.records.observations import Sighting, Utterance
from tests.support.stream_server import as_transport_stream, serving

pytestmark = [pytest.mark.system, pytest.mark.models]

PATIENCE_S = 180


def test_it_comes_to_know_who_is_there_and_answers_while_it_runs(tmp_path):
    stream = as_transport_stream(stage_recording(Settings.from_environment()))
    command = [sys.executable, "-m", "robomem", "live", "--json", "--memory", tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with serving([stream]) as url, subprocess.Popen([*command, url], **pipes) as live:
        lines = queue.Queue()
        threading.Thread(target=lambda: [*map(lines.put, live.stdout), lines.put("")]).start()

        def wait_for(is_wanted):
            while not is_wanted(line := json.loads(lines.get(timeout=PATIENCE_S))):
                pass
            return line

        try:
            known = wait_for(lambda line: line.get("kind") == "person_recognised")
            assert known["entity"]["name"] in ("Ana", "Anna")
            wait_for(lambda line: line.get("kind") == "fact_learnt" and "tea" in line["text"])
            live.stdin.write(f"What does {known['entity']['name']} drink?\n")
            assert "green tea" in wait_for(lambda line: "status" in line)["answer"]
            live.stdin.write("quit\n")
            assert live.wait(PATIENCE_S) == 0
        finally:
            live.kill()
    with Memory.open(tmp_path) as memory:
        assert memory.store.select(Sighting)
        assert any("second floor" in said.text for said in memory.store.select(Utterance))
