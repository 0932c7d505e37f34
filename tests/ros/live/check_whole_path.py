"""Real images and sound over DDS, through the launch file's four nodes, to answers and Neo4j."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from robomem_msgs.action import Reason

from robomem.app.settings import Settings
from robomem.demo.recording import QUESTIONS
from robomem.demo.setup import stage_recording
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.ros.conversions.geometry import time_message
from robomem.ros.demo.launcher import Launch
from robomem.ros.demo.player import audio_message
from robomem.ros.demo.run import demo_environment, is_right, play_and_wait
from robomem.sources.opening import open_source
from robomem.sources.options import SourceOptions
from tests.support.neo4j_server import running_neo4j
from tests.support.ros_live import Observer, ros_context

NODES = ("vision", "hearing", "memory", "reasoner")


@pytest.fixture(scope="module")
def neo4j():
    with running_neo4j() as database:
        yield database


@pytest.fixture(scope="module")
def launch(neo4j, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    environment = {**demo_environment(), **neo4j.environment, "ROBOMEM_DEADLINE_S": "280"}
    with Launch({"memory": str(folder / "a mémoire")}, folder / "log", environment) as launch:
        yield launch
    print(launch.log.read_text())


@pytest.fixture(scope="module")
def planner(launch):
    with ros_context():
        planner = Observer(launch.check)
        play_and_wait(planner, stage_recording(Settings.from_environment()))
        yield planner
        planner.destroy_node()


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.text)
def test_the_action_answers_rightly(planner, question):
    result = planner.ask(Reason.Goal(question=question.text))
    assert is_right(question, result), result


def test_an_entity_can_be_asked_for_as_of_a_time(planner):
    result = planner.ask(Reason.Goal(entity="cup"))
    assert (result.status, result.age_valid) == (result.ANSWERED, True), result
    assert "object" in [entity.kind for entity in result.entities]
    an_hour_before = time_message((result.evidence[0].time.sec - 3600) * 10**9)
    result = planner.ask(Reason.Goal(entity="cup", as_of=an_hour_before))
    assert (result.status, result.error_code) == (result.UNKNOWN, result.NONE)


def test_an_empty_goal_is_a_bad_request(planner):
    assert planner.ask(Reason.Goal()).error_code == Reason.Result.BAD_REQUEST


def test_steps_come_as_feedback(planner):
    feedback = []
    topic = "robomem/reason/_action/feedback"
    listener = planner.create_subscription(Reason.Impl.FeedbackMessage, topic, feedback.append, 50)
    planner.pass_time(1)
    result = planner.ask(Reason.Goal(question="What does Ana drink?"))
    assert result.steps
    planner.wait_until(lambda: len(feedback) >= len(result.steps), "feedback", timeout_s=60)
    assert [message.feedback.step for message in feedback] == list(result.steps)
    planner.destroy_subscription(listener)


def test_a_goal_can_be_cancelled(planner):
    def is_cancelled():
        """A quick answer may win the race with its cancel."""
        handle = planner.send(Reason.Goal(question="What does Ana drink?"))
        handle.cancel_goal_async()
        return planner.outcome(handle.get_result_async()).status == GoalStatus.STATUS_CANCELED

    assert any(is_cancelled() for _ in range(20))
    assert "tea" in planner.ask(Reason.Goal(question="What does Ana drink?")).answer


def test_neo4j_holds_the_person_her_words_and_their_episode(planner, neo4j):
    cypher = """
        MATCH (person:Person {name: 'Ana'})-[:SAID]->(words:Utterance)-[:PART_OF]->(:Episode)
        WHERE toLower(words.text) CONTAINS 'green tea'
        RETURN DISTINCT person.id AS id
    """

    def people():
        planner.pass_time(0.5)
        return neo4j.query(cypher)

    planner.wait_until(people, "the graph")
    result = planner.ask(Reason.Goal(question="What does Ana drink?"))
    (ana,) = people()
    assert ana["id"] in [entity.id for entity in result.entities]


def test_diagnostics_say_when_neo4j_has_caught_up(planner):
    def caught_up():
        values = {each.key: each.value for each in planner.diagnostics["robomem: /memory"].values}
        return values["neo4j_backlog"] == values["neo4j_lag_s"] == "0"

    planner.wait_until(caught_up, "the outbox to empty")


def test_nothing_was_lost(planner):
    losses = ("malformed", "failed", "dropped", "sounds_dropped", "percepts_dropped")
    assert [(node, loss) for node in NODES for loss in losses if planner.figure(node, loss)] == []


def test_ctrl_c_is_clean_and_keeps_the_last_words(planner, launch, neo4j):
    utterances = "MATCH (words:Utterance) WHERE words.text CONTAINS 'Ana' RETURN words.id"
    before = neo4j.query(utterances)
    source = open_source(stage_recording(Settings.from_environment()), SourceOptions())
    sounds = [signal.samples for signal in source.signals(0) if isinstance(signal, Sound)]
    microphone = next(each for each in planner.publishers if each.topic_name == "/audio")
    chunks = planner.figure("hearing", "chunks")
    # The audio stops in mid-sentence, so only the end of the stream can close the utterance.
    microphone.publish(audio_message(np.concatenate(sounds)[: 4 * SAMPLE_RATE_HZ], 0))
    planner.wait_until(lambda: planner.figure("hearing", "chunks") > chunks, "the sound")
    assert set(launch.stop().values()) == {0}
    assert len(neo4j.query(utterances)) == len(before) + 1
    log = launch.log.read_text()
    assert log.count("]: stopped") == len(NODES)
    assert "Traceback" not in log
