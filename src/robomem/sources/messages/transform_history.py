"""One edge of the transform tree: a frame's recent transforms relative to its parent."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from robomem.records.geometry import Pose
from robomem.records.times import NS_PER_S
from robomem.sources.messages.fields import MalformedMessage, Message

_MAX_SAMPLES = 4096
#: How far in time the nearest sample may be extrapolated, for a moving and for a resting frame.
_HOLD_MOVING_NS = NS_PER_S // 4
_HOLD_RESTING_NS = 2 * NS_PER_S
#: Samples further apart in time than this are not interpolated.
_MAX_GAP_NS = 5 * NS_PER_S
#: A stamp this far before the newest one means that the clock has restarted.
_RESTART_NS = 2 * NS_PER_S
_MAX_ARRIVALS = 256
_MIN_TRAVEL_M = 0.05

#: A rigid transform: the translation's x, y, z, then the quaternion's x, y, z, w.
Rigid = tuple[float, ...]


def rigid_values(translation: Message, rotation: Message) -> Rigid:
    xyz = (float(translation.x), float(translation.y), float(translation.z))
    xyzw = (float(rotation.x), float(rotation.y), float(rotation.z), float(rotation.w))
    length = math.hypot(*xyzw)
    if not math.isfinite(sum(xyz) + length) or length < 1e-6:
        raise MalformedMessage("a transform is not finite, or its rotation is all zeros")
    return (*xyz, *(part / length for part in xyzw))


def to_matrix(values: Rigid) -> np.ndarray:
    x, y, z, qx, qy, qz, qw = values
    return Pose("", "", (x, y, z), (qx, qy, qz, qw)).matrix


@dataclass
class Edge:
    parent: str
    static: bool
    from_odometry: bool
    #: Whether the translation has ever changed, which that of a revolute joint never does.
    has_travelled: bool = False
    #: The time of arrival and the stamp of each recent transform.
    arrivals: deque[tuple[int, int]] = field(default_factory=lambda: deque(maxlen=_MAX_ARRIVALS))
    _stamps_ns: list[int] = field(default_factory=list)
    _values: list[Rigid] = field(default_factory=list)

    @property
    def newest_ns(self) -> int:
        return self._stamps_ns[-1]

    def add(self, stamp_ns: int, values: Rigid, history_ns: int) -> None:
        stamps = self._stamps_ns
        if stamps and stamp_ns < stamps[-1] - _RESTART_NS:
            del stamps[:], self._values[:]
        if stamps and not self.static:
            self.has_travelled |= math.dist(self._values[0][:3], values[:3]) > _MIN_TRAVEL_M
        at = bisect_left(stamps, stamp_ns)
        end = at + (at < len(stamps) and stamps[at] == stamp_ns)
        stamps[at:end], self._values[at:end] = [stamp_ns], [values]
        # One sample from before the window stays, so that the whole window can be looked up.
        old = max(bisect_left(stamps, stamps[-1] - history_ns) - 1, len(stamps) - _MAX_SAMPLES, 0)
        del stamps[:old], self._values[:old]

    def covers(self, stamp_ns: int) -> bool:
        if self.static:
            return True
        stamps = self._stamps_ns
        at = bisect_left(stamps, stamp_ns)
        around = stamps[max(at - 1, 0) : at + 1]
        if len(around) == 2 and around[1] - around[0] <= _MAX_GAP_NS:
            return True
        resting = at == len(stamps) > 1 and math.dist(*self._values[-2:]) < 1e-6
        hold_ns = _HOLD_RESTING_NS if resting else _HOLD_MOVING_NS
        return any(abs(stamp - stamp_ns) <= hold_ns for stamp in around)

    def matrix(self, stamp_ns: int, hold: bool = False) -> np.ndarray:
        """Return the transform at a time. With `hold`, each sample lasts until the next."""
        stamps = self._stamps_ns
        at = bisect_left(stamps, stamp_ns)
        if at == len(stamps):
            return to_matrix(self._values[-1])
        if at == 0 or stamps[at] == stamp_ns:
            return to_matrix(self._values[at])
        if hold:
            return to_matrix(self._values[at - 1])
        fraction = (stamp_ns - stamps[at - 1]) / (stamps[at] - stamps[at - 1])
        return to_matrix(_interpolate(self._values[at - 1], self._values[at], fraction))


def _interpolate(first: Rigid, second: Rigid, fraction: float) -> Rigid:
    """Interpolate two transforms: the translation linearly, and the rotation by slerp."""
    a, b = np.array(first), np.array(second)
    cosine = float(a[3:] @ b[3:])
    angle = math.acos(min(abs(cosine), 1.0)) or 1e-9
    turn = math.sin((1 - fraction) * angle) * a[3:]
    turn += math.copysign(math.sin(fraction * angle), cosine) * b[3:]
    return (*(a[:3] + fraction * (b[:3] - a[:3])), *(turn / np.linalg.norm(turn)))
