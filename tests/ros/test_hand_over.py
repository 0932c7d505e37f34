import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.app.background.graph_lag import GraphLag
from robomem.memory.naming import new_entity
from robomem.records.errors import BadInput
from robomem.ros.transport.percept_spool import PerceptSpool
from robomem.ros.transport.receipts import Deliveries
from tests.support.memories import at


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
    spool = PerceptSpool(tmp_path / "node", most_bytes=5)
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


def test_repeats_gaps_and_restarts_store_each_number_once(store):
    senders = map(str, range(10_000))

    @given(st.lists(st.one_of(st.none(), st.integers(1, 4)), max_size=12))
    def check(arrivals):
        sender, deliveries, stored = next(senders), Deliveries(store), []
        for number in [*arrivals, 1, 2, 3, 4]:
            if number is None:
                deliveries = Deliveries(store)
            elif deliveries.admit(sender, number, oldest=1):
                with deliveries.storing(sender, number):
                    stored.append(number)
        assert stored == [1, 2, 3, 4]
        assert (sender, 4, 4) in deliveries.progress()

    check()


def test_a_write_that_fails_gets_no_receipt(store):
    deliveries = Deliveries(store)
    assert deliveries.admit("eyes", 7, oldest=7)
    with pytest.raises(OSError, match="disk"), deliveries.storing("eyes", 7):
        raise OSError("disk")
    assert deliveries.progress() == [("eyes", 7, 0)]
    assert Deliveries(store).admit("eyes", 7, oldest=7)


def test_the_graphs_lag_is_the_age_of_the_oldest_waiting_change(store):
    lag = GraphLag(store)
    assert lag.measure(0) == (0, 0)
    for now_s, expected in ((10, (1, 0)), (25, (2, 15))):
        store.put(new_entity(store, "object", "cup", at(now_s), str(now_s)))
        assert lag.measure(now_s) == expected
    store.outbox.acknowledge(store.outbox.pending(1))
    assert lag.measure(30) == (1, 5)
