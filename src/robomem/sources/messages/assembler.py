"""Combines one camera's colour, depth, calibration and transforms into frames."""

import threading
from collections import Counter, deque

import numpy as np

from robomem.records.images import shrink
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S
from robomem.sources.limits import MAX_SIDE_PX
from robomem.sources.messages.cameras import Camera, register, resize_depth
from robomem.sources.messages.depth import decode_depth
from robomem.sources.messages.fields import (
    MalformedMessage,
    Message,
    frame_name,
    frame_of,
    stamp_ns,
)
from robomem.sources.messages.images import decode_colour
from robomem.sources.messages.transforms import TransformBuffer

_DEPTH_HISTORY_NS = 3 * NS_PER_S // 2
_MAX_DEPTH_MESSAGES = 96
#: A depth image further in time than this from the colour image is not used.
_MAX_DEPTH_GAP_NS = NS_PER_S // 4
#: A depth image this close in time to the colour image is its pair, so there is no need to wait.
_SYNC_TOLERANCE_NS = NS_PER_S // 200


class FrameAssembler:
    """Builds one camera's frames. One thread may add messages while another assembles.

    `optical_frame` replaces the images' frame id, for a driver that names a non-optical frame.
    `problems` counts the reasons why frames were left without depth.
    """

    def __init__(
        self,
        transforms: TransformBuffer,
        camera: str = "camera",
        optical_frame: str | None = None,
        max_side_px: int = MAX_SIDE_PX,
    ) -> None:
        self.problems: Counter[str] = Counter()
        self._transforms = transforms
        self._name = camera
        self._optical_frame = frame_name(optical_frame or "")
        self._max_side_px = max_side_px
        self._colour_camera: Camera | None = None
        self._depth_camera: Camera | None = None
        self._depths: deque[tuple[int, Message]] = deque(maxlen=_MAX_DEPTH_MESSAGES)
        self._lock = threading.Lock()

    def set_info(self, info: Message, image_topic: str = "") -> None:
        self._colour_camera = Camera.from_info(info, image_topic)

    def set_depth_info(self, info: Message, depth_topic: str = "") -> None:
        self._depth_camera = Camera.from_info(info, depth_topic)

    def add_depth(self, message: Message, received_ns: int) -> None:
        """Buffer a depth image. It is decoded only if a frame uses it."""
        when_ns = stamp_ns(message, received_ns)
        with self._lock:
            self._depths.append((when_ns, message))
            while abs(self._depths[0][0] - when_ns) > _DEPTH_HISTORY_NS:
                self._depths.popleft()

    def ready(self, image: Message, received_ns: int) -> bool:
        """Return whether the image can be assembled now.

        It must wait while the depth or transform stream is active but still behind its stamp.
        """
        when_ns = stamp_ns(image, received_ns)
        with self._lock:
            if (
                self._depths
                and _SYNC_TOLERANCE_NS < when_ns - self._depths[-1][0] < _DEPTH_HISTORY_NS
            ):
                return False
        return not self._transforms.is_behind(self._optical_frame or self._frame(image), when_ns)

    def assemble(self, image: Message, received_ns: int) -> Frame:
        """Return the image's frame, with the depth and poses known so far.

        Only a malformed `image` raises.
        """
        when_ns = stamp_ns(image, received_ns)
        rgb = shrink(decode_colour(image), self._max_side_px)
        height, width = rgb.shape[:2]
        camera = self._colour_camera.at_size(width, height) if self._colour_camera else None
        frame = self._frame(image)
        try:
            depth_m = self._depth(when_ns, frame, width, height, camera)
        except MalformedMessage as error:
            # Limit the distinct reasons, since a faulty driver could cause a new error text each
            # time.
            known = str(error) in self.problems or len(self.problems) < 16
            self.problems[str(error) if known else "malformed depth image"] += 1
            depth_m = None
        return Frame(
            stamp_ns=when_ns,
            rgb=rgb,
            camera=self._name,
            depth_m=depth_m,
            intrinsics=camera.intrinsics if camera else None,
            viewpoint=self._transforms.viewpoint(self._optical_frame or frame, when_ns),
        )

    def _frame(self, image: Message) -> str:
        return frame_of(image) or (self._colour_camera.frame if self._colour_camera else "")

    def _depth(
        self, when_ns: int, frame: str, width: int, height: int, camera: Camera | None
    ) -> np.ndarray | None:
        with self._lock:
            if not self._depths:
                return None
            depth_ns, message = min(self._depths, key=lambda item: abs(item[0] - when_ns))
        if abs(depth_ns - when_ns) > _MAX_DEPTH_GAP_NS:
            raise MalformedMessage("no depth image is near in time to the colour image")
        depth_m = decode_depth(message)
        depth_frame = frame_of(message) or frame
        source = self._depth_camera
        # Depth that the driver has aligned carries the colour frame id. The depth sensor's own
        # camera info does not apply to it.
        if source and camera and (depth_frame != frame or source.frame in (frame, "")):
            extrinsics = self._transforms.lookup(frame, depth_frame, when_ns)
            same_intrinsics = _same_intrinsics(source, camera)
            if extrinsics is None and not same_intrinsics:
                raise MalformedMessage(f"no transform from {depth_frame} to {frame} aligns depth")
            if extrinsics is not None and not (
                same_intrinsics and np.allclose(extrinsics, np.eye(4))
            ):
                return register(depth_m, source, camera, extrinsics)
        elif abs(depth_m.shape[1] / depth_m.shape[0] * height / width - 1) > 0.02:
            raise MalformedMessage("depth and colour differ in shape: both need a camera info")
        elif depth_frame != frame and self._is_offset(frame, depth_frame, when_ns):
            raise MalformedMessage("depth and colour are two cameras: both need a camera info")
        return resize_depth(depth_m, width, height)

    def _is_offset(self, frame: str, depth_frame: str, when_ns: int) -> bool:
        extrinsics = self._transforms.lookup(frame, depth_frame, when_ns)
        return extrinsics is not None and bool(np.linalg.norm(extrinsics[:3, 3]) > 1e-3)


def _same_intrinsics(first: Camera, second: Camera) -> bool:
    a, b = first.at_size(second.width, second.height).intrinsics, second.intrinsics
    return np.allclose((a.fx, a.fy, a.cx, a.cy), (b.fx, b.fy, b.cx, b.cy), atol=1.0)
