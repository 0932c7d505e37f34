"""The parts of `Memory`, each built without a `Memory`."""

import inspect
from contextlib import closing
from unittest.mock import Mock

import pytest

from robomem import BadInput, GraphUnavailable, Memory, Settings
from robomem.app.models import Models
from robomem.app.parts.corrections import Corrections
from robomem.app.parts.erasing import Erasing
from robomem.app.parts.fleet import FleetLink
from robomem.app.parts.ingesting import Ingesting
from robomem.app.parts.places import Places
from robomem.app.parts.privacy_controls import PrivacyControls
from robomem.app.parts.reading import Reading
from robomem.app.parts.upkeep import Upkeep
from robomem.app.write_path import WritePath
from robomem.feedback.traces import Tracer
from robomem.recall.operator_table import ReadOperators
from robomem.store.store import Store
from tests.support.memories import at

SETTINGS = Settings(time_zone="UTC", upkeep=False)


@pytest.fixture
def write_path(tmp_path, no_weights):
    with closing(Store(tmp_path / "memory")) as store:
        yield WritePath(store, SETTINGS, Models(SETTINGS, store))


def test_a_place_is_drawn_renamed_and_made_private(write_path):
    store = write_path.store
    places = Places(store, SETTINGS)
    pantry = places.add("pantry", centre=(1, 2), radius_m=1.5)
    assert Corrections(write_path).rename("pantry", "larder").id == pantry.id
    assert places.set_private("larder", True).id == pantry.id
    private = PrivacyControls(store, SETTINGS.zone).status().private_places
    assert [place.name for place in private] == ["larder"]


def test_a_pause_stops_another_part_from_writing(write_path):
    controls = PrivacyControls(write_path.store, SETTINGS.zone)
    ingesting = Ingesting(write_path, FleetLink(write_path))
    controls.set_paused(True)
    with pytest.raises(BadInput, match="paused"):
        ingesting.remember("The gate is open.", wait=False)
    controls.set_paused(False)
    assert ingesting.remember("The gate is open.", wait=False).text == "The gate is open."


def test_reading_sees_what_was_remembered_until_it_is_erased(write_path):
    store, fleet = write_path.store, FleetLink(write_path)
    Ingesting(write_path, fleet).remember("The ladder is wet.", at=at(10), wait=False)
    with closing(Tracer(store)) as tracer:
        reading = Reading(store, SETTINGS, write_path.models, tracer)
        assert reading.recall().search("ladder")[0].text == "The ladder is wet."
        Erasing(write_path, fleet).forget_between(at(0), at(20))
        assert reading.recall().search("ladder") == []


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_erasure_is_sent_even_if_fetching_failed(write_path, monkeypatch, dry_run):
    sync = Mock(**{"catch_up.side_effect": GraphUnavailable("down")})
    monkeypatch.setattr("robomem.app.parts.fleet.graph_sync", lambda *_: sync)
    settings = Settings(neo4j_uri="bolt://never-contacted.invalid")
    fleet = FleetLink(WritePath(write_path.store, settings, write_path.models))
    with fleet.syncing_erasure(dry_run):
        sync.erase_locally()
    sent = [] if dry_run else ["flush"]
    assert [call[0] for call in sync.method_calls] == ["catch_up", "erase_locally", *sent, "close"]


def test_idle_upkeep_expires_strangers_in_batches(write_path):
    expire_strangers = Mock()
    upkeep = Upkeep(write_path, Mock(), expire_strangers)
    upkeep.idle_step(at(0))
    upkeep.idle_step(at(1))
    expire_strangers.assert_called_once_with(at(0))


def test_memory_is_flat_and_documents_every_public_method():
    assert Memory.__mro__ == (Memory, ReadOperators, object)
    methods = inspect.getmembers(Memory, inspect.isroutine)
    assert [name for name, each in methods if not name.startswith("_") and not each.__doc__] == []
