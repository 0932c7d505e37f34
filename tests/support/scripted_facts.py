"""Learns facts without models: a line that is written in the extractor's notation is its fact."""

from dataclasses import replace
from datetime import timezone

from robomem.memory.facts import notation
from robomem.memory.facts.learner import FactLearner
from tests.support.memories import BagOfWords

LIKES, DISLIKES = "I | likes | tea", "I | not likes | tea"


class Verbatim:
    def extract(self, stretches):
        return [[self._statement(s[-1])] if "|" in s[-1].text else [] for s in stretches]

    def _statement(self, line):
        told = notation.parse(line.text)
        return replace(told, subject=line.speaker) if told.subject == "I" else told


def learner_for(world, *extractors):
    extractors = [*extractors, Verbatim()]
    return FactLearner(
        world.store, world.indexer, extractors, lambda _: "ordinary", BagOfWords, timezone.utc
    )
