import pytest

from robomem.recall.appearance_matching import AppearanceMatcher
from tests.support.searching import sight


@pytest.mark.parametrize(
    ("label", "share", "status"),
    [("cell phone", 0.3, "answered"), ("cell phone", 0.05, "unknown"), ("bowl", 0.3, "unknown")],
)
def test_what_a_screen_shows_does_not_rule_out_a_colour(world, monkeypatch, label, share, status):
    monkeypatch.setattr(AppearanceMatcher, "has_looks", lambda *_: share)
    sight(world, 1, world.entity(0, label, "green"), (3, 1, 0.8), (1, 1))
    answer = world.recall().where(f"the pink {label}")
    assert answer.status == status and answer.confidence <= 0.6
