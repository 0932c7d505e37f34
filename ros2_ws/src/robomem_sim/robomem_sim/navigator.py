"""A stand-in for Nav2: serves `NavigateToPose`, plans on the occupancy grid, and drives there.

Nav2 sees table tops and keeps off walls with its sensors, also while it is badly localised. This
has no sensors, so it takes a keep-out mask for the furniture, and steers by Gazebo's true pose.
"""

from dataclasses import dataclass, field
from functools import partial

import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from robomem.records.geometry import DEFAULT_MAP_ID
from robomem.records.grid import Grid
from robomem.records.times import NS_PER_S
from robomem.ros.conversions.geometry import duration_message, nanoseconds
from robomem.ros.topics import LATCHED_QOS
from robomem.sources.messages.occupancy import read_grid
from robomem_sim.messages import FRAME, read_floor_pose
from robomem_sim.path_following import Blocked, PathFollower
from robomem_sim.path_planning import PathPlanner, length_m

_GRIDS = ("map", "keepout_filter_mask")


@dataclass
class _Drive:
    goal: ServerGoalHandle
    #: Gets the reason why the robot did not arrive, which is empty if it did.
    ended: Future = field(default_factory=Future)
    follower: PathFollower | None = None
    started_s: float = 0.0


class Navigator(Node):
    def __init__(self) -> None:
        super().__init__("navigator")
        self._grids: dict[str, Grid] = {}
        self._planner: PathPlanner | None = None
        self._drive: _Drive | None = None
        self._localised: PoseStamped | None = None
        self._wheels = self.create_publisher(TwistStamped, "cmd_vel", 10)
        for name in _GRIDS:
            self.create_subscription(OccupancyGrid, name, partial(self._on_grid, name), LATCHED_QOS)
        self.create_subscription(PoseStamped, "pose", self._on_localised, LATCHED_QOS)
        self.create_subscription(PoseStamped, "sim/true_pose", self._on_pose, 10)
        self._server = ActionServer(
            self,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    async def _execute(self, goal: ServerGoalHandle) -> NavigateToPose.Result:
        self._end("a newer goal took over")
        self._drive = drive = _Drive(goal)
        trouble, result = await drive.ended, NavigateToPose.Result()
        if goal.is_cancel_requested:
            goal.canceled()
        elif trouble:
            self.get_logger().warning(trouble)
            if hasattr(result, "error_msg"):  # Humble's has none.
                result.error_msg = trouble
            goal.abort()
        else:
            goal.succeed()
        return result

    def _end(self, trouble: str) -> None:
        if self._drive:
            self._drive.ended.set_result(trouble)
        self._drive = None

    def _on_grid(self, name: str, message: OccupancyGrid) -> None:
        self._grids[name] = read_grid(message, DEFAULT_MAP_ID)
        if len(self._grids) == len(_GRIDS):
            self._planner = PathPlanner(*(self._grids[name] for name in _GRIDS))

    def _on_localised(self, pose: PoseStamped) -> None:
        self._localised = pose

    def _on_pose(self, pose: PoseStamped) -> None:
        """Answer every pose with a command, even at rest, as a paced Gazebo waits for it."""
        command = TwistStamped()
        command.header.stamp, command.header.frame_id = pose.header.stamp, "base_link"
        if self._drive and self._drive.goal.is_cancel_requested:
            self._end("cancelled")
        if self._drive and self._planner:
            try:
                if speeds := self._steer(self._drive, self._planner, pose):
                    command.twist.linear.x, command.twist.angular.z = speeds
                else:
                    self._end("")
            except Blocked as error:
                self._end(str(error))
        self._wheels.publish(command)

    def _steer(
        self, drive: _Drive, planner: PathPlanner, pose: PoseStamped
    ) -> tuple[float, float] | None:
        here, now_s = read_floor_pose(pose), nanoseconds(pose.header.stamp) / NS_PER_S
        if drive.follower is None:
            goal = drive.goal.request.pose
            if goal.header.frame_id != FRAME:
                raise Blocked(f"the goal is in the frame {goal.header.frame_id!r}, not {FRAME!r}")
            x, y, heading = read_floor_pose(goal)
            if (path := planner.plan(here[:2], (x, y))) is None:
                raise Blocked(f"there is no path to ({x:.2f}, {y:.2f})")
            drive.follower, drive.started_s = PathFollower(path, heading), now_s
        if self._localised:
            feedback = NavigateToPose.Feedback(
                current_pose=self._localised,
                navigation_time=duration_message(now_s - drive.started_s),
                distance_remaining=length_m(drive.follower.path),
            )
            drive.goal.publish_feedback(feedback)
        return drive.follower.steer(here, now_s)


def main() -> None:
    rclpy.spin(Navigator())
