"""A memory node and a reasoner on one memory: privacy, outcomes, and upkeep in idle time."""

import time
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest
from robomem_msgs.msg import Error, Event, Parcel

from robomem.app.ingestion.recorder import Recorder
from robomem.app.memory import Memory
from robomem.app.parts.reading import Reading
from robomem.records.observations import Utterance
from robomem.records.summaries import Summary
from robomem.records.times import EPOCH, now, to_ns
from robomem.ros import topics
from robomem.ros.client import Client, Refused
from robomem.ros.conversions.geometry import time_message
from robomem.ros.conversions.percepts import speech_message
from robomem.ros.nodes.memory import MemoryNode
from robomem.ros.nodes.reasoner import ReasonerNode
from tests.support import ros_stand_ins
from tests.support.guarded import found_in, ingest_lines, line
from tests.support.memories import START, at
from tests.support.percepts import THRESHOLDS, face, speech, view
from tests.support.ros_live import Observer, ros_context, running, spinning

PATIENCE_S = 120
DAY_S = 86_400


def a_month(memory):
    """The mug is mostly in the kitchen, a stranger came once, and Ana comes every morning."""
    lines = []
    for day in range(30):
        place = "study" if day % 5 == 1 else "kitchen"
        lines.append(line(day * DAY_S, "sighting", name="blue mug", label="mug", place=place))
        lines.append(line(day * DAY_S + 60, "sighting", name="Ana", label="person", place="hall"))
    ingest_lines(memory, *lines)
    recorder = Recorder(memory.write_path, "earlier")
    recorder.add(view(500, faces=[face("stranger", 500)]))
    recorder.finish()


@contextmanager
def reasoner():
    with spinning(ReasonerNode()) as node:
        node.start()
        try:
            yield
        finally:
            node.stop()
            node._worker.join()


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robot") / "memory"
    with pytest.MonkeyPatch.context() as patch:
        ros_stand_ins.stand_in(patch.setattr)
        patch.setitem(ros_stand_ins.MODELS, "reranker", None)
        patch.setattr(Reading, "warm_up", lambda _: None)
        patch.setattr("robomem.models.thresholds.thresholds_for", lambda _: THRESHOLDS)
        patch.setenv("ROBOMEM_TIME_ZONE", "UTC")
        with Memory.open(folder) as memory:
            a_month(memory)
            assert len(memory.entities("person")) == 2
            with (
                ros_context(
                    *("-p", f"memory:={folder}", "-p", "stranger_days:=7"),
                    *("-p", "allow_erasing:=true"),
                ),
                running(MemoryNode()),
                reasoner(),
                Client("/", PATIENCE_S, PATIENCE_S) as client,
            ):
                planner = Observer()
                parcels = planner.create_publisher(Parcel, topics.PARCELS, 50)
                planner.wait_until_ready("memory", "reasoner")
                planner.wait_until(parcels.get_subscription_count, "the subscription")
                yield SimpleNamespace(
                    memory=memory, client=client, planner=planner, parcels=parcels
                )
                planner.destroy_node()


def say(robot, who, text, made_ns=None):
    """Send a speech percept, and wait until the memory node has processed it."""
    count = robot.planner.figure("memory", "percepts") or 0
    words = speech(who, (now() - START).total_seconds(), text, length_s=0.001)
    made = time_message(made_ns or time.time_ns())
    robot.parcels.publish(Parcel(speech=[speech_message(words)], made=made))
    robot.planner.wait_until(lambda: robot.planner.figure("memory", "percepts") > count, text)


def texts(robot):
    return [utterance.text for utterance in robot.memory.store.select(Utterance)]


def code_of(call):
    with pytest.raises(Refused) as caught:
        call()
    return caught.value.code


def test_idle_time_brings_summaries_and_lets_strangers_lapse(robot):
    store = robot.memory.store
    robot.planner.wait_until(lambda: len(store.entity_index.entities("person")) == 1, "the expiry")
    robot.planner.wait_until(lambda: store.select(Summary, limit=1), "a summary")


def test_pause_and_resume(robot):
    robot.client.pause()
    say(robot, None, "Secret.")
    assert robot.planner.figure("memory", "paused") == 1
    assert code_of(lambda: robot.client.remember("No.")) == Error.BAD_REQUEST
    robot.client.resume()
    time.sleep(0.05)  # Speech is dated back by its length, and must not reach into the pause.
    say(robot, None, "Open.")
    assert "Secret." not in texts(robot)
    assert "Open." in texts(robot)
    assert robot.planner.figure("memory", "withheld") == 1


def test_forgetting_a_person_or_a_time_leaves_no_bytes_while_the_nodes_run(robot):
    client, made_ns = robot.client, time.time_ns()
    client.remember("Gnus moo.", speaker="Zelmira")
    client.forget("Zelmira", confirm=True)
    say(robot, None, "Yaks waited in a spool.", made_ns)
    since = now()
    say(robot, None, "Emus drum.")
    assert found_in(robot.memory.store.folder, [b"gnus", b"yaks", b"emus"]) == [b"emus"]
    assert code_of(lambda: client.forget_between(since, confirm=False)) == Error.NOT_CONFIRMED
    assert code_of(lambda: client.forget_between(EPOCH, confirm=True)) == Error.BAD_REQUEST
    assert client.forget_between(since, since + timedelta(hours=1), confirm=True)["utterance"] == 1
    assert found_in(robot.memory.store.folder, [b"emus"]) == []
    say(robot, None, "Afterwards.")
    assert texts(robot)[-1] == "Afterwards."


def test_an_outcome_corrects_the_answer(robot):
    answer = robot.client.find("blue mug")
    assert answer.place == "kitchen"
    assert [(c.place, c.probability_valid) for c in answer.candidates][-1] == ("study", True)
    assert robot.client.outcome(answer.answer_id, False, place="study", on="desk")
    assert robot.client.find("blue mug").place == "study"
    assert code_of(lambda: robot.client.outcome("no such", True)) == Error.BAD_REQUEST


def test_actions_and_pins(robot):
    client, store = robot.client, robot.memory.store
    action = store.get(client.action("fetch", "blue mug", False, "it was too hot", place="study"))
    assert (action.succeeded, action.reason) == (False, "it was too hot")
    assert [client.pin("blue mug")] == [pin.target_id for pin in robot.memory.pins()]
    assert client.unpin("blue mug") == action.entity_id
    assert not robot.memory.pins()


def test_the_unusual_is_an_event_with_its_reason(robot):
    robot.client.time_zone()
    robot.client.remember(
        "Hello.", speaker="Ana", place="cellar", time=time_message(to_ns(at(30.8 * DAY_S)))
    )
    while (event := robot.client.next_event(PATIENCE_S)).kind != Event.UNUSUAL_PERSON:
        pass
    assert (event.entity.name, event.place) == ("Ana", "cellar")
    assert "cellar" in event.text
