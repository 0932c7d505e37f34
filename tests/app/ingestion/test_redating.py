"""Ingesting a file again with a start time moves its wrongly dated recording."""

from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from robomem import Memory, Settings
from robomem.app.ingestion import ingest as ingesting
from robomem.app.ingestion.ingest import ingest_source
from robomem.consolidation.summariser import Summariser
from robomem.memory import job_kinds
from robomem.models import thresholds
from robomem.records.entities import Entity, Sample
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.errors import BadInput
from robomem.records.facts import Fact, Source
from robomem.records.observations import Note, Sighting, Utterance, Visit
from robomem.records.summaries import Summary
from robomem.records.times import now, to_ns
from robomem.store.current_time import present
from tests.support.memories import at
from tests.support.percepts import THRESHOLDS, face, looks, ns, speech, view

DAY = timedelta(days=1)
SENSED = (Sighting, Utterance, Visit, Episode, Evidence, Sample, Entity)


class Clip:
    """An hour-long source whose signals are percepts already."""

    name, duration_s, warnings, inputs = "clip", 3600.0, (), ()

    def __init__(self, digest="clip", own_start=None, stops=False):
        self.digest, self._stops = digest, stops
        self.own_start_ns = own_start and to_ns(own_start)

    def signals(self, start_ns):
        offset_s = (start_ns - ns(0)) / 1e9
        for t in looks(0, 4):
            yield view(offset_s + t + 1, faces=[face("ana", t)], robot_xy=(0, 0))
        if self._stops:
            raise KeyboardInterrupt
        yield speech("bo", offset_s + 20, "The gate is open.")
        yield speech("cy", offset_s + 3000, "Good night.")


def ingest(memory, start=None, **clip):
    return ingest_source(memory.write_path, Clip(**clip), "clip", start, False)


def timeline(memory):
    """Return each sensed record's type, and its start and end in seconds."""
    return sorted(
        (r.type, *(round((time - at()).total_seconds(), 2) for time in (r.time, r.last_time)))
        for r in memory.store.scan(*SENSED)
    )


def tell(memory, fact_id, text, **more):
    heard = memory.store.select(Utterance)[0]
    fact = Fact(id=fact_id, time=heard.time, text=text, kind="plan", subject_id=heard.speaker_id)
    memory.store.put(replace(fact, **more).with_sources((Source(heard.id, heard.time),)))
    return heard


@pytest.mark.parametrize("own_start", [None, now() + 900 * DAY], ids=["undated", "future"])
def test_it_is_warned_of_and_then_stands_as_if_it_had_been_dated(open_memory, own_start):
    memory, dated = open_memory(), open_memory("dated")
    first = ingest(memory, own_start=own_start)
    assert "--start" in first.warnings[0]
    moved = ingest(memory, at(), own_start=own_start)
    assert (moved.start, moved.already_ingested, moved.utterances) == (at(), False, 0)
    assert (moved.moved_from, moved.warnings) == (first.start, ())
    assert not ingest(dated, at()).warnings
    assert timeline(memory) == timeline(dated)
    for start in (at(), None):
        again = ingest(memory, start, own_start=own_start)
        assert (again.start, again.already_ingested, again.warnings) == (at(), True, ())
    assert len(memory.store.select(Recording)) == 1
    assert memory.search("gate", until=at(60))[0].text == "The gate is open."
    assert memory.check().ok


def test_an_interrupted_ingest_is_moved_too(open_memory):
    memory, dated = open_memory(), open_memory("dated")
    with pytest.raises(KeyboardInterrupt):
        ingest(memory, stops=True)
    ingest(memory, at())
    ingest(dated, at())
    assert timeline(memory) == timeline(dated)


def test_a_start_corrects_the_date_that_the_file_states(open_memory):
    memory, dated = open_memory(), open_memory("dated")
    wrong = at() - 4000 * DAY
    ingest(memory, own_start=wrong)
    assert ingest(memory, at(), own_start=wrong).moved_from == wrong
    assert ingest(memory, own_start=wrong).already_ingested
    ingest(dated, at())
    assert timeline(memory) == timeline(dated)


def test_a_second_start_makes_a_second_recording_and_says_so(open_memory):
    memory = open_memory()
    ingest(memory, at())
    assert "earlier copy" in ingest(memory, at() + DAY).warnings[0]
    assert len(memory.store.select(Recording)) == 2


def test_corrections_and_erasures_stay(open_memory):
    memory = open_memory()
    ingest(memory)
    seen = memory.store.select(Sighting)[0].entity_id
    bo, cy = (heard.speaker_id for heard in memory.store.select(Utterance))
    memory.rename(seen, "Odile")
    memory.merge(seen, bo)
    memory.forget(cy)
    tell(memory, "fact_wrong", "The gate is open.", day=date(2030, 1, 1))
    memory.retract("fact_wrong")
    ingest(memory, at())
    assert [each.name for each in memory.entities("person", at=at(60))] == ["Odile"]
    assert [each.text for each in memory.store.select(Utterance)] == ["The gate is open."]
    fact = memory.store.get("fact_wrong")
    assert fact.is_retracted and abs(fact.time - at(20)) < timedelta(seconds=1)


def test_a_fact_that_holds_a_date_is_learnt_again(open_memory):
    memory = open_memory()
    ingest(memory)
    heard = tell(memory, "fact_dated", "Bo flies tomorrow.", day=(now() + DAY).date())
    tell(memory, "fact_plain", "Bo likes gates.")
    memory.store._database.rows("DELETE FROM jobs")
    ingest(memory, at())
    assert [fact.id for fact in memory.store.select(Fact, until=at(60))] == ["fact_plain"]
    assert memory.store.get("fact_dated") is None
    assert memory.store.space.ids_with_queued_jobs(job_kinds.FACTS) == {heard.id}


@pytest.mark.parametrize("imported", [False, True])
def test_other_records_of_the_same_time_stay(open_memory, imported):
    memory = open_memory()
    start = ingest(memory).start
    noted = start + timedelta(seconds=1500)
    memory.remember("The van came.", at=noted, wait=False)
    if imported:
        memory.store._database.rows("DELETE FROM meta WHERE name GLOB '*.recording_*'")
    else:
        ingest(memory, start, digest="second camera")
    ingest(memory, at())
    assert [note.time for note in memory.store.select(Note)] == [noted]
    assert len(memory.store.select(Utterance, until=at(3600))) == 2
    assert len(memory.store.select(Utterance, since=start)) == (0 if imported else 2)


def test_summaries_of_the_old_day_go(open_memory):
    memory = open_memory()
    ingest(memory)
    list(Summariser(memory.store, memory.settings.zone).summarise(now() + 3 * DAY))
    assert memory.store.select(Summary)
    ingest(memory, at())
    assert not memory.store.select(Summary)


def test_it_is_not_moved_into_an_erased_time(open_memory):
    memory = open_memory()
    ingest(memory)
    memory.forget_between(at(10), at(30))
    before = timeline(memory)
    with pytest.raises(BadInput, match="erased"):
        ingest(memory, at())
    assert timeline(memory) == before


def test_undated_recordings_behind_a_moved_one_are_still_in_the_present(open_memory):
    memory = open_memory()
    for digest in ("clip", "next"):
        ingest(memory, digest=digest)
    ingest(memory, at())
    assert present(memory.store) == (memory.store.latest_time(Utterance), False)


class Talk(Clip):
    """One person's sentences, ten seconds apart."""

    def __init__(self, *texts):
        super().__init__(digest=" ".join(texts))
        self._texts = texts

    def signals(self, start_ns):
        for index, text in enumerate(self._texts):
            yield speech("bo", (start_ns - ns(0)) / 1e9 + 10 * index, text)


@pytest.mark.models
def test_facts_stand_as_if_the_recording_had_been_dated(tmp_path, monkeypatch):
    monkeypatch.setattr(thresholds, "thresholds_for", lambda _: THRESHOLDS)
    monkeypatch.setattr(ingesting.Perceiver, "take", lambda _, percept: [percept])
    later = Talk("My name is Bo.", "I live in Leeds.", "I love figs.")
    talk = Talk("I live in York.", "I fly to Rome tomorrow.", "I love figs.", "I hate jazz.")
    outcomes = []
    for name, first_start in (("moved", None), ("dated", at())):
        with Memory.open(tmp_path / name, Settings(time_zone="UTC")) as memory:
            for source, start in ((later, at() + 9 * DAY), (talk, first_start), (talk, at())):
                ingest_source(memory.write_path, source, "talk", start, False)
                memory.write_path.jobs.run_all(
                    [job_kinds.REORDER, job_kinds.FACTS, job_kinds.RECONSIDER]
                )
                for fact in memory.store.select(Fact):
                    if "jazz" in fact.text and not fact.is_retracted and start is first_start:
                        memory.retract(fact.id)
            render = memory.store.entity_index.render
            outcomes.append(
                {
                    render(fact.text): (fact.time.date(), len(fact.sources), fact.stands)
                    for fact in memory.store.select(Fact)
                }
            )
    assert outcomes[0] == outcomes[1]
    assert not outcomes[0]["Bo lives in York."][2] and outcomes[0]["Bo lives in Leeds."][2]
    assert not outcomes[0]["Bo does not like jazz."][2]
