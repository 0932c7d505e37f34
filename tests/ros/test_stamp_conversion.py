import pytest

from robomem.ros.transport.stamp_conversion import SensorClock, SimulationCalendar

S = 10**9
WALL = 1_800_000_000 * S


@pytest.mark.parametrize(
    ("stamp", "arrival", "expected"),
    [
        (WALL - S, WALL, WALL - S),
        (WALL - 10**7 * S, WALL, WALL - 10**7 * S),  # a played bag
        (0, WALL, WALL),
        (0, 9 * S, 9 * S),
        (8 * S, 9 * S, 8 * S),  # simulation
        (500 * S, WALL, WALL),  # a device's uptime
        (WALL + 3600 * S, WALL, WALL),  # a clock that is set wrong
        (WALL, 9 * S, 9 * S),  # a real microphone beside a simulation
    ],
)
def test_a_first_stamp(stamp, arrival, expected):
    assert SensorClock().to_ros(stamp, arrival) == expected


def test_a_foreign_clock_ignores_jitter_and_follows_a_restart():
    clock = SensorClock()
    clock.to_ros(500 * S, WALL)
    assert clock.to_ros(501 * S, WALL + 2 * S) == WALL + S
    assert clock.to_ros(S, WALL + 60 * S) == WALL + 60 * S


def dated(calendar, stamp):
    return stamp + calendar.shift_ns(stamp, WALL)


def test_a_simulation_keeps_its_own_intervals_through_a_pause():
    calendar = SimulationCalendar()
    calendar.follow(10 * S, WALL)
    calendar.follow(12 * S, WALL + 100 * S)
    assert [dated(calendar, 11 * S), dated(calendar, WALL - S)] == [WALL + S, WALL - S]


@pytest.mark.parametrize(("wall_s", "begins_s"), [(500, 500), (20, 90)])
def test_a_restarted_simulation_comes_after_the_last_run(wall_s, begins_s):
    calendar = SimulationCalendar()
    calendar.follow(10 * S, WALL)
    calendar.follow(100 * S, WALL + 10 * S)
    calendar.follow(S, WALL + wall_s * S)
    assert dated(calendar, S) == WALL + begins_s * S
    assert dated(calendar, 99 * S) == WALL + 89 * S  # speech from before the restart


@pytest.mark.parametrize(("ends_s", "resumes_s"), [(-500, 0), (500, 500)])
def test_a_restarted_node_dates_a_simulation_after_what_its_memory_holds(ends_s, resumes_s):
    calendar = SimulationCalendar()
    calendar.follow(10 * S, WALL)
    calendar.resume_at_ns = WALL + ends_s * S
    calendar.follow(10 * S, WALL + S)
    assert dated(calendar, 11 * S) == WALL + (resumes_s + 1) * S


def test_a_percept_spooled_in_an_unheard_run_is_dated_when_it_was_made():
    second, wall = 10**9, 1_800_000_000 * 10**9
    calendar = SimulationCalendar()
    calendar.follow(20 * second, wall)
    made = wall - 3600 * second
    assert 500 * second + calendar.shift_ns(500 * second, made) == made
    assert 18 * second + calendar.shift_ns(18 * second, wall - second) == wall - 2 * second


def test_simulation_stamps_without_a_clock_are_dated_now():
    assert dated(SimulationCalendar(), 5 * S) == WALL
