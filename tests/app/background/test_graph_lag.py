from robomem.app.background.graph_lag import GraphLag
from robomem.memory.naming import new_entity
from tests.support.memories import at


def test_the_graphs_lag_is_the_age_of_the_oldest_waiting_change(store):
    lag = GraphLag(store)
    assert lag.measure(0) == (0, 0)
    for now_s, expected in ((10, (1, 0)), (25, (2, 15))):
        store.put(new_entity(store, "object", "cup", at(now_s), str(now_s)))
        assert lag.measure(now_s) == expected
    store.outbox.acknowledge(store.outbox.pending(1))
    assert lag.measure(30) == (1, 5)
