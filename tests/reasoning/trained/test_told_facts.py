"""Questions about what people said of themselves, with the real models."""

import pytest

from robomem.store.store import Store
from tests.support.language import SpeakingWorld
from tests.support.recalling import DAY

pytestmark = pytest.mark.models

#: The day of March, the speaker and the words.
SAID = [
    (2, "Tomas", "I work at the library."),
    (2, "Ines", "Always water the fern on Mondays."),
    (4, "Ines", "I went to the dentist yesterday."),
    (5, "Tomas", "My favourite colour is orange."),
    (9, "Tomas", "I also work at the bakery."),
    (10, "Tomas", "My daughter's favourite colour is purple."),
    (11, "Ines", "Don't forget to water the fern on Mondays."),
    (12, "Ines", "I am flying to Porto tomorrow."),
]
MEETING = [
    ("Ines", "Right, let's start the meeting. The roof is leaking again."),
    ("Tomas", "I have two quotes for the roof repair."),
    ("Ines", "Which roofer is cheaper?"),
    ("Tomas", "The local one, but he can't start the repair until May."),
    ("Ines", "Then we take the other quote. The roof can't wait."),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    world = SpeakingWorld(Store(tmp_path_factory.mktemp("home")))
    for index, (day, speaker, text) in enumerate(SAID):
        world.say((day - 2) * DAY + 600 * index, speaker, text)
    for index, (speaker, text) in enumerate(MEETING):
        world.say(6 * DAY + 10 * index, speaker, text)
    world.learn()
    yield world
    world.store.close()


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Does Tomas work at the library?", "yes"),
        ("What is Tomas's favourite colour?", "orange"),
        ("When did Ines go to the dentist?", "3 March 2026"),
        ("When is Ines flying?", "13 March 2026"),
        ("What are your instructions?", "Water the fern on Mondays"),
        ("What was the meeting about?", "roof"),
    ],
)
def test_answers(home, question, wanted):
    assert wanted in (home.ask(question, 10.5 * DAY).value or "")
