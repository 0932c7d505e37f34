"""What learnt facts do for an answer, with scripted models."""

from robomem.records.statements import Statement
from tests.support.recalling import DAY, HOUR, cited
from tests.support.scripted_facts import learner_for
from tests.support.scripted_policy import ScriptedModels


class Recording(ScriptedModels):
    def probabilities(self, rows):
        self.signs = rows[-1]
        return [row["relative_relevance"] if "overlap" in row else 0.9 for row in rows]


class Knowing:
    def extract(self, stretches):
        return [[Statement("Bo", "allergic_to", "prawns")] for _ in stretches]


def test_a_fact_leads_to_a_line_that_the_search_misses(world):
    said = world.say(0, "Bo", "Prawns bring me out in a rash.")
    for hour in range(1, 60):
        world.say(hour * HOUR, "Bo", f"What is allergic number {hour}?")
    models = Recording("fact", lambda prompt: "prawns" if "rash" in prompt else "unanswerable")
    assert models.ask(world, "What is Bo allergic to?").status == "unknown"
    learner_for(world, Knowing()).learn([said])
    assert cited(models.ask(world, "What is Bo allergic to?"))[0] == said
    assert models.signs["fact_agrees"] > 0.9


def test_the_verifier_is_told_of_an_answer_that_a_later_fact_replaced(world):
    told = [
        world.say(day * DAY, "Bo", f"I | lives_in | {town}")
        for day, town in enumerate(["Porto", "Leeds"])
    ]
    learner_for(world).learn(told)
    for town, is_outdated in (("Porto", 1), ("Leeds", 0)):
        models = Recording("fact", town)
        models.ask(world, "Which town does Bo live in?")
        assert models.signs["fact_outdated"] == is_outdated
