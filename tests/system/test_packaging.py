"""The base install, on the Pythons of Humble and Jazzy, beside NumPy 1, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from uv import find_uv_bin

from robomem import Settings
from robomem.app.model_setup import pack_models
from robomem.demo.setup import stage_recording
from robomem.models.catalog import Catalog

pytestmark = [pytest.mark.system, pytest.mark.models]

ROOT = Path(__file__).parents[2]
UV = find_uv_bin()
MAX_BYTES = 1_200_000_000
HEAVY_OR_COPYLEFT = {"torch", "transformers", "triton", "ultralytics", "piper-tts"}


def run(*command, cwd, status=0, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment = inherited | {"UV_SYSTEM_CERTS": "1"} | {k: str(v) for k, v in variables.items()}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
    assert done.returncode == status, done.stderr
    return done


def python_of(version):
    python = ROOT / "build" / "pythons" / version
    if not python.exists():
        pytest.skip(f"there is no Python {version}; run scripts/setup_other_pythons.sh")
    return python.resolve()


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # It holds gigabytes.


def checked_versions(venv):
    """The installed versions, after checking the size and the licences."""
    sizes = (path.lstat().st_size for path in venv.rglob("*"))
    assert sum(sizes) <= MAX_BYTES
    packages = list(metadata.distributions(path=map(str, venv.glob("lib/*/site-packages"))))
    for package in packages:
        fields = package.metadata
        licence = [fields.get("License-Expression", ""), fields.get("License", "")[:80]]
        assert "AGPL" not in " ".join(licence + fields.get_all("Classifier", [])), package.name
    versions = {package.name.lower().replace("_", "-"): package.version for package in packages}
    assert not HEAVY_OR_COPYLEFT & set(versions)
    assert versions["numpy"].startswith("1.")
    return versions


def ingest_and_ask(folder, **variables):
    """Return what the ingest printed to standard error."""

    def robomem(*arguments, status=0, **more):
        command = [folder / "venv/bin/robomem", *arguments, "--memory", "memory"]
        return run(*command, cwd=folder, status=status, **variables | more)

    ingest = robomem("ingest", stage_recording(Settings()))
    assert "robomem[captions]" not in ingest.stderr
    for question, words in (("What does Ana drink?", "green tea"), ("Where is the mug?", "table")):
        assert words in json.loads(robomem("ask", question, "--json").stdout)["answer"]
    (refusal,) = robomem("look", "Is the cup full?", status=1).stderr.splitlines()
    assert "robomem[captions]" in refusal
    (refusal,) = robomem("demo", status=1, XDG_CACHE_HOME=folder / "empty").stderr.splitlines()
    assert "robomem[demo]" in refusal
    return ingest.stderr


def test_the_wheel_through_the_installer_on_python_3_10(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    run(UV, "venv", "--python", python_of("3.10"), "system", cwd=folder)
    run(UV, "pip", "install", "--python", "system", "numpy<2", cwd=folder)
    installer = [ROOT / "scripts/install_python.py", "--system-site-packages"]
    run(folder / "system/bin/python", *installer, "venv", wheel, cwd=folder)

    assert checked_versions(folder / "venv")["ctranslate2"] == metadata.version("ctranslate2")
    ingest_and_ask(folder)


def test_a_git_url_on_python_3_12_with_a_pack_and_one_model_to_convert(folder):
    """No constraints apply, so this also meets the newest release of each dependency."""
    source = folder / "source"
    for name in ("src", "models"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *command, cwd=source)
    run(UV, "venv", "--python", python_of("3.12"), "venv", cwd=folder)
    run(UV, "pip", "install", "--python", "venv", f"git+{source.as_uri()}", "numpy<2", cwd=folder)
    checked_versions(folder / "venv")

    left_out = ("appearance", "captions", "synthesis")
    roles = [role for role in Catalog().roles() if role not in left_out]
    pack_models(Settings(fall_back=False), folder / "pack", roles)
    printed = ingest_and_ask(
        folder,
        XDG_CACHE_HOME=folder / "cache",
        ROBOMEM_MODELS=folder / "pack",
        HF_HUB_CACHE=HF_HUB_CACHE,
        UV_CACHE_DIR=run(UV, "cache", "dir", cwd=folder).stdout.strip(),
    )
    assert printed.count("Converting") == 1 and "Converting dinov2-small" in printed
    assert not list((folder / "cache").rglob("torch"))
