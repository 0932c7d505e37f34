"""Reads a bag's topics and messages from ROS 1, SQLite or MCAP storage."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys.store import Typestore

from robomem.records.errors import BadInput
from robomem.sources.bags.definitions import typestore_for
from robomem.sources.files import check_file, check_size, read_head, reading
from robomem.sources.limits import MAX_RECORDING_BYTES, MIB
from robomem.sources.messages.fields import MalformedMessage, Message

_SUFFIXES = {b"#ROSBAG V": ".bag", b"\x89MCAP": ".mcap", b"SQLite format 3": ".db3"}


def storage_suffix(head: bytes) -> str | None:
    """Return the bag suffix that matches a file's magic bytes, or None if it is not a bag."""
    return next((suffix for magic, suffix in _SUFFIXES.items() if head.startswith(magic)), None)


@dataclass(frozen=True)
class BagFiles:
    path: Path
    storage: list[Path]
    #: Whether rosbag2 compressed the files or messages. Only `metadata.yaml` says so.
    compressed: bool = False

    @classmethod
    def find(cls, path: Path) -> "BagFiles":
        if not path.is_dir():
            return cls(path, [path])
        if (path / "metadata.yaml").exists():
            names, compressed = _read_metadata(path / "metadata.yaml")
        else:  # A recorder that was killed writes no metadata.yaml.
            with reading(path):
                names = [p.name for p in path.iterdir() if p.suffix in (".db3", ".mcap")]
            names.sort(key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
            compressed = False
        if not names:
            raise BadInput(f"{path}: is a folder but not a ROS 2 bag; name the files in it instead")
        storage = [path / name for name in names]
        for file in storage:
            check_file(file, MAX_RECORDING_BYTES)
        check_size(path, sum(file.stat().st_size for file in storage), MAX_RECORDING_BYTES)
        return cls(path, storage, compressed)


@dataclass(frozen=True)
class RawMessage:
    topic: str
    #: When the recorder received the message.
    logged_ns: int
    data: bytes
    connection: Connection


class BagReader:
    """Reads and deserialises a bag's messages. Use it as a context manager."""

    def __init__(self, files: BagFiles) -> None:
        self._files = files
        self._stack = ExitStack()
        self._readers: list[Any] = []
        self._typestores: dict[tuple[str, str], Typestore] = {}
        self._is_ros1 = False
        #: Each topic's message type, and its number of messages.
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def __enter__(self) -> "BagReader":
        files = self._files
        with ExitStack() as stack, _as_bad_input(files.path):
            if files.compressed:
                self._readers = [stack.enter_context(rosbag2.Reader(files.path))]
            else:
                # Files are opened singly, as rosbags' folder reader drops topics whose QoS differs
                # in the metadata.
                self._readers = [self._open(file, stack) for file in files.storage]
            self._stack = stack.pop_all()
        for reader in self._readers:
            for connection in reader.connections:
                self.types.setdefault(connection.topic, connection.msgtype)
                self.counts[connection.topic] += connection.msgcount
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def end_ns(self) -> int:
        """The log time of the last message on any topic, as the bag's index states it."""
        return max(reader.end_time for reader in self._readers) - 1

    def messages(
        self, topics: Collection[str], since_ns: int | None = None
    ) -> Iterator[RawMessage]:
        """Yield the messages on these topics, in the order in which they were logged."""
        streams = []
        with _as_bad_input(self._files.path):
            for reader in self._readers:
                wanted = [
                    connection
                    for connection in reader.connections
                    if connection.topic in topics
                    and connection.msgtype == self.types[connection.topic]
                ]
                if wanted:  # An empty list would select every topic.
                    streams.append(reader.messages(wanted, start=since_ns))
            for connection, logged_ns, data in heapq.merge(*streams, key=lambda item: item[1]):
                yield RawMessage(connection.topic, logged_ns, data, connection)

    def decode(self, raw: RawMessage) -> Message:
        message_type = raw.connection.msgtype
        key = message_type, raw.connection.msgdef.data
        try:
            if key not in self._typestores:
                self._typestores[key] = typestore_for(raw.connection)
            store = self._typestores[key]
            read = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
            return read(raw.data, message_type)
        except Exception as error:  # rosbags' generated code raises many types on bad bytes.
            raise MalformedMessage(f"the bytes are not a valid {message_type}") from error

    def _open(self, file: Path, stack: ExitStack) -> Any:
        suffix = storage_suffix(read_head(file))
        if suffix is None:
            raise BadInput(f"{file}: is not a ROS bag")
        if suffix == ".bag":
            self._is_ros1 = True
            return stack.enter_context(rosbag1.Reader(file))
        # rosbags picks the storage by suffix, and puts the path into a URI that ? or # would cut
        # short. A link with a plain name avoids both problems.
        link = Path(stack.enter_context(TemporaryDirectory()), f"bag{suffix}")
        link.symlink_to(file.resolve())
        return stack.enter_context(rosbag2.Reader(link))


@contextmanager
def _as_bad_input(path: Path) -> Iterator[None]:
    """Turn any error from rosbags into a `BadInput` that names the cause."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # SQLite, zstd, lz4 and struct errors all pass through rosbags
        detail = " ".join(str(error).split()) or type(error).__name__
        if "missing tables" in detail:
            cause = "is an SQLite database but not a ROS 2 bag"
        elif "Profile is not ros2" in detail:
            cause = "is an MCAP file that ROS 2 did not record; convert it to a ROS bag"
        elif "not indexed" in detail:
            cause = "the bag's recording was never finished; mend it with `rosbag reindex`"
        elif "not supported" in detail or "nsupported" in detail:
            cause = f"the bag cannot be read: {detail}"
        else:
            cause = f"the bag is truncated or damaged ({detail})"
        raise BadInput(f"{path}: {cause}") from error


def _read_metadata(path: Path) -> tuple[list[str], bool]:
    check_file(path, 16 * MIB)
    try:
        with reading(path):
            metadata = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        names = [Path(name).name for name in metadata["relative_file_paths"]]
        return names, str(metadata.get("compression_mode")).lower() in ("file", "message")
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise BadInput(f"{path}: is damaged, or is not the metadata of a ROS 2 bag") from error
