"""Records are stored from the clock of the wait itself, so that no test depends on timing."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from robomem import BadInput, Cancelled
from robomem.app.event_feed import EventFeed
from robomem.app.parts import waiting
from robomem.app.parts.reading import Reading
from robomem.privacy.disclosure import REFUSAL
from robomem.privacy.sensitivity import SensitivityJudge
from robomem.records.observations import Absence, Sighting
from robomem.records.times import now
from tests.support.memories import START, at
from tests.support.recalling import DAY, World
from tests.support.searching import sight

SPOT = (3, 1, 0.8), (1, 1)


@pytest.fixture
def memory(open_memory, monkeypatch):
    monkeypatch.setattr(waiting, "_POLL_S", 0)
    return open_memory()


@pytest.fixture
def world(memory, open_memory):
    """It writes through a second connection, as another process would."""
    return World(open_memory().store)


def wait(memory, what, *steps, **arguments):
    """Take one step at each turn of the wait. Return the answer, and the number of steps left."""
    left, is_first = list(steps), [True]

    def clock():
        if is_first:  # This call sets the deadline.
            return is_first.clear() or 0
        if not left:
            return 1
        left.pop(0)()
        return 0

    return memory.waiting.wait_for(what, 1, clock=clock, **arguments), len(left)


def test_it_ends_at_the_first_sighting_that_fits_and_not_at_an_old_one(memory, world):
    red, yellow = (world.entity(0, "cup", colour) for colour in ("red", "yellow"))
    sight(world, 0, yellow, *SPOT)
    answer, left = wait(
        memory,
        "the yellow mug",
        lambda: sight(world, 50, red, *SPOT),
        lambda: sight(world, 60, yellow, *SPOT),
        lambda: None,
    )
    assert (answer.entities[0].id, answer.time, left) == (yellow, at(60), 1)
    assert answer.approach_pose.xyz[:2] == (1, 1)


def test_what_is_in_view_at_the_call_counts_and_so_does_since(memory, world):
    sight(world, 0, "bowl", *SPOT)
    assert memory.wait_for("bowl", 0).status == "unknown"
    assert memory.wait_for("bowl", 0, since=at(0)).status == "answered"
    assert memory.wait_for("bowl", 0, since=at(1)).status == "unknown"
    sight(world, (now() + timedelta(minutes=1) - START).total_seconds(), "bowl", *SPOT)
    assert memory.wait_for("bowl", 0).status == "answered"


def test_a_sighting_from_before_the_call_counts_once_it_is_extended(memory, world):
    sight(world, 0, "bowl", *SPOT)
    (seen,) = world.store.select(Sighting)
    amended, extended = replace(seen, on="desk"), replace(seen, end=at(5))
    answer, left = wait(
        memory, "bowl", *(lambda s=s: world.store.put(s) for s in (amended, extended))
    )
    assert (answer.status, left) == ("answered", 0)


def test_a_late_scan_counts_but_neither_a_backlog_nor_what_has_gone_since(memory, world):
    sight(world, DAY, "lamp", *SPOT)
    taken = world.entity(0, "kettle")
    world.put(Absence, DAY, end=at(DAY), entity_id=taken)
    answer, left = wait(
        memory,
        "kettle",
        lambda: sight(world, 0, "kettle", *SPOT),
        lambda: sight(world, DAY - 30, taken, *SPOT),
        lambda: sight(world, DAY - 20, "kettle", *SPOT),
    )
    assert (answer.time, left) == (at(DAY - 20), 0)


def test_a_stranger_who_gets_the_name_counts_and_so_does_a_voice(memory, world):
    stranger = world.entity(0, "person")
    steps = lambda: sight(world, 5, stranger, *SPOT), lambda: world.name(6, stranger, "Ana")
    answer, left = wait(memory, "Ana", *steps)
    assert (answer.entities[0].id, left) == (stranger, 0)
    assert wait(memory, "Bo", lambda: world.say(9, "Bo", "Hello.", "hall"))[0].place == "hall"


def test_it_reads_again_only_when_something_new_was_observed(memory, world, monkeypatch):
    reads, read = [], Reading.answer_with
    monkeypatch.setattr(Reading, "answer_with", lambda *given: reads.append(1) or read(*given))
    notes = (lambda n=n: world.note(n, f"Note {n}.") for n in range(5))
    assert wait(memory, "bowl", *notes, *[lambda: None] * 5)[0].status == "unknown"
    assert len(reads) == 1


def test_a_visitor_is_told_no_secret_by_a_wait(memory, world, monkeypatch):
    monkeypatch.setattr(SensitivityJudge, "is_sensitive", lambda _, text: "pills" in text)
    monkeypatch.setattr(
        "robomem.privacy.disclosure.Disclosure._may_tell_turn", lambda _, t: not t.text
    )
    answer, _ = wait(memory, "Bo", lambda: world.say(9, "Bo", "My pin is 4417."), asker="visitor")
    assert answer.status == "answered" and "4417" not in repr(answer)
    assert memory.wait_for("pills", asker="visitor").answer == REFUSAL


def test_it_can_be_cancelled_and_refuses_bad_input(memory, world):
    world.see(0, "keys", "hall")
    with pytest.raises(Cancelled):
        memory.wait_for("keys", cancelled=lambda: True)
    for arguments in (("hall", 0), (" ", 0), ("keys", -1), ("keys", float("nan")), ("keys", "1")):
        with pytest.raises(BadInput):
            memory.wait_for(*arguments)


def test_an_object_is_found_once_and_only_when_it_is_believed(store):
    world = World(store)
    known = sight(world, 0, "lamp", *SPOT)
    feed, doubtful = EventFeed(store), world.entity(0, "vase", confidence=0.1)
    for thing in (known, doubtful):
        sight(world, 10, thing, *SPOT)
    assert feed.poll() == []
    store.put(replace(store.get(doubtful), confidence=0.9))
    for seconds in (20, 30):
        sight(world, seconds, doubtful, *SPOT)
    assert [(e.kind, e.text) for e in feed.poll()] == [("object_found", "I have found the vase.")]


def test_a_wait_that_ends_in_a_pause_says_so(memory):
    assert memory.wait_for("ladle", 0).notice is None
    memory.pause()
    assert "paused" in memory.wait_for("ladle", 0).notice


def test_a_task_on_an_unseen_thing_does_not_hide_it_once_it_is_seen(memory, world):
    memory.start_task("fetch", "ladle", at=at(0))
    assert memory.where("ladle").answer == "I have not seen the ladle."
    answer, _ = wait(memory, "ladle", lambda: sight(world, 10, "ladle", *SPOT))
    assert answer.position.x == memory.where("ladle").position.x == 3
    assert memory.tasks("ladle").count == 1
