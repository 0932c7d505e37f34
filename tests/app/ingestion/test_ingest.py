import pytest

from robomem import Memory, Settings
from robomem.app.ingestion import ingest
from robomem.models import thresholds
from robomem.records.episodes import Recording
from robomem.records.observations import Sighting, Utterance
from tests.support.memories import at
from tests.support.percepts import THRESHOLDS, face, looks, speech, view

PERCEPTS = [view(t, faces=[face("ana", t)]) for t in looks(0, 10)] + [speech("bo", 5)]


class Reel:
    """A source whose signals are percepts already."""

    name, own_start_ns, duration_s, warnings, inputs = "reel", None, 600.0, (), ()

    def __init__(self, digest="reel", stop_after=None):
        self.digest, self._stop_after = digest, stop_after

    def signals(self, start_ns):
        yield from PERCEPTS[: self._stop_after]
        if self._stop_after:
            raise KeyboardInterrupt


@pytest.fixture
def memory(tmp_path, monkeypatch, no_weights):
    monkeypatch.setattr(thresholds, "thresholds_for", lambda _: THRESHOLDS)
    monkeypatch.setattr(ingest.Perceiver, "take", lambda _, percept: [percept])
    with Memory.open(tmp_path, Settings()) as opened:
        yield opened


def test_an_interrupted_ingest_starts_again_and_leaves_no_seam(memory):
    with pytest.raises(KeyboardInterrupt):
        ingest.ingest_source(memory.write_path, Reel(stop_after=9), "reel", at(), False)
    asked = memory.where("person")
    assert ingest.ingest_source(memory.write_path, Reel(), "reel", at(), False).people == 2
    assert memory.store.get(asked.answer_id)
    assert [(seen.time, seen.end) for seen in memory.store.select(Sighting)] == [(at(0), at(9.5))]


def test_an_interrupted_ingest_goes_on_where_it_stopped_once_a_user_has_built_on_it(memory):
    with pytest.raises(KeyboardInterrupt):
        ingest.ingest_source(memory.write_path, Reel(stop_after=9), "reel", at(), False)
    memory.rename(memory.entities("person")[0].id, "Ana")
    assert not ingest.ingest_source(memory.write_path, Reel(), "reel", at(), False).already_ingested
    before, after = memory.store.select(Sighting)
    assert (before.time, before.end, after.time, after.end) == (at(0), at(4), at(4.5), at(9.5))
    assert memory.store.entity_index.name(after.entity_id) == "Ana"
    assert len(memory.store.select(Utterance)) == 1


def test_files_without_a_time_follow_one_another(memory):
    for digest in "ab":
        ingest.ingest_source(memory.write_path, Reel(digest), digest, None, False)
    first, second = memory.store.select(Recording)
    assert first.end < second.time


def test_ingesting_again_clears_the_files_that_a_kill_left_at_the_very_end(memory):
    ingest.ingest_source(memory.write_path, Reel(), "reel", at(), False)
    kept = set(memory.store.folder.glob("evidence/*/*"))
    stray = min(kept).with_stem("0" * 32)
    stray.write_bytes(b"a crop that a better one replaced")
    assert ingest.ingest_source(memory.write_path, Reel(), "reel", at(), False).already_ingested
    assert set(memory.store.folder.glob("evidence/*/*")) == kept
