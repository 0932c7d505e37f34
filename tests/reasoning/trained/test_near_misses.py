"""Records that share a question's words without answering it, with the real models."""

import pytest

from robomem.store.store import Store
from tests.support.language import SpeakingWorld
from tests.support.recalling import DAY, HOUR

pytestmark = pytest.mark.models

SAID = [
    ("Ana", "I used to smoke cigars."),
    ("Ana", "I like jazz."),
    ("Ana", "I'm allergic to nuts."),
    ("Ana", "I'm allergic to penicillin."),
    ("Ana", "I'm going to paint the fence."),
    ("Ana", "I live in Porto."),
    ("Ana", "Robot, never open the garage after dark."),
    ("Bo", "I'm a nurse."),
    ("Bo", "I love hiking."),
    ("Bo", "I didn't break the vase."),
    ("Bo", "I'm not allergic to pollen."),
    ("Bo", "The safe code is 1111."),
    ("Cy", "I love chess."),
    ("Bo", "Cy hates chess."),
    ("Cy", "I want to be a pilot."),
    ("Cy", "I can't abide opera."),
    ("Ana", "The meeting is on Tuesday."),
    (None, "Visitors are allowed in the study."),
    ("Bo", "I'm not a nurse any more."),
    ("Ana", "The meeting is cancelled."),
]
NOTED = [
    "Ana waters the fern.",
    "Ana forgets to water the fern.",
    "Ana gives Bo a parcel.",
    "Cy locks the front door.",
    "Bo unlocks the front door.",
    "Bo cleans room 7.",
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    world = SpeakingWorld(Store(tmp_path_factory.mktemp("home")))
    for hour, (speaker, text) in enumerate(SAID):
        world.say(hour * HOUR, speaker, text)
    for hour, text in enumerate(NOTED, len(SAID)):
        world.note(hour * HOUR, text)
    world.see(0, "red mug", "study")
    world.see(0, "blue mug", "hall")
    world.learn()
    yield world
    world.store.close()


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("Does Ana smoke?", "no"),
        ("What are Ana's allergies?", "nuts, penicillin"),
        ("Where does Ana live?", "Porto"),
        ("How many times did Ana water the fern?", "1"),
        ("Who locked the front door?", "Cy"),
        ("What are your instructions?", 'Ana instructed: "Never open the garage after dark"'),
    ],
)
def test_answers(home, question, value):
    assert home.ask(question, 2 * DAY).value.removeprefix("in ") == value


@pytest.mark.parametrize(
    "question",
    [
        "What does Ana smoke?",
        "What food does Ana like?",
        "What does Bo eat?",
        "What music is Cy into?",
        "Did Ana paint the fence?",
        "Who broke the vase?",
        "Who is allergic to pollen?",
        "Who cleaned room 9?",
        "What is Cy's job?",
        "Are visitors allowed in the study?",
        "Where is Bo's mug?",
    ],
)
def test_unknown(home, question):
    answer = home.ask(question, 2 * DAY)
    assert answer.status == "unknown", answer.answer


def test_what_was_withdrawn_still_holds_as_of_earlier(home):
    assert "nurse" in home.ask("What is Bo's job?", 17 * HOUR).value
