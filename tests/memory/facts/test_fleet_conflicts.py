import pytest

from robomem.memory.facts.fleet_conflicts import superseded_by_other_robots
from robomem.records.facts import Fact, Source
from tests.support.households import ANA, BEN
from tests.support.memories import at


def fact(robot, *seconds, subject=ANA):
    told = Fact(
        id=f"{robot}{seconds}",
        time=at(),
        origin=robot,
        text="",
        kind="attribute",
        predicate="lives_in",
        value=f"town {seconds}",
        subject_id=subject,
    )
    return told.with_sources(tuple(Source(f"u{each}", at(each)) for each in seconds))


@pytest.mark.parametrize(
    ("others", "until_s"),
    [
        ([fact("b", 50), fact("c", 40)], 40),
        ([fact("b", 20)], None),  # it was said again after that
        ([fact("b", 50, subject=BEN)], None),
        ([fact("test-robot", 50)], None),  # the ledger weighs those
    ],
)
def test_a_fact_yields_to_the_first_later_one_of_another_robot(store, others, until_s):
    store.put(*others)
    outcome = superseded_by_other_robots(store, fact("test-robot", 10, 30))
    assert outcome.valid_until == (until_s and at(until_s))
    assert outcome.superseded_by == (until_s and others[-1].id)
