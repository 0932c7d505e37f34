"""Memories on stand-in models, and a search of their bytes."""

import json
import subprocess
from contextlib import ExitStack

import pytest

from robomem import Memory, Settings
from robomem.app.ingestion import ingest
from robomem.models import thresholds
from robomem.store import privacy_rules
from tests.support.memories import at
from tests.support.percepts import THRESHOLDS


@pytest.fixture
def open_memory(tmp_path, no_weights, monkeypatch):
    monkeypatch.setattr(thresholds, "thresholds_for", lambda _: THRESHOLDS)
    monkeypatch.setattr(ingest.Perceiver, "take", lambda _, percept: [percept])
    monkeypatch.setenv("ROBOMEM_SPOOL", str(tmp_path / "spool"))
    with ExitStack() as stack:

        def opened(name="memory", **settings):
            chosen = Settings(robot=name, time_zone="UTC", **settings)
            return stack.enter_context(Memory.open(tmp_path / name, chosen))

        yield opened


def said(seconds, speaker, text, **more):
    return line(seconds, "utterance", speaker=speaker, text=text, **more)


def line(seconds, kind, **fields):
    return {"time": at(seconds).isoformat(), "type": kind, **fields}


def ingest_lines(memory, *lines):
    log = memory.store.folder.parent / "log.jsonl"
    log.write_text("\n".join(map(json.dumps, lines)))
    return memory.ingest(log, wait=False)


def pause(memory, start_s, end_s):
    """Pause and resume as if the clock had shown these times."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(privacy_rules, "now", lambda: at(start_s))
        memory.pause()
        patch.setattr(privacy_rules, "now", lambda: at(end_s))
        memory.resume()


def found_in(folder, secrets):
    """Another process reads the files, as closing one here would drop SQLite's locks on it."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    content = subprocess.run(["cat", *files], capture_output=True, check=True).stdout.lower()
    return [secret for secret in secrets if secret.lower() in content]
