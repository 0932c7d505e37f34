"""A memory whose database is gone must not be taken for a new one."""

import os

import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.store import schema
from robomem.store.store import Store
from tests.support.guarded import ingest_lines, said
from tests.support.percepts import view


def keep_only(name):
    def run(path):
        for other in path.parent.iterdir():
            if other.is_file() and other.name != name:
                other.unlink()

    return run


HARMS = {
    "emptied": lambda path: os.truncate(path, 0),
    "one byte": lambda path: os.truncate(path, 1),
    "deleted": lambda path: path.unlink(),
    "only the pictures left": keep_only(None),
    "emptied and alone": lambda path: (keep_only(path.name)(path), os.truncate(path, 0)),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_lost_database_is_refused_as_damaged_and_left_as_it_is(open_memory, robomem, harm):
    memory = open_memory()
    ingest_lines(memory, said(0, "Ana", "Tea for me."))
    Recorder(memory.write_path, "live").add(view(99))
    memory.close()
    folder = memory.store.folder
    HARMS[harm](folder / "memory.sqlite")

    def files():
        return {
            p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and "-shm" not in p.name
        }

    before = files()
    for command in (["entities"], ["remember", "Hello."], ["pause"], ["export"]):
        assert "damaged" in robomem(*command, status=1).err
    assert robomem("check", status=1).lines[0]["damage"][0]["kind"] == "database"
    assert files() == before


def test_a_creation_that_was_cut_short_is_no_damage(tmp_path, monkeypatch):
    def power_cut(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(schema, "migrate", power_cut)
        Store(tmp_path)
    (tmp_path / "memory.sqlite.new").write_bytes(b"what a kill leaves")
    (tmp_path / "evidence").mkdir()  # someone's own folder of that name
    Store(tmp_path).close()
    assert not list(tmp_path.glob("*.new*"))
