"""Approach poses, search poses and waits, through the real reasoner node and client over DDS."""

import math
from types import SimpleNamespace

import pytest
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from robomem_msgs.action import WaitFor
from robomem_msgs.msg import Error

from robomem.app.memory import Memory
from robomem.app.models import Models
from robomem.app.parts.reading import Reading
from robomem.records.search_reports import SearchReport
from robomem.records.times import now
from robomem.ros.client import Refused
from robomem.ros.conversions.answers import located_message
from robomem.ros.services import wait_action
from robomem.ros.services.interfaces import WAIT_FOR
from tests.ros.live.check_planners import PATIENCE_S, WhereIs, reasoner, stand_in
from tests.support.memories import START, NothingIsSecret, at
from tests.support.recalling import World, point
from tests.support.searching import flat, furnish, sight

RADIUS_M = 0.35


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Memory.open(tmp_path_factory.mktemp("m")) as memory:
        patch.setattr(Models, "get", stand_in)
        patch.setattr("robomem.models.sensitivity.SensitivityClassifier", NothingIsSecret)
        patch.setattr(Reading, "_onboard", WhereIs())
        furnish(world := World(memory.store))
        sight(world, 5, "sink", (3.7, 3.0, 0.9), (1.1, 2.9))
        parameters = "max_waits:=2", f"robot_radius_m:={RADIUS_M}"
        with reasoner(memory.store.folder, "/", *parameters) as (_, client):
            action = ActionClient(client.node, WaitFor, WAIT_FOR)
            client._connect(action.server_is_ready)
            yield SimpleNamespace(client=client, world=world, action=action)
            action.destroy()


def xy(stamped):
    return stamped.pose.position.x, stamped.pose.position.y


def begin_wait(served, entity):
    """Return the goal's handle once the reasoner waits."""
    client, heard = served.client, []
    sent = served.action.send_goal_async(WaitFor.Goal(entity=entity), heard.append)
    handle = client._reply(sent, PATIENCE_S)
    assert client._spin_until(lambda: heard, PATIENCE_S)
    return handle


def test_an_approach_pose_is_free_and_at_the_stand_off(served):
    client = served.client
    for answer, stand_off_m in (
        (client.find("sink"), 0.8),
        (client.approach("sink", stand_off_m=1.5), 1.5),
        (client.approach(position=located_message(point(6, 2))), 0.7),
    ):
        assert answer.approach_pose_valid and flat().is_free(xy(answer.approach_pose), RADIUS_M)
        distance_m = math.dist(xy(answer.approach_pose), xy(answer.object_pose))
        assert distance_m == pytest.approx(stand_off_m, abs=0.15)
    stuck = client.approach("sink", start=located_message(point(40, 2)))
    assert (stuck.status, stuck.approach_pose_valid) == ("unknown", False)
    assert client.outcome(client.approach("sink").answer_id, True)


def test_a_reported_miss_moves_the_search_on(served):
    client, start = served.client, located_message(point(5, 2))
    first, second = client.where_to_look("cup", k=2, start=start)
    assert (first.map_id, first.pose.header.frame_id) == ("default", "map") and first.on
    assert 0 < first.probability < 1 and first.reason and first.look_at.valid
    assert flat().is_free(xy(first.pose), RADIUS_M) and second.pose != first.pose
    record_id = client.report_search("cup", first.pose, False)
    assert served.world.store.get(record_id, SearchReport).found is False
    again = client.where_to_look("cup", start=start)
    assert all(each.probability < first.probability for each in again if each.on == first.on)
    with pytest.raises(Refused, match="k must be"):
        client.where_to_look("cup", k=0)


def test_a_wait_ends_with_the_first_sighting_which_is_also_an_event(served):
    client, handle = served.client, begin_wait(served, "kettle")
    now_s = (now() - START).total_seconds()
    sight(served.world, now_s, "bowl", (5.4, 0.5, 0.8), (6, 2))
    kettle_id = sight(served.world, now_s, "kettle", (5.7, 0.5, 0.8), (6, 2))
    result = client._reply(handle.get_result_async(), PATIENCE_S).result
    assert result.found and result.answer.entities[0].id == kettle_id
    assert math.dist(xy(result.answer.approach_pose), (5.7, 0.5)) < 1
    while (event := client.next_event(PATIENCE_S)).entity.id != kettle_id:
        pass
    assert event.kind == event.OBJECT_FOUND


def test_a_wait_times_out_unless_a_sighting_since_counts(served):
    assert served.client.wait_for("desk", timeout_s=0.2) is None
    assert served.client.wait_for("desk", since=at(0)).object_pose_valid
    with pytest.raises(Refused, match="blank"):
        served.client.wait_for(" ")


def test_waits_are_limited_hold_up_no_question_and_can_be_cancelled(served, monkeypatch):
    monkeypatch.setattr(wait_action, "_ABANDONED_AFTER_S", math.inf)
    client, handles = served.client, [begin_wait(served, "unicorn") for _ in range(2)]
    with pytest.raises(Refused) as refusal:
        client.wait_for("unicorn")
    assert refusal.value.code == Error.BUSY and client.find("sink").status == "answered"
    for handle in handles:
        client._reply(handle.cancel_goal_async(), PATIENCE_S)
        ended = client._reply(handle.get_result_async(), PATIENCE_S)
        assert ended.status == GoalStatus.STATUS_CANCELED and not ended.result.found
    assert client.wait_for("unicorn", timeout_s=0.1) is None


def test_an_abandoned_wait_gives_way_to_a_new_one(served, monkeypatch):
    monkeypatch.setattr(wait_action, "_ABANDONED_AFTER_S", 0)
    client, (oldest, newer) = served.client, [begin_wait(served, "unicorn") for _ in range(2)]
    assert client.wait_for("unicorn", timeout_s=0.1) is None
    assert client._reply(oldest.get_result_async(), PATIENCE_S).result.error.code == Error.BUSY
    client._reply(newer.cancel_goal_async(), PATIENCE_S)
    ended = client._reply(newer.get_result_async(), PATIENCE_S)
    assert ended.status == GoalStatus.STATUS_CANCELED
