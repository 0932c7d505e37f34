"""An example planner: it patrols, and drives to whatever the robot remembers.

Orders come as text on `order`: "patrol", or the thing to go to, such as "red cup". It reports on
`report` when it is done. It knows its own pose and its route, and nothing of where things are. On a
real robot, replace `drive_to` by Nav2's `navigate_to_pose`.
"""

import math
from collections.abc import Callable
from typing import Any

import rclpy
from geometry_msgs.msg import Point, PoseStamped, TwistStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from robomem_msgs.action import Reason
from std_msgs.msg import String

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SPEED_M_PER_S, TURN_RAD_PER_S, SCAN_RAD_PER_S = 0.7, 1.5, 0.65
ARRIVED_M, REACH_M = 0.1, 0.75
#: The robot is blocked if it gets less than PROGRESS_M closer in BLOCKED_S. Turning round takes
#: half that time.
PROGRESS_M, BLOCKED_S = 0.05, 5.0
#: The waypoints at which to stop and scan: room by room to the far end, and back by other points.
PATROLS = ([(0.0, 0.0), (3.6, 0.0), (7.2, 0.0)], [(6.8, 0.1), (3.3, -0.15), (0.3, 0.15)])


class Planner(Node):
    def __init__(self) -> None:
        super().__init__("planner")
        self.pose: PoseStamped | None = None
        self.orders: list[str] = []
        self.patrols_done = 0
        self.reason = ActionClient(self, Reason, "robomem/reason")
        self.wheels = self.create_publisher(TwistStamped, "cmd_vel", 10)
        self.reports = self.create_publisher(String, "report", LATCHED)
        self.create_subscription(String, "order", lambda o: self.orders.append(o.data), LATCHED)
        self.create_subscription(PoseStamped, "pose", lambda p: setattr(self, "pose", p), LATCHED)

    def serve(self) -> None:
        while True:
            self.wait_until(lambda: self.orders and self.pose)
            order = self.orders.pop(0)
            report = self.patrol() if order == "patrol" else self.go_to(order)
            for _ in range(6):  # Let the robot come to rest.
                self.drive(0.0, 0.0)
            self.reports.publish(String(data=report))

    def patrol(self) -> str:
        for x, y in PATROLS[self.patrols_done % len(PATROLS)]:
            self.drive_to(Point(x=x, y=y), ARRIVED_M)
            self.look_round()
        self.patrols_done += 1
        return "I have patrolled."

    def go_to(self, thing: str) -> str:
        result = self.ask(Reason.Goal(entity=thing))
        if not result.approach_pose_valid:
            return result.error_msg or result.answer
        # The robot saw the object from the approach pose, so that pose is reachable.
        self.drive_to(result.approach_pose.pose.position, ARRIVED_M)
        if result.object_pose_valid:
            self.drive_to(result.object_pose.pose.position, REACH_M)
            self.face(result.object_pose.pose.position)
        return result.answer

    def ask(self, goal: Reason.Goal) -> Reason.Result:
        if not self.reason.wait_for_server(timeout_sec=60):
            return Reason.Result(error_msg="The reasoner is not running.")
        accepted = self.reason.send_goal_async(goal)
        self.wait_until(accepted.done)
        answered = accepted.result().get_result_async()
        self.wait_until(answered.done)
        return answered.result().result

    def drive_to(self, goal: Point, within_m: float) -> None:
        """Drive straight to `goal`, as the flat's doorways are in line. Stop if blocked."""
        closest_m, due_s = math.inf, math.inf
        while (distance_m := self.distance_m(goal)) > within_m:
            if distance_m < closest_m - PROGRESS_M:
                closest_m, due_s = distance_m, self.now_s() + BLOCKED_S
            elif self.now_s() > due_s:
                self.get_logger().warning(f"blocked {distance_m:.2f} m from the goal")
                return
            bearing = self.bearing(goal)
            speed = min(SPEED_M_PER_S, 0.15 + 1.2 * (distance_m - within_m))
            self.drive(speed if abs(bearing) < 0.4 else 0.0, 2 * bearing)

    def face(self, goal: Point) -> None:
        while abs(bearing := self.bearing(goal)) > 0.05:
            self.drive(0.0, 2 * bearing)

    def look_round(self) -> None:
        turned = 0.0
        while turned < 2 * math.pi:
            before = self.heading()
            self.drive(0.0, SCAN_RAD_PER_S)
            turned += math.remainder(self.heading() - before, 2 * math.pi)

    def drive(self, speed_m_per_s: float, turn_rad_per_s: float) -> None:
        """Send a velocity command, and wait for the next pose."""
        pose = self.here()
        command = TwistStamped()
        command.header.stamp, command.header.frame_id = pose.header.stamp, "base_link"
        command.twist.linear.x = speed_m_per_s
        command.twist.angular.z = max(-TURN_RAD_PER_S, min(turn_rad_per_s, TURN_RAD_PER_S))
        self.wheels.publish(command)
        self.wait_until(lambda: self.pose is not pose)

    def here(self) -> PoseStamped:
        assert self.pose is not None
        return self.pose

    def now_s(self) -> float:
        stamp = self.here().header.stamp
        return float(stamp.sec + stamp.nanosec / 1e9)

    def heading(self) -> float:
        turn = self.here().pose.orientation
        return 2 * math.atan2(turn.z, turn.w)

    def distance_m(self, goal: Point) -> float:
        here = self.here().pose.position
        return math.hypot(goal.x - here.x, goal.y - here.y)

    def bearing(self, goal: Point) -> float:
        here = self.here().pose.position
        direction = math.atan2(goal.y - here.y, goal.x - here.x)
        return math.remainder(direction - self.heading(), 2 * math.pi)

    def wait_until(self, condition: Callable[[], Any]) -> None:
        while not condition():
            rclpy.spin_once(self)


def main() -> None:
    Planner().serve()
