"""Combines one camera's colour, depth, calibration and transforms into frames."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from robomem.records.camera_geometry import CameraGeometry
from robomem.records.images import shrink
from robomem.records.sensor_data import Frame
from robomem.sources.limits import MAX_SIDE_PX
from robomem.sources.messages.camera_poses import CameraPoses
from robomem.sources.messages.cameras import Camera
from robomem.sources.messages.fields import MalformedMessage, Message, frame_of, stamp_ns
from robomem.sources.messages.image_motion import thumbnail
from robomem.sources.messages.images import decode_colour
from robomem.sources.messages.lenses import is_distorted, undistort
from robomem.sources.messages.pixel_mapping import PixelMapping
from robomem.sources.messages.registered_depth import RegisteredDepth
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.messages.upright import Turn
from robomem.sources.options import CameraOptions

NO_DEPTH = "there is no depth"
NO_CALIBRATION = "no calibration has come"
_TURNED_BY_DRIVER = (
    "the camera info is for a picture on its side, so the driver has turned this one; use the"
    " topic that is not turned"
)
_MAX_REASONS = 16


class Faults(NamedTuple):
    """Why a frame gives no positions. All are None if it gives them."""

    depth: str | None = None
    calibration: str | None = None
    pose: str | None = None


class FrameAssembler:
    """Builds one camera's frames, undistorted and upright.

    One thread may add messages while another assembles.
    """

    def __init__(
        self,
        transforms: TransformBuffer,
        camera: str = "camera",
        options: CameraOptions | None = None,
        max_side_px: int = MAX_SIDE_PX,
    ) -> None:
        self._transforms = transforms
        self._name = camera
        self._max_side_px = max_side_px
        self._camera: Camera | None = None
        self._poses = CameraPoses(transforms, options or CameraOptions())
        self._depth = RegisteredDepth(self._poses)
        self.clocks = self._poses.clocks
        self._frames = 0
        self._unplaced: Counter[str] = Counter()
        #: Those of the last frame.
        self.faults = Faults()
        #: How the last frame's pixels relate to those of its image.
        self.mapping: PixelMapping | None = None

    def set_info(self, info: Message, image_topic: str = "") -> None:
        self._camera = Camera.from_info(info, image_topic)

    def set_depth_info(self, info: Message, depth_topic: str = "") -> None:
        self._depth.camera = Camera.from_info(info, depth_topic)

    def add_depth(self, message: Message, received_ns: int) -> None:
        """Buffer a depth image or a point cloud. It is decoded only if a frame uses it."""
        self._depth.add(message, received_ns)

    def ready(self, image: Message, received_ns: int) -> bool:
        """Return whether the image can be assembled now.

        It must wait while the depth or transform stream is active but still behind its stamp.
        """
        when_ns = stamp_ns(image, received_ns)
        return not (
            self._depth.is_behind(when_ns) or self._poses.is_behind(self._frame(image), when_ns)
        )

    def assemble(self, image: Message, received_ns: int) -> Frame:
        """Return the image's frame, with the depth and poses known so far.

        Only a malformed `image` raises.
        """
        when_ns, poses = stamp_ns(image, received_ns), self._poses
        whole = decode_colour(image)
        rgb = shrink(whole, self._max_side_px)
        height, width = rgb.shape[:2]
        poses.follow(self._frame(image), when_ns, received_ns)
        own, camera, calibration_fault = self._camera, None, None
        is_turned = own is not None and (own.width - own.height) * (width - height) < 0
        if own is not None and not is_turned:
            camera = own.at_size(width, height)
            rgb = undistort(rgb, camera)
        else:
            calibration_fault = _TURNED_BY_DRIVER if is_turned else NO_CALIBRATION
        try:
            depth_m = self._depth.for_image(when_ns, received_ns, (width, height), camera)
            depth_fault = NO_DEPTH if depth_m is None else None
        except MalformedMessage as error:
            depth_m, depth_fault = None, str(error)
        if camera and depth_m is not None:
            self._check_clocks(when_ns, rgb, depth_m, camera)
        viewpoint, pose_fault = poses.viewpoint()
        self._count(Faults(depth_fault, calibration_fault, pose_fault))

        intrinsics = camera.intrinsics if camera else None
        turn = Turn(0 if is_turned else poses.roll.picture_deg, width, height, intrinsics)
        self.mapping = PixelMapping(width / whole.shape[1], camera, turn, poses.axes)
        return Frame(
            stamp_ns=when_ns,
            rgb=turn.apply(rgb),
            camera=self._name,
            depth_m=None if depth_m is None else turn.apply(depth_m),
            intrinsics=turn.turned_intrinsics,
            viewpoint=viewpoint,
        )

    @property
    def optical_frame(self) -> str:
        """The tf frame that the last frame was put in."""
        return self._poses.optical.name

    @property
    def problems(self) -> dict[str, int]:
        """The reasons why frames gave no positions, with counts. A plain camera has none."""
        return {reason: count for reason, count in self._unplaced.items() if reason != NO_DEPTH}

    def warnings(self) -> list[str]:
        """Return what the user should look into, though frames may have positions."""
        offsets = [f"{line}; synchronise the clocks" for line in self._depth.offsets()]
        return self._poses.warnings() + offsets if self._frames else []

    def geometry(self) -> CameraGeometry:
        poses, camera = self._poses, self.mapping.camera if self.mapping else None
        roles = self._transforms.roles(poses.optical.name)
        lens = [f"removed {camera.lens} distortion"] if camera and is_distorted(camera) else []
        return CameraGeometry(
            camera=self._name,
            image_frame=poses.image_frame or None,
            optical_frame=poses.optical.name or None,
            base_frame=roles.base,
            odom_frame=roles.odom,
            fixed_frame=roles.fixed,
            frames=self._frames,
            frames_placed=self._frames - self._unplaced.total(),
            corrections=(*lens, *poses.corrections(), *self._depth.corrections()),
            unplaced=dict(self._unplaced),
        )

    def _frame(self, image: Message) -> str:
        return frame_of(image) or (self._camera.frame if self._camera else "")

    def _check_clocks(
        self, when_ns: int, rgb: np.ndarray, depth_m: np.ndarray, camera: Camera
    ) -> None:
        if self.clocks.wants_picture(when_ns) and (
            picture := thumbnail(when_ns, rgb, depth_m, camera)
        ):
            optical = self._poses.optical
            self.clocks.add_picture(picture, optical.name, optical.matrix)

    def _count(self, faults: Faults) -> None:
        self.faults = faults
        self._frames += 1
        if fault := next(filter(None, faults), None):
            # Limit the distinct reasons, since a faulty driver could cause a new text each time.
            is_listed = fault in self._unplaced or len(self._unplaced) < _MAX_REASONS
            self._unplaced[fault if is_listed else "other faults"] += 1
