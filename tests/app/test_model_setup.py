"""Fall-back models, missing extras, and packing for a robot with no network."""

import logging
import shutil

import pytest

from robomem import Memory, ModelUnavailable, Settings
from robomem.app import model_setup
from robomem.app.models import pin_name
from robomem.models import extras
from robomem.models.catalog import Catalog
from robomem.models.library import ModelLibrary
from robomem.records.errors import BadInput
from tests.support.weights import entry, serve_makers, toy_library


@pytest.fixture
def makers():
    with serve_makers() as server:
        yield server


@pytest.fixture
def without_extras(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelno >= logging.WARNING]


def test_each_start_names_a_kept_fall_back_and_the_way_back(tmp_path, caplog):
    with Memory.open(tmp_path, Settings()) as memory:
        memory.store.set_meta(pin_name("voices"), "campplus")
    Memory.open(tmp_path, Settings()).close()
    assert not warnings(caplog)

    with Memory.open(tmp_path, Settings()) as memory:
        memory.store.set_meta(pin_name("faces"), "dlib-resnet")
    for _ in range(2):
        Memory.open(tmp_path, Settings()).close()
    first, second = warnings(caplog)
    assert first == second and "campplus" not in first
    assert all(
        part in first for part in ("dlib-resnet", "buffalo-s", "reindex --model-set default")
    )


def test_doctor_names_a_kept_fall_back_and_a_missing_extra(
    robomem, store, monkeypatch, tmp_path, without_extras
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("ROBOMEM_MODELS", str(tmp_path))
    monkeypatch.setattr(ModelLibrary, "load", lambda *_: None)

    def findings():
        return {line["subject"]: line for line in robomem("doctor", "models").lines}

    assert "model set" not in findings()
    store.set_meta(pin_name("voices"), "resemblyzer")
    found = findings()
    assert found["model set"]["state"] == "warning"
    assert "resemblyzer" in found["model set"]["text"] and "reindex" in found["model set"]["mend"]
    assert found["captions"]["state"] == "skipped"
    assert "robomem[captions]" in found["captions"]["mend"]


def test_a_missing_extra_is_named_before_anything_is_downloaded(tmp_path, makers, without_extras):
    files = {"w": makers.offer("w", b"weights")}
    library = toy_library(tmp_path, [entry("toy", files, extra="captions")])
    for use in (lambda: library.choose("toys"), lambda: library.load("toys", "toy")):
        with pytest.raises(ModelUnavailable, match=r"^[^\n]*robomem\[captions\]'$"):
            use()
    assert makers.requests == []


def test_fetching_all_leaves_out_what_lacks_its_extra_but_packing_does_not(
    tmp_path, makers, monkeypatch, caplog, without_extras
):
    files = {"w": makers.offer("w", b"weights")}
    library = toy_library(tmp_path, [entry("toy", files, extra="captions")])
    monkeypatch.setattr(model_setup, "library_for", lambda _: library)
    model_setup.fetch_models(Settings())
    assert makers.requests == [] and "robomem[captions]" in warnings(caplog)[0]
    with pytest.raises(ModelUnavailable):
        model_setup.fetch_models(Settings(), ["toys"])
    model_setup.pack_models(Settings(), tmp_path / "pack")
    assert (tmp_path / "pack" / "toy" / "w").read_text() == "weights"


def test_a_pack_needs_no_download_and_no_conversion(tmp_path, makers, monkeypatch):
    shout = {"function": "tests.support.weights:shout", "arguments": {"ending": "!"}}
    shout["outputs"] = ["loud", "process"]
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"hi")}, convert=shout)])
    monkeypatch.setattr(model_setup, "library_for", lambda _: library)
    model_setup.pack_models(Settings(), tmp_path / "pack")
    converted = library.load("toys", "toy").texts
    with pytest.raises(BadInput, match="cannot pack toy"):
        model_setup.pack_models(Settings(), tmp_path / "toys.yaml")

    shutil.rmtree(tmp_path / "cache")
    makers.files.clear()
    robot = ModelLibrary(
        folder=tmp_path / "pack", cache=tmp_path / "empty", catalog=Catalog(tmp_path)
    )
    assert robot.load("toys", robot.choose("toys")).texts == converted
