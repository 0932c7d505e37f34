"""A memory on a real small file system, which it fills itself or finds filled.

Each test runs again in a mount namespace of its own, with a tmpfs in place of its folder.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.app.live.percept_spool import PerceptSpool
from robomem.app.live.queues import OverflowQueue
from robomem.records.episodes import Evidence
from robomem.records.errors import StoreFailure
from robomem.records.observations import Utterance
from robomem.store.integrity import check
from tests.support.guarded import found_in, ingest_lines, said
from tests.support.percepts import speech, view

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("no_learning")]

ROOT = Path(__file__).resolve().parents[2]
MB = 10**6
_INSIDE = "ROBOMEM_TEST_SMALL_DISK"
_COMMAND = """
import sys
from types import SimpleNamespace
from robomem.app.background.jobs import Jobs
from robomem.app.models import Models
from robomem.cli.main import main
from tests.support.memories import BagOfWords
Models.get = lambda _, role: BagOfWords() if role == "text" else None
Jobs.learner = SimpleNamespace(learn=lambda _: [], reconsider=lambda _: None)
sys.exit(main())
"""


def on_a_small_disk(test):
    @functools.wraps(test)
    def run(**fixtures):
        if os.environ.get(_INSIDE):
            test(**fixtures)
            return
        folder = fixtures["tmp_path"]
        mount = 'mount -t tmpfs -o size=16m disk "$0" && exec "$@"'
        prefix = ["env", "unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
        if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode:
            pytest.skip("this user may not mount a file system in a namespace")
        options = ["-q", "--capture=sys", "-p", "no:cacheprovider", f"--basetemp={folder}/t"]
        done = subprocess.run(
            [*prefix, sys.executable, "-m", "pytest", *options, f"{__file__}::{test.__name__}"],
            cwd=ROOT,
            env={**os.environ, _INSIDE: "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr

    return run


def in_a_new_process(folder, *arguments, status=0):
    command = [sys.executable, "-c", _COMMAND, *map(str, arguments), "--memory", folder, "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def fill_up(folder):
    with suppress(OSError), (folder / "ballast").open("ab", buffering=0) as file:
        while file.write(bytes(4096)):
            pass
    assert free(folder) == 0


def free(folder):
    return shutil.disk_usage(folder).free


def picture(number):
    """A view of a new scene, whose keyframe takes about 200 kB."""
    noise = np.random.default_rng(number).integers(0, 256, (480, 640, 3), np.uint8)
    return view(100 * number, scene=str(number), rgb=noise)


def keyframes(memory):
    return [each.id for each in memory.store.select(Evidence) if each.kind == "keyframe"]


def talk(count, first=0):
    speakers = ("Ana", "Zelmira", "Bo")
    words = {"Ana": "Parcel {} has come.", "Zelmira": "Warthogs ran {} m.", "Bo": "Bus {} is late."}
    return [
        said(900 * n, speakers[n % 3], words[speakers[n % 3]].format(n))
        for n in range(first, first + count)
    ]


@on_a_small_disk
def test_a_recording_drops_keyframes_and_keeps_its_words(open_memory, tmp_path, caplog):
    memory = open_memory()
    recorder, least_free = Recorder(memory.write_path, "live"), free(tmp_path)
    for number in range(100):
        recorder.add(picture(number))
        recorder.add(speech("bo", 100 * number, f"Number {number}."))
        if number == 0:
            pinned = memory.pin(keyframes(memory)[0]).target_id
        least_free = min(least_free, free(tmp_path))
    recorder.finish()
    assert least_free > 0.4 * MB
    assert "dropped" in caplog.text and "keyframes" in caplog.text
    assert pinned in keyframes(memory) and 10 < len(keyframes(memory)) < 80
    assert [u.text for u in memory.store.select(Utterance)] == [f"Number {n}." for n in range(100)]
    assert memory.check().damage == ()


@on_a_small_disk
def test_words_stop_the_recording_until_there_is_room(open_memory, robomem, tmp_path):
    (tmp_path / "ballast").write_bytes(bytes(7 * MB))
    other = open_memory("other")
    other.remember("The gate squeaks.", wait=False)
    (tmp_path / "export.jsonl").write_text(robomem("export", memory="other").out)
    other.close()
    shutil.rmtree(tmp_path / "other")

    memory, stored = open_memory(), 0
    with pytest.raises(StoreFailure, match="recording has stopped"):
        while True:
            stored += ingest_lines(memory, *talk(30, stored)).utterances
    assert free(tmp_path) > MB
    with (tmp_path / "ballast").open("ab") as file:
        file.write(bytes(free(tmp_path) - MB // 2))
    commands = [
        ["remember", "The tap drips."],
        ["import", tmp_path / "export.jsonl"],
        ["ingest", tmp_path / "log.jsonl"],
    ]
    for command in commands:
        assert "recording has stopped" in robomem(*command, status=1).err
    recorder, percept = Recorder(memory.write_path, "live"), speech("cy", 10**7, "Is anyone in?")
    with pytest.raises(StoreFailure, match="recording has stopped"):
        recorder.add(percept)
    robomem("consolidate")
    assert len(memory.store.select(Utterance)) == stored > 100

    (tmp_path / "ballast").unlink()
    for command in commands:
        robomem(*command)
    recorder.add(percept)
    assert len(memory.store.select(Utterance)) == stored + 31
    assert memory.check().damage == ()


@on_a_small_disk
def test_an_import_that_does_not_fit_leaves_nothing(open_memory, robomem, tmp_path):
    other = open_memory("other")
    recorder = Recorder(other.write_path, "live")
    for number in range(18):
        recorder.add(picture(number))
    (tmp_path / "export.jsonl").write_text(robomem("export", memory="other").out)
    other.close()
    shutil.rmtree(tmp_path / "other")
    assert "full" in robomem("import", tmp_path / "export.jsonl", status=1).err
    assert check(tmp_path / "memory").records == 0
    assert not list((tmp_path / "memory").rglob("*.jpg"))


@on_a_small_disk
def test_pause_forget_and_consolidate_work_on_a_disk_that_others_filled(open_memory, tmp_path):
    memory = open_memory()
    ingest_lines(memory, *talk(900))
    memory.learn()
    recorder = Recorder(memory.write_path, "live")
    for number in range(3):
        recorder.add(picture(10_000 + number))
    recorder.finish()
    memory.close()
    folder = memory.store.folder

    def run(*arguments):
        fill_up(tmp_path)
        return in_a_new_process(folder, *arguments)

    assert json.loads(run("pause").stdout)["paused"]
    assert found_in(folder, [b"warthog", b"zelmira"])
    run("forget", "Zelmira", "--yes")
    assert found_in(folder, [b"warthog", b"zelmira"]) == []
    done = run("consolidate")
    assert json.loads(done.stdout)["dropped"] == {"keyframe": 3}
    assert "dropped 3 keyframes" in done.stderr
    assert run("export").stdout.count('"type":"utterance"') == 600
    size = json.loads(done.stdout)["bytes_after"]
    assert json.loads(run("consolidate", "--budget-mb", 0.6 * size / MB).stdout)["within_budget"]
    run("forget", "--until", "2026-03-03", "--yes")
    assert not json.loads(run("resume").stdout)["paused"]
    assert check(folder).damage == ()


@on_a_small_disk
def test_the_spools_leave_room(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for spool in (OverflowQueue(in_memory=0), PerceptSpool(tmp_path / "spool" / "hearing")):
        for _ in range(200):
            spool.put(bytes(100_000))
        assert 0 < spool.dropped < 60
        assert free(tmp_path) > 0.4 * MB
        while isinstance(spool, OverflowQueue) and spool.take():
            pass


@on_a_small_disk
def test_forget_drops_keyframes_if_the_reserve_is_too_small(open_memory, tmp_path):
    memory = open_memory()
    ingest_lines(memory, *talk(600))
    recorder = Recorder(memory.write_path, "live")
    for number in range(25):
        recorder.add(picture(10_000 + number))
    recorder.finish()
    memory.close()
    folder = memory.store.folder
    os.truncate(folder / "memory.reserve", MB // 2)  # as when a roomy disk fills all at once
    fill_up(tmp_path)
    assert "keyframes" in in_a_new_process(folder, "forget", "Zelmira", "--yes").stderr
    assert found_in(folder, [b"warthog", b"zelmira"]) == []
    summary = check(folder)
    assert summary.damage == () and 5 < summary.files < 25
