"""Checks lifecycle changes, kills and restarts of node processes that use stand-in models."""

import signal
import time

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from robomem_msgs.msg import Audio, MemoryInfo, Parcel
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray

from robomem.app.memory import Memory
from robomem.records.observations import Absence, Sighting, Utterance
from robomem.records.times import from_ns, to_ns
from robomem.ros import topics
from robomem.ros.conversions.geometry import time_message
from robomem.ros.conversions.percepts import view_message
from robomem.ros.demo.player import audio_message, image_message
from robomem.ros.nodes.memory import MemoryNode
from tests.support import ros_stand_ins
from tests.support.memories import at
from tests.support.percepts import THRESHOLDS, thing, view
from tests.support.ros_live import Observer, publish_until, ros_context, running
from tests.support.ros_processes import nodes, planner

__all__ = ["nodes", "planner"]


def test_what_was_heard_is_stored_once_whichever_node_is_killed(nodes, planner):
    microphone = planner.create_publisher(Audio, "audio", 100)
    began_ns = time.time_ns() - 1000 * 10**9

    def say(*numbers):
        for number in numbers:
            sound = np.full(1600, number / 100, np.float32)
            microphone.publish(audio_message(sound, began_ns + number * 10**9))

    def is_listening():
        status = planner.diagnostics.get("robomem: /hearing: /audio")
        return status and status.message == "reading" and microphone.get_subscription_count()

    nodes.start("memory")
    nodes.start("hearing", "-p", "autostart:=false")
    assert not planner.change_state("hearing", Transition.TRANSITION_ACTIVATE)
    assert planner.change_state("hearing", Transition.TRANSITION_CONFIGURE)
    say(99)  # while inactive
    assert planner.change_state("hearing", Transition.TRANSITION_ACTIVATE)
    planner.wait_until_ready("memory", "hearing")
    planner.wait_until(is_listening, "the subscription")
    say(1, 2)
    planner.wait_until(lambda: planner.figure("memory", "percepts") == 2, "the first words")
    planner.wait_until(lambda: not nodes.spooled(), "the spool to be emptied")

    assert planner.change_state("memory", Transition.TRANSITION_DEACTIVATE)
    say(3)
    planner.wait_until(lambda: planner.warns("percepts wait on disk"), "the warning")
    assert len(nodes.stored(Utterance)) == 2
    assert planner.change_state("memory", Transition.TRANSITION_ACTIVATE)
    planner.wait_until(lambda: not nodes.spooled(), "the held words")

    # Parcels that are sent to a node that is then killed must be sent again.
    nodes.processes["memory"].send_signal(signal.SIGSTOP)
    say(*range(4, 30))
    planner.wait_until(lambda: len(nodes.spooled()) == 26, "the words to be spooled")
    nodes.end("memory", signal.SIGKILL)
    nodes.start("memory")
    planner.wait_until(lambda: not nodes.spooled(), "the words to be sent again")

    assert planner.change_state("memory", Transition.TRANSITION_DEACTIVATE)
    say(30, 31)
    planner.wait_until(lambda: len(nodes.spooled()) == 2, "the last words to be spooled")
    nodes.end("hearing", signal.SIGKILL)
    assert {path.stat().st_mode & 0o777 for path in nodes.spooled()} == {0o600}
    assert planner.change_state("memory", Transition.TRANSITION_ACTIVATE)
    nodes.start("hearing")
    planner.wait_until(lambda: not nodes.spooled(), "the spool of the killed node")

    assert [nodes.end(name, signal.SIGINT) for name in ("hearing", "memory")] == [0, 0]
    said = [utterance.text for utterance in nodes.stored(Utterance)]
    assert said == [f"Number {number}." for number in range(1, 32)]


def test_two_cameras_in_a_simulation_that_pauses_and_restarts(nodes, planner):
    clock = planner.create_publisher(Clock, "/clock", 10)
    cameras = [planner.create_publisher(Image, topic, 5) for topic in ("image", "wrist/image")]
    picture = np.full((60, 80, 3), (220, 30, 30), np.uint8)
    picture[:20] = picture[:, :30] = 90
    simulated = ("-p", "use_sim_time:=true")
    nodes.start("memory", *simulated)
    nodes.start("vision", *simulated)
    nodes.start("vision", *simulated, "-r", "image:=wrist/image", name="wrist")
    sim_ns, began_ns = 500 * 10**9, time.time_ns()

    def step(step_ns=10**8, cameras=cameras):
        nonlocal sim_ns
        sim_ns += step_ns
        clock.publish(Clock(clock=time_message(sim_ns)))
        for camera in cameras:
            camera.publish(image_message(picture, sim_ns))

    def both_saw(after_ns):
        seen = nodes.stored(Sighting)
        return {each.camera for each in seen if to_ns(each.end) > after_ns} == {"camera", "wrist"}

    def is_ready():
        names = ("robomem: /memory", "robomem: /vision", "robomem: /wrist")
        return all(
            n in planner.diagnostics and planner.diagnostics[n].message == "ready" for n in names
        )

    publish_until(planner, lambda: step(0, []), is_ready, "the nodes to start in a pause")
    senseless = lambda: clock.publish(Clock(clock=time_message(-(10**9))))  # noqa: E731
    publish_until(planner, senseless, lambda: planner.figure("memory", "failed"), "a bad clock")
    publish_until(planner, step, lambda: both_saw(began_ns - 10**9), "the first run")
    publish_until(planner, lambda: step(0, []), lambda: not nodes.spooled(), "a pause")
    first_run_ns = max(to_ns(each.end) for each in nodes.stored(Sighting))
    sim_ns = 0
    publish_until(planner, step, lambda: both_saw(first_run_ns + 3 * 10**9), "the second run")
    assert all(
        began_ns - 10**9 < to_ns(each.time) < time.time_ns() + 60 * 10**9
        for each in nodes.stored(Sighting)
    )

    wrist = nodes.processes.pop("wrist")
    try:
        assert planner.change_state("wrist", Transition.TRANSITION_ACTIVE_SHUTDOWN)
        assert wrist.wait(120) == 0
    finally:
        wrist.kill()


def test_a_simulation_that_outran_the_wall_goes_on_where_its_memory_ends(tmp_path, monkeypatch):
    ros_stand_ins.stand_in(monkeypatch.setattr)
    ends_ns = time.time_ns() + 3600 * 10**9
    with Memory.open(tmp_path) as memory:
        end = from_ns(ends_ns)
        memory.store.put(Utterance(id="last", time=end, end=end, text="Hello."))
    with (
        ros_context("-p", f"memory:={tmp_path}", "-p", "use_sim_time:=true"),
        running(MemoryNode()),
    ):
        planner = Observer()
        infos = []
        planner.create_subscription(
            MemoryInfo, topics.MEMORY_INFO, infos.append, topics.LATCHED_QOS
        )
        clock = planner.create_publisher(Clock, "/clock", 10)
        planner.wait_until_ready("memory")
        send = lambda: clock.publish(Clock(clock=time_message(10**9)))  # noqa: E731
        publish_until(planner, send, lambda: infos and infos[-1].sim_to_calendar_ns, "the date")
        assert infos[-1].sim_to_calendar_ns + 10**9 == pytest.approx(ends_ns, abs=10**6)
        planner.destroy_node()


def test_markers_keep_their_ids_and_go_with_their_entities(tmp_path, monkeypatch):
    ros_stand_ins.stand_in(monkeypatch.setattr)
    monkeypatch.setattr("robomem.models.thresholds.THRESHOLDS", {"look": THRESHOLDS})
    shown = {}

    def on_markers(array):
        for marker in array.markers:
            if marker.action == Marker.ADD:
                shown[marker.ns, marker.id] = marker
            elif marker.action == Marker.DELETE:
                del shown[marker.ns, marker.id]

    def labels():
        return {marker.text: key for key, marker in shown.items() if marker.text}

    with ros_context("-p", f"memory:={tmp_path}"), running(MemoryNode()):
        planner = Observer()
        planner.create_subscription(MarkerArray, topics.MARKERS, on_markers, 50)
        parcels = planner.create_publisher(Parcel, topics.PARCELS, 50)
        planner.wait_until_ready("memory")
        planner.wait_until(parcels.get_subscription_count, "the subscription")
        things = [
            thing(label, track, label, camera_xyz=(0.4 * track - 0.4, 0.0, 2.0), colour=None)
            for track, label in enumerate(("cup", "vase", "bowl"))
        ]
        parcels.publish(Parcel())
        with Memory.open(tmp_path) as memory:
            # Add the place first, or the robot would create its own place where it stands.
            memory.add_place("hall", polygon=[(-1, -1), (3, -1), (3, 1), (-1, 1)])
            for seconds in range(4):
                parcels.publish(Parcel(view=[view_message(view(seconds, things, depth_m=2.0))]))
            # A view that is stored after the vase is forgotten would show it again.
            planner.wait_until(lambda: planner.figure("memory", "percepts") == 5, "every view")
            planner.wait_until(lambda: set(labels()) >= {"cup", "vase", "bowl", "hall"}, "markers")
            before, ids = labels(), {each.label: each.id for each in memory.entities("object")}
            cup = shown["objects", before["cup"][1]]
            assert (cup.header.frame_id, cup.pose.position.y) == ("map", pytest.approx(0.4))
            assert len(shown["places", before["hall"][1]].points) == 5
            memory.rename(ids["cup"], "Grail")
            memory.merge(ids["cup"], ids["bowl"])
            memory.forget(ids["vase"])
            planner.wait_until(lambda: set(labels()) == {"Grail", "hall"}, "the removals")
            assert (labels()["Grail"], len(shown)) == (before["cup"], 4)
            memory.store.put(Absence(id="gone", time=at(99), end=at(99), entity_id=ids["cup"]))
            planner.wait_until(lambda: set(labels()) == {"hall"}, "the cup to go")
        assert planner.figure("memory", "malformed") == 1
        planner.destroy_node()
