"""Fetching and converting weights, where other processes take part."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from robomem.models.catalog import Catalog
from robomem.models.conversion.environment import ConversionEnvironment
from robomem.models.library import ModelLibrary
from robomem.models.objects import labels, yolo
from robomem.records.errors import BadInput, ModelUnavailable
from tests.support.photos import photo
from tests.support.weights import entry, serve_makers, sha256, toy_library

pytestmark = pytest.mark.system

ROOT = Path(__file__).resolve().parents[2]
LOAD_TOY = """
import pathlib, sys
from tests.support.weights import toy_library
print(toy_library(pathlib.Path(sys.argv[1])).load("toys", "toy").texts["w"])
"""
SAVE_UNTRAINED = """
import sys, torch, ultralytics
torch.manual_seed(0)
for architecture in sys.argv[1:]:
    ultralytics.YOLO(architecture + ".yaml").save(architecture + ".pt")
"""


@pytest.fixture
def makers():
    with serve_makers() as server:
        yield server


def python(code, *arguments, cwd=ROOT, interpreter=sys.executable, **variables):
    return subprocess.Popen(
        [interpreter, "-c", code, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    out, errors = process.communicate(timeout=600)
    assert process.returncode == 0, errors
    return out.strip()


def converted(makers, function, **more):
    conversion = {"function": f"tests.support.weights:{function}", "outputs": ["loud", "process"]}
    return [entry("toy", {"w": makers.offer("w", b"weights")}, convert=conversion | more)]


def test_processes_that_start_together_download_once(tmp_path, makers):
    toy_library(tmp_path, [entry("toy", {"w": makers.offer("w", b"weights")})])
    processes = [python(LOAD_TOY, tmp_path) for _ in range(3)]
    assert [output(process) for process in processes] == ["weights"] * 3
    assert makers.requests == ["w"]


def test_a_hub_file_is_checked_and_then_needs_no_network(tmp_path, makers):
    toy_library(tmp_path, [entry("toy", {"w": {"hub": "a/toy", "sha256": sha256(b"weights")}})])
    hub = {"HF_ENDPOINT": makers.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "h")}
    hub |= {"HF_TOKEN": "", "HF_HUB_OFFLINE": "0"}
    makers.offer("w", b"swapped")
    assert "has SHA-256" in python(LOAD_TOY, tmp_path, **hub).communicate(timeout=60)[1]

    makers.offer("w", b"weights")
    assert output(python(LOAD_TOY, tmp_path, **hub)) == "weights"
    makers.requests.clear()
    assert output(python(LOAD_TOY, tmp_path, **hub)) == "weights"
    assert makers.requests == []


def publish(folder, name, files, more_metadata=""):
    info = f"{name}-1.dist-info"
    files = files | {
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{more_metadata}",
    }
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{f},,\n" for f in [*files, f"{info}/RECORD"]))


def test_a_file_comes_out_of_a_wheel_without_its_dependencies(tmp_path, monkeypatch):
    publish(tmp_path, "toy", {"toy/w": "weights"}, "Requires-Dist: absent\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    entries = [entry(f"toy{n}", {"w": {"wheel": f"toy=={n}", "path": "toy/w"}}) for n in (1, 2)]
    library = toy_library(tmp_path, entries)
    assert library.load("toys", "toy1").texts == {"w": "weights"}
    with pytest.raises(ModelUnavailable, match="cannot download toy==2"):
        library.load("toys", "toy2")


def test_conversion_runs_elsewhere_and_again_only_for_new_input(tmp_path, makers, capfd):
    entries = converted(makers, "shout", arguments={"ending": "!"})
    first = toy_library(tmp_path, entries).load("toys", "toy").texts
    assert first["loud"] == "WEIGHTS!" and int(first["process"]) != os.getpid()
    assert "chatter" not in "".join(capfd.readouterr())
    assert toy_library(tmp_path).load("toys", "toy").texts == first

    (tmp_path / "mine" / "toy").mkdir(parents=True)
    (tmp_path / "mine" / "toy" / "w").write_text("tuned")
    assert toy_library(tmp_path).load("toys", "toy").texts["loud"] == "TUNED!"


@pytest.mark.parametrize(
    ("function", "cause"), [("fail_halfway", "bad checkpoint"), ("make_nothing", "makes no loud")]
)
def test_a_failed_conversion_leaves_nothing(tmp_path, makers, function, cause):
    with pytest.raises(ModelUnavailable, match=cause):
        toy_library(tmp_path, converted(makers, function)).choose("toys")
    assert not list(tmp_path.rglob("converted*"))


TOOL = """
import importlib.util, sys
def convert(source, target):
    assert not importlib.util.find_spec("numpy"), "it sees robomem's own packages"
    (target / "prefix").write_text(sys.prefix)
"""


@pytest.fixture
def two_to_convert(tmp_path, makers, monkeypatch):
    """The roles `toys` and `games`, whose conversions need a package from a local index."""
    publish(tmp_path, "tool", {"tool.py": TOOL})
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{tmp_path}']")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))  # as a sourced ROS sets it
    conversion = {"function": "tool:convert", "outputs": ["prefix"], "requires": ["tool"]}
    for name in ("toy", "game"):
        entries = [entry(name, {"w": makers.offer("w", b"weights")}, convert=conversion)]
        (tmp_path / f"{name}s.yaml").write_text(yaml.safe_dump(entries))
    return toy_library(tmp_path)


def test_conversions_share_an_environment_that_goes_after_the_last(two_to_convert, tmp_path, capfd):
    venv = Path(two_to_convert.load("toys", "toy").texts["prefix"])
    assert venv.is_relative_to(tmp_path / "cache") and venv.exists()
    assert toy_library(tmp_path).load("games", "game").texts["prefix"] == str(venv)
    assert capfd.readouterr().err.count("Installing") == 1
    assert not venv.parent.exists()


def test_a_rarely_used_model_is_converted_before_the_environment_goes(two_to_convert, tmp_path):
    (game,) = yaml.safe_load((tmp_path / "games.yaml").read_text())
    (tmp_path / "games.yaml").write_text(yaml.safe_dump([game | {"rarely_used": True}]))
    venv = Path(two_to_convert.load("toys", "toy").texts["prefix"])
    assert two_to_convert.status("games", "game").present and not venv.parent.exists()


def test_an_environment_that_nothing_has_used_for_a_day_goes(two_to_convert, tmp_path):
    venv = Path(two_to_convert.load("toys", "toy").texts["prefix"])
    os.utime(venv.parent / "ready", (0, 0))
    toy_library(tmp_path).load("toys", "toy")
    assert not venv.parent.exists()


def test_tools_that_cannot_be_installed_are_named_and_leave_nothing(two_to_convert, tmp_path):
    (tmp_path / "tool-1-py3-none-any.whl").unlink()
    with pytest.raises(ModelUnavailable, match=r"cannot install the conversion tools: .*tool"):
        two_to_convert.load("toys", "toy")
    assert not list(tmp_path.rglob("venv")) and not list(tmp_path.rglob("converted*"))


@pytest.mark.models
def test_listing_imports_no_inference_library_and_perceiving_no_torch():
    code = """
import sys, numpy
from robomem.models.library import ModelLibrary
heavy = {"torch", "ultralytics", "transformers", "onnxruntime", "cv2", "dlib"}
ModelLibrary().describe()
print(sorted(heavy & set(sys.modules)))
for library in map(ModelLibrary, ("default", "permissive")):
    for role in ("objects", "faces", "appearance", "image_text", "text", "captions"):
        library.load(role, library.name_for(role))
print(sorted(heavy & set(sys.modules)))
"""
    assert output(python(code)).splitlines() == ["[]", "['cv2', 'dlib', 'onnxruntime']"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """One for the tests below, so that they share a conversion environment."""
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def untrained(tmp_path_factory, cache):
    """Checkpoints with ultralytics' architectures and random weights."""
    folder = tmp_path_factory.mktemp("checkpoints")
    quiet = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(folder), "OMP_NUM_THREADS": "1"}
    exporter = Catalog().named("objects", "yolo11n").convert.requires
    with ConversionEnvironment(cache).python_with(exporter) as (tools, _):
        names = ("yolo11n", "yolov8n-worldv2")
        output(python(SAVE_UNTRAINED, *names, cwd=folder, interpreter=tools, **quiet))
    return folder


@pytest.mark.models
@pytest.mark.parametrize("own_file", [None, "yolov8n-worldv2.pt"])
def test_checkpoints_are_exported_and_run(untrained, cache, monkeypatch, own_file):
    for module in (labels, yolo):
        monkeypatch.setattr(module, "MIN_SCORE", 0.0)  # Random weights are sure of nothing.
    before = list(untrained.rglob("*"))
    library = ModelLibrary(folder=untrained, cache=cache)
    detector = library.load("objects", str(untrained / own_file) if own_file else "yolo11n")
    boxes = detector.detect(photo("coffee"))
    assert max(box.xyxy[2] for box in boxes) > 300 and all(box.xyxy[3] <= 400 for box in boxes)
    assert list(untrained.rglob("*")) == before


@pytest.mark.models
def test_a_damaged_checkpoint_is_bad_input(tmp_path, cache):
    (tmp_path / "mine.pt").write_text("not a checkpoint")
    with pytest.raises(BadInput, match=r"mine\.pt: the conversion fails"):
        ModelLibrary(cache=cache).load("objects", str(tmp_path / "mine.pt"))
