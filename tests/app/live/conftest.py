import pytest

from robomem import Memory
from robomem.app.settings import Settings


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "memory", Settings(time_zone="UTC")) as opened:
        yield opened
