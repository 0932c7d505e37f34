"""Runs the `robomem` command in this process."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from robomem.app.models import Models
from robomem.cli.main import main
from robomem.models.thresholds import THRESHOLDS
from robomem.records.embedding import Thresholds
from tests.support.memories import BagOfWords, NothingIsSecret


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def robomem(tmp_path, capsys):
    def run(*arguments, memory="memory", status=0):
        code = main([*map(str, arguments), "--memory", str(tmp_path / memory), "--json"])
        result = Result(code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def no_weights(monkeypatch):
    """A bag of words for text. Any other model is an error."""
    models = {"text": BagOfWords(), "reranker": None, "masked_lm": None}
    monkeypatch.setattr(Models, "get", lambda _, role: models[role])
    monkeypatch.setattr("robomem.models.sensitivity.SensitivityClassifier", NothingIsSecret)


@pytest.fixture
def no_learning(monkeypatch):
    """No facts are drawn from speech, and made-up percepts' models have thresholds."""
    nothing = SimpleNamespace(learn=lambda record_ids: [], reconsider=lambda entity_id: None)
    monkeypatch.setattr("robomem.app.background.jobs.Jobs.learner", nothing)
    for model in ("face", "voice", "look"):
        monkeypatch.setitem(THRESHOLDS, model, Thresholds(same=0.7, different=0.5))
