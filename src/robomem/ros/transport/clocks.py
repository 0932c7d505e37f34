"""From the stamps that robots send to the calendar times that a memory holds.

Percepts carry ROS time, so that other nodes can use them with tf. The memory node alone turns
simulation time into calendar time, so that sight and sound shift by the same amount.
"""

from robomem.records.times import NS_PER_S

#: The year 2001. An earlier stamp is from a simulation, or a device whose clock is not set.
_CALENDAR_FROM_NS = 978_307_200 * NS_PER_S
_TOLERANCE_NS = 5 * NS_PER_S


def is_calendar(stamp_ns: int) -> bool:
    return stamp_ns >= _CALENDAR_FROM_NS


class SensorClock:
    """Brings one sensor's stamps onto the node's clock, where they are plainly on another.

    Past calendar stamps, as from a bag that is played, stay as they are.
    """

    def __init__(self) -> None:
        self._offset_ns: int | None = None

    def to_ros(self, stamp_ns: int, arrival_ns: int) -> int:
        """`arrival_ns` is the node's time when the message came."""
        if stamp_ns <= 0:
            return arrival_ns
        if is_calendar(arrival_ns):
            foreign = not is_calendar(stamp_ns) or stamp_ns > arrival_ns + _TOLERANCE_NS
        else:
            foreign = is_calendar(stamp_ns)
        if not foreign:
            return stamp_ns
        # A fixed offset keeps sound continuous; it moves only when the clocks have parted.
        offset_ns = arrival_ns - stamp_ns
        if self._offset_ns is None or abs(offset_ns - self._offset_ns) > _TOLERANCE_NS:
            self._offset_ns = offset_ns
        return stamp_ns + self._offset_ns


class Calendar:
    """Dates simulation time: each run begins at the wall time when it was first seen."""

    def __init__(self) -> None:
        self.offset_ns = 0
        #: Where the memory ends, which is ahead of the wall after a run faster than real time.
        #: Another thread may set it, once.
        self.resume_at_ns = 0
        self._latest_ns: int | None = None
        self._earlier_offset_ns: int | None = None
        #: The simulation's time and the wall's when the clock was first heard.
        self._first_ns = (0, 0)

    def follow(self, ros_ns: int, wall_ns: int) -> None:
        """Tell it the node's time and the wall's, often."""
        if is_calendar(ros_ns):
            return
        if self._latest_ns is None:
            self.offset_ns = wall_ns - ros_ns
            self._first_ns = (ros_ns, wall_ns)
        elif ros_ns < self._latest_ns - NS_PER_S:
            # A run faster than real time got ahead of the wall, and the next must follow it.
            self._earlier_offset_ns = self.offset_ns
            self.offset_ns = max(wall_ns, self._latest_ns + self.offset_ns) - ros_ns
        if resume_at_ns := self.resume_at_ns:
            self.resume_at_ns = 0
            self.offset_ns = max(self.offset_ns, resume_at_ns - ros_ns)
        self._latest_ns = ros_ns

    def shift_ns(self, stamp_ns: int, wall_ns: int) -> int:
        """What to add to a stamp in ROS time to date it. `wall_ns` is when it was perceived."""
        if is_calendar(stamp_ns):
            return 0
        # One that was spooled before this node began may be from a run that it never heard.
        unheard = wall_ns < self._first_ns[1] and stamp_ns > self._first_ns[0] + _TOLERANCE_NS
        if self._latest_ns is None or unheard:
            return wall_ns - stamp_ns
        if self._earlier_offset_ns is not None and stamp_ns > self._latest_ns + _TOLERANCE_NS:
            return self._earlier_offset_ns  # perceived before the restart
        return self.offset_ns
