"""Checks the simulator's example planner on an ideal base that a table can block."""

import math
import sys
from pathlib import Path

import pytest
import rclpy
from geometry_msgs.msg import Point, PoseStamped
from rclpy.time import Time

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "ros2_ws/src/robomem_sim"))
from robomem_sim.planner import TURN_RAD_PER_S, Planner

STEP_S = 0.05


class OnWheels(Planner):
    def __init__(self, table_x_m):
        super().__init__()
        self.table_x_m, self.seconds, self.yaw = table_x_m, 0.0, math.pi
        self.pose = PoseStamped()
        self.drive(0.0, 0.0)

    def drive(self, speed_m_per_s, turn_rad_per_s):
        self.seconds += STEP_S
        assert self.seconds < 60, "it never stops"
        self.yaw += STEP_S * max(-TURN_RAD_PER_S, min(turn_rad_per_s, TURN_RAD_PER_S))
        self.pose.header.stamp = Time(seconds=self.seconds).to_msg()
        where, turn = self.pose.pose.position, self.pose.pose.orientation
        where.x = min(where.x + STEP_S * speed_m_per_s * math.cos(self.yaw), self.table_x_m)
        where.y += STEP_S * speed_m_per_s * math.sin(self.yaw)
        turn.z, turn.w = math.sin(self.yaw / 2), math.cos(self.yaw / 2)


@pytest.mark.parametrize(("table_x_m", "left_m"), [(math.inf, 0.1), (6.0, 2.0)])
def test_it_turns_round_and_drives_as_far_as_it_can(table_x_m, left_m):
    goal = Point(x=8.0)
    rclpy.init()
    try:
        planner = OnWheels(table_x_m)
        planner.drive_to(goal, 0.1)
        assert planner.distance_m(goal) == pytest.approx(left_m, abs=0.02)
    finally:
        rclpy.shutdown()
