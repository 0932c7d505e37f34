import base64
import json

import pytest
from msgspec.structs import replace

from robomem import Memory, Settings
from robomem.app.ingestion.recorder import Recorder
from robomem.models import thresholds
from robomem.privacy.erasure.forgetting import Forgetter
from robomem.records.entities import Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.ids import tag
from robomem.records.observations import Utterance
from tests.support.memories import at, indexer_for
from tests.support.percepts import THRESHOLDS, face, looks, record, speech, thing, view


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_nothing_of_a_person_is_left_in_the_folder_and_others_stay(store):
    views = [view(t, [thing("mug", 1)], [face("zel", t, 2, talking=(1, 4))]) for t in looks(0, 5)]
    record(
        store, views, speech("zel", 1, "I'm Zelmira and I keep quokkas."), speech("bo", 6, "Fine.")
    )
    record(store, view(500, scene="hall"))
    (zelmira,), (said, reply) = store.entity_index.named("Zelmira"), store.select(Utterance)
    told = Fact(
        id="f2", time=at(1), kind="attribute", text="Quokkas bite.", observation_ids=(said.id,)
    )
    older = Fact(id="f1", time=at(0), kind="attribute", text="Pets are calm.", superseded_by="f2")
    described = replace(store.select(Episode)[0], description=f"{tag(zelmira)} juggles.")
    indexer_for(store).save(told, older, described)
    vectors = [s.embedding for s in store.select(Sample, about=store.entity_index.members(zelmira))]
    secrets = [
        b"zelmira",
        b"quokka",
        b"juggl",
        store.vectors.get([said.id], "bag-of-words")[said.id].data,
    ]
    secrets += [base64.b64encode(v.data)[:60] for v in vectors]
    assert all(secret.lower() in all_bytes(store.folder).lower() for secret in secrets)

    summary = Forgetter(store).forget(zelmira)
    store.purge()

    assert [s for s in secrets if s.lower() in all_bytes(store.folder).lower()] == []
    assert (summary.erased["entity"], summary.erased["utterance"]) == (2, 1)
    assert store.select(Utterance) == [reply]
    assert store.get("f1").superseded_by is None
    assert [e.time for e in store.select(Evidence) if e.kind == "keyframe"] == [at(500)]
    assert [entity.label for entity in store.entity_index.entities()] == ["cup", "person"]
    kept = [r for r in store.scan() if r.type != "erasure"]
    assert not any(store.is_erased(i) for r in kept for i in filter(None, r.mentions()))


def test_a_running_recorder_does_not_bring_them_back(tmp_path, no_weights, monkeypatch):
    monkeypatch.setattr(thresholds, "thresholds_for", lambda _: THRESHOLDS)
    with Memory.open(tmp_path, Settings()) as memory:
        recorder = Recorder(memory.write_path, "live")
        recorder.add(view(0, faces=[face("ana", 0)]))
        (ana,) = memory.entities("person")
        memory.forget(ana.id)
        recorder.add(view(0.5))
        recorder.finish()
        assert not any(ana.id in episode.entity_ids for episode in memory.store.select(Episode))


@pytest.mark.usefixtures("no_weights")
def test_neither_the_log_nor_an_old_export_brings_them_back(robomem, tmp_path):
    log, before, after = (tmp_path / f"{name}.jsonl" for name in ("log", "before", "after"))
    lines = [
        {"time": "2026-03-02T08:00Z", "type": "utterance", "speaker": n, "text": "Hi."}
        for n in ("Ana", "Bo")
    ]
    log.write_text("\n".join(map(json.dumps, lines)))
    robomem("ingest", log, "--no-wait")
    before.write_text(robomem("export").out)
    robomem("import", before, memory="copy")
    assert "--yes" in robomem("forget", "Ana", status=2).err
    assert robomem("forget", "ana", "--yes").lines[0]["erased"]["utterance"] == 1
    robomem("ingest", log, "--no-wait")
    robomem("import", before)
    after.write_text(robomem("export").out)
    robomem("import", after, memory="copy")
    for memory in ("memory", "copy"):
        assert [entity["name"] for entity in robomem("entities", memory=memory).lines] == ["Bo"]
    robomem("remember", "Hello again.", "--speaker", "Ana")
    assert len(robomem("entities").lines) == 2
