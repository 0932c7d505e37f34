import json
import random

import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.facts import Fact, Source
from robomem.records.observations import OBSERVATION_TYPES, Utterance
from robomem.records.summaries import Interval, Spot, Summary
from tests.support.guarded import found_in, ingest_lines, line, pause, said
from tests.support.memories import at
from tests.support.percepts import face, looks, speech, view

SAUNA = {"centre": (10, 0), "radius_m": 2, "private": True}


def exported(memory):
    path = memory.store.folder.with_suffix(".jsonl")
    path.write_text("".join(json.dumps(each, default=str) + "\n" for each in memory.export()))
    return path


def assert_no_loose_ends(store):
    ids = {record.id for record in store.scan()}
    assert {i for record in store.scan() for i in record.mentions() if i} <= ids


@pytest.mark.parametrize("seed", range(3))
def test_an_import_keeps_what_an_ingest_of_the_same_log_keeps(open_memory, seed):
    choose = random.Random(seed).choice
    lines = []
    for seconds in range(0, 400, 10):
        place = choose(["hall", "study", "The Sauna"])
        name, position = choose(["towel", "comb", f"thing {seconds}"]), [choose([0, 10]), 0, 1]
        words = said(seconds, choose(["Ana", "Bo", f"Guest {seconds}"]), "Hello.", place=place)
        lines.append(choose([words, line(seconds, "sighting", name=name, position=position)]))
    source, importing, ingesting = map(open_memory, ("source", "importing", "ingesting"))
    for memory in (importing, ingesting):
        memory.add_place("sauna", **SAUNA)
        pause(memory, 95, 155)
    ingest_lines(source, *lines)
    ingest_lines(ingesting, *lines)
    importing.import_(exported(source))

    def contents(memory):
        names = {each.name for each in memory.entities() if each.kind != "place"}
        return {record.id for record in memory.store.scan(*OBSERVATION_TYPES)}, names

    assert contents(importing) == contents(ingesting) != contents(source)
    assert_no_loose_ends(importing.store)


def test_faces_voices_and_pictures_from_a_private_place_are_not_imported(open_memory, caplog):
    source, memory = open_memory("source"), open_memory()
    recorder = Recorder(source.write_path, "live")
    for start, x, people in ((0, 0, ["ana"]), (100, 10, ["ana", "bo"])):
        for t in looks(start, start + 4):
            faces = [face(who, t, n + x, left=150 * n) for n, who in enumerate(people)]
            recorder.add(view(t, faces=faces, scene=str(x), robot_xy=(x, 0)))
        recorder.add(speech(people[-1], start + 0.5, "Newts hum." if x else "Open."))
    recorder.finish()
    assert source.store.select(Sample, Evidence, since=at(100))
    memory.add_place("sauna", **SAUNA)
    memory.import_(exported(source))
    assert "from a private place" in caplog.text
    assert not memory.store.select(*OBSERVATION_TYPES, Sample, Evidence, since=at(100))
    for kind in (Utterance, Sample, Evidence):
        assert memory.store.select(kind) == source.store.select(kind, until=at(50)) != []
    assert not found_in(memory.store.folder, [b"newts"])
    assert_no_loose_ends(memory.store)


def test_facts_and_summaries_lose_what_was_said_in_private(open_memory):
    source, memory = open_memory("source"), open_memory()
    ingest_lines(source, said(0, "Bo", "Open.", place="hall"), said(9, "Bo", "Hm.", place="sauna"))
    public, private = source.store.select(Utterance)

    def fact(text, *tellings, **more):
        sources = tuple(Source(each.id, each.time, each.speaker_id) for each in tellings)
        return Fact(id=text, time=at(0), text=text, kind="attribute", **more).with_sources(sources)

    intervals = [
        Interval(at(n), at(n), Spot(sort="said", place_id=each.place_id, text=text), 1, True)
        for n, (each, text) in enumerate([(public, "Larks sing."), (private, "Toads sulk.")], 50)
    ]
    summary = Summary(id="summary_1", time=at(0), end=at(0), day=at(0).date())
    source.store.put(
        fact("Eels glow.", private),
        fact("Owls nap.", public, private, superseded_by="Eels glow.", valid_until=at(9)),
        summary.with_intervals(intervals),
    )
    memory.add_place("the sauna", private=True)
    memory.import_(exported(source))
    (kept,) = memory.store.select(Fact)
    assert (kept.text, kept.observation_ids, kept.stands) == ("Owls nap.", (public.id,), True)
    assert found_in(memory.store.folder, [b"eels", b"toads", b"larks"]) == [b"larks"]


def test_what_was_recorded_before_a_place_was_private_survives_an_export(open_memory):
    source, copy = open_memory("source"), open_memory("copy")
    ingest_lines(source, said(0, "Bo", "Earlier.", place="sauna"))
    source.set_private("sauna")
    copy.import_(exported(source))
    assert [each.text for each in copy.store.select(Utterance)] == ["Earlier."]
    assert [place.name for place in copy.privacy().private_places] == ["sauna"]


def test_nothing_is_imported_or_restored_during_a_pause(open_memory):
    source, memory = open_memory("source"), open_memory()
    ingest_lines(source, said(0, "Bo", "Hello."))
    memory.pause()
    for refused in (lambda: memory.import_(exported(source)), memory.restore):
        with pytest.raises(BadInput, match="paused"):
            refused()
    assert not memory.store.size()
