"""Basic checks on any input file, and its SHA-256 digest."""

import hashlib
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.sources.limits import GIB, MIB


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Raise `BadInput` in place of any `OSError` from reading the path."""
    try:
        yield
    except FileNotFoundError as error:
        raise BadInput(f"{path}: no such file or folder") from error
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror or error}") from error


def check_file(path: Path, max_bytes: int) -> None:
    with reading(path):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BadInput(f"{path}: is not a regular file")
    if status.st_size == 0:
        raise BadInput(f"{path}: the file is empty")
    check_size(path, status.st_size, max_bytes)


def check_size(path: Path, size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        limit = f"{max_bytes / GIB:g} GiB" if max_bytes >= GIB else f"{max_bytes / MIB:g} MiB"
        raise BadInput(f"{path}: is larger than the limit of {limit}; split it")


def read_head(path: Path, size_bytes: int = 512) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(size_bytes)


def digest_of(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of the files' contents. Their names do not affect it."""
    digest = hashlib.sha256()
    for path in paths:
        with reading(path), path.open("rb") as file:
            while block := file.read(MIB):
                digest.update(block)
    return digest.hexdigest()


def display_name(path: Path) -> str:
    """Return the file's name as storable text, even if its bytes are not valid UTF-8."""
    return (path.name or path.resolve().name).encode(errors="replace").decode()
