"""Two robots' nodes, in two namespaces of one ROS network, share a real Neo4j."""

import time

import numpy as np
from robomem_msgs.msg import Audio

from robomem.records.observations import Utterance
from robomem.ros.client import Client
from robomem.ros.demo.player import audio_message
from tests.support.neo4j_server import running_neo4j
from tests.support.ros_launched import launch
from tests.support.ros_live import Observer, ros_context
from tests.support.ros_processes import Nodes, nodes

__all__ = ["nodes"]

PATIENCE_S = 120
KINDS = ("hearing", "memory", "reasoner")
#: The stand-in for hearing says how loud a sound is.
LOUDNESS = {"r1": 11, "r2": 22}
_UTTERANCES = "MATCH (u:Utterance) RETURN u.origin AS robot, u.text AS text ORDER BY robot"


def speak_to(robot, nodes):
    planner = Observer(nodes.check, f"/{robot}")
    microphone = planner.create_publisher(Audio, "audio", 10)
    planner.wait_until_ready(*KINDS)

    def is_listening():
        status = planner.diagnostics.get(f"robomem: /{robot}/hearing: /{robot}/audio")
        return status and status.message == "reading" and microphone.get_subscription_count()

    planner.wait_until(is_listening, "the subscription")
    sound = np.full(1600, LOUDNESS[robot] / 100, np.float32)
    microphone.publish(audio_message(sound, time.time_ns()))
    planner.wait_until(lambda: planner.figure("memory", "percepts"), "the words")
    return planner


def test_each_robot_stores_what_it_hears_and_finds_what_the_other_heard(nodes):
    with running_neo4j() as neo4j, ros_context():
        for robot in LOUDNESS:
            variables = {"ROBOMEM_ROBOT": robot, "ROBOMEM_FLEET_DEADLINE_S": str(PATIENCE_S)}
            memory = str(nodes.folder / robot / "memory")
            launch(nodes, KINDS, neo4j.environment | variables, namespace=robot, memory=memory)
        planners = [speak_to(robot, nodes) for robot in LOUDNESS]
        said = [{"robot": robot, "text": f"Number {peak}."} for robot, peak in LOUDNESS.items()]

        def is_in_the_graph():
            planners[0].pass_time(0.5)
            return len(neo4j.query(_UTTERANCES)) >= len(said)

        planners[0].wait_until(is_in_the_graph, "the graph")
        assert neo4j.query(_UTTERANCES) == said
        for own in said:
            stored = Nodes(nodes.folder / own["robot"]).stored(Utterance)
            assert [utterance.text for utterance in stored] == [own["text"]]
            with Client(f"/{own['robot']}", PATIENCE_S, PATIENCE_S) as client:
                hits = client.search("Number", types=["utterance"])
            assert sorted(hit.text for hit in hits) == [each["text"] for each in said]
        for planner in planners:
            planner.destroy_node()
