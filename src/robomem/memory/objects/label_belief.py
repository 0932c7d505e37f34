"""Combines the votes of several keyframes into an object's label and its confidence."""

import math
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import astuple, replace

from robomem.records.entities import MIN_OBJECT_CONFIDENCE, Entity, LabelVote

MAX_VOTES = 8
#: One detector alone gives a confidence within these limits, however sure it is.
_ONE_MODEL_LIMITS = 0.4, 0.75
#: The logit that agreeing views add for each e-fold of their number. It is well below what
#: independent views would add, since a model tends to repeat its mistake from the next view.
_AGREEMENT_WEIGHT = 0.6
_BEST_VIEWS = 3
_MAX_PROBABILITY, _REFUTED_BELOW = 0.99, 0.15


def unchecked_confidence(score: float) -> float:
    """Return the confidence in an object that only the fast detector has seen."""
    return round(min(max(score, _ONE_MODEL_LIMITS[0]), _ONE_MODEL_LIMITS[1]), 2)


def verdict(votes: Sequence[LabelVote]) -> LabelVote:
    """Return the label with the most support, and the probability that it is right."""
    by_label: dict[str, list[float]] = defaultdict(list)
    for vote in votes:
        by_label[vote.label].append(min(max(vote.probability, 0.001), _MAX_PROBABILITY))
    # Squares let one clear view outweigh several poor ones.
    support = {label: sum(p * p for p in each) for label, each in by_label.items()}
    label = max(support, key=support.__getitem__)
    best = sorted(by_label[label], reverse=True)[:_BEST_VIEWS]
    mean = sum(p * p for p in best) / sum(best)
    agreeing = sum(by_label[label]) / best[0]
    odds = mean / (1 - mean) * agreeing**_AGREEMENT_WEIGHT
    share = support[label] / sum(support.values())
    return LabelVote(label, round(min(odds / (1 + odds) * math.sqrt(share), _MAX_PROBABILITY), 2))


def with_votes(entity: Entity, *new: LabelVote) -> Entity:
    """Return the object after further votes. A label that a user fixed stays as it is."""
    votes = sorted((*entity.votes, *new), key=lambda vote: -vote.probability)[:MAX_VOTES]
    label, confidence = astuple(verdict(votes))
    # A poor view makes the object doubtful, but is no reason to call it something else.
    if label != entity.label and confidence < _ONE_MODEL_LIMITS[0]:
        own = [vote for vote in votes if vote.label == entity.label]
        label, confidence = entity.label, min(verdict(own).probability if own else 0.05, confidence)
    # A half-hidden chair gets weak votes too, so the fast detector's class stands unless refuted.
    if label in entity.detected_as and confidence >= _REFUTED_BELOW:
        confidence = max(confidence, MIN_OBJECT_CONFIDENCE)
    label = entity.label if entity.label_fixed else label
    return replace(entity, votes=tuple(votes), label=label, confidence=confidence)


def is_settled(entity: Entity) -> bool:
    """Return whether further votes are not worth their CPU time."""
    is_sure = len(entity.votes) >= _BEST_VIEWS and entity.belief >= 0.9
    return entity.label_fixed or entity.dismissed or is_sure
