"""Reads a bag file whose own index is missing or wrong, by making an index in memory.

The file is never changed or copied. Each storage format supplies a `Scanner`.
"""

import heapq
import io
import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag1,
    ConnectionExtRosbag2,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.typesys.msg import normalize_msgtype

from robomem.sources.limits import MIB

#: The fault of a file that ends inside a chunk, whose whole messages are still read.
CUT_SHORT = "is cut short"
#: A run of zeros this long at a file's end is space that was allotted but never written.
_UNWRITTEN_BYTES = 512


class MessageEntry(NamedTuple):
    connection_id: int
    logged_ns: int
    data: bytes


class Scanner(Protocol):
    #: The connections that `scan` has met, by id.
    connections: dict[int, Connection]
    #: What `scan` found to be wrong, as phrases that follow the file's name.
    faults: list[str]

    def scan(self, position: int) -> Iterator[tuple[int, list[MessageEntry]]]:
        """Yield whole messages in groups, each with the position from which to scan on."""


@dataclass
class _Block:
    """About a megabyte of consecutive messages."""

    start: int
    end: int = 0
    size_bytes: int = 0
    first_ns: int = 2**64
    last_ns: int = 0
    counts: Counter[int] = field(default_factory=Counter)


class RecoveredFile:
    """Has the attributes of a rosbags reader that `BagReader` uses. It keeps no file open."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        blocks = [_Block(0)]
        for end, entries in scanner.scan(0):
            block = blocks[-1]
            block.end = end
            for entry in entries:
                block.size_bytes += len(entry.data)
                block.first_ns = min(block.first_ns, entry.logged_ns)
                block.last_ns = max(block.last_ns, entry.logged_ns)
                block.counts[entry.connection_id] += 1
            if block.size_bytes >= MIB:
                blocks.append(_Block(end))
        self._blocks = sorted((b for b in blocks if b.counts), key=lambda block: block.first_ns)
        counts = sum((block.counts for block in blocks), Counter[int]())
        self.connections = [c._replace(msgcount=counts[c.id]) for c in scanner.connections.values()]
        self.start_time = min(block.first_ns for block in blocks)
        self.end_time = max(block.last_ns for block in blocks) + 1
        self.faults = list(scanner.faults)
        if orphans := sum(n for key, n in counts.items() if key not in scanner.connections):
            self.faults.append(f"has {orphans:,} messages on topics that cannot be made out")

    def messages(
        self, connections: Collection[Connection], start: int | None = None
    ) -> Iterator[tuple[Connection, int, bytes]]:
        """Yield messages by log time, reading a block only once its turn has come."""
        wanted, since_ns = {each.id: each for each in connections}, start or 0
        heap: list[tuple[int, int, MessageEntry]] = []
        arrival = itertools.count()
        blocks = [b for b in self._blocks if b.last_ns >= since_ns and wanted.keys() & b.counts]
        for block in (*blocks, None):
            while heap and (block is None or heap[0][0] <= block.first_ns):
                entry = heapq.heappop(heap)[2]
                yield wanted[entry.connection_id], entry.logged_ns, entry.data
            for entry in self._read(block) if block else ():
                if entry.connection_id in wanted and entry.logged_ns >= since_ns:
                    heapq.heappush(heap, (entry.logged_ns, next(arrival), entry))

    def _read(self, block: _Block) -> Iterator[MessageEntry]:
        with closing(self._scanner.scan(block.start)) as groups:  # type: ignore[type-var]
            for end, entries in groups:
                yield from entries
                if end >= block.end:
                    return


class WrittenFile(io.BufferedReader):
    """A file that ends before the zeros that a power cut can leave at its end.

    A damaged length field cannot make it allot more memory than the file has bytes.
    """

    def __init__(self, path: Path, size_bytes: int) -> None:
        super().__init__(io.FileIO(path))
        self._size_bytes = size_bytes

    def read(self, size: int | None = -1, /) -> bytes:
        left = max(0, self._size_bytes - self.tell())
        return super().read(left if size is None or size < 0 else min(size, left))


def written_bytes(path: Path) -> int:
    with path.open("rb") as file:
        size = end = file.seek(0, io.SEEK_END)
        while end:
            start = file.seek(max(0, end - MIB))
            end = start + len(file.read(end - start).rstrip(b"\0"))
            if end > start:
                break
    return end if size - end >= _UNWRITTEN_BYTES else size


def make_connection(
    number: int, topic: str, message_type: str, encoding: str, definition: str, *, is_ros1: bool
) -> Connection:
    """Return a connection. `encoding` is that of the definition, such as "ros2msg"."""
    formats = {"msg": MessageDefinitionFormat.MSG, "idl": MessageDefinitionFormat.IDL}
    stated = MessageDefinition(formats.get(encoding[-3:], MessageDefinitionFormat.NONE), definition)
    extension = ConnectionExtRosbag1(None, None) if is_ros1 else ConnectionExtRosbag2("cdr", [])
    return Connection(
        number, topic, normalize_msgtype(message_type), stated, "", 0, extension, None
    )


def end_fault(unread_bytes: int) -> str:
    """Describe a file that has no proper end."""
    if not unread_bytes:
        return "was never closed"
    return f"is cut short or damaged, and its last {unread_bytes:,} bytes cannot be read"


def chunk_faults(damaged_chunks: int) -> list[str]:
    return [f"has damage in {damaged_chunks:,} of its chunks"] if damaged_chunks else []
