"""Downloads model files from their publishers. Progress goes to standard error."""

from __future__ import annotations

import http.client
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from robomem.models.runtime import first_line
from robomem.records.errors import ModelUnavailable

READ_TIMEOUT_S = 10.0
_CHUNK_BYTES = 1 << 18


def announce(line: str) -> None:
    """Print to standard error whatever the log level, as a licence must be shown."""
    print(line, file=sys.stderr, flush=True)


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `target` on success. It allows one writer at a time."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(target.name + ".part")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def download_url(url: str, target: Path) -> None:
    from tqdm import tqdm

    try:
        with (
            urllib.request.urlopen(url, timeout=READ_TIMEOUT_S) as response,
            atomic_write(target) as partial,
            partial.open("wb") as file,
        ):
            size = int(response.headers.get("Content-Length", 0))
            name = url.rsplit("/", 1)[-1]
            with tqdm(desc=name, total=size, unit="B", unit_scale=True, file=sys.stderr) as bar:
                while chunk := response.read(_CHUNK_BYTES):
                    bar.update(file.write(chunk))
            if file.tell() < size:
                raise ConnectionError(f"it ends after {file.tell()} of {size} bytes")
    except (OSError, http.client.HTTPException) as error:
        raise ModelUnavailable(f"cannot download {url}: {first_line(error)}") from error


def download_wheel(requirement: str, folder: Path, pip_options: Sequence[str] = ()) -> Path:
    """Download a wheel into an empty folder with pip, so that the user's index and proxy apply."""
    options = ["--only-binary=:all:", "--dest", str(folder), *pip_options]
    return _wheel_from_pip("download", options, requirement, folder)


def build_wheel(requirement: str, folder: Path) -> Path:
    """Like `download_wheel`, for a package that is published only as source."""
    return _wheel_from_pip(
        "wheel", ["--use-pep517", "--wheel-dir", str(folder)], requirement, folder
    )


def _wheel_from_pip(action: str, options: list[str], requirement: str, folder: Path) -> Path:
    command = [
        sys.executable,
        "-m",
        "pip",
        action,
        "--no-deps",
        "--retries=1",
        *options,
        requirement,
    ]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode != 0:
        lines = [line for line in child.stderr.splitlines() if line and "[notice]" not in line]
        raise ModelUnavailable(f"cannot download {requirement}: {(lines or ['pip fails'])[-1]}")
    return next(folder.glob("*.whl"))


def extract_member(archive: Path, ending: str, target: Path) -> None:
    """Copy out the member whose path ends with `ending`, whatever folder it lies in."""
    try:
        with zipfile.ZipFile(archive) as members:
            found = [name for name in members.namelist() if PurePosixPath(name).match(ending)]
            if not found:
                raise ModelUnavailable(f"{archive.name} holds no {ending}")
            with (
                members.open(found[0]) as member,
                atomic_write(target) as partial,
                partial.open("wb") as file,
            ):
                shutil.copyfileobj(member, file)
    except zipfile.BadZipFile as error:
        raise ModelUnavailable(f"{archive.name} is no sound zip archive: {error}") from error


def find_hub_file(repository: str, path: str, revision: str) -> Path | None:
    """Return the file's path in the Hugging Face cache, or None. This never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, path, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download_hub_file(repository: str, path: str, revision: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # Check with a single request first, since the download retries for a long time when
        # offline.
        get_hf_file_metadata(hf_hub_url(repository, path, revision=revision))
        return Path(hf_hub_download(repository, path, revision=revision))
    except Exception as error:  # The client's HTTP library, and so its errors, vary by version.
        raise ModelUnavailable(
            f"cannot download {path} from {repository}: {first_line(error)}"
        ) from error
