"""A new map may show the same private rooms, so nothing is recorded on it until it is set up."""

import pytest

from robomem import BadInput
from robomem.app.ingestion.recorder import Recorder
from robomem.privacy.sensor_filter import Refusal, Sensed, SensorFilter
from robomem.records.geometry import Pose
from robomem.records.observations import Utterance
from robomem.records.sensor_data import RobotPose
from robomem.store.privacy_rules import read_rules
from tests.support.percepts import ns, speech


@pytest.fixture
def with_sauna(open_memory):
    memory = open_memory()
    memory.add_place("sauna", centre=(9, 9), radius_m=1, private=True)
    return memory


def stored_after_speaking(memory, map_id, *, is_live=True):
    recorder = Recorder(memory.write_path, "stream", is_live=is_live)
    for second in range(4):
        recorder.add(RobotPose(ns(second), Pose("map", map_id, (0, 0, 0))))
    recorder.add(speech("bo", 1))
    recorder.finish()
    return len(memory.store.select(Utterance))


def test_live_speech_is_left_out_until_a_place_is_drawn_on_the_new_map(with_sauna, open_memory):
    assert stored_after_speaking(with_sauna, "upstairs") == 0
    open_memory(map_id="upstairs").add_place("landing", centre=(0, 0), radius_m=2)
    assert stored_after_speaking(with_sauna, "upstairs") == 1


def test_a_file_on_the_new_map_is_refused(with_sauna):
    with pytest.raises(BadInput, match="not drawn on the map 'rebuilt'"):
        stored_after_speaking(with_sauna, "rebuilt", is_live=False)
    assert stored_after_speaking(with_sauna, "default", is_live=False) == 1


def test_a_sensing_node_publishes_nothing_from_the_new_map(with_sauna):
    words, span = speech("bo", 1), (ns(1), ns(3))
    rules = read_rules(with_sauna.store)
    verdict = SensorFilter().judge(words, Sensed(span, span, span), rules, "rebuilt", 0)
    assert verdict is Refusal.NO_OUTLINES


def test_a_new_map_needs_no_drawing_without_a_private_outline(open_memory):
    memory = open_memory()
    memory.add_place("hall", centre=(9, 9), radius_m=1)
    assert stored_after_speaking(memory, "rebuilt") == 1
