"""Make a virtual environment from the Python that runs this, and install into it with uv.

A vendor's builds of the inference libraries are used as they are, never replaced or hidden.
Each package gets its version in constraints.txt, or the newest older one that fits.
ROBOMEM_KEEP names the packages to keep, in place of those that are found; "none" keeps none.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

CONSTRAINTS = Path(__file__).resolve().parents[1] / "constraints.txt"
#: These are built against each other, so they come from one maker.
TORCH_FAMILY = ("torch", "torchvision", "torchaudio")
#: Without one of these extras nothing imports torch, so a vendor's does not have to fit.
EXTRAS_WITH_TORCH = re.compile(r"\[[^]]*\b(captions|dev)\b")
OLDEST = {"torch": (2, 4), "onnxruntime": (1, 19), "ctranslate2": (4, 4)}
#: transformers 5 ignores an older torch, such as JetPack 6's.
OLDEST_TORCH_FOR_TRANSFORMERS_5 = (2, 6)


def package_of(distribution: metadata.Distribution) -> str:
    """onnxruntime-gpu and its kin hold the same files as onnxruntime."""
    name = re.sub(r"[-_.]+", "-", distribution.name or "").lower()
    builds = "gpu|directml|openvino|qnn|rocm|migraphx|training|cann"
    return "onnxruntime" if re.fullmatch(f"onnxruntime-({builds})", name) else name


def is_vendors(distribution: metadata.Distribution, is_outside: bool) -> bool:
    """Jetson wheels often bear plain versions, so on Arm all that was there before counts."""
    installer = (distribution.read_text("INSTALLER") or "").strip()
    return (
        package_of(distribution) != distribution.name.lower()
        or not re.fullmatch(r"[\d.]+(post\d+)?", distribution.version)
        or installer not in ("pip", "uv")
        or distribution.read_text("direct_url.json") is not None
        or (is_outside and platform.machine() == "aarch64")
    )


def installed(folders: list[str]) -> dict[str, list[metadata.Distribution]]:
    found: dict[str, list[metadata.Distribution]] = {}
    for distribution in metadata.distributions(path=folders):
        found.setdefault(package_of(distribution), []).append(distribution)
    return found


def to_keep(inside: dict, outside: dict) -> dict[str, metadata.Distribution]:
    """A vendor's build in the environment comes before one outside, as it does on import."""
    named = os.environ.get("ROBOMEM_KEEP", "").lower().replace(",", " ").split()
    kept = {}
    for name in set(named) - {"none"} if named else OLDEST:
        vendors = [d for d in inside.get(name, []) if is_vendors(d, False)]
        vendors += [d for d in outside.get(name, []) if named or is_vendors(d, True)]
        if candidates := vendors or (inside.get(name, []) if named else []):
            kept[name] = candidates[0]
        elif named:
            fail(f"ROBOMEM_KEEP names {name}, which is not installed.")
    if "torch" in kept:
        beside = inside if kept["torch"] in inside.get("torch", []) else outside
        for name in TORCH_FAMILY[1:]:
            own = [d for d in inside.get(name, []) if is_vendors(d, False)]
            if candidates := own or beside.get(name):
                kept[name] = candidates[0]
    return kept


def release_of(distribution: metadata.Distribution) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", distribution.version)[:2]))


def check_fit(kept: dict[str, metadata.Distribution]) -> None:
    otherwise = "or set ROBOMEM_KEEP=none to use PyPI's builds, in this environment alone."
    for name, distribution in kept.items():
        oldest = OLDEST.get(name, ())
        if release_of(distribution) < oldest:
            wanted = ".".join(map(str, oldest))
            fail(f"{name} {distribution.version} is older than {wanted}. Upgrade it, {otherwise}")
    if "torch" in kept and "torchvision" not in kept:
        fail(f"Install the torchvision that goes with your torch, {otherwise}")


def make_environment(venv: Path, system_site_packages: bool) -> None:
    if (venv / "bin/uv").exists():
        return
    options = ["--system-site-packages"] * system_site_packages
    if subprocess.run([sys.executable, "-m", "venv", *options, venv]).returncode:
        fail("Cannot make a virtual environment: sudo apt install python3-venv")
    (venv / "COLCON_IGNORE").touch()
    pip = [venv / "bin/python", "-m", "pip", "install", "--quiet", "--ignore-installed"]
    subprocess.run([*pip, "uv"], check=True)


def uv_pip(venv: Path, command: str, *arguments: object) -> None:
    subprocess.run(
        [venv / "bin/uv", "pip", command, "--quiet", "--python", venv / "bin/python", *arguments],
        env={"UV_SYSTEM_CERTS": "1", **os.environ},
        check=True,
    )


def link_outside(site: Path, folders: set[str]) -> None:
    """They come after the environment's own packages. A vendor's Python may itself be a venv."""
    link = site / "vendor_builds.pth"
    link.unlink(missing_ok=True)
    if folders:
        # In the order of this Python's path, with the rest: their dependencies may be anywhere.
        sites = [p for p in sys.path if p in folders or p.endswith("-packages")]
        link.write_text("".join(f"import site; site.addsitedir({path!r})\n" for path in sites))


def install(venv: Path, requirements: list[str], excluded: set[str], limits: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        excludes, constraints = Path(folder, "excludes.txt"), Path(folder, "constraints.txt")
        excludes.write_text("\n".join(sorted(excluded)))
        constraints.write_text("\n".join([CONSTRAINTS.read_text().replace("==", "<="), *limits]))
        options = ["--upgrade", "--constraints", constraints]
        uv_pip(venv, "install", *requirements, *options, *["--excludes", excludes] * bool(excluded))


def compile_start_up(venv: Path) -> None:
    """uv compiles nothing, and where Python may not cache bytecode, every command would."""
    modules = "robomem.cli.main, robomem.cli.recall_output, robomem.app.memory"
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    command = [venv / "bin/python", "-c", f"import {modules}"]
    subprocess.run(command, env=environment, capture_output=True)


def fail(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system-site-packages", action="store_true", help="as ROS needs")
    parser.add_argument("venv", type=Path)
    parser.add_argument("requirements", nargs=argparse.REMAINDER, help="for `uv pip install`")
    arguments = parser.parse_args()
    venv = arguments.venv.absolute()
    site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(venv)}))

    inside = installed([str(site)])
    outside = installed([p for p in sys.path[1:] if Path(p).resolve() != site.resolve()])
    kept = to_keep(inside, outside)
    if not any(map(EXTRAS_WITH_TORCH.search, arguments.requirements)):
        kept = {name: d for name, d in kept.items() if name not in TORCH_FAMILY}
    check_fit(kept)
    for distribution in kept.values():
        print(f"Keeping {distribution.name} {distribution.version}")
    borrowed = {name: d for name, d in kept.items() if d not in inside.get(name, [])}

    make_environment(venv, arguments.system_site_packages)
    if hiding := [d.name for name in borrowed for d in inside.get(name, [])]:
        uv_pip(venv, "uninstall", *hiding)
    if "opencv-python" in inside:  # It holds the same files as the headless build.
        uv_pip(venv, "uninstall", "opencv-python", "opencv-python-headless")
    link_outside(site, {str(d.locate_file("")) for d in borrowed.values()})
    # Extensions that were built for NumPy 1, as ROS's messages are, do not load under NumPy 2.
    shares_extensions = arguments.system_site_packages or bool(borrowed)
    limits = []
    if shares_extensions and any(release_of(numpy) < (2,) for numpy in outside.get("numpy", [])):
        limits.append("numpy<2")
    if "torch" in kept and release_of(kept["torch"]) < OLDEST_TORCH_FOR_TRANSFORMERS_5:
        limits.append("transformers<5")
    excluded = {*kept, *(TORCH_FAMILY if "torch" in kept else ())}
    install(venv, arguments.requirements, excluded, limits)
    compile_start_up(venv)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:  # which has said why itself
        sys.exit(error.returncode)
