"""The reserve file, on a disk with plenty of room."""

from robomem.store.disk import Disk


def test_the_reserve_can_hold_a_rewrite_however_much_room_there_is(store, monkeypatch):
    monkeypatch.setattr(Disk, "free_bytes", 10**12)
    store.set_meta("filler", "x" * 8_000_000)
    store.disk.fill_reserve()
    assert store.disk.reserve_bytes > 8_000_000
