"""Real kills, a real full disk, and forgetting beside a process that records."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from robomem.records.observations import Utterance
from robomem.store.integrity import check
from tests.support.guarded import found_in, ingest_lines, said

pytestmark = pytest.mark.system

ROOT = Path(__file__).resolve().parents[2]
_WRITER = """
import sys, threading
from robomem import Memory
from robomem.app.models import Models
from tests.support.memories import BagOfWords
Models.get = lambda *_: BagOfWords()
told = threading.Thread(target=sys.stdin.read)
told.start()
with Memory.open(sys.argv[1]) as memory:
    count = 0
    while told.is_alive():
        memory.remember(f"Note {count}.", speaker="Bo", wait=False)
        count += 1
        print(count, flush=True)
        told.join(0.005)
"""


def run(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.models
def test_kills_lose_nothing_and_ingesting_again_gives_the_same_memory():
    files, live = run(sys.executable, "benchmarks/kills.py", "--kills=6", "--live-kills=3")
    assert (files["kills"], live["kills"]) == (6, 3)
    assert files["records"]["fact"]
    for result in (files, live):
        assert (result["lost"], result["damaged"], result["different"]) == (0, 0, 0)


def test_a_full_disk_loses_nothing_and_recording_goes_on_once_there_is_room(tmp_path):
    mount = 'mount -t tmpfs -o size=8m disk "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    probe = subprocess.run(["env", *small_disk, "true"], capture_output=True, check=False)
    prefix, how = ([], "limit") if probe.returncode else (small_disk, "disk")
    (report,) = run(*prefix, sys.executable, "-m", "tests.support.full_disk", tmp_path, how)
    (error,) = report["errors"]
    assert how == "limit" or "full" in error or "No space" in error
    assert report["read_while_full"] == report["acknowledged"] > 0
    assert report["texts"] == [f"Number {n}." for n in range(20)]
    assert report["damage"] == []


def test_forget_backup_and_check_work_beside_a_process_that_writes(open_memory, tmp_path):
    memory = open_memory()
    ingest_lines(memory, *(said(n, "Zelmira", f"Gnus moo {n} times.") for n in range(50)))
    command = [sys.executable, "-c", _WRITER, memory.store.folder]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        before = [int(writer.stdout.readline()) for _ in range(5)][-1]
        memory.forget("Zelmira")
        assert found_in(memory.store.folder, [b"gnus", b"zelmira"]) == []
        memory.backup(tmp_path / "copy")
        assert memory.check().damage == ()
        acknowledged = len(writer.communicate()[0].split()) + before
    assert writer.returncode == 0
    assert len(memory.store.select(Utterance)) >= acknowledged
    assert check(tmp_path / "copy").ok
    assert len(open_memory("copy").store.select(Utterance)) >= before
