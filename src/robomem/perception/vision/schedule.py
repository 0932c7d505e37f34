"""Decides which frames are sampled for detection.

Only the frames' time stamps are used, never the clock, so a file is always sampled the same way.
"""

import math
from collections import deque

from robomem.perception.vision.frame_difference import FrameDifference
from robomem.records.throttle import Throttle
from robomem.records.times import NS_PER_S

#: Throttling never stretches the time between samples beyond this, since `robomem.memory` drops a
#: track after 5 s without a detection.
_MAX_PERIOD_NS = 3 * NS_PER_S
#: The smallest changed patch that counts as something appearing, as a fraction of the image: a 28
#: px square at 640x480.
_MIN_SUDDEN_PATCH = 0.0025
#: Parallax changes patches in every frame. So a patch counts as something appearing only if it is
#: `_OUTLIER_FACTOR` times the mean patch size of the last `_RECENT_FRAMES` frames.
_OUTLIER_FACTOR, _RECENT_FRAMES = 4.0, 10
#: If one frame uncovers more of the image than this, its changes are put down to camera motion.
_MAX_UNCOVERED = 0.03
#: A patch this large spoils the estimate of camera motion, and so counts whatever that says.
_MIN_LARGE_PATCH = 0.15
#: For this long after something appears, frames may be sampled early to confirm it.
_ALERT_NS = NS_PER_S
_EARLY_GAP_NS = 0.15 * NS_PER_S
#: A token bucket limits early samples, or a busy scene would have every frame sampled.
_MAX_EARLY_SAMPLES, _EARLY_SAMPLES_PER_S = 5.0, 1.0


class DetectionSchedule:
    def __init__(self, look_rate_hz: float):
        # The period is 10% short, so that time stamp jitter does not delay a sample by a whole
        # frame.
        self._period_ns = 0.9 * NS_PER_S / look_rate_hz
        self._sampled_ns: int | None = None
        self._alerted_ns = -math.inf
        self._tokens = _MAX_EARLY_SAMPLES
        self._at_rest = False
        self._patches: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def record_change(self, stamp_ns: int, change: FrameDifference) -> None:
        """Record how a frame differs from the one before, and note whether something appeared."""
        patch, self._at_rest = change.patch, change.uncovered == 0
        usual = sum(self._patches) / max(len(self._patches), 1)
        is_not_motion = change.uncovered <= _MAX_UNCOVERED or patch >= _MIN_LARGE_PATCH
        if is_not_motion and patch >= max(_MIN_SUDDEN_PATCH, _OUTLIER_FACTOR * usual):
            self._alerted_ns = stamp_ns
        # Cap the value, so that one scene cut does not mask changes for the next second.
        self._patches.append(min(patch, _OUTLIER_FACTOR * max(usual, _MIN_SUDDEN_PATCH)))

    def should_sample(self, stamp_ns: int, throttle: Throttle, unconfirmed: bool) -> bool:
        """Return whether to sample this frame. `unconfirmed` says that a track needs confirming."""
        if self._sampled_ns is not None:
            waited_ns = stamp_ns - self._sampled_ns
            slowed_ns = min(self._period_ns * throttle.slowdown, _MAX_PERIOD_NS)
            earned = _EARLY_SAMPLES_PER_S * waited_ns / NS_PER_S / throttle.slowdown
            tokens = min(self._tokens + earned, _MAX_EARLY_SAMPLES)
            if waited_ns < max(self._period_ns, slowed_ns):
                if tokens < 1 or not self._is_urgent(stamp_ns, waited_ns, throttle, unconfirmed):
                    return False
                tokens -= 1
            self._tokens = tokens
        self._sampled_ns = stamp_ns
        return True

    def _is_urgent(
        self, stamp_ns: int, waited_ns: int, throttle: Throttle, unconfirmed: bool
    ) -> bool:
        if waited_ns < _EARLY_GAP_NS * throttle.slowdown:
            return False
        since_ns = stamp_ns - self._alerted_ns
        # A moving camera always has unconfirmed detections, so those are urgent only when the
        # camera is at rest or something has just appeared.
        is_alert = self._at_rest or since_ns <= _ALERT_NS * throttle.slowdown
        return since_ns < waited_ns or (unconfirmed and is_alert)
