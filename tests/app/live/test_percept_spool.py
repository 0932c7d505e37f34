import pytest

from robomem.app.live.percept_spool import PerceptSpool
from robomem.records.errors import BadInput


def test_a_spool_outlives_its_process_and_only_its_owner_reads_it(tmp_path):
    first = PerceptSpool(tmp_path / "memory/node")
    for data in (b"a", b"b", b"c"):
        first.put(data)
    first.release(1)
    first.close()
    second = PerceptSpool(first.folder)
    second.put(b"d")
    assert (second.sender, second.numbers) == (first.sender, range(2, 5))
    assert [second.read(number) for number in second.numbers] == [b"b", b"c", b"d"]
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))
    second.release(9)
    second.close()
    assert not list(tmp_path.iterdir())
    assert PerceptSpool(first.folder).sender != first.sender


def test_a_full_spool_counts_its_drops_and_recovers(tmp_path):
    spool = PerceptSpool(tmp_path / "node", max_bytes=5)
    assert [spool.put(b"ab") for _ in range(3)] == [True, True, False]
    spool.release(1)
    assert (spool.put(b"cd"), spool.dropped, spool.numbers) == (True, 1, range(2, 4))


def test_a_spool_that_cannot_be_had_is_refused(tmp_path):
    PerceptSpool(tmp_path / "node")
    with pytest.raises(BadInput, match="another node"):
        PerceptSpool(tmp_path / "node")
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="cannot be used"):
        PerceptSpool(tmp_path / "file/node")
