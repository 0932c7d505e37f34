from contextlib import closing

import pytest

from robomem.app.live.deliveries import Deliveries
from robomem.app.live.local_rules import LocalRuleReader
from robomem.app.live.privacy_rules import rules_announcement


@pytest.fixture
def address(memory):
    Deliveries(memory.store)  # This gives the memory its id, as the memory node does.
    return rules_announcement(memory).address


def test_a_pause_after_the_announcement_is_read_from_the_store(memory, address):
    with closing(LocalRuleReader()) as reader:
        assert reader.read(address).pauses_ns == ()
        memory.pause()
        ((start_ns, end_ns),) = reader.read(address).pauses_ns
    assert start_ns > 0
    assert end_ns == 0


@pytest.mark.parametrize("field", ["memory_id", "host", "folder"])
def test_rules_are_never_read_from_another_memory(address, field):
    other = address._replace(**{field: getattr(address, field) + "-other"})
    with closing(LocalRuleReader()) as reader:
        assert reader.read(address) is not None
        assert reader.read(other) is None
        assert reader.read(address) is not None
