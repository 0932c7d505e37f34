import random
from collections import Counter

import pytest

from robomem.app.background.cpu_budget import BackgroundTask
from robomem.app.background.turns import Turns

SCAN, LATE = BackgroundTask.NEW_VIEW_SCAN, BackgroundTask.LATE_SCAN
HEARING = BackgroundTask.SECOND_HEARING
MODELS = {SCAN: "detector", LATE: "detector", HEARING: "whisper"}


class Queues:
    """Each job takes a second."""

    def __init__(self, waiting=()):
        self.now, self.waiting, self.done = 0.0, Counter(dict(waiting)), []
        self.loaded, self.loads = set(), Counter()
        release = lambda task: self.loaded.discard(MODELS[task])  # noqa: E731
        self.turns = Turns(lambda task: self.waiting[task] > 0, self.run, release, lambda: self.now)

    def run(self, task):
        if not self.waiting[task]:
            return False
        self.loads[MODELS[task]] += MODELS[task] not in self.loaded
        self.loaded.add(MODELS[task])
        assert len(self.loaded) == 1
        self.waiting[task] -= 1
        self.done.append(task)
        self.now += 1
        return True

    def work(self, seconds):
        until = self.now + seconds
        while self.now < until:
            if not self.turns.step():
                self.now += 0.5


@pytest.mark.parametrize("seed", range(10))
def test_every_job_is_done_with_one_model_loaded_at_a_time(seed):
    chance, queues = random.Random(seed), Queues()
    for _ in range(100):
        queues.waiting[chance.choice([SCAN, LATE, HEARING])] += 1
        queues.work(chance.uniform(0, 5))
    queues.work(150)
    assert len(queues.done) == 100


def test_two_endless_queues_share_the_time_and_late_scans_wait():
    queues = Queues({SCAN: 999, HEARING: 999, LATE: 999})
    queues.work(240)
    assert Counter(queues.done) == {SCAN: 120, HEARING: 120}


def test_utterances_gather_while_the_robot_explores_and_not_while_it_rests():
    queues = Queues()
    for _ in range(30):
        queues.waiting.update([SCAN, HEARING])
        queues.work(4)
    assert 1 <= queues.loads["whisper"] <= 4
    queues.work(60)
    queues.waiting[HEARING] += 1
    queues.work(1)
    assert not queues.waiting.total()
