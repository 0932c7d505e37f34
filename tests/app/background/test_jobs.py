import pytest

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.memory import job_kinds
from robomem.records.episodes import Episode
from robomem.records.errors import ModelUnavailable
from tests.support.memories import BagOfWords
from tests.support.percepts import record, thing, view


@pytest.mark.parametrize(
    ("failures", "is_described", "tried", "left"),
    [
        ([OSError("hiccup")], True, 2, 0),
        ([ModelUnavailable("offline")], False, 1, 1),
        ([OSError("broken")] * 3, False, 3, 1),
    ],
    ids=["retried", "put off", "set aside"],
)
def test_a_failing_job_neither_loops_nor_is_lost(
    tmp_path, monkeypatch, failures, is_described, tried, left
):
    def get(_, role):
        if failures:
            raise failures.pop()
        return BagOfWords()

    monkeypatch.setattr(Models, "get", get)
    with Memory.open(tmp_path, Settings()) as memory:
        record(memory.store, view(0, [thing("mug", 1)]))
        assert memory.write_path.jobs.run_all([job_kinds.CAPTION]) == tried
        assert bool(memory.store.select(Episode)[0].description) == is_described
        memory.store.jobs.retry_failed()
        assert memory.store.jobs.count(job_kinds.CAPTION) == left


def test_warming_up_is_tried_once_and_needs_no_weights(tmp_path, monkeypatch):
    asked = []

    def get(_, role):
        asked.append(role)
        raise ModelUnavailable("offline")

    monkeypatch.setattr(Models, "get", get)
    with Memory.open(tmp_path, Settings()) as memory:
        memory.write_path.jobs.warm_up()
        memory.write_path.jobs.warm_up()
    assert asked == ["fact_gate"]
