"""`FleetView` reads the local store and the other robots' history, and cannot write."""

import inspect

import pytest

from robomem.recall.fleet_view import FleetView
from robomem.records.errors import GraphUnavailable
from robomem.records.observations import Note
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope
from tests.support.memories import at
from tests.support.recalling import World, cited


class OtherRobot:
    def __init__(self, *records):
        self.records = list(records)

    def select(self, scope, newest_first, limit):
        return self.records

    def get_many(self, record_ids):
        return [record for record in self.records if record.id in record_ids]


class Unreachable:
    def fail(self, *_):
        raise GraphUnavailable("the link is down")

    select = get_many = search = turns_around = fail


def members(kind):
    return {name for name, _ in inspect.getmembers(kind) if not name.startswith("_")}


def test_both_implement_the_protocol_and_the_view_has_no_write(store):
    view = FleetView(store, None)
    assert members(StoreReader) <= members(store) & members(view)
    assert members(view) & members(store) == members(StoreReader)
    with pytest.raises(AttributeError):
        view.put()


def test_the_other_robots_records_are_read_but_not_stored(world):
    own = world.note(10, "The gate is open.")
    theirs = Note(id="note_theirs", time=at(5), end=at(5), origin="other", text="The gate is shut.")
    view = FleetView(world.store, OtherRobot(theirs))
    assert [note.id for note in view.select(Note)] == [theirs.id, own]
    assert view.get(theirs.id) == theirs and not view.local_only
    assert world.store.get(theirs.id) is None
    assert (view.count(Scope([Note])), view.latest_time(Note)) == (1, at(10))


def test_the_view_sees_what_is_stored_after_it_was_made(world):
    view = FleetView(world.store, None)
    world.see(0, "kettle", "galley")
    assert view.entity_index.named("kettle") == [world.id_of("kettle")]


def test_operators_answer_from_the_local_store_when_the_link_fails(world):
    seen, noted = world.see(0, "kettle", "galley"), world.note(5, "The gate is open.")
    fleet = World(world.store)
    fleet.store = FleetView(world.store, Unreachable())
    recall = fleet.recall(60)
    assert not recall.local_only
    assert cited(recall.where("kettle")) == [seen]
    assert [hit.id for hit in recall.search("gate", k=1)] == [noted]
    assert recall.profile("kettle").place == "galley"
    assert recall.local_only
    assert not world.recall().local_only
