import time

import pytest
from msgspec.structs import replace

from robomem.reasoning.loop import reason
from robomem.reasoning.policy import Call
from robomem.reasoning.tools import model_tool, run
from robomem.recall.operator_table import OPERATORS
from robomem.records.answers import Answer
from robomem.records.errors import Cancelled, DeadlineExceeded, MissingExtra
from tests.support.memories import at
from tests.support.recalling import cited

SEARCH = Call("search", {"text": "tea", "k": 2})


class Scripted:
    """A policy that makes the given calls, then cites `evidence` or all that it was shown."""

    def __init__(self, *calls, evidence=None):
        self.calls, self.evidence, self.shown = calls, evidence, []

    def pursue(self, inquiry):
        for call in self.calls:
            self.shown += (yield call).evidence
        evidence = self.shown if self.evidence is None else self.evidence
        return Answer(status="answered", answer="Tea.", evidence=tuple(evidence))


@pytest.fixture
def said(world):
    return [world.say(3600 * hour, "Ana", f"Tea number {hour}.", "lab") for hour in range(5)]


def test_each_step_is_reported_and_no_evidence_comes_twice(world, said):
    reported = []
    policy = Scripted(SEARCH, SEARCH, SEARCH, Call("last", {"entity": "Ana"}))
    answer = reason("Tea?", world.recall(), [policy], on_step=reported.append)
    assert sorted(hit.id for hit in policy.shown) == sorted(said)
    assert list(answer.steps) == reported
    assert [step.summary for step in reported[:3]] == ["2 hits.", "2 hits.", "1 hit."]


def test_a_policy_that_outruns_its_rounds_gets_unknown(world, said):
    answer = reason("Tea?", world.recall(), [Scripted(*[SEARCH] * 3)], rounds=2)
    assert (answer.status, len(answer.steps)) == ("unknown", 2)


def test_an_operator_that_lacks_its_extra_gives_unknown_with_a_notice(world, said, monkeypatch):
    def look(*_, **__):
        raise MissingExtra("looking needs the captions extra")

    recall = world.recall()
    monkeypatch.setattr(type(recall), "look", look)
    answer = reason("Is it full?", recall, [Scripted(Call("look", {"question": "Is it full?"}))])
    assert answer.status == "unknown" and "captions extra" in answer.notice


def test_evidence_must_exist_and_not_lie_in_the_future(world, said):
    early, *_, late = sorted(world.recall().search("tea"), key=lambda hit: hit.time)
    invented = replace(early, id="utterance_0")
    mixed = reason("Tea?", world.recall(60), [Scripted(evidence=[late, early, invented, early])])
    assert cited(mixed) == [early.id]
    assert (
        reason("Tea?", world.recall(60), [Scripted(evidence=[late, invented])]).status == "unknown"
    )


def test_cancel_stops_before_the_next_round(world, said):
    steps = []
    with pytest.raises(Cancelled):
        reason(
            "Tea?",
            world.recall(),
            [Scripted(SEARCH, SEARCH)],
            on_step=steps.append,
            cancelled=lambda: bool(steps),
        )
    assert len(steps) == 1


def test_the_deadline_ends_the_loop(world, said):
    with pytest.raises(DeadlineExceeded):
        policies = [Scripted(SEARCH, SEARCH)]
        reason(
            "Tea?", world.recall(), policies, deadline_s=0.02, on_step=lambda _: time.sleep(0.03)
        )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (Call("forget", {"entity": "Ana"}), "no operator"),
        (Call("search", {}), "text"),
        (Call("search", {"text": "tea", "k": 0}), "k"),
        (Call("search", {"text": "tea", "types": ["dream"]}), "dream"),
        (Call("where", {"entity": "Ana", "at": "2030-01-01"}), "unknown field"),
        (Call("where", {"entity": "Ana", "since": "whenever"}), "ISO 8601"),
        (Call("profile", {"entity": "Bo"}), "Bo"),
    ],
)
def test_a_bad_call_is_a_finding(world, said, call, cause):
    assert cause in run(call, world.recall()).error


def test_a_window_cannot_reach_past_the_time_asked_about(world, said):
    for until in ("2026-03-02", "2030-01-01T00:00", at(1e6)):
        finding = run(Call("last", {"entity": "Ana", "until": until}), world.recall(4000))
        assert cited(finding) == [said[1]]


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_runs_from_its_schema_and_only_reads(world, said, name):
    before = world.store.sequence
    finding = run(
        Call(name, dict.fromkeys(model_tool(OPERATORS[name]).schema["required"], "Ana")),
        world.recall(),
    )
    assert finding.error is None
    assert finding.summary
    assert world.store.sequence == before
