"""The on-board policy with scripted models, to test what its code does with their replies."""

from robomem.reasoning.loop import reason
from robomem.reasoning.trained.policy import TrainedPolicy
from robomem.reasoning.trained.words import coverage
from robomem.records.text_models import Plan, ScoredReply
from tests.support.memories import BagOfWords


class ScriptedModels:
    """Plays every role. `reply` is the reader's text, or a function from a prompt to that."""

    def __init__(self, kind, reply="unanswerable", confidence=0.9, **slots):
        self._plan, self._reply, self._confidence = Plan(kind, 1.0, slots), reply, confidence
        self.prompts = []

    def __call__(self, role):
        return BagOfWords() if role == "text" else self

    def plan(self, question):
        return self._plan

    def score(self, query, passages):
        return [20 * coverage(query, passage) - 10 for passage in passages]

    def probabilities(self, rows):
        return [0.1 + 0.8 * r["overlap"] if "overlap" in r else self._confidence for r in rows]

    def replies(self, prompts, most, check):
        self.prompts += prompts
        texts = (self._reply(p) if callable(self._reply) else self._reply for p in prompts)
        return [[ScoredReply(text, 0.9)] for text in texts]

    def ask(self, world, question, seconds=None, **options):
        return reason(question, world.recall(seconds), [TrainedPolicy(self)], **options)
