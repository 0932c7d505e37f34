"""A memory and an export that the release of format 1 wrote must open whole, for ever."""

import base64
import json
import shutil
import tarfile
from collections import Counter

import pytest

from robomem import Memory, Settings
from robomem.memory import job_kinds
from robomem.memory.facts.relearning import queue_relearning
from robomem.records.episodes import Evidence
from robomem.records.facts import Fact
from robomem.records.json_values import plain
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.summaries import Pin

pytestmark = pytest.mark.usefixtures("no_weights", "no_learning")


@pytest.fixture
def release(data, tmp_path):
    """A folder with `memory` and its `export.jsonl`."""
    archive = data.resolve().parent / "releases" / "format-1.tar.xz"
    if not archive.is_file():
        pytest.skip(f"no released memory at {archive}, beside the evaluation data")
    with tarfile.open(archive) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            path = tmp_path / "release" / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(tar.extractfile(member), file)
    return tmp_path / "release"


def released_lines(release):
    return [json.loads(line) for line in (release / "export.jsonl").read_text().splitlines()][1:]


def record_lines(memory):
    lines = json.loads(json.dumps(plain(list(memory.export()))))
    return {line["id"]: line for line in lines if line["type"] not in ("memory", "end")}


def contains(ours, theirs):
    """Later formats may add fields, at any depth, but change none."""
    if isinstance(theirs, dict):
        return all(key in ours and contains(ours[key], value) for key, value in theirs.items())
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(contains, ours, theirs))
    return ours == theirs


def assert_whole(memory, release):
    expected, found = released_lines(release), record_lines(memory)
    assert len(expected) > 400
    assert [line for line in expected if not contains(found.get(line["id"], {}), line)] == []
    for line in expected:
        if line["type"] == "evidence":
            evidence = memory.store.get(line["id"], Evidence)
            assert memory.store.files.read(evidence) == base64.b64decode(line["data"])
        for erased_id in line.get("erased", ()):
            assert memory.store.is_erased(erased_id)
    summary = memory.check()
    assert summary.damage == ()
    assert summary.files == Counter(line["type"] for line in expected)["evidence"] > 0


def assert_reads_work(robomem, name, release):
    expected = released_lines(release)
    entities = {e["id"]: e for e in expected if e["type"] == "entity" and not e["merged_into"]}
    listed = robomem("entities", memory=name).lines
    assert {e["id"]: e["name"] for e in listed} == {i: e["name"] for i, e in entities.items()}
    for entity_id in entities:
        robomem("show", entity_id, memory=name)
    seen_id = next(
        line["entity_id"]
        for line in expected
        if line["type"] == "sighting" and line["entity_id"].startswith("object_")
    )
    assert robomem("where", seen_id, memory=name).lines[0]["evidence"]
    longest = max((u for u in expected if u["type"] == "utterance"), key=lambda u: len(u["text"]))
    (found,) = robomem("search", longest["text"], "--types", "utterance", memory=name).lines
    assert longest["id"] in [hit["id"] for hit in found["hits"]]


def test_a_memory_of_format_1_opens_whole(release, robomem):
    assert robomem("check", memory="release/memory").lines[0]["damage"] == []
    with Memory.open(release / "memory", Settings(), create=False) as memory:
        assert memory.store.robot == "rover"
        assert_whole(memory, release)
    assert_reads_work(robomem, "release/memory", release)


def test_an_export_of_format_1_imports_whole_and_round_trips(release, robomem, tmp_path):
    robomem("import", release / "export.jsonl", memory="first")
    (tmp_path / "again.jsonl").write_text(robomem("export", memory="first").out)
    robomem("import", tmp_path / "again.jsonl", memory="second")
    for name in ("first", "second"):
        with Memory.open(tmp_path / name, Settings(), create=False) as memory:
            assert_whole(memory, release)
    assert_reads_work(robomem, "second", release)


def test_its_facts_can_be_learnt_afresh_without_losing_a_correction(release):
    with Memory.open(release / "memory", Settings(), create=False) as memory:
        store = memory.store
        retracted, *others = store.select(Fact)
        memory.retract(retracted.id)
        kept = store.get(retracted.id)
        before = {record.id for record in store.scan(Utterance, Note, Sighting, Pin)}
        queue_relearning(store)
        assert store.get(retracted.id) == kept and len(store.select(Fact)) < len(others)
        assert {record.id for record in store.scan(Utterance, Note, Sighting, Pin)} == before
        assert store.jobs.count(job_kinds.FACTS) > 0 and memory.check().damage == ()
