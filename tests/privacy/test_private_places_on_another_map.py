"""A private outline cannot be applied on another map, and the user is told so."""

from robomem.app.ingestion.recorder import Recorder
from robomem.records.geometry import Pose
from robomem.records.signals import RobotPose
from tests.support.percepts import ns


def test_a_map_without_the_private_places_is_warned_of_once(open_memory, caplog):
    memory = open_memory()
    memory.add_place("sauna", centre=(9, 9), radius_m=1, private=True)
    recorder = Recorder(memory.write_path, "live")
    for second, map_id in enumerate(["default", "rebuilt", "rebuilt"]):
        recorder.add(RobotPose(ns(second), Pose("map", map_id, (0, 0, 0))))
    [warning] = [text for text in caplog.messages if "private places" in text]
    assert "'rebuilt'" in warning
