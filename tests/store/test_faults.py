import os
import shutil
import stat
from contextlib import closing

import apsw
import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.records.episodes import Evidence
from robomem.records.observations import Note, Utterance
from robomem.store import backup
from robomem.store.integrity import check
from tests.support.guarded import found_in, ingest_lines, said
from tests.support.memories import at
from tests.support.percepts import face, view


@pytest.fixture
def memory(open_memory):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ana", "Tea for me."), said(1, "Zelmira", "Gnus moo."))
    Recorder(memory.write_path, "live").add(view(99, faces=[face("cy", 99)]))
    return memory


def sql(statement):
    def run(folder):
        with closing(apsw.Connection(str(folder / "memory.sqlite"))) as connection:
            connection.execute(statement)

    return run


def overwrite(offset, data):
    def run(folder):
        with (folder / "memory.sqlite").open("r+b") as file:
            file.seek(offset(file.read()))
            file.write(data)

    return run


def a_picture(folder):
    return min(folder.rglob("*.jpg"))


def test_check_finds_each_kind_of_damage(memory, tmp_path, robomem):
    memory.close()
    assert robomem("check").lines[0]["damage"] == []
    for number, (kind, harm) in enumerate(
        [
            ("record", overwrite(lambda content: content.index(b'"Tea for me') + 1, b"Sea")),
            ("record", sql("UPDATE records SET body = '{' WHERE type = 'utterance'")),
            ("database", overwrite(lambda _: 3 * 4096, b"\xff" * 4096)),
            ("database", overwrite(lambda _: 0, b"\0" * 100)),
            ("database", lambda folder: os.truncate(folder / "memory.sqlite", 20_000)),
            ("database", lambda folder: os.truncate(folder / "memory.sqlite", 0)),
            ("reference", sql("DELETE FROM records WHERE type = 'entity'")),
            ("index", sql("DELETE FROM records WHERE type = 'utterance'")),
            ("index", sql("DELETE FROM mentions")),
            ("index", sql("INSERT INTO words (words) VALUES ('delete-all')")),
            ("vector", sql("UPDATE vectors SET data = zeroblob(512)")),
            ("file", lambda folder: a_picture(folder).unlink()),
            ("file", lambda folder: a_picture(folder).write_bytes(b"\xff\xd8\xff\xd9")),
        ]
    ):
        harm(shutil.copytree(memory.store.folder, tmp_path / str(number)))
        assert kind in {damage.kind for damage in check(tmp_path / str(number)).damage}, number
    assert not robomem("check", memory="0", status=1).lines[0]["ok"]
    assert "no memory" in robomem("check", memory="none", status=2).err


def test_a_backup_is_a_whole_memory_of_one_instant(memory, open_memory, tmp_path, robomem):
    expected = list(memory.export())
    with memory.store.transaction():  # A write is in progress.
        memory.store.put(Note(id="half", time=at(), end=at(), text="Half done."))
        assert robomem("backup", tmp_path / "copy").lines[0]["files"] == 2
    assert list(open_memory("copy").export()) == expected
    assert check(tmp_path / "copy").ok
    assert "exists already" in robomem("backup", tmp_path / "copy", status=2).err
    assert "own folder" in robomem("backup", tmp_path / "memory" / "in", status=2).err


def test_a_backup_leaves_out_who_is_forgotten_meanwhile(memory, tmp_path, monkeypatch):
    write, due = backup.write_durably, ["Zelmira"]

    def interrupted(*arguments):
        if due:
            memory.forget(due.pop())
        write(*arguments)

    monkeypatch.setattr(backup, "write_durably", interrupted)
    memory.backup(tmp_path / "copy")
    assert found_in(tmp_path / "copy", [b"gnus", b"tea for me"]) == [b"tea for me"]


def test_a_backup_before_an_erasures_purge_holds_none_of_its_words(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(memory.store, "purge", lambda: None)
    memory.forget("Zelmira")
    assert found_in(memory.store.folder, [b"gnu"])
    memory.backup(tmp_path / "copy")
    assert not found_in(tmp_path / "copy", [b"gnu"])


def test_the_folder_is_its_owners_alone(tmp_path, open_memory):
    for name in ("memory", "home"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o755)
    (tmp_path / "home" / "letter.txt").touch()
    for name in ("memory", "home"):
        memory = open_memory(name)
        ingest_lines(memory, said(0, "Ana", "Tea."))
        Recorder(memory.write_path, "live").add(view(99))
    memory.backup(tmp_path / "copy")
    paths = [p for name in ("memory", "home", "copy") for p in (tmp_path / name).glob("**/")]
    paths += [file for folder in paths for file in folder.iterdir()]
    exposed = {path.name for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077}
    assert exposed - {"letter.txt"} == {"home"}


def test_a_newer_format_is_refused_untouched_with_the_log_of_a_crash(memory, tmp_path, robomem):
    sql("PRAGMA user_version = 99")(memory.store.folder)
    newer = shutil.copytree(memory.store.folder, tmp_path / "newer")

    def state():  # the -shm file is SQLite's scratch space
        files = (p for p in newer.rglob("*") if p.is_file() and not p.name.endswith("-shm"))
        return {path: (path.read_bytes(), path.stat().st_mode) for path in files}

    before = state()
    assert before[newer / "memory.sqlite-wal"][0]
    for command in (["entities"], ["check"], ["remember", "Hi."], ["backup", tmp_path / "copy"]):
        assert "upgrade robomem" in robomem(*command, memory="newer", status=2).err
    assert state() == before


def test_a_commit_that_fails_leaves_nothing_in_the_recorder(memory):
    recorder, percept = Recorder(memory.write_path, "again"), view(500, faces=[face("dee", 500)])
    with pytest.raises(OSError, match="full"), memory.store.transaction():
        recorder.add(percept)
        raise OSError("the disk is full")
    recorder.add(percept)
    recorder.finish()
    assert memory.check().damage == ()
    assert [each.kind for each in memory.store.select(Evidence, since=at(500))] == [
        "keyframe",
        "face",
    ]
    assert len(memory.store.select(Utterance)) == 2
