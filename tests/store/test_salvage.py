"""Whichever page is lost, `export` and `backup` save the rest and say what is lost."""

import os
import random
import shutil
from contextlib import closing

import apsw
import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.records.entities import Entity
from robomem.records.episodes import Evidence
from robomem.records.erasures import Erasure
from robomem.records.errors import StoreFailure
from robomem.records.observations import Utterance
from robomem.store.integrity import check
from robomem.store.salvage_pages import PageReader
from robomem.store.store import Store
from tests.support.guarded import found_in, ingest_lines, said
from tests.support.percepts import face, view

pytestmark = pytest.mark.usefixtures("no_learning")

PAGE = 4096
ZELMIRA = [said(n + 0.5, "Zelmira", f"Gnus moo {n} times.") for n in range(0, 60, 3)]


@pytest.fixture
def source(open_memory):
    """A closed memory with a long record, pictures and an erasure, and its records by id."""
    memory = open_memory("source")
    talk = [said(n, ("Ana", "Bo")[n % 2], f"Parcel {n} has come.") for n in range(60)]
    ingest_lines(memory, *talk, *ZELMIRA, said(70, "Ana", "Kiwi " * 1900))
    recorder = Recorder(memory.write_path, "live")
    recorder.add(view(9000, faces=[face("cy", 9000)]))
    recorder.finish()
    memory.forget("Zelmira")
    records = {record.id: record for record in memory.store.scan()}
    memory.close()
    return memory.store.folder, records


def pages_of(folder, name, kind):
    with closing(apsw.Connection(str(folder / "memory.sqlite"))) as connection:
        sql = "SELECT pageno, ncell FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY path"
        return connection.execute(sql, (name, kind)).fetchall()


def with_zeroed(folder, *pages):
    copy = shutil.copytree(folder, folder.with_name("memory"))
    with (copy / "memory.sqlite").open("r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE)
            file.write(bytes(PAGE))
    return copy


def page_with(folder, text):
    return (folder / "memory.sqlite").read_bytes().index(text) // PAGE + 1


def save_both_ways(robomem, tmp_path):
    """Return the message, and the records that both ways saved."""
    before = (tmp_path / "memory" / "memory.sqlite").read_bytes()
    exported, backed_up = robomem("export", status=1), robomem("backup", tmp_path / "b", status=1)
    assert (tmp_path / "memory" / "memory.sqlite").read_bytes() == before
    (tmp_path / "export.jsonl").write_text(exported.out)
    robomem("import", tmp_path / "export.jsonl", memory="a")
    saved = []
    for name in "ab":
        assert check(tmp_path / name).damage == ()
        assert check(tmp_path / name).files == 2 or "evidence" in exported.err
        assert not found_in(tmp_path / name, [b"gnus", b"zelmira"])
        assert robomem("search", "parcel", memory=name).lines[0]["hits"]
        for entity in robomem("entities", memory=name).lines:
            robomem("show", entity["id"], memory=name)
        with closing(Store(tmp_path / name)) as store:
            saved.append({record.id: record for record in store.scan()})
    assert saved[0] == saved[1]
    assert exported.err.rpartition("Lost:")[2] == backed_up.err.rpartition("Lost:")[2] or (
        "No record or file is lost" in exported.err
    )
    return exported.err, saved[0]


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("records", "internal"),
        ("sqlite_schema", "leaf"),
        ("sqlite_autoindex_records_1", "leaf"),
        ("mentions", "leaf"),
        ("vectors", "leaf"),
        ("words_data", "leaf"),
        ("files", "leaf"),
    ],
)
def test_a_page_without_records_costs_none(source, robomem, tmp_path, table, kind):
    folder, records = source
    with_zeroed(folder, pages_of(folder, table, kind)[0][0], *[1] * (table == "sqlite_schema"))
    message, saved = save_both_ways(robomem, tmp_path)
    assert saved == records
    assert "No record or file is lost" in message


def test_a_leaf_costs_only_its_own_records(source, robomem, tmp_path):
    folder, records = source
    page, count = pages_of(folder, "records", "leaf")[5]
    with_zeroed(folder, page)
    message, saved = save_both_ways(robomem, tmp_path)
    assert saved.items() <= records.items()
    assert len(saved) == len(records) - count
    assert f"Lost: {count} records (utterance {count}), dated 2026-03-02 08:00" in message


@pytest.mark.parametrize("which", [0, -1])
def test_an_overflow_page_costs_one_record(source, robomem, tmp_path, which):
    folder, records = source
    content = (folder / "memory.sqlite").read_bytes()
    pages = [n for n, _ in pages_of(folder, "records", "overflow")]
    with_zeroed(folder, [n for n in pages if b"Kiwi" in content[(n - 1) * PAGE : n * PAGE]][which])
    message, saved = save_both_ways(robomem, tmp_path)
    (lost,) = records.keys() - saved.keys()
    assert records[lost].text.startswith("Kiwi")
    assert "1 records (utterance 1)" in message
    assert "`robomem check` says more" in robomem("search", "kiwi", status=1).err


def test_what_a_lost_entity_said_is_still_saved(source, robomem, tmp_path):
    folder, records = source
    with_zeroed(folder, page_with(folder, b'{"type":"entity"'))
    message, saved = save_both_ways(robomem, tmp_path)
    assert "entity" in message
    entities = {i for i, record in records.items() if isinstance(record, Entity)}
    assert entities <= saved.keys()
    assert sum(isinstance(record, Utterance) for record in saved.values()) > 50


def test_a_lost_erasure_still_bars_what_it_erased(source, robomem, tmp_path, open_memory):
    folder, records = source
    (erasure,) = (record for record in records.values() if isinstance(record, Erasure))
    with_zeroed(folder, page_with(folder, b'{"type":"erasure"'))
    assert "erasure 1" in save_both_ways(robomem, tmp_path)[0]
    for name in "ab":
        copy = open_memory(name)
        assert all(map(copy.store.is_erased, erasure.erased))
        ingest_lines(copy, *ZELMIRA)
        assert not found_in(copy.store.folder, [b"gnus"])


def test_lost_settings_are_named(source, robomem, tmp_path):
    folder, records = source
    with_zeroed(folder, pages_of(folder, "meta", "leaf")[0][0])
    message, saved = save_both_ways(robomem, tmp_path)
    assert saved == records
    assert "any pause" in message
    with closing(Store(tmp_path / "b")) as store:
        assert store.robot == "source"


def test_a_file_that_is_cut_short_gives_its_first_part(source, robomem, tmp_path):
    folder, _ = source
    os.truncate(with_zeroed(folder) / "memory.sqlite", page_with(folder, b"Parcel 40") * PAGE + 99)
    lines = robomem("export", status=1).lines
    texts = {line.get("text") for line in lines}
    assert {f"Parcel {n} has come." for n in range(41)} <= texts
    assert "Parcel 59 has come." not in texts
    assert lines[-1]["lost"]


def test_what_only_the_log_holds_is_saved_and_what_it_erased_is_not(source, open_memory, tmp_path):
    folder, _ = source
    page = pages_of(folder, "sqlite_autoindex_vectors_1", "leaf")[0][0]
    memory = open_memory("source")
    memory.store.purge = lambda: None  # as if it were killed before that
    memory.forget("Bo")
    memory.remember("The gate squeaks.", wait=False)
    with_zeroed(folder, page, pages_of(folder, "centres", "leaf")[0][0])
    assert found_in(tmp_path / "memory", [b"Parcel 7 "])
    lines = []
    with pytest.raises(StoreFailure, match="No record or file is lost"):
        lines.extend(open_memory().export())
    assert [line["id"] for line in lines[1:]] == [line["id"] for line in memory.export()][1:]
    assert "squeaks" in str(lines) and "Parcel 7 " not in str(lines)


def test_a_damaged_picture_is_named_and_the_rest_is_saved(source, robomem, tmp_path):
    folder, records = source
    copy = with_zeroed(folder)
    evidence = next(record for record in records.values() if isinstance(record, Evidence))
    with closing(Store(copy)) as store:
        store.files.path(evidence).write_bytes(b"\xff\xd8\xff\xd9")
    exported = robomem("export", status=1)
    assert evidence.id in exported.err
    assert sum("data" in line for line in exported.lines) == 1
    assert evidence.id in robomem("backup", tmp_path / "b", status=1).err
    summary = check(tmp_path / "b")
    assert (summary.damage, summary.records, summary.files) == ((), len(records), 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_page_reader_reads_what_sqlite_does(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "any.sqlite"

    def value():
        size = chance.choice([0, 9, 900, 1100, 4060, 4070, 9000]) + chance.randrange(9)
        number = chance.randint(-(2**63), 2**63 - 1) >> chance.randrange(64)
        return chance.choice([None, 1, number, chance.random(), "é" * size, chance.randbytes(size)])

    with closing(apsw.Connection(str(path))) as connection:
        connection.execute(
            "PRAGMA journal_mode = wal; PRAGMA synchronous = off; PRAGMA secure_delete = on;"
            " PRAGMA wal_autocheckpoint = 60; CREATE TABLE t (a, b); CREATE INDEX i ON t (b)"
        ).fetchall()
        for _ in range(150):
            connection.execute("INSERT INTO t VALUES (?, ?)", (value(), value()))
        connection.execute("DELETE FROM t WHERE rowid % 3 = 0")
        expected = {key: (a, b) for key, a, b in connection.execute("SELECT rowid, a, b FROM t")}
        with closing(PageReader(path)) as reader:
            rows = [row for row in reader.rows() if len(row.values) == 2]
    assert {row.rowid: row.values for row in rows if row.rowid} == expected
    in_index = {row.values[1]: row.values[0] for row in rows if not row.rowid}
    assert in_index == {key: b for key, (_, b) in expected.items()}
