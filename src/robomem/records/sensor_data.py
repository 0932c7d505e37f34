"""Timestamped sensor data, in the same form whether it comes from a file or a ROS topic."""

from dataclasses import dataclass, field

import numpy as np

from robomem.records.geometry import Intrinsics, Pose, Viewpoint
from robomem.records.times import NS_PER_S

SAMPLE_RATE_HZ = 16_000


@dataclass(frozen=True, eq=False)
class Frame:
    stamp_ns: int
    #: Shape (height, width, 3), uint8, upright.
    rgb: np.ndarray
    camera: str = "camera"
    #: Shape (height, width), float32, registered to `rgb`; NaN where unknown.
    depth_m: np.ndarray | None = None
    intrinsics: Intrinsics | None = None
    viewpoint: Viewpoint = field(default_factory=Viewpoint)


@dataclass(frozen=True, eq=False)
class Sound:
    #: The time of the first sample.
    stamp_ns: int
    #: Shape (n,), float32 in [-1, 1], mono, at `SAMPLE_RATE_HZ`.
    samples: np.ndarray

    @property
    def end_ns(self) -> int:
        return self.stamp_ns + len(self.samples) * NS_PER_S // SAMPLE_RATE_HZ


@dataclass(frozen=True)
class RobotPose:
    stamp_ns: int
    pose: Pose
    #: Whether the localiser doubted this pose.
    is_poor: bool = False


Signal = Frame | Sound | RobotPose
