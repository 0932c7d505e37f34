"""Opens one file of a bag: by its own index if that is sound, and else by recovering it."""

import shutil
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from rosbags import rosbag1, rosbag2

from robomem.records.errors import BadInput
from robomem.sources.bags.compression import ZSTD_MAGIC, pieces
from robomem.sources.bags.mcap_recovery import McapScanner
from robomem.sources.bags.recovery import RecoveredFile, Scanner
from robomem.sources.bags.ros1_recovery import Ros1Scanner
from robomem.sources.bags.sqlite_recovery import SqliteScanner, write_ahead_log
from robomem.sources.files import check_file, check_size, read_head, reading
from robomem.sources.limits import MAX_RECORDING_BYTES

#: A rosbags reader, or a `RecoveredFile`.
Storage = Any

_SUFFIXES = {b"#ROSBAG V": ".bag", b"\x89MCAP": ".mcap", b"SQLite format 3": ".db3"}
_SCANNERS: dict[str, Callable[[Path], Scanner]] = {
    ".bag": Ros1Scanner,
    ".mcap": McapScanner,
    ".db3": SqliteScanner,
}


def is_bag_file(head: bytes) -> bool:
    """Return whether a file's first bytes are those of a bag, or of a compressed one."""
    return head.startswith((*_SUFFIXES, ZSTD_MAGIC))


class BagPart:
    """One file of a bag. It keeps what was costly to work out, but no open file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recovered: RecoveredFile | None = None

    @property
    def files(self) -> list[Path]:
        """The files that hold this part's messages."""
        return [self.path, *filter(None, [write_ahead_log(self.path)])]

    def open(self, stack: ExitStack) -> Storage:
        """Return a reader that lasts as long as `stack`. Raise `BadInput` if nothing is whole."""
        suffix = self._suffix
        if self.recovered is None and not write_ahead_log(self.path):
            try:
                return stack.enter_context(self._indexed_reader(suffix, stack))
            except Exception as error:  # SQLite, zstd, lz4 and struct errors pass through rosbags.
                if "missing tables" in str(error):
                    raise BadInput(
                        f"{self.path}: is an SQLite database but not a ROS 2 bag"
                    ) from error
        return self.recovered or self.recover()

    def recover(self) -> RecoveredFile:
        """Stop trusting the file's own index."""
        try:
            recovered = RecoveredFile(_SCANNERS[self._suffix](self._content))
        except BadInput:
            raise
        except Exception as error:
            detail = " ".join(str(error).split()) or type(error).__name__
            raise BadInput(f"{self.path}: the bag is truncated or damaged ({detail})") from error
        if not any(connection.msgcount for connection in recovered.connections):
            faults = " and ".join([*recovered.faults, "holds no whole ROS message"])
            raise BadInput(f"{self.path}: {faults}")
        self.recovered = recovered
        return recovered

    def _indexed_reader(self, suffix: str, stack: ExitStack) -> Storage:
        if suffix == ".bag":
            return rosbag1.Reader(self._content)
        # rosbags picks the storage by suffix, and puts the path into a URI that ? or # would cut
        # short. A link with a plain name avoids both problems.
        link = Path(stack.enter_context(TemporaryDirectory()), f"bag{suffix}")
        link.symlink_to(self._content.resolve())
        return rosbag2.Reader(link)

    @cached_property
    def _suffix(self) -> str:
        head = read_head(self._content)
        for magic, suffix in _SUFFIXES.items():
            if head.startswith(magic):
                return suffix
        raise BadInput(f"{self.path}: is not a ROS bag")

    @cached_property
    def _content(self) -> Path:
        """The file itself or, if rosbag2 compressed it whole, a temporary decompressed copy."""
        check_file(self.path, MAX_RECORDING_BYTES)
        if not read_head(self.path).startswith(ZSTD_MAGIC):
            return self.path
        copy = Path(mkdtemp(prefix="robomem-"), "bag")
        weakref.finalize(self, shutil.rmtree, copy.parent, ignore_errors=True)
        with reading(self.path), self.path.open("rb") as source:
            try:
                with copy.open("wb") as target:
                    for piece in pieces(source, "zstd"):
                        if not (target.tell() or is_bag_file(piece)):
                            break
                        target.write(piece)
                        check_size(self.path, target.tell(), MAX_RECORDING_BYTES)
            except OSError as error:
                raise NoRoom(
                    f"{self.path}: cannot be decompressed into {copy.parent.parent}:"
                    f" {error.strerror}; set TMPDIR to a folder with more room"
                ) from error
        return copy


class NoRoom(BadInput):
    """A part is sound but cannot be read here, so the bag must not be ingested without it."""
