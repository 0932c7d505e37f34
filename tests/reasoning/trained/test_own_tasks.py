"""Questions about the robot's own tasks and track, with the real models."""

import json
import math
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robomem import Memory, Settings
from robomem.app.models import Models
from robomem.reasoning.trained.own_tasks.telling import fitted
from tests.support.language import model

NOW = "2026-05-13T12:00:00+00:00"


def task(key, day, start, end, action, outcome="success", **fields):
    times = {"time": f"2026-05-{day}T{start}:00+00:00", "end": f"2026-05-{day}T{end}:00+00:00"}
    return {"type": "task", "id": key, "action": action, "outcome": outcome} | times | fields


def drive():
    """20 m east and then 10 m south, from 11:00."""
    for step in range(31):
        yield {
            "type": "pose",
            "time": f"2026-05-13T11:{step // 15:02}:{step % 15 * 4:02}+00:00",
            "position": [min(step, 20), min(20 - step, 0)],
            "yaw": 0 if step <= 20 else -math.pi / 2,
        }


SEEN = {"type": "sighting", "name": "torch", "label": "torch", "place": "cellar", "on": "crate"}
LOG = [
    SEEN | {"time": "2026-05-11T07:00:00+00:00"},
    task("a", 11, "08:00", "08:06", "feed", name="rabbit", place="garden"),
    task("b", 11, "09:00", "09:40", "sweep", place="attic", asked_by="Ida"),
    task("c", 12, "08:00", "08:02", "feed", name="rabbit", place="garden"),
    task("d", 12, "10:00", "10:20", "iron", name="shirts", goal="iron 6 shirts for the wedding"),
    task("e", 13, "09:00", "09:05", "open", "failure", name="hatch", reason="it was rusted shut"),
    task("f", 13, "11:50", "11:59", "polish", "running", name="mirror", place="hall"),
    *drive(),
]


@contextmanager
def memory_of(lines, folder):
    (log := folder / "log.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    with (
        pytest.MonkeyPatch.context() as patch,
        Memory.open(folder / "memory", Settings(time_zone="UTC", deadline_s=600)) as memory,
    ):
        patch.setattr(Models, "get", lambda _, role: model(role))
        memory.ingest(log, wait=False)
        yield memory


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with memory_of(LOG, tmp_path_factory.mktemp("home")) as memory:
        start = "2026-05-13T10:00:00+00:00"
        relied = [memory.where("torch", at=start).answer_id]
        fetch = memory.start_task("fetch", "torch", asked_by="Per", answers=relied, at=start).id
        for minute, action, place, on in (
            (2, "pick", "cellar", "crate"),
            (6, "put", "hall", "bench"),
        ):
            time = f"2026-05-13T10:0{minute}:00+00:00"
            memory.action(action, "torch", "success", place=place, on=on, parent=fetch, at=time)
        memory.finish_task(fetch, "success", at="2026-05-13T10:07:00+00:00")
        yield memory


@pytest.mark.models
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did you do yesterday?", "I fed the rabbit and ironed the shirts."),
        ("What did you do after sweeping the attic?", "fed the rabbit"),
        ("Did you open the hatch?", "No, I failed to open the hatch at 09:00: it was rusted shut."),
        ("Did you feed the rabbit today?", "No, I have no record of that today"),
        ("Did you press the shirts?", "Yes, I ironed"),
        ("Did anything go wrong today?", "Yes, I failed to open the hatch"),
        ("Did everything go well yesterday?", "Yes, I noted no problem"),
        ("When did you first feed the rabbit?", "Monday 11 May at 08:00"),
        ("How long did it take to sweep the attic?", "40 minutes"),
        ("How long does it usually take you to feed the rabbit?", "4 minutes on average"),
        ("How many times did you feed the rabbit?", "2 times"),
        ("How many shirts did you iron?", "6 shirts"),
        ("Why did you iron the shirts?", "for the wedding"),
        ("Why did you pick up the torch?", "Per asked me to fetch the torch"),
        ("Who told you to sweep?", "Ida"),
        ("Where did you put the torch?", "on the bench in the hall"),
        ("Where did you get the torch from?", "in the crate in the cellar"),
        ("How did you know where the torch was?", "I saw the torch in the crate in the cellar"),
        ("What are you doing?", "I am polishing the mirror in the hall."),
        ("Where were you on Monday at 9:30?", "in the attic"),
        ("How far did you drive today?", "30 m"),
        ("Which way did you turn?", "right by 90°"),
        ("Did you feed the rabbit before you swept the attic on Monday?", "Yes"),
        ("Did you feed the goldfish?", None),
        ("Did you close the hatch?", None),
        ("What will you do this evening?", None),
        ("Do you like ironing?", None),
    ],
)
def test_the_robot_tells_of_its_own_doings(home, question, expected):
    answer = home.ask(question, at=NOW)
    assert answer.status == ("answered" if expected else "unknown")
    assert (expected or "") in answer.answer


@pytest.mark.models
def test_a_task_is_told_as_it_stood_at_the_time_asked(home):
    answer = home.ask("Did you sweep the attic?", at="2026-05-11T09:10:00+00:00")
    assert answer.answer == "No, I am sweeping in the attic."


@given(st.lists(st.sampled_from([f"took the {n} box down" for n in range(30)]), min_size=1))
def test_a_list_is_short_keeps_the_latest_and_counts_what_it_leaves_out(items):
    text, distinct = fitted(items, 20), list(dict.fromkeys(items))
    left_out = int(text.split()[-2]) if text.endswith(" more") else 0
    assert len(text.split()) <= 20
    assert text.count("took") + left_out == len(distinct)
    assert distinct[-1].removeprefix("took the") in text
