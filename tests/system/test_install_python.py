"""scripts/install_python.py, with tiny wheels in place of torch and the rest, and no index."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.system

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/install_python.py"
UV = Path(sys.executable).with_name("uv")
MODULES = ("torch", "torchvision", "onnxruntime", "numpy")
STOCK = {"torch": "2.9.0", "torchvision": "0.24.0", "onnxruntime": "1.23.0", "numpy": "2.2.0"}
JETSON = {"torch": "2.5.0a0+nv24.8", "torchvision": "0.20.0", "onnxruntime_gpu": "1.20.0"}


def files_of(name, version, requires=()):
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines.append("Provides-Extra: captions")
    files = {
        f"{name.removesuffix('_gpu')}.py": f"version = {version!r}",
        f"{info}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {r}" for r in requires), ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return files | {f"{info}/RECORD": "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])}


class Computer:
    def __init__(self, folder):
        self.system, self.venv, self.index = (folder / n for n in ("system", "my venv", "index"))
        self.index.mkdir()
        for environment in (self.system, self.venv):
            venv.create(environment, symlinks=True)
        (self.venv / "bin/uv").symlink_to(UV)
        for name, version in [*STOCK.items(), ("numpy", "1.26.4")]:
            self.publish(name, version)
        for version in ("4.57.0", "5.0.0"):
            self.publish("transformers", version, ["torch"])
        captions = [f"{name}; extra == 'captions'" for name in ("torchvision", "transformers")]
        self.publish("app", "1", ["speech", "numpy", *captions])
        self.publish("speech", "1", ["onnxruntime"])

    def publish(self, name, version, requires=()):
        with zipfile.ZipFile(self.index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for file, text in files_of(name, version, requires).items():
                wheel.writestr(file, text)

    def has(self, environment, **versions):
        site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(environment)}))
        for name, version in versions.items():
            installer = {f"{name}-{version}.dist-info/INSTALLER": "pip"}
            for file, text in (files_of(name, version) | installer).items():
                (site / file).parent.mkdir(exist_ok=True)
                (site / file).write_text(text)

    def install(self, *options, requirement="app[captions]", status=0, **variables):
        offline = ["--no-index", "--no-cache", "--no-config", "--find-links", self.index]
        command = [self.system / "bin/python", SCRIPT, *options, self.venv, requirement, *offline]
        done = self.run(command, **variables)
        assert done.returncode == status, done.stderr
        return done.stderr

    def imports(self, modules=MODULES):
        show = f"for name in {modules}: print(__import__(name).version)"
        versions = self.run([self.venv / "bin/python", "-B", "-c", show]).stdout.split()
        return dict(zip(modules, versions, strict=True))

    def run(self, command, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def computer(tmp_path):
    if not UV.exists():
        pytest.skip("this environment has no uv; `make setup` makes one that has")
    return Computer(tmp_path)


def test_a_vendors_builds_are_used_with_their_numpy_even_after_an_ordinary_install(computer):
    computer.has(computer.system, numpy="1.21.5")
    computer.install()
    assert computer.imports() == STOCK
    computer.has(computer.system, **JETSON)
    computer.install()
    assert list(computer.imports().values()) == [*JETSON.values(), "1.26.4"]
    computer.install(ROBOMEM_KEEP="none")
    assert computer.imports() | {"numpy": STOCK["numpy"]} == STOCK


def test_a_gpu_runtime_in_the_environment_is_not_overwritten(computer):
    computer.has(computer.venv, onnxruntime_gpu="1.20.0")
    computer.install()
    assert computer.imports() == STOCK | {"onnxruntime": "1.20.0"}


@pytest.mark.parametrize(("ross", "ours"), [("1.21.5", "1.26.4"), ("2.0.0", "2.2.0")])
def test_numpy_stays_in_the_major_version_of_ros(computer, ross, ours):
    computer.has(computer.system, numpy=ross)
    computer.install("--system-site-packages")
    assert computer.imports()["numpy"] == ours


def test_a_build_with_a_plain_version_can_be_named(computer):
    computer.has(computer.system, torch="2.6.0", torchvision="0.21.0")
    computer.install(ROBOMEM_KEEP="torch")
    assert computer.imports() == STOCK | {"torch": "2.6.0", "torchvision": "0.21.0"}


@pytest.mark.parametrize(
    ("versions", "complaint"),
    [({"torch": JETSON["torch"]}, "torchvision"), (JETSON | {"torch": "2.1.0+nv"}, "older")],
)
def test_builds_that_cannot_serve_are_refused_and_not_hidden(computer, versions, complaint):
    computer.has(computer.system, **versions)
    assert complaint in computer.install(status=2)
    assert not list(computer.venv.glob("lib/*/site-packages/*"))


@pytest.mark.parametrize(
    ("torch", "expected"), [(JETSON["torch"], "4.57.0"), ("2.8.0+nv", "5.0.0")]
)
def test_transformers_is_one_that_accepts_the_vendors_torch(computer, torch, expected):
    computer.has(computer.system, **JETSON | {"torch": torch})
    computer.install()
    assert list(computer.imports(["torch", "transformers"]).values()) == [torch, expected]


def test_without_captions_a_vendors_torch_does_not_matter(computer):
    computer.has(computer.system, torch="2.1.0+nv")
    computer.install(requirement="app")
    assert not list(computer.venv.glob("lib/*/site-packages/torch*"))


def test_a_tested_version_that_does_not_fit_leaves_the_others_in_force(computer):
    computer.has(computer.system, numpy="1.21.5")
    computer.publish("onnxruntime", "99.0.0")
    computer.install("--system-site-packages")
    assert computer.imports() == STOCK | {"numpy": "1.26.4"}
