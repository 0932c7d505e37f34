"""Tells the user which tf frames the vision node uses, and why objects get no position."""

from diagnostic_msgs.msg import DiagnosticStatus

from robomem.ros.base_node import BaseNode
from robomem.ros.diagnostics import status_message
from robomem.ros.transport.subscriptions import Input
from robomem.sources.messages.assembler import NO_CALIBRATION, NO_DEPTH, FrameAssembler

#: A fault gets no warning for this many frames, since the first frames may arrive before the
#: calibration and the transforms.
_FRAMES_BEFORE_WARNING = 5


class CameraReport:
    """The worker thread calls `update`, and the node's timer reads the rest."""

    def __init__(
        self, node: BaseNode, assembler: FrameAssembler, depth: Input, info: Input, tf: Input
    ) -> None:
        self._node, self._assembler = node, assembler
        self._depth, self._info, self._tf = depth, info, tf
        self._geometry = assembler.geometry()
        self._problems: list[str] = []
        self._frames_with_problems = 0
        node.reporters.append(self._status)

    def update(self) -> None:
        """Note the state after a frame.

        A plain camera gets no warning. Publishing depth or tf shows that the user wants positions.
        """
        faults, problems = self._assembler.faults, self._assembler.warnings()
        if faults.depth not in (None, NO_DEPTH):
            self._node.count("frames_without_depth")
            self._node.warn(
                "depth", f"going without the depth on {self._depth.topic}: {faults.depth}"
            )
        if faults.calibration and self._depth.published:
            topic = f" on {self._info.topic}" if faults.calibration == NO_CALIBRATION else ""
            problems.append(f"objects get no position: {faults.calibration}{topic}")
        if faults.pose and (self._depth.published or self._tf.published):
            problems.append(f"objects get no map position: {faults.pose}")
        self._geometry, self._problems = self._assembler.geometry(), problems
        self._frames_with_problems = self._frames_with_problems + 1 if problems else 0

    def problems(self) -> list[str]:
        return self._problems if self._frames_with_problems >= _FRAMES_BEFORE_WARNING else []

    def _status(self) -> DiagnosticStatus:
        geometry = self._geometry
        values = {
            name: getattr(geometry, name) or ""
            for name in ("image_frame", "optical_frame", "base_frame", "odom_frame", "fixed_frame")
        }
        values |= {
            "frames": geometry.frames,
            "frames_placed": geometry.frames_placed,
            "corrections": "; ".join(geometry.corrections),
            "unplaced": "; ".join(f"{n}: {reason}" for reason, n in geometry.unplaced.items()),
        }
        name = f"{self._node.get_fully_qualified_name()}: geometry"
        return status_message(name, "; ".join(geometry.lines()), [], values)
