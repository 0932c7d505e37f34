"""Scans an MCAP file record by record, with the mcap library's stream reader."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, McapRecord, Message, Schema
from mcap.stream_reader import MAGIC_SIZE, StreamReader
from rosbags.interfaces import Connection

from robomem.sources.bags.compression import decompress
from robomem.sources.bags.recovery import (
    CUT_SHORT,
    MessageEntry,
    WrittenFile,
    chunk_faults,
    end_fault,
    make_connection,
    written_bytes,
)

_UNREADABLE = (McapError, struct.error, ValueError, KeyError, OverflowError)
#: A record starts with its opcode and its length.
_RECORD_PREFIX_BYTES = 9


class McapScanner:
    def __init__(self, path: Path) -> None:
        self._path, self._size_bytes = path, written_bytes(path)
        self._schemas: dict[int, Schema] = {}
        self._damaged_chunks = 0
        self.connections: dict[int, Connection] = {}
        self.faults: list[str] = []

    def scan(self, position: int) -> Iterator[tuple[int, list[MessageEntry]]]:
        with WrittenFile(self._path, self._size_bytes) as file:
            position = file.seek(max(position, MAGIC_SIZE))
            with suppress(*_UNREADABLE):
                for record in StreamReader(file, skip_magic=True, emit_chunks=True).records:
                    if isinstance(record, Footer):
                        self.faults = chunk_faults(self._damaged_chunks)
                        return
                    position = file.tell()
                    inner = self._unpack(record) if isinstance(record, Chunk) else [record]
                    yield position, self._entries(inner)
            last = _cut_chunk(file, position)
            fault = CUT_SHORT if last else end_fault(max(0, self._size_bytes - position))
            self.faults = [*chunk_faults(self._damaged_chunks), fault]
            yield self._size_bytes + 1, self._entries(last)

    def _unpack(self, chunk: Chunk) -> Iterable[McapRecord]:
        with suppress(*_UNREADABLE):
            content = decompress(chunk.data, chunk.compression)
            if chunk.uncompressed_crc in (0, zlib.crc32(content)):
                records, whole_bytes = _whole_records(content)
                self._damaged_chunks += whole_bytes != chunk.uncompressed_size
                return records
        self._damaged_chunks += 1
        return []

    def _entries(self, records: Iterable[McapRecord]) -> list[MessageEntry]:
        entries = []
        for record in records:
            if isinstance(record, Message):
                entries.append(MessageEntry(record.channel_id, record.log_time, record.data))
            elif isinstance(record, Schema):
                self._schemas[record.id] = record
            elif isinstance(record, Channel):
                self._add_channel(record)
        return entries

    def _add_channel(self, channel: Channel) -> None:
        schema = self._schemas.get(channel.schema_id)
        if schema and channel.message_encoding in ("cdr", "ros1"):
            self.connections[channel.id] = make_connection(
                channel.id,
                channel.topic,
                schema.name,
                schema.encoding,
                schema.data.decode(errors="replace"),
                is_ros1=channel.message_encoding == "ros1",
            )


def _cut_chunk(file: WrittenFile, position: int) -> list[McapRecord]:
    """Return the whole records of the chunk at this position, which the file's end cut short."""
    file.seek(position)
    with suppress(*_UNREADABLE):
        if file.read(_RECORD_PREFIX_BYTES)[:1] == bytes([Opcode.CHUNK]):
            chunk = Chunk.read(ReadDataStream(file))
            return _whole_records(decompress(chunk.data, chunk.compression))[0]
    return []


def _whole_records(content: bytes) -> tuple[list[McapRecord], int]:
    """Return a chunk's records up to the first that is not whole, and how many bytes they fill."""
    records, stream, whole_bytes = [], BytesIO(content), 0
    with suppress(*_UNREADABLE):
        for record in StreamReader(stream, skip_magic=True, emit_chunks=True).records:
            records.append(record)
            whole_bytes = stream.tell()
    return records, whole_bytes
