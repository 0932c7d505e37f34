"""A throw-away virtual environment in the cache, for PyTorch and the other conversion tools."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from robomem.models.catalog import shipped_path
from robomem.models.download import announce
from robomem.records.errors import ModelUnavailable

#: Packages that are not installed. triton only compiles GPU kernels. opencv-python needs libGL, so
#: its headless build is used instead.
_EXCLUDED = ("triton", "opencv-python")
_STALE_AFTER_S = 24 * 3600


class ConversionEnvironment:
    """The virtual environment for conversions.

    Processes that share a cache take turns to use it.
    """

    def __init__(self, cache: Path) -> None:
        self._folder = cache / "conversion-environment"
        self._lock_file = cache / "conversion-environment.lock"
        self._python = self._folder / "venv" / "bin" / "python"
        #: A marker file that is absent during an install, so that an interrupted install is
        #: noticed.
        self._ready = self._folder / "ready"

    @contextmanager
    def python_with(self, requirements: Sequence[str]) -> Iterator[tuple[Path, Path]]:
        """Yield a Python that has the packages, and a `PYTHONPATH` that holds only robomem."""
        from filelock import FileLock

        with FileLock(self._lock_file):
            try:
                self._install(requirements)
            except BaseException:
                shutil.rmtree(self._folder, ignore_errors=True)
                raise
            link = self._folder / "path" / "robomem"
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(Path(__file__).resolve().parents[2])
            yield self._python, link.parent

    def exists(self) -> bool:
        return self._folder.exists()

    def is_stale(self) -> bool:
        """Return whether the environment is incomplete, or has not been used for a day."""
        try:
            return time.time() - self._ready.stat().st_mtime > _STALE_AFTER_S
        except OSError:
            return True

    def discard(self) -> None:
        """Delete the environment, unless a conversion is using it or the cache is read-only."""
        from filelock import FileLock

        # A lock timeout is an OSError too.
        with suppress(OSError), FileLock(self._lock_file, timeout=0):
            self._ready.unlink(missing_ok=True)
            shutil.rmtree(self._folder)

    def _install(self, requirements: Sequence[str]) -> None:
        if not (self._ready.exists() and self._python.exists()):
            announce(
                f"Installing conversion tools into {self._folder}."
                " They take about 5 GB, and are deleted when the models are converted."
            )
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(parents=True)
            self._uv("venv", "--python", sys.executable, "venv")
        self._ready.unlink(missing_ok=True)
        # Each package gets its tested version, or the newest older one that fits this Python.
        tested = shipped_path("constraints.txt").read_text(encoding="utf-8")
        (self._folder / "limits.txt").write_text(tested.replace("==", "<="), encoding="utf-8")
        (self._folder / "excluded.txt").write_text("\n".join(_EXCLUDED), encoding="utf-8")
        options = ["--constraints", "limits.txt", "--excludes", "excluded.txt"]
        self._uv("pip", "install", "--python", str(self._python), *options, *requirements)
        self._ready.touch()

    def _uv(self, *arguments: str) -> None:
        from uv import find_uv_bin

        defaults = {"UV_SYSTEM_CERTS": "1"}
        # Keep the downloads in the throw-away folder, unless uv installed PyTorch here: then uv's
        # own cache saves downloading it again.
        if not _uv_installed_torch():
            defaults["UV_CACHE_DIR"] = str(self._folder / "downloads")
        child = subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            cwd=self._folder,
            env=defaults | os.environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if child.returncode != 0:
            cause = " ".join(child.stderr.split())[:400] or f"status {child.returncode}"
            raise ModelUnavailable(f"cannot install the conversion tools: {cause}")


def _uv_installed_torch() -> bool:
    installers = (torch.read_text("INSTALLER") for torch in metadata.distributions(name="torch"))
    return any((installer or "").strip() == "uv" for installer in installers)
