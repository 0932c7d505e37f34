"""Checks that no private data leaves the nodes' processes, whichever of them restarts."""

import signal
import time

import numpy as np
import pytest
from rclpy.node import Node
from robomem_msgs.msg import Audio, DetailedParcel, Error, Parcel, SpeechPercept, ViewPercept
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray

from robomem.app.memory import Memory
from robomem.records.episodes import Evidence
from robomem.records.observations import Note, Sighting, Utterance
from robomem.records.outcomes import Trace
from robomem.records.times import to_ns
from robomem.ros import topics
from robomem.ros.client import Client, Refused
from robomem.ros.conversions.geometry import nanoseconds, time_message
from robomem.ros.demo.player import audio_message, image_message
from robomem.ros.nodes.reasoner import ReasonerNode
from tests.support import ros_stand_ins
from tests.support.ros_live import publish_until, spinning, transform
from tests.support.ros_processes import nodes, planner

__all__ = ["nodes", "planner"]

HALL_X, SAUNA_X = 0.0, 10.0


@pytest.fixture
def memory(nodes):
    with Memory.open(nodes.folder / "memory") as memory:
        memory.add_place("sauna", polygon=[(8, -2), (12, -2), (12, 2), (8, 2)], private=True)
        yield memory


@pytest.fixture
def base(planner):
    """Publishes the robot's pose at `x`, or nothing while that is None."""
    node = Node("base")
    node.x = HALL_X
    publisher = node.create_publisher(TFMessage, "/tf", 100)

    def publish():
        if (x := node.x) is not None:
            pose = transform("map", "base_link", time_message(time.time_ns()), (x, 0.0, 0.0))
            publisher.publish(TFMessage(transforms=[pose]))

    node.create_timer(0.05, publish)
    with spinning(node):
        yield node


class Room:
    def __init__(self, nodes, planner, base):
        self.nodes, self.planner, self.base = nodes, planner, base
        self.microphone = planner.create_publisher(Audio, "audio", 100)
        self.speech = planner.collect(SpeechPercept, topics.SPEECH)
        self.parcels = planner.collect(Parcel, topics.PARCELS)
        self.speech_parcels = planner.collect(DetailedParcel, topics.DETAILED_PARCELS)

    def wait_until_read(self, node, topic):
        self.planner.diagnostics.clear()

        def is_read():
            status = self.planner.diagnostics.get(f"robomem: /{node}: {topic}")
            counts = {each.key: each.value for each in status.values} if status else {}
            return (
                status
                and status.message == "reading"
                and (topic != "/tf" or int(counts["messages"]) > 5)
            )

        self.planner.wait_until(is_read, f"{node} to read {topic}")

    def start_hearing(self, **options):
        self.nodes.start("hearing", **options)
        self.wait_until_read("hearing", "/audio")
        self.wait_until_read("hearing", "/tf")
        self.planner.wait_until(self.microphone.get_subscription_count, "the subscription")

    def go(self, x):
        self.base.x = x
        self.planner.pass_time(2.0)

    def say(self, number):
        sound = np.full(1600, number / 100, np.float32)
        self.microphone.publish(audio_message(sound, time.time_ns() - 10**8))
        self.planner.pass_time(2.0)

    def say_all(self, memory, first):
        """Say one number in the sauna, one in a pause, and then one that may be kept."""
        self.go(SAUNA_X)
        self.say(90)
        self.go(HALL_X)
        memory.pause()
        self.say(91)
        memory.resume()
        self.planner.pass_time(0.5)
        self.say(first)

    def assert_only(self, *numbers):
        texts = [f"Number {number}." for number in numbers]
        stored = lambda: [each.text for each in self.nodes.stored(Utterance)]  # noqa: E731
        self.planner.wait_until(lambda: texts[-1] in stored(), "the words to be stored")
        self.planner.pass_time(0.5)
        assert stored() == texts
        assert {each.text for each in self.speech} <= set(texts)
        assert {sent.parcel.speech[0].text for sent in self.speech_parcels} <= set(texts)


@pytest.fixture
def room(nodes, planner, base):
    return Room(nodes, planner, base)


def test_private_speech_goes_nowhere_whichever_node_restarts(nodes, planner, memory, room):
    nodes.start("memory")
    room.start_hearing()
    planner.wait_until_ready("memory", "hearing")
    room.say_all(memory, 1)
    room.assert_only(1)
    assert [each.text for each in room.speech] == ["Number 1."]

    # Percepts that are not private are spooled on disk, so they survive a restart of both nodes.
    nodes.end("memory", signal.SIGKILL)
    room.say_all(memory, 2)
    planner.wait_until(lambda: planner.figure("hearing", "percepts_sent") == 2, "the spool")
    (spooled,) = nodes.spooled()
    assert b"Number 2." in spooled.read_bytes()
    assert planner.figure("hearing", "withheld") == 4
    nodes.end("hearing", signal.SIGKILL)

    # Hearing starts first, and has the rules only after the robot has left and the pause is over.
    room.start_hearing()
    room.say_all(memory, 3)
    nodes.start("memory")
    room.assert_only(1, 2, 3)

    room.go(None)
    planner.pass_time(5.0)
    room.say(92)
    planner.wait_until(lambda: planner.warns("tf does not place the robot"), "the warning")
    room.go(HALL_X)
    room.say(4)
    room.assert_only(1, 2, 3, 4)


def test_on_another_computer_speech_waits_for_the_rules(nodes, planner, memory, room):
    nodes.start("memory")
    room.start_hearing(host="head")
    planner.wait_until_ready("memory", "hearing")
    room.say(1)
    room.assert_only(1)
    nodes.end("memory", signal.SIGKILL)
    room.say_all(memory, 2)
    planner.wait_until(lambda: planner.figure("hearing", "percepts_unscreened") == 3, "the hold")
    assert not [path for path in nodes.spooled() if b"Number 1." not in path.read_bytes()]
    nodes.start("memory")
    room.assert_only(1, 2)


def test_no_private_view_is_shown_spooled_or_stored(nodes, planner, memory, room):
    camera = planner.create_publisher(Image, "image", 5)
    shown = [
        planner.collect(ViewPercept, topics.VIEWS),
        planner.collect(Image, "robomem/vision/annotated"),
        planner.collect(Detection2DArray, "robomem/vision/detections"),
    ]
    picture = np.full((60, 80, 3), (220, 30, 30), np.uint8)
    picture[:20] = picture[:, :30] = 90

    def look_until(figure):
        began_ns, count = time.time_ns(), planner.figure("vision", figure) or 0
        send = lambda: camera.publish(image_message(picture, time.time_ns()))  # noqa: E731
        publish_until(planner, send, lambda: planner.figure("vision", figure) > count + 3, figure)
        span_ns = began_ns, time.time_ns()
        planner.pass_time(1.0)
        return span_ns

    nodes.start("memory")
    nodes.start("vision")
    planner.wait_until_ready("memory", "vision")
    room.wait_until_read("vision", "/tf")
    look_until("percepts_sent")
    assert all(shown)
    nodes.end("memory", signal.SIGKILL)
    room.go(SAUNA_X)
    private = [look_until("withheld")]
    room.go(HALL_X)
    memory.pause()
    private.append(look_until("withheld"))
    memory.resume()
    look_until("percepts_sent")
    spooled = len(nodes.spooled())
    nodes.start("memory")
    planner.wait_until(lambda: not nodes.spooled(), "the spool to be emptied")
    planner.pass_time(1.0)
    assert planner.figure("memory", "percepts") >= spooled > 3
    assert planner.figure("memory", "withheld") == 0
    assert nodes.end("memory", signal.SIGINT) == 0

    messages = [*(each for topic in shown for each in topic), *(p.view[0] for p in room.parcels)]
    spans = [(nanoseconds(each.header.stamp),) * 2 for each in messages]
    records = nodes.stored(Sighting) + nodes.stored(Evidence)
    spans += [(to_ns(each.time), to_ns(each.last_time)) for each in records]
    assert not [s for s in spans for start, end in private if s[0] <= end and start <= s[1]]


@pytest.fixture
def reasoner(memory, planner, monkeypatch):
    ros_stand_ins.stand_in(monkeypatch.setattr)
    monkeypatch.setitem(ros_stand_ins.MODELS, "reranker", None)
    monkeypatch.setattr(Memory, "warm_up", lambda _: None)
    monkeypatch.setenv("ROBOMEM_MEMORY", str(memory.store.folder))
    with spinning(ReasonerNode()) as node:
        node.start()
        yield
        node.stop()
        node._worker.join()


def test_the_reasoner_keeps_nothing_in_a_private_place_and_ends_no_users_pause(
    nodes, planner, memory, room, reasoner
):
    def code_of(call):
        with pytest.raises(Refused) as caught:
            call()
        return caught.value.code

    planner.wait_until_ready("reasoner")
    room.wait_until_read("reasoner", "/tf")
    with Client("/", 120, 120) as client:
        room.go(SAUNA_X)
        assert code_of(lambda: client.remember("Secret.")) == Error.BAD_REQUEST
        client.find("towel")
        client.remember("The lift is slow.", place="hall")
        room.go(HALL_X)
        client.remember("The door sticks.")
        client.find("broom")
        client.pause()
        client.resume()
        client.pause()
        memory.pause()
        assert code_of(client.resume) == Error.NOT_ALLOWED
        assert memory.privacy().paused
    assert [each.text for each in nodes.stored(Note)] == ["The lift is slow.", "The door sticks."]
    planner.wait_until(lambda: nodes.stored(Trace), "a trace")
    assert ["broom" in each.question for each in nodes.stored(Trace)] == [True]
