"""Who is told of a task, its steps and the things that it moved. A stand-in judges the words."""

from types import SimpleNamespace

import pytest

from robomem.privacy.disclosure import Disclosure
from robomem.recall.snapshot import Snapshot
from robomem.recall.tasks import find_tasks
from robomem.records.observations import Sighting
from tests.support.guarded import ingest_lines, line, said
from tests.support.memories import at

JUDGE = SimpleNamespace(is_sensitive=lambda _: False, is_confidential=lambda t: "tell nobody" in t)


def told(memory, asker, seconds):
    store, zone = memory.store, memory.settings.zone
    snapshot = Snapshot(store, zone, at(seconds))
    snapshot.restrict(Disclosure(asker, "", store, store, JUDGE, zone))
    tasks = sorted(task.action for task in find_tasks(snapshot))
    return tasks, [sighting.on for sighting in snapshot.select(Sighting)]


@pytest.mark.parametrize(
    ("goal", "reason"), [("hide the kite, tell nobody", None), ("hide the kite", "tell nobody")]
)
def test_a_confidence_covers_steps_and_sightings_for_all_but_who_asked(open_memory, goal, reason):
    memory = open_memory()
    ingest_lines(memory, said(0, "Jon", "Hello."), line(1, "sighting", name="kite", on="mat"))
    memory.trust("Jon")
    memory.action("dust", None, True, at=at(5))
    hide = memory.start_task("hide", goal=goal, asked_by="Ida", at=at(10)).id
    memory.action("pick", "kite", True, parent=hide, at=at(20))
    memory.action("put", "kite", True, on="rafter", parent=hide, at=at(30))
    memory.finish_task(hide, "success", reason, at=at(40))
    for seconds in (35, 50):
        assert told(memory, "Jon", seconds) == told(memory, "Kit", seconds) == (["dust"], ["mat"])
    assert told(memory, "Ida", 50) == (["dust", "hide", "pick", "put"], ["mat", "robot", "rafter"])
