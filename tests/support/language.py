"""A memory that learns and answers with the real language models."""

from functools import cache

from robomem.app.background.fact_learning import fact_learner
from robomem.app.settings import Settings
from robomem.memory.indexing import Indexer
from robomem.models.library import ModelLibrary
from robomem.reasoning.loop import reason
from robomem.reasoning.trained.policy import TrainedPolicy
from robomem.records.facts import Fact
from robomem.records.observations import Note, Utterance
from tests.support.recalling import World


@cache
def model(role):
    library = ModelLibrary(fall_back=False)
    return library.load(role, library.choose(role))


@cache
def policy():
    return TrainedPolicy(model)


class SpeakingWorld(World):
    def __init__(self, store):
        super().__init__(store)
        self.indexer = Indexer(store, lambda: model("text"))

    def learn(self):
        learner = fact_learner(self.store, Settings(), model, self.indexer)
        learner.learn(record.id for record in self.store.select(Utterance, Note))
        return self.store.select(Fact)

    def ask(self, question, seconds=None, **options):
        recall = self.recall(seconds, text=lambda: model("text"))
        return reason(question, recall, [policy()], deadline_s=600, **options)
