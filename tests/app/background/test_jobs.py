import pytest

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.memory import job_kinds
from robomem.records.episodes import Episode
from robomem.records.errors import ModelUnavailable
from tests.support.memories import BagOfWords
from tests.support.percepts import record, view


class Captioner:
    name = "scripted"

    def __init__(self, *outcomes):
        self._outcomes = list(outcomes)

    def look(self, jpegs, prompt, max_tokens=64):
        outcome = self._outcomes.pop(0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@pytest.mark.parametrize(
    ("outcomes", "description", "left"),
    [
        ([OSError("hiccup"), "A bare room."], "A bare room.", 0),
        ([ModelUnavailable("offline")], None, 1),
        ([OSError("broken")] * 3, None, 1),
    ],
    ids=["retried", "put off", "set aside"],
)
def test_a_failing_job_neither_loops_nor_is_lost(
    tmp_path, monkeypatch, outcomes, description, left
):
    models = {"text": BagOfWords(), "captions": Captioner(*outcomes)}
    monkeypatch.setattr(Models, "get", lambda _, role: models[role])
    with Memory.open(tmp_path, Settings()) as memory:
        record(memory.store, view(0))
        assert memory.write_path.jobs.run_all([job_kinds.CAPTION]) == len(outcomes)
        assert memory.store.select(Episode)[0].description == description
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
