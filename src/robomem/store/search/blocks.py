"""An on-disk cache of a search index's entries, packed in blocks so that a large index loads fast.

Each block covers a range of record keys. Changing a record deletes the block that covers it, and a
later writer packs that block again.
"""

import json
import zlib
from collections.abc import Iterable, Iterator

from robomem.store.database import Database

KEYS_PER_BLOCK = 1024
_PAGE_BLOCKS = 64
_EPOCH = "blocks.epoch"


def drop_blocks(database: Database, keys: Iterable[int]) -> None:
    """Invalidate the records' blocks, in the transaction that changes their index entries."""
    database.each("DELETE FROM blocks WHERE number = ?", {(key // KEYS_PER_BLOCK,) for key in keys})


def epoch(database: Database) -> int:
    return database.value("SELECT value FROM meta WHERE name = ?", [_EPOCH]) or 0


def start_epoch(database: Database) -> None:
    """Make every process reload its indexes, after a change that cannot be applied step by step."""
    database.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (_EPOCH, epoch(database) + 1))


class Blocks:
    def __init__(self, database: Database, name: str):
        self._database = database
        self._name = name

    def full_count(self) -> int:
        """Return how many blocks are full, meaning that no future record's key can fall in them."""
        last_key = self._database.value("SELECT seq FROM sqlite_sequence WHERE name = 'records'")
        return ((last_key or 0) + 1) // KEYS_PER_BLOCK

    def missing(self) -> list[int]:
        held = self._database.value(
            "SELECT json_group_array(number) FROM blocks WHERE name = ?", [self._name]
        )
        return sorted(set(range(self.full_count())).difference(json.loads(held)))

    def pages(self) -> Iterator[list[tuple[int, bytes | None]]]:
        """Yield every block number in batches, each with its data or None if missing or corrupt."""
        numbers = range(self.full_count() + 1)
        for first in numbers[::_PAGE_BLOCKS]:
            page = numbers[first : first + _PAGE_BLOCKS]
            rows = self._database.rows(
                "SELECT number, crc, data FROM blocks WHERE number BETWEEN ? AND ? AND name = ?",
                (page[0], page[-1], self._name),
            )
            intact = {number: data for number, crc, data in rows if zlib.crc32(data) == crc}
            yield [(number, intact.get(number)) for number in page]

    def save(self, number: int, data: bytes) -> None:
        self._database.rows(
            "INSERT INTO blocks VALUES (?, ?, ?, ?)", (number, self._name, zlib.crc32(data), data)
        )

    def clear(self) -> None:
        self._database.rows("DELETE FROM blocks WHERE name = ?", [self._name])
        start_epoch(self._database)
