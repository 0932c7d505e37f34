"""What learnt facts do for an answer, with scripted models."""

from robomem.records.statements import Statement
from tests.support.recalling import DAY, HOUR, cited
from tests.support.scripted_facts import learner_for
from tests.support.scripted_policy import ScriptedModels


class ByRelevance(ScriptedModels):
    def probabilities(self, rows):
        return [row["relative_relevance"] if "overlap" in row else 0.9 for row in rows]


class Knowing:
    def extract(self, stretches):
        return [[Statement("Bo", "allergic_to", "prawns")] for _ in stretches]


def test_a_fact_leads_to_a_line_that_the_search_misses(world):
    said = world.say(0, "Bo", "Prawns bring me out in a rash.")
    for hour in range(1, 60):
        world.say(hour * HOUR, "Bo", f"What is allergic number {hour}?")
    models = ByRelevance("fact", lambda prompt: "prawns" if "rash" in prompt else "unanswerable")
    assert models.ask(world, "What is Bo allergic to?").status == "unknown"
    learner_for(world, Knowing()).learn([said])
    assert cited(models.ask(world, "What is Bo allergic to?"))[0] == said


def test_a_value_that_a_later_fact_replaced_is_no_answer_for_the_present(world):
    towns = enumerate(["Porto", "Leeds"])
    learner_for(world).learn([world.say(n * DAY, "Bo", f"I | lives_in | {t}") for n, t in towns])
    now, then = "Which town does Bo live in?", "Which town did Bo live in?"
    assert ByRelevance("fact", "Porto").ask(world, now).status == "unknown"
    assert ByRelevance("fact", "Leeds").ask(world, now).value == "Leeds"
    assert ByRelevance("fact", "Porto").ask(world, then).value == "Porto"


def test_a_line_about_a_relative_answers_only_for_the_relative(world):
    learner_for(world).learn([world.say(0, "Bo", "Bo's boss | likes | opera")])
    assert ByRelevance("fact", "opera").ask(world, "What does Bo like?").status == "unknown"
    assert ByRelevance("fact", "opera").ask(world, "What does Bo's boss like?").value == "opera"
