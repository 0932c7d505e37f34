"""The sound that waits for a second hearing, and what follows from hearing it."""

import os
import time

import pytest
from msgspec.structs import replace

from robomem import Memory, Settings
from robomem.app.ingestion.recorder import Recorder
from robomem.app.second_hearing import SecondHearingJob
from robomem.memory import job_kinds
from robomem.perception.hearing.clips import encode_wav
from robomem.perception.hearing.transcription import Wording
from robomem.records.observations import Utterance
from robomem.store import waiting_sound
from tests.support.hearing import say
from tests.support.memories import at
from tests.support.percepts import speech

pytestmark = pytest.mark.usefixtures("no_weights", "no_learning")

WAV = encode_wav(say("low", 3))
FIRST, SECOND = "My name is Marta, and I keep peas.", "My name is Martha, and I keep bees."


class Ear:
    """Stands in for the larger model. `meanwhile` happens while it listens."""

    def __init__(self):
        self.contexts = []
        self.meanwhile = lambda: None

    def hear(self, samples, first, context):
        self.contexts.append(context)
        self.meanwhile()
        return Wording(SECOND, None, "en")


@pytest.fixture
def ear(monkeypatch):
    ear = Ear()
    monkeypatch.setattr(SecondHearingJob, "_hearing", lambda _: ear)
    return ear


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "memory", Settings(vocabulary="Roomba")) as memory:
        yield memory


def record(memory, who="marta", seconds=0, text=FIRST, sound_wav=WAV, is_live=False):
    recorder = Recorder(memory.write_path, "talk", is_live=is_live)
    recorder.add(replace(speech(who, seconds, text), language="en", sound_wav=sound_wav))
    recorder.finish()
    return next(iter(memory.store.select(Utterance, newest_first=True)), None)


def waiting(memory):
    return list(memory.store.folder.glob("evidence/waiting/*"))


def hear_again(memory):
    memory.write_path.jobs.run_all([job_kinds.SECOND_HEARING])


def test_words_names_and_facts_follow_and_the_sound_goes(memory, ear):
    record(memory, "piet", -300, "My name is Piet.", sound_wav=None)
    said, jobs = record(memory), memory.store.jobs
    jobs.finish(jobs.due(job_kinds.FACTS, 9))
    assert [path.read_bytes() for path in waiting(memory)] == [WAV]
    hear_again(memory)
    assert memory.search("bees")[0].text == SECOND
    assert memory.store.entity_index.name(said.speaker_id) == "Martha"
    assert [job.record_id for job in jobs.due(job_kinds.FACTS, 9)] == [said.id]
    assert ear.contexts == [(["Roomba", "Piet"], ["en"], [])]
    assert not waiting(memory)


def test_a_users_correction_is_never_overwritten(memory, ear):
    said = record(memory)
    ear.meanwhile = lambda: memory.mend(said.id, text="I keep geese.")
    hear_again(memory)
    assert memory.store.get(said.id).text == "I keep geese."
    assert not waiting(memory)


@pytest.mark.parametrize("while_listening", [False, True])
def test_forgetting_anyone_deletes_all_waiting_sound(memory, ear, while_listening):
    record(memory, "piet", -300, "My name is Piet.")
    memory.write_path.jobs.run_some([job_kinds.FACTS])
    memory.store.jobs.finish(memory.store.jobs.due(job_kinds.SECOND_HEARING, 9))
    said = record(memory)  # The first hearing may have missed Piet's name in this.
    if while_listening:
        ear.meanwhile = lambda: memory.forget("Piet")
    else:
        memory.forget("Piet")
        assert not waiting(memory)
    hear_again(memory)
    assert memory.store.get(said.id).text == FIRST
    assert not waiting(memory)


def test_erasing_a_span_deletes_its_sound(memory):
    record(memory)
    memory.forget_between(at(-5), at(5))
    assert not waiting(memory)


def test_no_sound_waits_from_a_pause_or_a_private_place(memory):
    memory.pause()
    assert record(memory, is_live=True) is None
    memory.resume()
    record(memory, "marta", 10, "This is the bathroom.", sound_wav=None)
    memory.set_private("bathroom")
    assert record(memory, "marta", 20).text == "This is the bathroom."
    assert not waiting(memory)


def test_a_stranger_leaves_no_sound_when_only_the_enrolled_are_known(tmp_path):
    with Memory.open(tmp_path, Settings(enrolled_only=True)) as memory:
        assert record(memory).text == FIRST
        assert not waiting(memory)


def test_waiting_sound_is_in_no_export_or_backup(memory, tmp_path):
    record(memory)
    memory.backup(tmp_path / "copy")
    assert not list((tmp_path / "copy").glob("evidence/waiting/*"))
    assert all(len(line.get("data", "")) < len(WAV) for line in memory.export())


def test_the_disk_budget_takes_the_sound_first(memory):
    said = record(memory)
    memory.consolidate(budget_mb=(memory.store.space.size() - 1) / 10**6)
    assert not waiting(memory)
    assert memory.store.get(said.id)


def test_sound_expires_and_is_bounded(memory, monkeypatch, caplog):
    monkeypatch.setattr(waiting_sound, "MAX_BYTES", len(WAV))
    record(memory)
    record(memory, seconds=10)
    (path,) = waiting(memory)
    assert "too much speech waits" in caplog.text
    os.utime(path, (0, time.time() - waiting_sound.MAX_AGE_S - 1))
    memory.consolidate()
    assert not waiting(memory)
