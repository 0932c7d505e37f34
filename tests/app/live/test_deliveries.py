import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.app.live.deliveries import Deliveries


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
