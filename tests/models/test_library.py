import io
import logging
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from robomem.models import download
from robomem.models.library import ModelLibrary
from robomem.records.errors import BadInput, ModelUnavailable
from tests.support.weights import entry, serve_makers, sha256, toy_library


@pytest.fixture
def makers():
    with serve_makers() as server:
        yield server


def test_downloads_once_and_shows_licence_and_progress(tmp_path, makers, capsys):
    entries = [entry("toy", {"w": makers.offer("toy.bin", b"weights")})]
    assert toy_library(tmp_path, entries).choose("toys") == "toy"
    first = capsys.readouterr()
    assert "Toy-1.0" in first.err and "100%" in first.err and not first.out

    assert toy_library(tmp_path).load("toys", "toy").texts == {"w": "weights"}
    assert makers.requests == ["toy.bin"]
    assert capsys.readouterr() == ("", "")
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda makers: makers.files.update(w=b"swapped"), "SHA-256"),
        (lambda makers: makers.files.clear(), "404"),
        (lambda makers: makers.cut_short.add("w"), "ends after 3 of 7 bytes"),
    ],
)
def test_a_bad_download_leaves_nothing_and_is_tried_again(tmp_path, makers, fault, cause):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    fault(makers)
    with pytest.raises(ModelUnavailable, match=f"toys model toy .*{cause}"):
        library.load("toys", "toy")
    assert not list((tmp_path / "cache" / "toy").glob("w*"))

    makers.offer("w", b"weights")
    makers.cut_short.clear()
    assert library.load("toys", "toy").texts == {"w": "weights"}


def test_a_damaged_cache_is_downloaded_anew(tmp_path, makers):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    library.fetch("toys", "toy")["w"].write_bytes(b"wei")
    assert library.load("toys", "toy").texts == {"w": "weights"}


def test_only_an_idle_model_is_released_and_it_loads_again(tmp_path, makers):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    first = library.load("toys", "toy")
    library.release(["toys"], idle_s=3600)
    library.release(["others"])
    assert library.load("toys", "toy") is first
    library.release(["toys"])
    assert library.load("toys", "toy") is not first


def test_a_silent_server_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "READ_TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/w"
        with pytest.raises(ModelUnavailable, match="timed out"):
            toy_library(tmp_path, [entry("toy", {"w": {"url": url}})]).choose("toys")


def test_members_come_from_one_download_of_an_archive(tmp_path, makers):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in {"pack/extra": "no", "pack/a": "one", "b": "two"}.items():
            archive.writestr(name, text)
    url = makers.offer("pack.zip", content.getvalue())["url"]
    files = {name: {"url": url, "path": name} for name in "ab"}
    toy = toy_library(tmp_path, [entry("toy", files)]).load("toys", "toy")
    assert toy.texts == {"a": "one", "b": "two"}
    assert makers.requests == ["pack.zip"]
    assert not list(tmp_path.rglob("pack.zip*"))


@pytest.mark.parametrize("place", ["toy/a", "plain name.bin"])
def test_the_users_folder_wins_and_the_rest_is_downloaded_elsewhere(tmp_path, makers, place):
    mine = tmp_path / "mine"
    (mine / place).parent.mkdir(parents=True)
    (mine / place).write_text("my own")
    before = list(mine.rglob("*"))
    files = {
        "a": makers.offer("a", b"theirs") | {"aliases": ["plain name.bin"]},
        "b": makers.offer("b", b"two"),
    }
    toy = toy_library(tmp_path, [entry("toy", files)]).load("toys", "toy")
    assert toy.texts == {"a": "my own", "b": "two"}
    assert makers.requests == ["b"]
    assert list(mine.rglob("*")) == before


@pytest.fixture
def without_default(makers):
    return [
        entry("best", {"w": {"url": f"{makers.url}/gone"}}, sets=["default"]),
        entry("free", {"w": makers.offer("free", b"weights")}, sets=["permissive"]),
    ]


def test_choosing_falls_back_with_one_line_but_loading_never(tmp_path, without_default, caplog):
    library = toy_library(tmp_path, without_default)
    assert library.choose("toys") == library.choose("toys") == "free"
    (warning,) = (record.message for record in caplog.records if record.levelno >= logging.WARNING)
    assert "best" in warning and "free" in warning and "404" in warning and "\n" not in warning
    assert "robomem models --fetch toys" in warning
    with pytest.raises(ModelUnavailable):
        library.load("toys", "best")


def test_falling_back_can_be_forbidden(tmp_path, without_default):
    with pytest.raises(ModelUnavailable, match="best"):
        toy_library(tmp_path, without_default, fall_back=False).choose("toys")


def test_the_permissive_set_never_asks_for_the_default(tmp_path, without_default, makers):
    assert toy_library(tmp_path, without_default, model_set="permissive").choose("toys") == "free"
    assert makers.requests == ["free"]


def test_threads_share_one_loaded_model(tmp_path, makers):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    with ThreadPoolExecutor(4) as pool:
        toys = list(pool.map(lambda _: library.load("toys", "toy"), range(4)))
    assert len(set(map(id, toys))) == 1


def test_weights_that_do_not_load_are_named(tmp_path, makers):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"\xff")})])
    with pytest.raises(ModelUnavailable, match="cannot load toys model toy"):
        library.load("toys", "toy")


def test_describing_fetches_nothing(tmp_path, makers):
    library = toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    (before,) = library.describe()
    assert (before.present, before.hashes, makers.requests) == (False, {}, [])
    library.fetch("toys", "toy")
    (after,) = library.describe()
    assert (after.present, after.hashes) == (True, {"w": sha256(b"weights")})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ModelLibrary("best"), "default or permissive"),
        (lambda: ModelLibrary(threads=0), "threads"),
        (lambda: ModelLibrary(device="tpu"), "tpu"),
        (lambda: ModelLibrary().choose("smell"), "smell"),
        (lambda: ModelLibrary().load("../models/text", "x"), "no model role"),
        (lambda: ModelLibrary().load("faces", "eigenfaces"), "dlib-resnet"),
        (lambda: ModelLibrary().load("faces", "dlib-resnet", ["mug"]), "classes"),
        (lambda: ModelLibrary().load("objects", "no such file.pt"), "no such file.pt"),
    ],
)
def test_bad_settings(call, cause):
    with pytest.raises(BadInput, match=cause):
        call()
