"""When to look. It goes by the frames' stamps alone, so a file is always sampled alike."""

import math
from collections import deque

from robomem.perception.vision.frame_difference import FrameDifference
from robomem.records.throttle import Throttle
from robomem.records.times import NS_PER_S

#: However slow the pace, since memory lets go of a track after 5 s.
_LONGEST_PERIOD_NS = 3 * NS_PER_S
#: As a share of the picture: at 640x480, a square of 28 px.
_SUDDEN_PATCH = 0.0025
#: Parallax alters patches in frame after frame. What appears stands out from those.
_STANDS_OUT, _RECENT_FRAMES = 4.0, 10
#: A camera that has uncovered more of the picture in one frame has altered much by moving.
_MOST_UNCOVERED = 0.03
#: For this long after something has appeared, looks may come early to make sure of it.
_ALERT_NS = NS_PER_S
_EARLY_GAP_NS = 0.15 * NS_PER_S
#: Early looks are rationed, or a restless scene would be looked at in every frame.
_MOST_EARLY_LOOKS, _EARLY_LOOKS_PER_S = 5.0, 1.0


class DetectionSchedule:
    def __init__(self, look_rate_hz: float):
        # A little short, so that jitter in the stamps does not cost a whole frame.
        self._period_ns = 0.9 * NS_PER_S / look_rate_hz
        self._looked_ns: int | None = None
        self._alerted_ns = -math.inf
        self._early_looks = _MOST_EARLY_LOOKS
        self._at_rest = False
        self._patches: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def notice(self, stamp_ns: int, change: FrameDifference) -> None:
        """Take what a frame has changed since the one before."""
        patch, self._at_rest = change.patch, change.uncovered == 0
        usual = sum(self._patches) / max(len(self._patches), 1)
        if change.uncovered <= _MOST_UNCOVERED and patch >= max(_SUDDEN_PATCH, _STANDS_OUT * usual):
            self._alerted_ns = stamp_ns
        # Capped, so that one cut does not deaden the next second.
        self._patches.append(min(patch, _STANDS_OUT * max(usual, _SUDDEN_PATCH)))

    def take(self, stamp_ns: int, pace: Throttle, unsure: bool) -> bool:
        """Whether to look at this frame. `unsure` says that a detection awaits confirming."""
        if self._looked_ns is not None:
            waited_ns = stamp_ns - self._looked_ns
            slowed_ns = min(self._period_ns * pace.slowdown, _LONGEST_PERIOD_NS)
            earned = _EARLY_LOOKS_PER_S * waited_ns / NS_PER_S / pace.slowdown
            early_looks = min(self._early_looks + earned, _MOST_EARLY_LOOKS)
            if waited_ns < max(self._period_ns, slowed_ns):
                if early_looks < 1 or not self._is_urgent(stamp_ns, waited_ns, pace, unsure):
                    return False
                early_looks -= 1
            self._early_looks = early_looks
        self._looked_ns = stamp_ns
        return True

    def _is_urgent(self, stamp_ns: int, waited_ns: int, pace: Throttle, unsure: bool) -> bool:
        if waited_ns < _EARLY_GAP_NS * pace.slowdown:
            return False
        since_ns = stamp_ns - self._alerted_ns
        # A moving camera always has doubts. One at rest has them when something is brought.
        is_alert = self._at_rest or since_ns <= _ALERT_NS * pace.slowdown
        return since_ns < waited_ns or (unsure and is_alert)
