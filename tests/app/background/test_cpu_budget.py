import random
import sys
import threading
import time

import pytest

from robomem.app.background.cpu_budget import BackgroundTask, CpuBudget

TICK_S = 0.1


class Robot:
    """Simulates the CPU use of a robot's vision, hearing and memory processes."""

    def __init__(self, cores):
        self.now = self.hearing_s = self.vision_s = self.memory_s = 0.0
        self.chores_s = dict.fromkeys(BackgroundTask, 0.0)
        self.vision = CpuBudget(cores, lambda: self.now, lambda: self.vision_s)
        self.memory = CpuBudget(
            cores, lambda: self.now, lambda: self.memory_s, lambda: lambda: self.memory_s
        )

    def live(self, seconds, hearing, vision, waiting=()):
        """Simulate a load of `hearing` and `vision` cores, and return the cores actually used."""
        before_s = self.hearing_s + self.vision_s + self.memory_s
        for tick in range(round(seconds / TICK_S)):
            self.now += TICK_S
            self.hearing_s += hearing * TICK_S
            self.vision_s += vision * TICK_S / self.vision.pace().slowdown
            for chore in waiting:
                self.memory.run(chore, lambda chore=chore: self._work(chore))
            if tick % 10 == 0:
                self.vision.note("hearing", self.hearing_s)
                self.vision.note("memory", self.memory.spent_s())
                self.memory.note("hearing", self.hearing_s)
                self.memory.note("vision", self.vision.spent_s())
        return (self.hearing_s + self.vision_s + self.memory_s - before_s) / seconds

    def _work(self, chore):
        cost_s = 7.0 if chore is BackgroundTask.LATE_SCAN else TICK_S
        self.memory_s += cost_s
        self.chores_s[chore] += cost_s


@pytest.mark.parametrize("seed", range(6))
def test_endless_work_stays_within_the_budget_from_the_start(seed):
    chance = random.Random(seed)
    cores = chance.uniform(0.5, 1.0)
    load = cores * chance.uniform(0, 0.4), cores * chance.uniform(0, 2.5), list(BackgroundTask)
    assert 0.95 * cores <= Robot(cores).live(15 * 60, *load) <= cores


def test_late_scans_take_what_is_left_and_never_slow_vision():
    robot = Robot(1.0)
    for _ in range(30):
        robot.live(10, 0.1, 0.4, [BackgroundTask.LATE_SCAN])
        assert robot.vision.pace().slowdown == 1
        assert robot.memory.allows(BackgroundTask.LEARNING)
    assert robot.chores_s[BackgroundTask.LATE_SCAN] == pytest.approx(0.45 * 300, abs=15)


def test_work_gives_way_in_order_and_comes_back():
    robot, given_up = Robot(1.0), []
    for _ in range(400):
        robot.live(1, 0.5, 2.0, [BackgroundTask.LEARNING] if given_up else [])
        pace = robot.vision.pace()
        signs = {
            "late scans": not robot.memory.allows(BackgroundTask.LATE_SCAN),
            "looks": pace.slowdown > 1,
            "lips": not pace.lips,
        }
        given_up += [name for name, shown in signs.items() if shown and name not in given_up]
    assert given_up == ["late scans", "looks", "lips"]
    assert not robot.memory.allows(BackgroundTask.ENDPOINT_CAPTION)
    assert robot.chores_s[BackgroundTask.LEARNING] == pytest.approx(15 + 0.1 * 400, abs=2)
    robot.live(60, 0.1, 0.3)
    assert robot.vision.pace().slowdown == 1
    assert robot.memory.allows(BackgroundTask.LATE_SCAN)


def test_one_long_chore_holds_up_the_next_for_under_two_minutes():
    robot = Robot(1.0)
    robot.memory.run(BackgroundTask.LEARNING, lambda: setattr(robot, "memory_s", 600.0))
    robot.live(110, 0.5, 2.0)
    assert robot.memory.allows(BackgroundTask.LEARNING)


def test_a_restart_or_a_senseless_report_costs_nothing():
    budget = CpuBudget(1.0, lambda: 0.0, lambda: 0.0)
    for spent_s in (5000.0, 2.0, float("nan"), float("inf"), 3.0):
        budget.note("hearing", spent_s)
    assert budget.pace().slowdown == 1
    budget.note("hearing", 30.0)
    assert budget.pace().slowdown > 1


def test_a_chore_under_way_is_not_reported_as_sensing():
    budget, burnt, read = CpuBudget(1.0), threading.Event(), threading.Event()

    def burn():
        until_s = time.thread_time() + 0.1
        while time.thread_time() < until_s:
            pass
        burnt.set()
        read.wait()

    started_s = time.process_time()
    thread = threading.Thread(target=budget.run, args=(BackgroundTask.LATE_SCAN, burn))
    thread.start()
    burnt.wait()
    spent_s, total_s = budget.spent_s(), time.process_time() - started_s
    read.set()
    thread.join()
    assert spent_s <= total_s - 0.09


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's threads inherit a name")
def test_threads_that_a_chore_starts_are_background_work_too():
    budget, burnt, read = CpuBudget(1.0), threading.Event(), threading.Event()

    def burn():
        while time.thread_time() < 0.1:
            pass
        burnt.set()
        read.wait()

    def load_a_model():
        threading.Thread(target=burn).start()
        burnt.wait()

    thread = threading.Thread(target=budget.run, args=(BackgroundTask.LEARNING, load_a_model))
    thread.start()
    thread.join()
    read.set()
    assert budget.background_s() >= 0.1


def test_work_for_another_process_is_charged_to_that_ones_background():
    process_s = 0.0
    server = CpuBudget(1.0, lambda: 0.0, lambda: process_s)
    with server.serving_background():
        process_s = 20.0
    assert (server.spent_s(), server.background_s()) == (0, 20)
    client = CpuBudget(1.0, lambda: 0.0, lambda: 0.0)
    client.charge_background(20.0)
    assert not client.allows(BackgroundTask.LEARNING)
