"""Reads rows straight from the pages of a damaged SQLite file.

SQL reaches a row only through the pages above it, so one lost page can hide a whole table. Python's
SQLite bindings lack the recovery extension. The format is at https://sqlite.org/fileformat2.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import apsw

_PAGE_BYTES = 4096
_FILE_HEADER_BYTES, _LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 100, 32, 24
_INDEX_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 10, 13
_LOG_BYTE_ORDERS = {b"\x37\x7f\x06\x82": "<", b"\x37\x7f\x06\x83": ">"}
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}


class Cell(NamedTuple):
    """The location of a row: its page number and its byte offset in that page."""

    page: int
    offset: int


class Row(NamedTuple):
    cell: Cell
    #: None in an index, or in a table without rowids.
    rowid: int | None
    #: The row's columns. An INTEGER PRIMARY KEY column holds None, as SQLite stores it in `rowid`.
    values: tuple[Any, ...]


class PageReader:
    """Reads a database file as of the last commit in its write-ahead log. It writes nothing."""

    def __init__(self, path: Path):
        self._logged, committed_pages = _read_log(Path(f"{path}-wal"))
        # Open through SQLite's VFS: closing an ordinary descriptor would release the POSIX locks
        # that SQLite holds on the file in this process.
        flags = [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0]
        self._file = apsw.VFSFile("", str(path.resolve()), flags)
        self._page_count = committed_pages or -(-self._file.xFileSize() // _PAGE_BYTES)

    def close(self) -> None:
        self._file.xClose()

    def rows(self) -> Iterator[Row]:
        """Yield every readable row of every table and index.

        Deleted rows do not appear, because no page lists them and free pages are zeroed.
        """
        for number in range(1, self._page_count + 1):
            page = self._page(number)
            start = _FILE_HEADER_BYTES if number == 1 else 0
            if page[start] not in (_INDEX_INTERIOR, _INDEX_LEAF, _TABLE_LEAF):
                continue
            (count,) = struct.unpack_from(">H", page, start + 3)
            first = start + (12 if page[start] == _INDEX_INTERIOR else 8)
            if first + 2 * count > _PAGE_BYTES:
                continue
            for offset in struct.unpack_from(f">{count}H", page, first):
                with suppress(IndexError, ValueError, struct.error):
                    yield self._row(page, Cell(number, offset))

    def row(self, cell: Cell) -> Row:
        return self._row(self._page(cell.page), cell)

    def _page(self, number: int) -> bytes:
        """Return a page's bytes, or zeros if the page cannot be read."""
        page = self._logged.get(number, b"")
        if not page and 0 < number <= self._page_count:
            with suppress(apsw.Error):
                page = self._file.xRead(_PAGE_BYTES, (number - 1) * _PAGE_BYTES)
        return page.ljust(_PAGE_BYTES, b"\0")

    def _row(self, page: bytes, cell: Cell) -> Row:
        kind = page[_FILE_HEADER_BYTES if cell.page == 1 else 0]
        size, at = _varint(page, cell.offset + 4 * (kind == _INDEX_INTERIOR))
        rowid = None
        if kind == _TABLE_LEAF:
            rowid, at = _varint(page, at)
        local = _local_bytes(size, kind)
        parts, left, link = [page[at : at + local]], size - local, page[at + local : at + local + 4]
        visited: set[int] = set()
        while left > 0:
            if not (number := int.from_bytes(link, "big")) or number in visited:
                raise ValueError("the row's overflow pages are lost")
            visited.add(number)
            overflow = self._page(number)
            link = overflow[:4]
            parts.append(overflow[4 : 4 + left])
            left -= _PAGE_BYTES - 4
        return Row(cell, rowid, _values(b"".join(parts)))


def _local_bytes(size: int, kind: int) -> int:
    """Return how many bytes of a row are in its own page. The rest are in overflow pages."""
    max_local = _PAGE_BYTES - 35 if kind == _TABLE_LEAF else (_PAGE_BYTES - 12) * 64 // 255 - 23
    if size <= max_local:
        return size
    min_local = (_PAGE_BYTES - 12) * 32 // 255 - 23
    local = min_local + (size - min_local) % (_PAGE_BYTES - 4)
    return local if local <= max_local else min_local


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Decode the variable-length integer at `at`. Return it and the offset after it."""
    value = 0
    for position in range(at, at + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> tuple[Any, ...]:
    header_bytes, in_header = _varint(payload, 0)
    at, values = header_bytes, list[Any]()
    while in_header < header_bytes:
        code, in_header = _varint(payload, in_header)
        size = (code - 12) // 2 if code >= 12 else 8 if code == 7 else _INTEGER_BYTES.get(code, 0)
        data, at = payload[at : at + size], at + size
        if code >= 12:
            values.append(data.decode() if code % 2 else data)
        elif code in _CONSTANTS:
            values.append(_CONSTANTS[code])
        elif code == 7:
            values.append(struct.unpack(">d", data)[0])
        else:
            values.append(int.from_bytes(data, "big", signed=True))
    if at != len(payload):
        raise ValueError("the row's columns do not fill it")
    return tuple(values)


def _read_log(path: Path) -> tuple[dict[int, bytes], int]:
    """Return the committed pages of a write-ahead log, and the database's page count or 0."""
    log = path.read_bytes() if path.exists() else b""
    order = _LOG_BYTE_ORDERS.get(log[:4])
    if order is None or len(log) < _LOG_HEADER_BYTES:
        return {}, 0
    committed: dict[int, bytes] = {}
    pending: dict[int, bytes] = {}
    page_count, checksum = 0, _checksum(log[:24], order, (0, 0))
    frame_bytes = _FRAME_HEADER_BYTES + _PAGE_BYTES
    for at in range(_LOG_HEADER_BYTES, len(log) - frame_bytes + 1, frame_bytes):
        number, pages_after, salt, *stored = struct.unpack_from(">II8sII", log, at)
        page = log[at + _FRAME_HEADER_BYTES : at + frame_bytes]
        checksum = _checksum(log[at : at + 8] + page, order, checksum)
        if salt != log[16:24] or checksum != tuple(stored):
            break
        pending[number] = page
        if pages_after:
            committed.update(pending)
            pending, page_count = {}, pages_after
    return committed, page_count


def _checksum(data: bytes, order: str, before: tuple[int, int]) -> tuple[int, int]:
    first, second = before
    for x, y in struct.iter_unpack(f"{order}II", data):
        first = (first + x + second) & 0xFFFFFFFF
        second = (second + y + first) & 0xFFFFFFFF
    return first, second
