import pytest
from msgspec.structs import replace

from robomem.privacy.sensor_filter import Refusal, Sensed, SensorFilter
from robomem.records.entities import Region
from robomem.records.geometry import Position
from robomem.records.privacy_rules import PrivacyRules
from tests.support.percepts import ns, speech, thing, view

SAUNA = PrivacyRules(regions=(Region("map", "default", ((10, 0),), 2),), names=frozenset(["sauna"]))
BY_NAME = replace(SAUNA, regions=())


def driven(*stays, frame="map", stamps_ahead_s=0):
    """Each stay is a start, an end and an x."""
    sensor = SensorFilter()
    for start, end, x in stays:
        for tenth in range(10 * start, 10 * end):
            position = Position(frame, "default", x, 0, 0)
            sensor.poses.add(position, ns(tenth / 10 + stamps_ahead_s), ns(tenth / 10))
    return sensor


def judge(sensor, percept, rules=SAUNA, waited_s=60):
    span = percept.stamp_ns, getattr(percept, "end_ns", percept.stamp_ns)
    verdict = sensor.judge(percept, Sensed(span, span, span), rules, "default", waited_s * 10**9)
    return "kept" if verdict is percept else verdict


@pytest.mark.parametrize("stamps_ahead_s", [0, -5000])
def test_speech_is_judged_by_where_the_robot_was_while_it_was_heard(stamps_ahead_s):
    sensor = driven((0, 20, 0), (20, 30, 10), (30, 900, 0), stamps_ahead_s=stamps_ahead_s)
    verdicts = [judge(sensor, speech("bo", start)) for start in (16, 18, 24, 29, 31)]
    assert verdicts == ["kept", *3 * [Refusal.PRIVATE], "kept"]


@pytest.mark.parametrize("stamps_ahead_s", [4, -4])
def test_a_base_whose_clock_is_off_lets_no_private_word_through(stamps_ahead_s):
    sensor = driven((0, 20, 0), (20, 30, 10), (30, 90, 0), stamps_ahead_s=stamps_ahead_s)
    verdicts = [judge(sensor, speech("bo", start)) for start in (5, 20, 26.5, 40)]
    assert verdicts == ["kept", Refusal.PRIVATE, Refusal.PRIVATE, "kept"]


def test_a_pose_that_the_localiser_doubts_clears_nothing():
    sensor = SensorFilter()
    for tenth in range(400):
        now_ns, is_poor = ns(tenth / 10), 200 <= tenth < 203
        sensor.poses.add(Position("map", "default", 0, 0, 0), now_ns, now_ns, is_poor)
    verdicts = [judge(sensor, speech("bo", start)) for start in (10, 19, 30)]
    assert verdicts == ["kept", Refusal.NO_POSE, "kept"]
    placed = view(5, robot_xy=(0, 0))
    doubted = replace(placed, viewpoint=replace(placed.viewpoint, localisation="poor"))
    assert [judge(sensor, doubted, rules) for rules in (SAUNA, BY_NAME)] == [
        Refusal.NO_POSE,
        "kept",
    ]


def test_speech_waits_for_a_pose_and_is_left_out_if_none_comes():
    words = speech("bo", 20)
    assert judge(driven((0, 22, 0)), words, waited_s=0) is Refusal.NOT_YET
    assert judge(driven((0, 22, 0)), words) == "kept"
    assert judge(driven(), words, waited_s=3) is Refusal.NOT_YET
    for sensor in (driven(), driven((0, 10, 0)), driven((0, 30, 0), frame="odom")):
        assert judge(sensor, words) is Refusal.NO_POSE


def test_no_pose_is_needed_unless_a_private_place_is_drawn_on_this_map():
    upstairs = replace(SAUNA, regions=(replace(SAUNA.regions[0], map_id="upstairs"),))
    for rules in (PrivacyRules(), BY_NAME, upstairs):
        assert judge(driven(), speech("bo", 0), rules, waited_s=0) == "kept"


def test_a_pause_counts_by_when_the_sound_came_whatever_its_stamp():
    rules, words = PrivacyRules(pauses_ns=((ns(100), ns(110)),)), speech("bo", 0)
    for came_s, verdict in ((98, Refusal.PRIVATE), (111, words)):
        span = ns(came_s), ns(came_s + 3)
        assert driven().judge(words, Sensed(span, span, span), rules, "default", 0) is verdict


def test_a_place_that_is_entered_by_word_is_private_before_the_memory_hears_of_it():
    sensor, words = driven(), ["This is the sauna.", "Hm.", "This is the hall.", "Hm."]
    verdicts = [judge(sensor, speech("bo", 5 * n, text), BY_NAME) for n, text in enumerate(words)]
    assert verdicts == ["kept", Refusal.PRIVATE, "kept", "kept"]
    assert judge(sensor, view(7), BY_NAME) is Refusal.PRIVATE

    sensor = driven((0, 20, 0), (20, 40, 6))
    assert judge(sensor, speech("bo", 1, words[0]), BY_NAME) == "kept"
    assert [judge(sensor, speech("bo", t), BY_NAME) for t in (10, 25)] == [Refusal.PRIVATE, "kept"]


def test_a_view_through_the_door_loses_its_picture_and_what_is_inside():
    rules = replace(SAUNA, regions=(Region("map", "default", ((3, 0),), 1),))
    near, far = thing("near", 1, camera_xyz=(0.3, 0, 1)), thing("far", 2, camera_xyz=(0, 0, 3))
    part = judge(driven(), view(0, [near, far], depth_m=5, robot_xy=(0, 0)), rules)
    assert (part.objects, part.frame_jpeg, part.depth_png, part.scene) == ((near,), *3 * [None])
