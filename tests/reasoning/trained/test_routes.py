"""What code makes of the models' replies: dates, order, counts, citations and refusals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem.reasoning.policy import Inquiry
from robomem.reasoning.trained.evidence import within_budget
from robomem.reasoning.trained.names import with_known_spellings
from robomem.reasoning.trained.policy import TrainedPolicy
from robomem.reasoning.trained.prompt import PromptLine
from robomem.records.answers import Answer, Hit
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR, cited, point
from tests.support.scripted_policy import ScriptedModels


def test_an_answer_cites_first_the_line_that_its_value_came_from(world):
    asked = world.say(0, "Ana", "What is wrong with your car?")
    told = world.say(5, "Bo", "The clutch, apparently.")
    answer = ScriptedModels("fact", "the clutch").ask(world, "What is wrong with Bo's car?")
    assert (answer.value, answer.confidence, cited(answer)) == ("the clutch", 0.9, [told, asked])


def test_a_value_that_no_line_has_is_no_answer(world):
    world.say(0, "Bo", "My car is at the garage.")
    assert ScriptedModels("fact", "the clutch").ask(world, "What broke?").status == "unknown"


def test_an_answer_that_the_verifier_doubts_is_unknown(world):
    world.say(0, "Bo", "I drink cocoa.")
    answer = ScriptedModels("fact", "cocoa", 0.2).ask(world, "What does Bo drink?")
    assert (answer.status, answer.value) == ("unknown", None)


@pytest.mark.parametrize(
    ("speaker", "text", "sentence"),
    [
        ("Bo", "I drink cocoa.", "cocoa."),
        ("Ana", "Bo drinks cocoa.", "cocoa, according to Ana."),
        (None, "Bo drinks cocoa.", "cocoa, according to an unknown voice."),
    ],
)
def test_hearsay_says_so(world, speaker, text, sentence):
    world.see(0, "Bo")
    world.say(60, speaker, text)
    assert ScriptedModels("fact", "cocoa").ask(world, "What does Bo drink?").answer == sentence


def test_an_unknown_voice_gives_no_permission(world):
    world.say(0, None, "Visitors are allowed in the study.")
    assert ScriptedModels("yesno", "yes").ask(world, "Are visitors allowed?").status == "unknown"


def test_the_asker_stands_for_i_and_without_one_there_is_no_answer(world):
    world.say(0, "Bo", "I drink cocoa.")
    models = ScriptedModels("fact", "cocoa")
    assert models.ask(world, "What is my drink?").status == "unknown"
    assert models.ask(world, "What is my drink?", asker="Bo").value == "cocoa"
    assert "What is Bo's drink?" in models.prompts[0]


def test_a_spoken_code_is_given_in_digits(world):
    world.say(0, "Bo", "the locker is four oh double seven")
    assert ScriptedModels("fact", "four oh double seven").ask(world, "Locker?").value == "4077"


@pytest.mark.parametrize(
    ("said", "reply", "question", "value"),
    [
        ("I saw the dentist yesterday.", "yesterday", "When did Bo see him?", "3 March 2026"),
        ("I fly next Friday.", "next Friday", "When is Bo flying?", "6 March 2026"),
        ("I moved here last year.", "last year", "When did Bo move?", "2025"),
        ("I swim every Monday.", "every Monday", "When does Bo swim?", "every Monday"),
        ("There, it is mended.", "Wednesday 4 March", "When was it mended?", "4 March 2026"),
    ],
)
def test_a_told_time_is_worked_out_from_when_it_was_said(world, said, reply, question, value):
    world.say(2 * DAY, "Bo", said)
    assert ScriptedModels("when", reply).ask(world, question, 5 * DAY).value == value


@pytest.mark.parametrize(
    ("kind", "value"),
    [("earlier", "the drill"), ("later", "the audit"), ("before", "no"), ("between", "3 days")],
)
def test_two_events_are_compared_by_their_times(world, kind, value):
    world.note(0, "The drill takes place.")
    world.note(3 * DAY, "The audit takes place.")

    def date(prompt):
        return "Monday 2 March" if "happen: the drill" in prompt else "Thursday 5 March"

    models = ScriptedModels(kind, date, a="the audit", b="the drill")
    assert models.ask(world, "The audit or the drill?", 5 * DAY).value == value


def test_a_count_goes_beyond_the_top_hits_and_keeps_to_its_time(world):
    for hour in range(96):
        world.note(hour * HOUR, "The conveyor jams." if hour % 4 else "Bo oils the conveyor.")
    models = ScriptedModels("count_events", lambda prompt: "yes" if "jams." in prompt else "no")
    assert models.ask(world, "How many times has it jammed, the conveyor?").count == 72
    assert models.ask(world, "How often did the conveyor jam on 3 March?", 5 * DAY).count == 18


def test_the_reader_sees_no_note_from_outside_the_time_asked_about(world):
    world.note(0, "Ana waters the fern.")
    world.note(3 * DAY, "Bo waters the fern.")
    models = ScriptedModels("fact", "Ana")
    assert models.ask(world, "Who watered the fern yesterday?", 4 * DAY).status == "unknown"
    assert "Ana" not in models.prompts[0]
    assert "yesterday (Thursday 5 March)" in models.prompts[0]


@pytest.mark.parametrize("kind", ["fact", "where_then"])
def test_a_time_that_is_not_read_gives_a_notice(world, kind):
    world.see(0, "ladder", "shed")
    models = ScriptedModels(kind, "shed", thing="the ladder", time="last winter")
    answer = models.ask(world, "Where was the ladder last winter?")
    assert answer.status == "unknown" and "last winter" in answer.notice


def test_a_sighting_answers_where_without_the_reader(world):
    world.say(0, "Bo", "The mug is in the dishwasher.")
    world.see(HOUR, "mug", "study", "desk", position=point(1, 2))
    models = ScriptedModels("where", thing="the mug")
    answer = models.ask(world, "Where is the mug?")
    assert (answer.position, models.prompts) == (point(1, 2), [])


def test_a_thing_ends_where_the_time_starts(world):
    world.see(0, "mug", "study")
    world.see(3 * HOUR, "mug", "hall")
    models = ScriptedModels("where_then", thing="the mug three", time="hours ago")
    assert models.ask(world, "Where was the mug three hours ago?", 4 * HOUR).place == "study"


def test_later_talk_outweighs_a_sighting_which_stays_a_candidate(world):
    world.see(0, "mug", "study", "desk", position=point(1, 2))
    world.say(HOUR, "Bo", "I put the mug in the dishwasher.", "hall", position=point(7, 7))
    answer = ScriptedModels("where", "dishwasher", thing="the mug").ask(world, "Where is the mug?")
    assert (answer.value, answer.position) == ("dishwasher", None)
    assert [each.position for each in answer.candidates] == [point(1, 2)]


def test_a_need_leads_to_where_the_chosen_object_is_now(world):
    world.see(0, "scissors", "study", position=point(1, 2))
    world.see(HOUR, "scissors", "hall", position=point(3, 4))
    models = ScriptedModels("need", "scissors", thing="something to cut with")
    answer = models.ask(world, "I need something to cut with")
    assert (answer.value, answer.position) == ("scissors", point(3, 4))


def test_a_description_is_looked_up_first_and_cited(world):
    broke = world.note(0, "Bo breaks the vase.")
    world.say(DAY, "Bo", "I drink cocoa.")
    models = ScriptedModels(
        "fact", lambda p: "Bo" if "Who or what is" in p else "cocoa", via="whoever broke the vase"
    )
    answer = models.ask(world, "What does whoever broke the vase drink?")
    assert "What does Bo drink?" in models.prompts[1]
    assert (answer.value, cited(answer)[-1]) == ("cocoa", broke)


def test_a_choice_is_picked_to_the_letter_however_unsure(world):
    world.say(0, "Bo", "I drink cocoa.")
    answer = ScriptedModels("fact", "B", 0.1).ask(world, "Bo's drink?", choices=["tea", "Cocoa "])
    assert (answer.value, answer.confidence) == ("Cocoa ", 0.5)


@pytest.mark.parametrize(("value", "expected"), [("cocoa", 0.9), ("coffee", 0.0)])
def test_another_policys_answer_stands_only_if_its_evidence_says_so(world, value, expected):
    said = world.say(0, "Bo", "I drink cocoa.")
    recall = world.recall()
    evidence = tuple(map(recall.snapshot.hit, recall.snapshot.get([said])))
    answer = Answer(status="answered", answer=value, value=value, evidence=evidence)
    policy = TrainedPolicy(ScriptedModels("fact", "cocoa"))
    assert policy.review(Inquiry("Bo's drink?", recall), answer, None).confidence == expected


@pytest.mark.parametrize(
    ("known", "asked", "meant"),
    [
        (["Anna"], "Ana", "Anna"),
        (["John"], "Jon", "John"),
        (["Zoë"], "Zoe", "Zoë"),
        (["Catherine Obi"], "Katherine", "Catherine Obi"),
        (["Dan"], "Don", "Don"),
        (["Mario"], "Maria", "Maria"),
        (["Anna"], "Hanna", "Hanna"),
        (["Anna", "Ana"], "Ana", "Ana"),
        (["Anna", "Annah"], "Ana", "Ana"),
    ],
)
def test_a_name_finds_its_one_sound_alike(world, known, asked, meant):
    for name in known:
        world.see(0, name)
    assert with_known_spellings(f"Is {asked} in?", world.recall().snapshot) == f"Is {meant} in?"


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1)), max_size=30), st.integers(0, 900))
def test_the_lines_never_exceed_their_budget(sizes, budget):
    hit = Hit(id="n", type="note", time=at(), text="")
    lines = [PromptLine(hit, "x" * size, at(), probability=p) for size, p in sizes]
    assert sum(len(line.text) for line in within_budget(lines, budget)) <= budget


def test_a_clock_time_does_not_reach_back_to_earlier_days(world):
    world.see(0, "Ana", "sauna")
    world.see(DAY, "Bo", "sauna")
    hour = f"{at(DAY):%H:%M}"
    models = ScriptedModels("company", place="the sauna", time=f"at {hour}")
    assert models.ask(world, f"Who was in the sauna at {hour}?", DAY + HOUR).value == "Bo"


@pytest.mark.parametrize(
    ("place", "value"), [("lab 1", "yes"), ("lab 2", "no"), ("bench 2", "yes"), ("bench 1", "no")]
)
def test_a_place_is_compared_whole(world, place, value):
    world.see(0, "flask", "lab 1", "bench 2")
    world.see(0, "lamp", "lab 2")
    models = ScriptedModels("is_at", thing="the flask", place=place)
    assert models.ask(world, f"Is the flask at {place}?", HOUR).value == value


def test_a_date_with_an_offset_stays_in_its_own_words(world):
    world.say(0, "Bo", "I fly two days before 3 May.")
    answer = ScriptedModels("when", "two days before 3 May").ask(world, "When is Bo flying?", DAY)
    assert (answer.value, answer.time) == ("two days before 3 May", None)


def test_a_pick_on_a_strangers_word_is_only_a_guess(world):
    world.say(0, None, "Visitors are allowed in the study.")
    answer = ScriptedModels("yesno", "A").ask(world, "Are visitors allowed?", choices=["yes", "no"])
    assert (answer.value, answer.confidence) == ("yes", 0.5)


def test_what_someone_said_is_not_what_was_said_of_them(world):
    world.say(0, "Ana", "Good morning.")
    world.say(HOUR, "Bo", "Ana is late.")
    answer = ScriptedModels("happened", thing="Ana").ask(world, "What did Ana say?")
    assert answer.value == "Good morning."


def test_sightings_do_not_count_for_something_that_was_done(world):
    world.see(0, "Ana", "hall")
    models = ScriptedModels("count_visits", thing="Ana")
    assert models.ask(world, "How often have you seen Ana?", HOUR).count == 1
    assert models.ask(world, "How often have you seen Ana mop the hall?", HOUR).status == "unknown"
