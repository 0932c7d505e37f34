import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from robomem.store.ingest_lock import ingest_lock
from robomem.store.store import Store
from tests.support.percepts import face, looks, record, speech, thing, view

pytestmark = pytest.mark.usefixtures("no_weights")

LOG = [
    {
        "id": "u1",
        "time": "2026-03-02T08:05:00Z",
        "type": "utterance",
        "speaker": "Ana",
        "text": "Tea for me.",
        "place": "kitchen",
    },
    {
        "id": "s1",
        "time": "2026-03-02T08:06:00Z",
        "type": "sighting",
        "label": "mug",
        "name": "blue mug",
        "place": "kitchen",
        "position": [1.2, 0.4, 0.9],
    },
    {
        "id": "a1",
        "time": "2026-03-02T09:00:00Z",
        "type": "absence",
        "name": "Blue Mug",
        "place": "Kitchen",
    },
    {
        "id": "n1",
        "time": "2026-03-02T09:30:00Z",
        "type": "note",
        "place": "balcony",
        "text": "ANA waters the fern.",
    },
]


def write_log(path, lines=LOG):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "día uno.jsonl")


def test_a_log_gives_entities_whatever_the_case_of_their_names(robomem, log):
    (summary,) = robomem("ingest", log, "--no-wait").lines
    counts = [summary[key] for key in ("people", "objects", "places", "utterances", "episodes")]
    assert counts == [1, 1, 2, 1, 3]
    assert {e["name"] for e in robomem("entities").lines} == {
        "Ana",
        "blue mug",
        "kitchen",
        "balcony",
    }
    (found,) = robomem("search", "fern", "-k", 1).lines
    assert found["hits"][0]["source_id"] == "n1"


def test_ingesting_again_changes_nothing_and_a_longer_log_adds_its_tail(robomem, tmp_path, log):
    robomem("ingest", log, "--no-wait", memory="whole")
    robomem("ingest", write_log(tmp_path / "head.jsonl", LOG[:2]), log, "--no-wait")
    assert robomem("ingest", log, "--no-wait").lines[0]["already_ingested"]
    grown, whole = (robomem("export", memory=name).out for name in ("memory", "whole"))
    assert sorted(grown.splitlines()) == sorted(whole.splitlines())


def test_a_few_bad_lines_are_named_and_the_rest_is_taken(robomem, tmp_path):
    path = write_log(tmp_path / "cut.jsonl", [LOG[0], LOG[0] | {"text": ""}, *LOG[1:]])
    result = robomem("ingest", path, "--no-wait")
    [warning] = result.lines[0]["warnings"]
    assert "line 2" in warning and warning in result.err
    assert [person["name"] for person in robomem("entities", "--kind", "person").lines] == ["Ana"]


def test_a_bad_file_gets_one_message_and_does_not_stop_the_next(robomem, tmp_path, log):
    bad = write_log(
        tmp_path / "bad.jsonl", [LOG[0] | {"speaker": "Zed"}, {"type": "note", "text": "When?"}, {}]
    )
    result = robomem("ingest", bad, log, "--no-wait", status=2)
    (message,) = result.err.splitlines()
    assert "bad.jsonl" in message and "line 2" in message and "time" in message
    assert [line["path"] for line in result.lines] == [str(log)]
    assert [person["name"] for person in robomem("entities", "--kind", "person").lines] == ["Ana"]


def test_a_second_ingester_is_refused_but_a_reader_and_a_correction_are_not(robomem, tmp_path, log):
    robomem("ingest", log, "--no-wait")
    with ingest_lock(tmp_path / "memory", "the memory node"):
        assert "held by the memory node" in robomem("ingest", log, status=2).err
        robomem("rename", "ana", "Anita")
        assert robomem("entities", "--kind", "person").lines[0]["name"] == "Anita"
        assert robomem("unname", "ana", "Anita").lines[0]["name"] == "Ana"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "absent.mp4"], "absent.mp4"),
        (["ingest", "x.mp4", "--start", "soonish"], "soonish"),
        (["ingest", "x.mp4", "--set", "thread=2"], "did you mean 'threads'"),
        (["ingest", "x.mp4", "--set", "threads=0"], "threads cannot be '0'"),
        (["ingest", "x.mp4", "--set", "time_zone=Mars/Olympus"], "no time zone"),
        (["export"], "no memory at"),
        (["place", "add", "hall", "--polygon", "0,0 1,1"], "three or more corners"),
        (["place", "add", "hall", "--centre", "0", "0"], "a centre and a radius"),
        (["serch"], "did you mean 'search'"),
        (["export", "--no-f"], "--no-f"),
    ],
)
def test_bad_arguments_get_one_line_and_status_2(robomem, arguments, cause):
    result = robomem(*arguments, status=2)
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert cause in result.err


def test_sync_without_a_database_says_what_to_set(robomem, log):
    robomem("ingest", log, "--no-wait")
    assert "NEO4J_URI" in robomem("sync", status=2).err


def round_trip(robomem, tmp_path, source, copy):
    exported = robomem("export", memory=source)
    (tmp_path / "export.jsonl").write_text(exported.out)
    robomem("import", tmp_path / "export.jsonl", memory=copy)
    assert robomem("export", memory=copy).lines[1:] == exported.lines[1:]
    assert robomem("import", tmp_path / "export.jsonl", memory=copy).lines[0]["changed"] == 0
    return exported.lines


def test_an_export_carries_galleries_files_and_merges(robomem, tmp_path):
    store = Store(tmp_path / "memory")
    views = [view(t, [thing("mug", 1)], [face("ana", t, 2, talking=(1, 4))]) for t in looks(0, 5)]
    record(store, views, speech("ana", 1, "I'm Ana."))
    store.close()
    lines = round_trip(robomem, tmp_path, "memory", "copy")
    (ana,) = robomem("entities", "--kind", "person", memory="copy").lines
    (said,) = [line for line in lines if line["type"] == "utterance"]
    assert (ana["name"], ana["faces"], ana["voices"]) == ("Ana", 1, 1)
    assert said["speaker_id"] == ana["id"] and said["end"] == "2026-03-02T08:00:04+00:00"
    assert all(line["data"] for line in lines if line["type"] == "evidence")
    robomem("split", "Ana", memory="copy")
    assert len(robomem("entities", "--kind", "person", memory="copy").lines) == 2


_TEXTS = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=12)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(_TEXTS, _TEXTS, st.integers(0, 10**6)), min_size=1, max_size=5))
def test_any_text_survives_export_and_import(robomem, tmp_path_factory, turns):
    folder = tmp_path_factory.mktemp("trip")
    lines = [
        {"type": "utterance", "time": 1_800_000_000 + second, "speaker": f"N{name}", "text": text}
        for name, text, second in turns
    ]
    robomem("ingest", write_log(folder / "log.jsonl", lines), "--no-wait", memory=folder / "a")
    round_trip(robomem, folder, folder / "a", folder / "b")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: [*lines, '{"type": "utterance", "id": "x"}'], "not an exported record"),
        (lambda lines: [*lines[:-1], lines[-1][:40]], "cut short"),
        (lambda lines: [line for line in lines if '"kind":"person"' not in line], "file lacks"),
        (lambda lines: [lines[0].replace('"format":2', '"format":99')], "upgrade robomem"),
        (lambda lines: [], "empty"),
    ],
)
def test_a_damaged_export_imports_nothing(robomem, tmp_path, log, damage, cause):
    robomem("ingest", log, "--no-wait")
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text("\n".join(damage(robomem("export").out.splitlines())))
    assert cause in robomem("import", damaged, memory="copy", status=2).err
    assert robomem("export", memory="copy").lines[-1]["records"] == 0


def test_a_log_does_not_double_people_or_things(robomem, tmp_path):
    lines = [
        {"type": "sighting", "name": "Bea"},
        {"type": "sighting", "name": "Will", "label": "Man"},
        {"type": "utterance", "speaker": "bea", "text": "Hello."},
        {"type": "sighting", "name": "blue mug", "label": "mug"},
        {"type": "absence", "label": "mug"},
        {"type": "note", "text": "The boiler will be serviced."},
    ]
    timed = [line | {"time": f"2026-03-02T08:0{n}Z"} for n, line in enumerate(lines)]
    robomem("ingest", write_log(tmp_path / os.fsdecode(b"caf\xe9.jsonl"), timed), "--no-wait")
    assert sorted(entity["kind"] for entity in robomem("entities").lines) == [
        "object",
        "person",
        "person",
    ]
    assert "note" not in robomem("forget", "Will", "--yes").lines[0]["erased"]


def test_settings_count_before_and_after_the_command(robomem):
    assert "bogus" in robomem("--set", "bogus=1", "entities", "--set", "threads=1", status=2).err
