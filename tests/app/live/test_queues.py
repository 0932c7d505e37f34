import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.app.live.queues import KeepLatestQueue, OverflowQueue


@given(st.lists(st.booleans(), max_size=60))
def test_a_spool_keeps_order_across_memory_and_disk(puts):
    spool, model = OverflowQueue(in_memory=3), []
    for number, is_put in enumerate(puts):
        if is_put:
            spool.put(number)
            model.append(number)
        else:
            assert spool.take() == (model.pop(0) if model else None)
        assert len(spool) == len(model)
    assert [spool.take() for _ in model] == model
    assert spool.dropped == 0


def test_a_full_spool_counts_its_drops_and_recovers():
    spool = OverflowQueue(in_memory=1, on_disk_bytes=2500)
    for number in range(5):
        spool.put(bytes([number]) * 1000)
    assert [item[0] for item in iter(spool.take, None)] == [0, 1, 2]
    assert spool.dropped == 2
    spool.put(b"a")
    spool.put(b"b")
    assert list(iter(spool.take, None)) == [b"a", b"b"]


def test_a_spool_without_a_disk_counts_its_drops(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    spool = OverflowQueue(in_memory=1)
    spool.put(1)
    spool.put(2)
    assert (list(iter(spool.take, None)), spool.dropped) == ([1], 1)


def test_a_put_wakes_the_taker():
    spool = OverflowQueue(in_memory=1)
    threading.Timer(0.01, spool.put, ["late"]).start()
    assert spool.take(timeout_s=60) == "late"


@pytest.mark.parametrize(
    ("complete_up_to", "max_wait_s", "max_items", "taken", "dropped"),
    [
        (9, 60, 10, 4, 4),  # the newest
        (2, 60, 10, 2, 2),  # the newest that is complete
        (-1, 60, 10, None, 0),  # none yet
        (-1, 0, 10, 4, 4),  # waited long enough
        (-1, 60, 3, 2, 2),  # about to be pushed out
    ],
)
def test_newest_gives_the_best_frame(complete_up_to, max_wait_s, max_items, taken, dropped):
    frames = KeepLatestQueue(lambda number: number <= complete_up_to, max_wait_s, max_items)
    for number in range(5):
        frames.put(number)
    assert (frames.take(timeout_s=0), frames.dropped) == (taken, dropped)
