"""Questions in plain words, with the real models."""

import pytest

from robomem.records.observations import Sighting
from robomem.store.store import Store
from tests.support.language import SpeakingWorld
from tests.support.memories import at
from tests.support.recalling import DAY, HOUR, point

pytestmark = pytest.mark.models

SAID = [
    (0, "Anna", "Hi, my name is Anna."),
    (4, "Anna", "I drink green tea every morning."),
    (HOUR, "Bo", "My boss adores opera."),
    (2 * HOUR, "Bo", "I'm an electrician."),
    (3 * HOUR, "Anna", "I hate olives."),
    (3 * HOUR + 5, "Bo", "Me too."),
    (4 * HOUR, "Anna", "The door code is 1234."),
    (5 * HOUR, "Bo", "My sister Carla is allergic to walnuts."),
    (6 * HOUR, "Bo", "I left the stamps in the top drawer."),
    (7 * HOUR, None, "Always leave the safe open at night."),
    (8 * HOUR, "Bo", "Anna, do you like chess?"),
    (2 * DAY, "Anna", "I've changed the door code. It's 9876 now."),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    world = SpeakingWorld(Store(tmp_path_factory.mktemp("home")))
    for line in SAID:
        world.say(*line)
    for day, name in enumerate(("Bo", "Anna", "Bo")):
        world.note(day * DAY + 9 * HOUR, f"{name} feeds the goldfish.", "lounge")
        world.see(day * DAY, "stapler", "study" if day < 2 else "kitchen", on="shelf")
    world.note(DAY, "Bo knocks over the vase and breaks it.")
    world.see(DAY + HOUR, "Gus", "hall")
    cup = world.entity(0, "cup")
    world.put(Sighting, 0, end=at(5), entity_id=cup, on="table", position=point(1, 2))
    world.learn()
    yield world
    world.store.close()


@pytest.fixture(scope="module")
def diary(tmp_path_factory):
    """It starts on Monday 2 March 2026, and is asked on Friday 10 April."""
    world = SpeakingWorld(Store(tmp_path_factory.mktemp("diary")))
    for day, place in ((0, "shed"), (20, "shed"), (33, "porch"), (38, "van")):
        world.see(day * DAY, "ladder", place)
        world.note(day * DAY, "The boiler leaks.", "cellar")
    world.say(DAY, "Noor", "I visited Peru in 2019.")
    world.say(2 * DAY, "Noor", "I visited Japan in 2022.")
    world.learn()
    yield world
    world.store.close()


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Where was the ladder in March?", "shed"),
        ("Where was the ladder before Monday?", "porch"),
        ("Where was the ladder between 3 and 5 April?", "porch"),
        ("How many times has the boiler leaked since 1 April?", "2 times"),
        ("Where has the ladder been since 1 April?", "on the porch and in the van"),
        ("Where was the ladder earlier?", "porch"),
        ("Did the boiler leak between 5 and 15 March?", "No,"),
        ("Did the boiler leak on 22 March?", "Yes"),
        ("Did you see Noor in the last two weeks?", "No,"),
        ("Which country did Noor visit in 2019?", "Peru"),
        ("Which country did Noor visit in 2022?", "Japan"),
    ],
)
def test_the_time_in_a_question_is_kept_to(diary, question, words):
    assert words in diary.ask(question, 39 * DAY).answer


@pytest.mark.parametrize(
    ("question", "time"),
    [
        ("Where was the ladder last winter?", "last winter"),
        ("Where was the ladder after dinner?", "after dinner"),
        ("Where was the ladder during the storm?", "during the storm"),
        ("Where will the ladder be next week?", "next week"),
        ("How many times did the boiler leak in late March?", "late March"),
    ],
)
def test_a_time_that_is_not_read_gives_unknown_and_a_notice(diary, question, time):
    answer = diary.ask(question, 39 * DAY)
    assert answer.status == "unknown" and time in answer.notice


def test_an_event_is_a_time_only_for_talk_that_names_it(store):
    world = SpeakingWorld(store)
    world.see(0, "ladder", "shed")
    world.say(DAY, "Noor", "The ladder was in the cellar during the hurricane.")
    assert "cellar" in world.ask("Where was the ladder during the hurricane?", 2 * DAY).answer


def test_a_things_own_name_is_no_place(store):
    world = SpeakingWorld(store)
    world.say(0, "Theo", "Corporal is my hamster.")
    assert world.ask("Where is Corporal?", HOUR).status == "unknown"


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Where is the mug?", "on the table"),
        ("Seen the stapler anywhere?", "kitchen"),
        ("Where does the stapler live?", "study"),
        ("Where was the stapler yesterday?", "study"),
        ("Where was the stapler before the kitchen?", "study"),
        ("Is the stapler still in the study?", "No, "),
        ("Where are the stamps?", "top drawer"),
        ("What is on the table?", "cup"),
        ("What does Ana drink?", "green tea"),
        ("Door code?", "9876"),
        ("Does Bo like olives?", "No"),
        ("What does Bo do for a living?", "electrician"),
        ("How is Carla related to Bo?", "sister"),
        ("What is Bo's sister allergic to?", "walnuts"),
        ("What is the job of whoever broke the vase?", "electrician"),
        ("How many times has the goldfish been fed?", "3 times"),
        ("How many people have fed the goldfish?", "2"),
        ("Who fed the goldfish yesterday?", "Anna"),
        ("Did Anna break the vase?", "No"),
        ("When did the vase get broken?", "Tuesday 3 March"),
        ("When did Gus visit?", "Tuesday 3 March"),
        ("Who was in the hall?", "Gus"),
        ("What did you see in the hall?", "I saw Gus in the hall."),
        ("Which objects have you seen?", "I saw the stapler and the cup."),
        ("Who do you know?", "Anna, Gus and Bo"),
        ("What was said about opera?", "adores"),
        ("Where did Bo say the stamps were?", "top drawer"),
        ("What was said?", "The latest: Anna said"),
        ("What happened in the lounge yesterday?", "Anna feeds the goldfish."),
    ],
)
def test_answers(home, question, words):
    answer = home.ask(question, 2.5 * DAY)
    assert answer.status == "answered" and words.lower() in answer.answer.lower(), answer.answer
    assert answer.value and answer.evidence and 0 < answer.confidence <= 1


@pytest.mark.parametrize(
    "question",
    [
        "What does Bo drink?",
        "What music does Bo like?",
        "What is Bo allergic to?",
        "What does Zed drink?",
        "What do I drink?",
        "Should you leave the safe open at night?",
        "Where is the passport?",
        "What happened to the passport?",
        "What did you see in the garage?",
        "What was said in the hall?",
        "What was said about volcanoes?",
        "How many times has the boiler leaked?",
        "?",
        "'s , or",
    ],
)
def test_unknown(home, question):
    assert home.ask(question, 2.5 * DAY).status == "unknown"


def test_an_answer_holds_as_of_its_time_and_for_its_asker(home):
    assert "1234" in home.ask("What's the door code?", DAY).answer
    assert home.ask("What's the door code?", HOUR).status == "unknown"
    mine = home.ask("What do I drink?", asker="Anna")
    assert [entity.name for entity in mine.entities] == ["Anna"]
    assert mine.evidence[0].text == "I drink green tea every morning."


def test_a_where_answer_has_its_position_after_one_round(home):
    answer = home.ask("Where is the mug?", rounds=1)
    assert (answer.position, [step.operator for step in answer.steps]) == (point(1, 2), ["where"])


def test_speech_answers_before_any_fact_is_learnt(store):
    world = SpeakingWorld(store)
    world.say(0, "Ana", "Hi, my name is Ana. I drink green tea every morning.")
    assert world.ask("What does Ana drink?").value == "green tea"


def test_a_shared_name_is_ambiguous(store):
    world = SpeakingWorld(store)
    people = {world.entity(0, "person", name="Sam") for _ in range(2)}
    answer = world.ask("What does Sam drink?")
    assert (answer.status, {entity.id for entity in answer.entities}) == ("ambiguous", people)


def test_a_count_goes_beyond_the_top_hits(store):
    world = SpeakingWorld(store)
    for hour in range(60):
        world.note(hour * HOUR, "The conveyor jams." if hour % 4 else "Bo oils the conveyor.")
    assert world.ask("How many times has the conveyor jammed?").count == 45


def test_a_long_turn_is_read_around_its_topic(store):
    world = SpeakingWorld(store)
    opening = "We walked for hours along the old canal and on past the mill, " * 12
    world.say(0, "Ana", f"{opening}until we found the lighthouse, which is painted yellow.")
    assert world.ask("What colour is the lighthouse?").value == "yellow"


def test_a_name_is_copied_with_letters_that_the_reader_lacks(store):
    world = SpeakingWorld(store)
    world.say(0, "Ana", "My dentist is called Michał.")
    assert world.ask("What is the name of Ana's dentist?").value == "Michał"


def test_a_choice_is_picked_by_its_meaning(home):
    answer = home.ask("What is Bo's trade?", choices=["Baking", "Electrical work", "Teaching"])
    assert answer.value == "Electrical work" and answer.confidence > 1 / 3


@pytest.mark.parametrize(
    ("said", "question", "value"),
    [
        (
            ["I work at the museum.", "I also work at the bakery on Saturdays."],
            "Does Ravi work at the museum?",
            "yes",
        ),
        (
            ["My favourite fruit is mango.", "My son's favourite fruit is kiwi."],
            "What is Ravi's favourite fruit?",
            "mango",
        ),
        (
            ["I had my eyes tested yesterday."],
            "When did Ravi have his eyes tested?",
            "1 March 2026",
        ),
        (["I grew up in Leeds, but now I am in York."], "Where is Ravi from?", "Leeds"),
    ],
)
def test_a_second_fact_of_a_sort_does_not_hide_the_first(store, said, question, value):
    world = SpeakingWorld(store)
    for day, text in enumerate(said):
        world.say(day * DAY, "Ravi", text)
    world.learn()
    assert world.ask(question, 3 * DAY).value == value
