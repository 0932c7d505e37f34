"""Tasks that resemble what is asked about, and must not be taken for it. With the real models."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from robomem.privacy.disclosure import Disclosure
from robomem.records.observations import Visit
from tests.reasoning.trained.test_own_tasks import NOW, memory_of, task

pytestmark = pytest.mark.models


def on(day, clock):
    return f"2026-05-{day}T{clock}:00+00:00"


def seen(day, name, place):
    return {"type": "sighting", "time": on(day, "06:00"), "name": name, "place": place}


LOG = [
    *(seen(11, name, "cellar") for name in ("lantern", "kite")),
    task("a", 11, "07:00", "07:05", "feed", name="goat"),
    task("b", 11, "08:00", "08:05", "lock", "failure", name="gate", reason="the key stuck"),
    task("c", 12, "07:00", "07:05", "feed", "failure", name="goat", reason="the sack was empty"),
    task("d", 12, "08:00", "08:05", "lock", name="gate"),
    task("e", 12, "09:00", "09:01", "turn_off", name="heater"),
    task("f", 12, "09:10", "09:11", "let", name="dog", goal="let the dog out"),
    task(
        "g", 12, "10:00", "10:02", "give", name="drops", goal="give Olga her drops", asked_by="Nils"
    ),
    task("h", 12, "11:00", "11:09", "mend", name="tent", goal="mend Nils's tent", asked_by="Ida"),
    task("i", 12, "12:00", "12:09", "make", name="cocoa", goal="make some cocoa", asked_by="Ida"),
    task("j", 12, "13:00", "13:09", "dry", name="bowls", goal="dry 7 bowls", reason="1 bowl broke"),
    task("k", 12, "14:00", "14:09", "dry", "failure", name="bowls", reason="2 bowls were too hot"),
    task("l", 12, "15:00", "15:09", "peel", name="carrots", reason="peeled 9 carrots"),
    task("m", 12, "16:00", "16:09", "find", name="whistle", place="porch"),
    task("n", 13, "08:00", "08:10", "fetch", name="ladle", place="scullery"),
    task("o", 13, "09:00", "09:10", "fetch", name="lantern", place="study"),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with memory_of(LOG, tmp_path_factory.mktemp("home")) as memory:
        patrol = memory.start_task("patrol", at=on(13, "10:00")).id
        memory.finish_task(patrol, "success", place="garage", at=on(13, "10:20"))
        start, end = map(datetime.fromisoformat, (on(12, "22:00"), on(13, "06:30")))
        nook, hall = (
            memory.add_place(name, centre=(x, 0), radius_m=1).id
            for name, x in (("pantry", 0), ("hall", 5))
        )
        memory.store.put(
            Visit(id="visit_1", time=start, end=end, place_id=nook),
            Visit(id="visit_2", time=end, end=end.replace(minute=45), place_id=hall),
        )
        yield memory


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Did you turn on the heater?", None),
        ("Did you turn the heater on?", None),
        ("Did you turn the heater off?", "Yes"),
        ("Did you let the dog in?", None),
        ("Did you let the dog out?", "Yes"),
        ("Have you given Nils his drops?", None),
        ("Have you given Olga her drops?", "Yes"),
        ("Did you make Ida cocoa?", "Yes"),
        ("How many things did Nils ask you to do?", "1 task"),
        ("Where did you get the ladle from?", None),
        ("Where did you get the lantern from?", "before that it was in the cellar"),
        ("Where did you find the whistle?", "I found the whistle on the porch"),
        ("How did you know where the lantern was?", None),
        ("How do you know where the kite is?", "I saw the kite in the cellar"),
        ("Where were you at 10:20?", "in the garage"),
        ("When did you arrive in the pantry today?", None),
        ("When did you leave the pantry yesterday?", None),
        ("When did you arrive in the pantry yesterday?", "22:00"),
        ("When did you leave the pantry today?", "06:30"),
        ("How many bowls did you dry?", "7 bowls"),
        ("How many carrots did you peel?", "9 carrots"),
        ("Did you feed the goat?", "No"),
        ("Did you ever feed the goat?", "Yes"),
        ("Have you ever fed the goat?", "Yes"),
        ("Did you ever fail to lock the gate?", "Yes, I failed"),
    ],
)
def test_a_lookalike_is_not_taken_for_what_is_asked(home, question, expected):
    answer = home.ask(question, at=NOW)
    assert answer.status == ("answered" if expected else "unknown"), answer.answer
    assert (expected or "") in answer.answer


@pytest.mark.parametrize(("clock", "destination"), [("9:05", "study"), ("10:05", "garage")])
def test_the_robot_was_not_yet_where_a_task_ended(home, clock, destination):
    assert destination not in home.ask(f"Where were you at {clock}?", at=NOW).answer


def test_lesser_evidence_does_not_stand_in_for_withheld_grounds(home, monkeypatch):
    kite, lantern = (home.where(name, at=NOW) for name in ("kite", "lantern"))
    trace = home.store.get(kite.answer_id)
    evidence = (*kite.evidence, *lantern.evidence)
    home.store.put(replace(trace, answer=replace(trace.answer, evidence=evidence)))
    home.action("fly", "kite", True, answers=[kite.answer_id], at=NOW)
    question = "How did you know where the kite was?"
    assert "I saw the kite in the cellar" in home.ask(question, at=NOW).answer
    monkeypatch.setattr(Disclosure, "_may_tell", lambda _, r: r.id != evidence[0].id)
    assert home.ask(question, at=NOW, asker="Nils").status == "unknown"
