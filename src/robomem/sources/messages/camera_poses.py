"""Gives one camera's images their poses, whatever its mount, its frame names and its clock."""

import numpy as np

from robomem.records.geometry import Pose, Viewpoint
from robomem.records.times import NS_PER_S
from robomem.sources.messages.clock_offsets import TransformClocks
from robomem.sources.messages.fields import frame_name
from robomem.sources.messages.optical_frames import OpticalFrame, Up
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.messages.upright import RollTracker, turned_axes
from robomem.sources.options import CameraOptions

#: A localiser's covariance may arrive this long after the transform that it belongs to.
_COVARIANCE_DELAY_NS = NS_PER_S // 5
#: The cosine of 45 degrees.
_POINTS_UP = 0.7

POOR_LOCALISATION = (
    "the localiser's covariance was poor, so they are placed only if it recovered soon after"
)
CLOCK_JUMPED = "the clock of the camera or of tf had just jumped"


class CameraPoses:
    """Call `follow` for each image. The other methods then speak of that image."""

    def __init__(self, transforms: TransformBuffer, options: CameraOptions) -> None:
        self._transforms = transforms
        self._given_frame = frame_name(options.optical_frame or "")
        self.clocks = TransformClocks(transforms)
        self.roll = RollTracker(options.roll_deg)
        self.image_frame = ""
        self.optical = OpticalFrame("")
        self._stamp_ns = self._received_ns = 0
        self._may_look_up = False
        self._body_frames: set[str] = set()

    def is_behind(self, image_frame: str, stamp_ns: int) -> bool:
        frame = self._given_frame or image_frame
        return self._transforms.is_behind(frame, stamp_ns, self.clocks.shifts)

    def follow(self, image_frame: str, stamp_ns: int, received_ns: int) -> None:
        self._stamp_ns, self._received_ns = stamp_ns, received_ns
        self.clocks.measure(self._given_frame or image_frame, received_ns, stamp_ns)
        if self._given_frame:
            self.optical = OpticalFrame(self._given_frame)
        else:
            self.optical = self.optical_frame_of(image_frame)
        self.image_frame = image_frame
        up = self._up(self.optical.name)
        up = up and Up(up.xyz @ self.optical.matrix[:3, :3], up.is_certain)
        self.roll.update(up)
        self._may_look_up = up is not None and bool(up.xyz[2] > _POINTS_UP)

    def optical_frame_of(self, frame: str, is_depth: bool = False) -> OpticalFrame:
        up = self._up(frame)
        found = self._transforms.optical_frame(frame, up, is_depth)
        # A frame keeps its axes when the camera tilts, and gravity no longer shows them.
        if found.has_body_axes and up and up.is_certain:
            self._body_frames.add(found.name)
        return OpticalFrame(found.name, found.has_body_axes or found.name in self._body_frames)

    def to_optical(self, source: OpticalFrame) -> np.ndarray | None:
        """Return the transform from another camera's optical axes to this one's."""
        matrix = self._transforms.lookup(
            self.optical.name, source.name, self._stamp_ns, self.clocks.shifts
        )
        return None if matrix is None else self.optical.matrix.T @ matrix @ source.matrix

    @property
    def axes(self) -> np.ndarray:
        """The transform from the upright picture's optical axes to the frame `optical.name`."""
        return self.optical.matrix @ turned_axes(self.roll.pose_deg)

    def viewpoint(self) -> tuple[Viewpoint, str | None]:
        """Return the poses for the upright picture, and any reason why they give no position."""
        frame, axes = self.optical.name, self.axes
        found = self._transforms.viewpoint(frame or None, self._stamp_ns, self.clocks.shifts)
        camera = _with_axes(found.camera, axes)
        if self.clocks.has_jumped:
            # With no pose in the odometry frame, these are never placed afterwards.
            return Viewpoint(found.robot, camera, localisation="poor"), CLOCK_JUMPED
        is_poor = found.pose is not None and self._transforms.was_poorly_localised(
            frame, self._received_ns - self.clocks.lead_ns, self._received_ns + _COVARIANCE_DELAY_NS
        )
        in_odom = _with_axes(found.camera_in_odom, axes)
        viewpoint = Viewpoint(found.robot, camera, in_odom, "poor" if is_poor else "good")
        if camera is None:
            return viewpoint, self._why_no_pose()
        return viewpoint, POOR_LOCALISATION if is_poor else None

    def corrections(self) -> list[str]:
        lines = []
        if self.optical.has_body_axes:
            lines.append(f"read '{self.optical.name}' as a body frame, with x forward")
        elif self.optical.name != self.image_frame:
            lines.append(f"used '{self.optical.name}' for images that name '{self.image_frame}'")
        if self.roll.picture_deg:
            lines.append(f"turned the pictures {self.roll.picture_deg:g} degrees clockwise")
        return lines + self.clocks.corrections()

    def warnings(self) -> list[str]:
        """Return what the user should look into, though the images have a pose."""
        lines = [
            f"tf holds no frame '{name}', so another was used if one was found"
            for name in self._transforms.missing_names()
        ]
        is_named = self._given_frame or "optical" in self.optical.name.lower()
        if self._may_look_up and not is_named:
            lines.append(
                f"the z axis of '{self.optical.name}' points up, and is taken for the line of"
                " sight; if positions are wrong, name the optical frame"
            )
        return lines + [f"{line}; synchronise the clocks" for line in self.clocks.corrections()]

    def _up(self, frame: str) -> Up | None:
        return self._transforms.up(frame, self._stamp_ns, self.clocks.shifts)

    def _why_no_pose(self) -> str:
        frame, names = self.optical.name, self._transforms.names
        if fixed := self._transforms.roles(frame).fixed:
            return f"the transform from '{frame}' to {fixed} is not known at the images' stamps"
        return (
            f"no transform leads from '{frame}' to {names.map}, {names.odom} or another fixed frame"
        )


def _with_axes(pose: Pose | None, axes: np.ndarray) -> Pose | None:
    return pose and Pose.from_matrix(pose.matrix @ axes, pose.frame, pose.map_id)
