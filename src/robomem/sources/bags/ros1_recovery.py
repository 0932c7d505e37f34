"""Scans a ROS 1 bag record by record, with the record parser of rosbags."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import Header, ReaderError, RecordType, read_bytes, read_uint32

from robomem.records.errors import BadInput
from robomem.sources.bags.compression import MAX_CHUNK_BYTES, decompress
from robomem.sources.bags.recovery import (
    CUT_SHORT,
    MessageEntry,
    WrittenFile,
    chunk_faults,
    end_fault,
    make_connection,
    written_bytes,
)

_MAGIC = b"#ROSBAG V2.0\n"
_UNREADABLE = (ReaderError, ValueError, KeyError)


class Ros1Scanner:
    def __init__(self, path: Path) -> None:
        self._path, self._size_bytes = path, written_bytes(path)
        self.connections: dict[int, Connection] = {}
        self.faults: list[str] = []

    def scan(self, position: int) -> Iterator[tuple[int, list[MessageEntry]]]:
        damaged_chunks, is_closed = 0, False
        with WrittenFile(self._path, self._size_bytes) as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise BadInput(f"{self._path}: only version 2.0 of ROS 1 bags is supported")
            position = file.seek(max(position, len(_MAGIC)))
            with suppress(*_UNREADABLE):
                while position < self._size_bytes:
                    header, size = Header.read(file), read_uint32(file)
                    if header.get("encryptor"):
                        raise BadInput(f"{self._path}: encrypted bags are not supported")
                    if header.get_uint8("op") == RecordType.CHUNK:
                        # A recorder fills in a chunk's size only once the chunk is complete.
                        data = file.read(size or MAX_CHUNK_BYTES)
                        entries, whole_bytes = self._unpack(header, data)
                        yield file.tell(), entries
                        if len(data) != size:
                            fault = CUT_SHORT if size else end_fault(0)
                            self.faults = [*chunk_faults(damaged_chunks), fault]
                            return
                        damaged_chunks += whole_bytes != header.get_uint32("size")
                    else:
                        self._take(header, read_bytes(file, size))
                        is_closed |= header.get_uint8("op") == RecordType.CHUNK_INFO
                    position = file.tell()
        self.faults = chunk_faults(damaged_chunks)
        if position < self._size_bytes or not is_closed:
            self.faults.append(end_fault(self._size_bytes - position))

    def _unpack(self, chunk: Header, data: bytes) -> tuple[list[MessageEntry], int]:
        """Return a chunk's messages up to the first that is not whole, and the bytes they fill."""
        entries, whole_bytes = [], 0
        with suppress(*_UNREADABLE):
            content = BytesIO(decompress(data, chunk.get_string("compression")))
            while True:
                header = Header.read(content)
                entries += self._take(header, read_bytes(content, read_uint32(content)))
                whole_bytes = content.tell()
        return entries, whole_bytes

    def _take(self, header: Header, data: bytes) -> list[MessageEntry]:
        """Return a record's message, if it is one. A connection is noted instead."""
        if header.get_uint8("op") == RecordType.MSGDATA:
            return [MessageEntry(header.get_uint32("conn"), header.get_time("time"), data)]
        if header.get_uint8("op") == RecordType.CONNECTION:
            # A connection's data has the layout of a header.
            fields = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
            number = header.get_uint32("conn")
            self.connections[number] = make_connection(
                number,
                header.get_string("topic"),
                fields.get_string("type"),
                "ros1msg",
                fields.get_string("message_definition"),
                is_ros1=True,
            )
        return []
