import re

import pytest

from robomem.app.models import Models


class ToyMaskedLm:
    """Expects a name in any gap, except after a number, "in" or "it", or before "you"."""

    def knows(self, word):
        return True

    def log_probabilities(self, before, after, words):
        is_ordinary = re.search(r"(\d|\bin|\bit) $", before.lower()) or after.startswith(" you")
        return [-1.0 if is_ordinary and word == words[0] else -12.0 for word in words]


@pytest.fixture
def toy_masked_lm(no_weights, monkeypatch):
    others, model = Models.get, ToyMaskedLm()
    monkeypatch.setattr(
        Models, "get", lambda self, role: model if role == "masked_lm" else others(self, role)
    )
