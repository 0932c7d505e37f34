"""Follows the covariance that a localiser publishes, to tell when its pose is poor."""

import math
import statistics
from collections import deque

import numpy as np

from robomem.sources.messages.fields import Message, decoding

#: Heading error counts as the distance by which it moves a point at this range.
_RANGE_M = 1.5
#: The pose is poor above this standard deviation. Nav2's AMCL reports 0.2 to 0.6 m in ordinary
#: driving, and 0.5 m for a pose that a user has just given it.
MAX_SIGMA_M = 0.75
#: A localiser that is usually precise is poor sooner: from `_MIN_POOR_SIGMA_M`, if that is
#: `_UNUSUAL_FACTOR` times the median of its recent reports.
_MIN_POOR_SIGMA_M, _UNUSUAL_FACTOR = 0.45, 4.0
#: Reports nearer to zero than this are placeholders, as just after a start, and set no standard.
_MIN_REAL_SIGMA_M = 1e-3
_RECENT_REPORTS = 300


def sigma_m(message: Message) -> float:
    """Return a pose's standard deviation on the floor: the worse of position and heading."""
    with decoding("pose covariance"):
        covariance = np.array(message.pose.covariance, float).reshape(6, 6)
    if not np.isfinite(covariance[np.ix_((0, 1, 5), (0, 1, 5))]).all():
        return math.inf
    position = float(np.linalg.eigvalsh(covariance[:2, :2])[-1])
    return math.sqrt(max(position, _RANGE_M**2 * covariance[5, 5], 0.0))


class Localiser:
    """One localiser's reports. Each holds until the next, as AMCL is silent while at rest.

    Reports go by their time of arrival, so the localiser's own clock does not matter.
    """

    def __init__(self) -> None:
        self._sigmas_m: deque[float] = deque(maxlen=_RECENT_REPORTS)
        #: Each time at which the pose became poor or good.
        self._changes: deque[tuple[int, bool]] = deque(maxlen=_RECENT_REPORTS)

    def add(self, reported_m: float, received_ns: int) -> None:
        usual_m = statistics.median(self._sigmas_m) if self._sigmas_m else math.inf
        is_poor = reported_m > min(MAX_SIGMA_M, max(_MIN_POOR_SIGMA_M, _UNUSUAL_FACTOR * usual_m))
        if _MIN_REAL_SIGMA_M < reported_m <= MAX_SIGMA_M:
            self._sigmas_m.append(reported_m)
        while self._changes and self._changes[-1][0] > received_ns:  # The clock went back.
            self._changes.pop()
        if is_poor != self.is_poor:
            self._changes.append((received_ns, is_poor))

    @property
    def is_poor(self) -> bool:
        return bool(self._changes) and self._changes[-1][1]

    def was_poor(self, since_ns: int, until_ns: int) -> bool:
        """Return whether the pose was poor at any time in this span."""
        for changed_ns, is_poor in reversed(self._changes):
            if changed_ns <= until_ns and (is_poor or changed_ns <= since_ns):
                return is_poor
        return False
