import pytest

from robomem import BadInput, Pose
from robomem.store.privacy_rules import read_rules
from tests.support.recalling import World
from tests.support.searching import furnish, pose


@pytest.fixture
def memory(open_memory):
    memory = open_memory()
    furnish(World(memory.store))
    return memory


def test_a_public_thing_is_not_approached_from_a_private_place(memory):
    x, y, _ = memory.approach("table").approach_pose.xyz
    memory.add_place("cot", centre=(x, y), radius_m=0.1, private=True)
    assert not read_rules(memory.store).is_inside(memory.approach("table").approach_pose.position)


@pytest.mark.parametrize(
    "stood",
    [pose(1, 1, map_id="rebuilt"), Pose("odom", "default", (1, 1, 0))],
    ids=["map", "frame"],
)
def test_a_pose_that_the_outlines_cannot_judge_is_not_stored(memory, stood):
    memory.add_place("cot", centre=(9, 1), radius_m=0.5, private=True)
    with pytest.raises(BadInput, match="may be in a private place"):
        memory.report_search("ladle", stood, False)
