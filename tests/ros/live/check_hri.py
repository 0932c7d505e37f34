"""Checks the nodes against a made-up ROS4HRI stack, which publishes as REP-155 says."""

import time

import numpy as np
import pytest
from hri_msgs.msg import IdsList, LiveSpeech, NormalizedRegionOfInterest2D
from msgspec.structs import replace
from robomem_msgs.msg import DetailedParcel, ViewPercept
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Float32, String
from tf2_msgs.msg import TFMessage

from robomem.app.memory import Memory
from robomem.records.observations import Sighting, Utterance
from robomem.records.percepts import Identity, SeenFace
from robomem.ros import topics
from robomem.ros.conversions.percepts import detailed_parcel
from robomem.ros.demo.player import image_message
from tests.support.percepts import view
from tests.support.ros_live import publish_until
from tests.support.ros_processes import nodes, planner

__all__ = ["nodes", "planner"]


class Stack:
    def __init__(self, node):
        self._node = node
        self._publishers = {}

    def publisher(self, topic, kind):
        if topic not in self._publishers:
            qos = topics.LATCHED_QOS if topic.startswith("persons") else 10
            self._publishers[topic] = self._node.create_publisher(kind, f"/humans/{topic}", qos)
        return self._publishers[topic]

    def put(self, topic, message):
        self.publisher(topic, type(message)).publish(message)

    def person(self, person_id, anonymous=False, **values):
        self.put(f"persons/{person_id}/anonymous", Bool(data=anonymous))
        for subtopic, value in values.items():
            self.put(f"persons/{person_id}/{subtopic}", String(data=value))


def messages_read(planner, node, topic):
    status = planner.diagnostics.get(f"robomem: /{node}: /humans/{topic}")
    return int({each.key: each.value for each in status.values}["messages"]) if status else 0


def test_faces_ids_and_transcripts_come_from_the_stack(nodes, planner):
    nodes.start("memory")
    nodes.start("vision", "-p", "hri_faces:=true")
    nodes.start("transcripts", name="hearing")
    stack, camera = Stack(planner), planner.create_publisher(Image, "image", 10)
    stack.person("p1", face_id="f1", voice_id="v1", name="Odile")
    stack.person("passer_by", anonymous=True, face_id="f2")
    stack.put("persons/tracked", IdsList(ids=["p1", "passer_by", "no topic!"]))
    voices = {
        name: stack.publisher(f"voices/{name}/speech", LiveSpeech)
        for name in ("v1", "anonymous_speaker")
    }
    planner.wait_until_ready("memory", "vision", "hearing")

    def look():
        image = image_message(np.full((120, 160, 3), 90, np.uint8), time.time_ns())
        stack.put("faces/tracked", IdsList(ids=["f1", "f2"]))
        stack.put("voices/tracked", IdsList(ids=["v1"]))
        for face_id, left in (("f1", 0.1), ("f2", 0.6)):
            roi = NormalizedRegionOfInterest2D(header=image.header, c=0.9)
            roi.xmin, roi.ymin, roi.xmax, roi.ymax = left, 0.2, left + 0.2, 0.5
            stack.put(f"faces/{face_id}/roi", roi)
        camera.publish(image)

    def can_hear():
        subtopics = ("anonymous", "voice_id", "name")
        return all(messages_read(planner, "hearing", f"persons/p1/{each}") for each in subtopics)

    def can_see_both():
        return any(len(view.faces) == 2 for view in views) and nodes.stored(Sighting)

    views = planner.collect(ViewPercept, topics.VIEWS)
    publish_until(planner, look, lambda: can_see_both() and can_hear(), "the stack to be read")
    boxes = next(view for view in views if len(view.faces) == 2).faces
    assert sorted(face.xyxy.tolist() for face in boxes)[0] == pytest.approx(
        [16, 24, 48, 60], abs=0.1
    )

    def say(voice, text):
        def is_stored():
            return text in [each.text for each in nodes.stored(Utterance)]

        def speak():
            voices[voice].publish(LiveSpeech(incremental="half a"))
            voices[voice].publish(LiveSpeech(final=text, language="en-GB"))

        publish_until(planner, speak, is_stored, "the words")

    say("v1", "I keep bees.")
    say("anonymous_speaker", "Mine are wasps.")
    with Memory.open(nodes.folder / "memory") as memory:
        (odile,) = memory.entities("person")
    assert odile.name == "Odile"
    assert {each.entity_id for each in nodes.stored(Sighting)} == {odile.id}
    assert {(each.text, each.speaker_id, each.language) for each in nodes.stored(Utterance)} == {
        ("I keep bees.", odile.id, "en"),
        ("Mine are wasps.", None, "en"),
    }


def test_known_people_are_published_until_they_are_forgotten(nodes, planner):
    nodes.start("memory", "-p", "hri_publish:=true")
    latest = {}

    def follow(topic, kind, qos=topics.LATCHED_QOS):
        keep = lambda message: latest.__setitem__(topic.rpartition("/")[2], message)  # noqa: E731
        planner.create_subscription(kind, f"/humans/persons/{topic}", keep, qos)

    follow("known", IdsList)
    follow("tracked", IdsList)
    frames = planner.collect(TFMessage, "/tf")
    parcels = planner.create_publisher(DetailedParcel, topics.DETAILED_PARCELS, 50)
    planner.wait_until_ready("memory")
    face = SeenFace(
        track=1,
        score=0.9,
        xyxy=(300, 200, 340, 250),
        camera_xyz=(0.0, 0.0, 2.0),
        identity=Identity(("p7",), "Ruta"),
    )

    def look():
        seen = replace(view(0, depth_m=2.0), stamp_ns=time.time_ns(), faces=(face,))
        parcels.publish(detailed_parcel(seen))

    publish_until(planner, look, lambda: "tracked" in latest and latest["tracked"].ids, "a person")
    (person_id,) = latest["tracked"].ids
    follow(f"{person_id}/name", String)
    follow(f"{person_id}/anonymous", Bool)
    follow(f"{person_id}/location_confidence", Float32, 10)

    def is_described():
        located = "location_confidence" in latest and latest["location_confidence"].data == 1
        return located and frames and {"name", "anonymous"} <= latest.keys()

    publish_until(planner, look, is_described, "the person's topics")
    assert (latest["name"].data, latest["anonymous"].data) == ("Ruta", False)
    (frame,) = frames[-1].transforms
    assert (frame.header.frame_id, frame.child_frame_id) == ("map", f"person_{person_id}")
    assert frame.transform.translation.x == pytest.approx(2.0, abs=0.2)

    # A view that is stored after the erasure would bring the person back.
    parcels.publish(DetailedParcel())
    planner.wait_until(
        lambda: planner.figure("memory", "malformed") and not planner.figure("memory", "backlog"),
        "every view",
    )
    with Memory.open(nodes.folder / "memory") as memory:
        memory.forget(person_id)
    name_topic = f"/humans/persons/{person_id}/name"
    planner.wait_until(
        lambda: not latest["known"].ids and not planner.count_publishers(name_topic), "the erasure"
    )

    planner.create_publisher(IdsList, "/humans/persons/tracked", 1)
    planner.wait_until(lambda: planner.warns("another person manager"), "the warning")
