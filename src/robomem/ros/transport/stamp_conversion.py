"""Converts sensor stamps to ROS time, and simulation time to the calendar time that is stored.

Percepts carry ROS time, so that other nodes can use them with tf. Only the memory node converts
simulation time, so that vision and hearing are shifted by the same offset.
"""

from robomem.records.times import NS_PER_S

#: The year 2001. An earlier stamp is from a simulation, or a device whose clock is not set.
_CALENDAR_FROM_NS = 978_307_200 * NS_PER_S
_TOLERANCE_NS = 5 * NS_PER_S


def is_calendar(stamp_ns: int) -> bool:
    return stamp_ns >= _CALENDAR_FROM_NS


class SensorClock:
    """Shifts a sensor's stamps onto the node's clock when they clearly come from another clock.

    Calendar stamps in the past, as from a replayed bag, are left unchanged.
    """

    def __init__(self, tolerance_ns: int = _TOLERANCE_NS) -> None:
        self._tolerance_ns = tolerance_ns
        self._offset_ns: int | None = None

    def to_ros(self, stamp_ns: int, arrival_ns: int) -> int:
        """Return the stamp in ROS time. `arrival_ns` is the node's time at the arrival."""
        if stamp_ns <= 0:
            return arrival_ns
        if is_calendar(arrival_ns):
            foreign = not is_calendar(stamp_ns) or stamp_ns > arrival_ns + self._tolerance_ns
        else:
            foreign = is_calendar(stamp_ns)
        if not foreign:
            return stamp_ns
        # A constant offset keeps audio continuous, so it changes only when the clocks drift apart.
        offset_ns = arrival_ns - stamp_ns
        if self._offset_ns is None or abs(offset_ns - self._offset_ns) > self._tolerance_ns:
            self._offset_ns = offset_ns
        return stamp_ns + self._offset_ns


class SimulationCalendar:
    """Maps simulation time to calendar time.

    A run of the simulation starts at the wall time at which it is first seen, or after the previous
    run if that one got ahead of the wall clock.
    """

    def __init__(self) -> None:
        self.offset_ns = 0
        #: The time of the memory's latest record, which is in the future after a run that was
        #: faster than real time. Another thread may set this once.
        self.resume_at_ns = 0
        self._latest_ns: int | None = None
        self._earlier_offset_ns: int | None = None
        #: The simulation time and the wall time at the first `/clock` message.
        self._first_ns = (0, 0)

    def follow(self, ros_ns: int, wall_ns: int) -> None:
        """Update the offset from the node's current time and the wall time. Call this often."""
        if is_calendar(ros_ns):
            return
        if self._latest_ns is None:
            self.offset_ns = wall_ns - ros_ns
            self._first_ns = (ros_ns, wall_ns)
        elif ros_ns < self._latest_ns - NS_PER_S:
            # The simulation restarted. The new run must begin after the last, which may have outrun
            # the wall clock.
            self._earlier_offset_ns = self.offset_ns
            self.offset_ns = max(wall_ns, self._latest_ns + self.offset_ns) - ros_ns
        if resume_at_ns := self.resume_at_ns:
            self.resume_at_ns = 0
            self.offset_ns = max(self.offset_ns, resume_at_ns - ros_ns)
        self._latest_ns = ros_ns

    def shift_ns(self, stamp_ns: int, wall_ns: int) -> int:
        """Return a ROS stamp's offset to calendar time. `wall_ns` is when its data was sensed."""
        if is_calendar(stamp_ns):
            return 0
        # A percept that was spooled before this node started may come from an earlier, unknown run.
        unheard = wall_ns < self._first_ns[1] and stamp_ns > self._first_ns[0] + _TOLERANCE_NS
        if self._latest_ns is None or unheard:
            return wall_ns - stamp_ns
        if self._earlier_offset_ns is not None and stamp_ns > self._latest_ns + _TOLERANCE_NS:
            return self._earlier_offset_ns  # The percept is from before the simulation restarted.
        return self.offset_ns
