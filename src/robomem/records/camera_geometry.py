"""A report on how one camera's frames were placed in the map."""

import msgspec


class CameraGeometry(msgspec.Struct, frozen=True, kw_only=True):
    """The tf frames that a camera used, what was corrected, and why frames got no position."""

    camera: str
    #: The frame that the images name, and the one whose z axis is the line of sight.
    image_frame: str | None = None
    optical_frame: str | None = None
    base_frame: str | None = None
    odom_frame: str | None = None
    #: The frame that positions are given in.
    fixed_frame: str | None = None
    frames: int = 0
    #: The frames that had calibration, depth and a pose that could be trusted.
    frames_placed: int = 0
    corrections: tuple[str, ...] = ()
    #: Each reason why frames got no position, with the number of those frames.
    unplaced: dict[str, int] = {}

    def lines(self) -> list[str]:
        """Return the report as plain lines."""
        roles = {
            "fixed": self.fixed_frame,
            "odometry": self.odom_frame,
            "base": self.base_frame,
            "optical": self.optical_frame,
        }
        used = ", ".join(f"{role} {frame}" for role, frame in roles.items() if frame)
        return [
            f"{self.camera}: {self.frames_placed} of {self.frames} frames can give positions",
            *([f"tf frames: {used}"] if used else []),
            *self.corrections,
            *(f"no position in {count}: {reason}" for reason, count in self.unplaced.items()),
        ]
