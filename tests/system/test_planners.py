"""What a planner sees of the reasoner, checked in ROS's own Python on a private network."""

import pytest

from tests.support import ros

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    "checks", ["check_answer_messages.py", "check_planners.py", "check_teaching.py"]
)
def test_for_planners(checks, tmp_path):
    ros.set_up()
    ros.run_checks(checks, tmp_path)
