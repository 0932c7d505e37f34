"""SHA-256 hashes of files, cached so that gigabytes are not read again at every start."""

import contextlib
import hashlib
from pathlib import Path

_HEX_DIGITS = 64


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Checksums:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def sha256(self, path: Path) -> str:
        status = path.stat()
        cache_file = self._folder / short_hash(
            str(path.resolve()), status.st_size, status.st_ctime_ns
        )
        with contextlib.suppress(OSError):
            if len(known := cache_file.read_text()) == _HEX_DIGITS:
                return known
        digest = file_sha256(path)
        # With a read-only cache, the file is just hashed again next time.
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            cache_file.write_text(digest)
        return digest
