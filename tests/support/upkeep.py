"""A `Memory` with no weights, and a `World` that writes into it."""

import pytest

from robomem import Memory, Settings
from robomem.app.background.jobs import ALL_KINDS
from tests.support.recalling import DAY, HOUR, World

#: So small that all goes that may.
NO_ROOM_MB = 0.001


@pytest.fixture
def memory(tmp_path, no_weights):
    settings = Settings(robot="test-robot", time_zone="UTC")
    with Memory.open(tmp_path / "memory", settings) as opened:
        yield opened


@pytest.fixture
def world(memory):
    return World(memory.store)


def on_day(day, hour=8.0):
    """Seconds from `memories.START`, which is a Monday at 08:00."""
    return day * DAY + (hour - 8) * HOUR


def finish_jobs(store):
    """Consolidation leaves alone what a job awaits, and these tests have no fact learner."""
    for kind in ALL_KINDS:
        store.jobs.finish(store.jobs.due(kind, -1))
