"""One SQLite connection, shared between threads, with transactions and a change counter."""

import ctypes
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import apsw

from robomem.records.errors import BadInput, StoreFailure
from robomem.store import schema

_BUSY_TIMEOUT_S = 30
_WAL_SIZE_LIMIT_BYTES = 2**23
_MIN_FREE_BYTES = 2**16
_CACHE_KIB = 32 * 1024
_MAINTENANCE_INTERVAL = 1024
#: `VACUUM` copies a database up to this size in RAM, and a larger one in a temporary file.
MAX_IN_RAM_VACUUM_BYTES = 2**26


class StoreBusy(StoreFailure):
    """Another writer held the database lock for longer than the time-out."""


class DiskFull(StoreFailure):
    """The disk is full, or so nearly full that the memory has stopped recording."""


def is_disk_full(folder: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free < _MIN_FREE_BYTES
    return False


class Database:
    def __init__(self, path: Path, migrations: Sequence[schema.Migration] = schema.MIGRATIONS):
        self._path = path
        #: Guards the connection and every cache that is filled from it.
        self.lock = threading.RLock()
        #: Counts rollbacks. A cache filled before the latest rollback may hold uncommitted rows.
        self.rollbacks = 0
        #: Called just before a commit, about once every `_MAINTENANCE_INTERVAL` changes.
        self.on_maintenance_due: Callable[[], object] = lambda: None
        self._is_maintenance_due = False
        self._after_commit: list[Callable[[], None]] = []
        with self._translated_errors():
            if not path.exists():
                # Create the file as private, since the WAL files inherit its mode. If this fails,
                # SQLite reports the cause below.
                with suppress(OSError):
                    path.touch(mode=0o600)
            self._connection = apsw.Connection(str(path))
            try:
                self._prepare(migrations)
                name, *options = schema.TOKENIZER
                self._tokenizer = self._connection.fts5_tokenizer(name, options)
            except BaseException:
                self._connection.close()
                raise

    def _prepare(self, migrations: Sequence[schema.Migration]) -> None:
        self._connection.set_busy_timeout(_BUSY_TIMEOUT_S * 1000)
        # The file may belong to another program or a newer release. Until its format is checked,
        # closing must not checkpoint a leftover write-ahead log (WAL) into it.
        log = Path(f"{self._path}-wal")
        with suppress(OSError):
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log.stat().st_size > 0)
        version = schema.check_format(self._connection, migrations)
        self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, False)
        self._enter_wal_mode()
        # Keep the WAL files on close. Even reads need them, and they could not be created again on
        # a full disk.
        keep = ctypes.c_int(1)
        self._connection.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, ctypes.addressof(keep))
        self._connection.pragma("journal_size_limit", _WAL_SIZE_LIMIT_BYTES)
        # Commits must survive a power cut, and deleted data must be overwritten in the file.
        self._connection.pragma("synchronous", "full")
        self._connection.pragma("secure_delete", "on")
        self._connection.pragma("cache_size", -_CACHE_KIB)
        # Keep temporary data in RAM. Otherwise most statements would first copy the pages that they
        # change to a temporary file.
        self._connection.pragma("temp_store", "memory")
        if version < len(migrations):
            with self.transaction():
                schema.migrate(self._connection, migrations)

    def _enter_wal_mode(self) -> None:
        # Retry in a loop: processes that start together race to switch modes, and SQLite ignores
        # the busy time-out for this pragma.
        deadline = time.monotonic() + _BUSY_TIMEOUT_S
        while True:
            try:
                self._connection.pragma("journal_mode", "wal")
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError:
            # A -shm file shows that this was once a valid database, so report it as damaged.
            if Path(f"{self._path}-shm").exists():
                raise StoreFailure(f"{self._path} is damaged; `robomem check` says more") from None
            raise BadInput(f"{self._path} is not a robomem memory") from None
        except apsw.CorruptError as error:
            raise StoreFailure(f"{self._path}: {error}; `robomem check` says more") from error
        except apsw.BusyError as error:
            raise StoreBusy(f"{self._path}: {error}") from error
        except (
            apsw.CantOpenError,
            apsw.ConnectionClosedError,
            apsw.FullError,
            apsw.IOError,
            apsw.ReadOnlyError,
        ) as error:
            if isinstance(error, apsw.FullError) or (
                isinstance(error, apsw.IOError) and is_disk_full(self._path.parent)
            ):
                raise DiskFull(f"{self._path}: the disk is full") from error
            raise StoreFailure(f"{self._path}: {error}") from error

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.lock:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except apsw.Error:
                # Enter this context manager only after an error, because entering it costs as much
                # as a small query.
                with self._translated_errors():
                    raise

    def each(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        """Run a statement for each row of parameters. Call it in a transaction."""
        self._connection.executemany(sql, list(parameters))

    def words_in(self, text: str) -> list[str]:
        """Tokenise text as the keyword index does: lower case, no accents, and not yet stemmed."""
        with self.lock, self._translated_errors():
            words = self._tokenizer(
                text.encode(errors="replace"),
                apsw.FTS5_TOKENIZE_DOCUMENT,
                None,
                include_offsets=False,
                include_colocated=False,
            )
        return cast(list[str], words)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """Return the first column of the query's first row, or None if there are no rows."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, wait_s: float | None = None) -> Iterator[None]:
        """Run the block atomically. A nested transaction joins the outer one.

        `wait_s` limits the wait for another writer, after which `StoreBusy` is raised.
        """
        wait_s = _BUSY_TIMEOUT_S if wait_s is None else wait_s
        with self.lock, self._translated_errors():
            if self._connection.in_transaction:
                yield
                return
            self._connection.set_busy_timeout(int(wait_s * 1000))
            try:
                self._connection.execute("BEGIN IMMEDIATE")
            finally:
                self._connection.set_busy_timeout(_BUSY_TIMEOUT_S * 1000)
            try:
                yield
                # Non-blocking transactions (`wait_s` of 0) skip maintenance.
                if self._is_maintenance_due and wait_s:
                    self._is_maintenance_due = False
                    self.on_maintenance_due()
                self._connection.execute("COMMIT")
            except BaseException:
                self.rollbacks += 1
                self._after_commit.clear()
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")
                raise
            while self._after_commit:
                self._after_commit.pop()()

    @contextmanager
    def nonblocking_transaction(self) -> Iterator[None]:
        """Run the block atomically, or raise `StoreBusy` at once if anyone else is writing.

        The commit is not synced to disk, so a power cut may undo the whole transaction.
        """
        if not self.lock.acquire(blocking=False):
            raise StoreBusy(f"{self._path} is in use")
        try:
            with ExitStack() as stack:
                if not self._connection.in_transaction:
                    self.rows("PRAGMA synchronous = normal")
                    stack.callback(self.rows, "PRAGMA synchronous = full")
                with self.transaction(wait_s=0):
                    yield
        finally:
            self.lock.release()

    @property
    def is_writing(self) -> bool:
        return self._connection.in_transaction

    def is_writing_here(self) -> bool:
        """Return whether this thread is in a transaction. Blocks while another thread is in one."""
        with self.lock:
            return self.is_writing

    def size_bytes(self) -> int:
        """Return the size that the database file will have after the next checkpoint."""
        return self.value("PRAGMA page_count") * self.value("PRAGMA page_size")

    def unwritten_bytes(self) -> int:
        """Return how much the database file will grow at the next checkpoint."""
        return max(0, self.size_bytes() - self._path.stat().st_size)

    @contextmanager
    def frequent_checkpoints(self) -> Iterator[None]:
        """Checkpoint after every transaction in the block, to keep the write-ahead log small."""
        pages = self.value("PRAGMA wal_autocheckpoint")
        self.rows("PRAGMA wal_autocheckpoint = 1")
        try:
            yield
        finally:
            self.rows(f"PRAGMA wal_autocheckpoint = {pages}")

    def vacuum(self) -> None:
        with self.lock:
            if self.size_bytes() > MAX_IN_RAM_VACUUM_BYTES:
                # VACUUM copies the whole database, so put a large copy on disk instead of in RAM.
                self.rows("PRAGMA temp_store = file")
            try:
                self.rows("VACUUM")
            finally:
                self.rows("PRAGMA temp_store = memory")

    def truncate_wal(self, wait_s: float | None = None) -> bool:
        """Checkpoint and truncate the write-ahead log. Return False if a reader prevents that."""
        wait_s = _BUSY_TIMEOUT_S if wait_s is None else wait_s
        # Retry in a loop: the busy time-out waits for readers, but not for another process's
        # checkpoint.
        deadline = time.monotonic() + wait_s
        while self._is_checkpoint_blocked(wait_s):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True

    def _is_checkpoint_blocked(self, wait_s: float) -> bool:
        with self.lock, self._translated_errors():
            self._connection.set_busy_timeout(int(wait_s * 1000))
            try:
                return bool(self.value("PRAGMA wal_checkpoint(TRUNCATE)"))
            finally:
                self._connection.set_busy_timeout(_BUSY_TIMEOUT_S * 1000)

    def after_commit(self, action: Callable[[], None]) -> None:
        self._after_commit.append(action)

    @property
    def sequence(self) -> int:
        """The change counter, which grows with every change that any process makes."""
        return self.value("SELECT value FROM meta WHERE name = 'sequence'")

    def next_version(self, count: int = 1) -> int:
        """Reserve `count` new version numbers, and return the last of them."""
        self.rows("UPDATE meta SET value = value + ? WHERE name = 'sequence'", [count])
        version = self.sequence
        self._is_maintenance_due |= version % _MAINTENANCE_INTERVAL < count
        return version

    def close(self) -> None:
        with self.lock:
            self._connection.close()
