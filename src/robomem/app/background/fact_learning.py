"""Wires the fact learner to its models."""

from collections.abc import Callable
from typing import Any

from robomem.app.models import sensitivity_judge
from robomem.app.settings import Settings
from robomem.memory.facts.extractor import OnboardExtractor
from robomem.memory.facts.learner import FactLearner
from robomem.memory.indexing import Indexer
from robomem.records.text_models import FactExtractor
from robomem.store.store import Store


def fact_learner(
    store: Store,
    settings: Settings,
    models: Callable[[str], Any],
    indexer: Indexer,
    extractor: FactExtractor | None = None,
) -> FactLearner:
    """Build a `FactLearner`. `models` loads a role's model, and `extractor` is tried first."""
    extractors = [*filter(None, [extractor]), OnboardExtractor(models)]
    secrecy = sensitivity_judge(models).secrecy
    return FactLearner(store, indexer, extractors, secrecy, lambda: models("text"), settings.zone)
