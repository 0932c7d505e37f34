"""One SQLite connection, shared between threads, with transactions and the change sequence."""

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
_LONGEST_KEPT_LOG_BYTES = 2**23
_FULL_BYTES = 2**16
_CACHE_KIB = 32 * 1024
_CHANGES_A_MILESTONE = 1024
#: A database up to this size is rewritten by way of RAM, and a larger one by way of a file.
MOST_COPIED_IN_RAM_BYTES = 2**26


class StoreBusy(StoreFailure):
    """Another writer had the memory for longer than one could wait."""


class DiskFull(StoreFailure):
    """The disk is full, or so nearly full that the memory has stopped recording."""


def is_disk_full(folder: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free < _FULL_BYTES
    return False


class Database:
    def __init__(self, path: Path, migrations: Sequence[schema.Migration] = schema.MIGRATIONS):
        self._path = path
        #: Guards the connection and every cache that is filled from it.
        self.lock = threading.RLock()
        #: Caches that saw an earlier count may hold rows that were never committed.
        self.rollbacks = 0
        #: Called at the end of a transaction, about once in `_CHANGES_A_MILESTONE` changes.
        self.at_milestone: Callable[[], object] = lambda: None
        self._passed_milestone = False
        self._after_commit: list[Callable[[], None]] = []
        with self._explained():
            if not path.exists():
                with suppress(OSError):  # SQLite says why; its other files take this one's mode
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
        # Closing would fold a log that a crash left into a file that is not ours to touch.
        log = Path(f"{self._path}-wal")
        with suppress(OSError):
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log.stat().st_size > 0)
        version = schema.check_format(self._connection, migrations)
        self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, False)
        self._enter_wal_mode()
        # Even reading needs the log's files, which could not be made anew on a full disk.
        keep = ctypes.c_int(1)
        self._connection.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, ctypes.addressof(keep))
        self._connection.pragma("journal_size_limit", _LONGEST_KEPT_LOG_BYTES)
        # Robots lose power, and what is erased must leave the file.
        self._connection.pragma("synchronous", "full")
        self._connection.pragma("secure_delete", "on")
        self._connection.pragma("cache_size", -_CACHE_KIB)
        # Or most statements would first copy the pages that they change to a temporary file.
        self._connection.pragma("temp_store", "memory")
        if version < len(migrations):
            with self.transaction():
                schema.migrate(self._connection, migrations)

    def _enter_wal_mode(self) -> None:
        # SQLite ignores the busy time-out here, and nodes that start together race for it.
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
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError:
            if Path(f"{self._path}-shm").exists():  # SQLite has had it open before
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
                with self._explained():  # only now, as it costs as much as a small query
                    raise

    def each(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        """Run a statement for each row of parameters. Call it in a transaction."""
        self._connection.executemany(sql, list(parameters))

    def words_in(self, text: str) -> list[str]:
        """As the keyword index splits it: in lower case, without accents, and not yet stemmed."""
        with self.lock, self._explained():
            words = self._tokenizer(
                text.encode(errors="replace"),
                apsw.FTS5_TOKENIZE_DOCUMENT,
                None,
                include_offsets=False,
                include_colocated=False,
            )
        return cast(list[str], words)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, wait_s: float | None = None) -> Iterator[None]:
        """All or nothing. An inner one joins the outer. `wait_s` cuts the wait for a writer."""
        wait_s = _BUSY_TIMEOUT_S if wait_s is None else wait_s
        with self.lock, self._explained():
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
                if self._passed_milestone and wait_s:  # not in a hasty one
                    self._passed_milestone = False
                    self.at_milestone()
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
    def hasty_transaction(self) -> Iterator[None]:
        """Raises `StoreBusy` at once if anyone is writing. A power cut may undo it, whole."""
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
        """Whether this thread is in a transaction. It waits for any other thread's to end."""
        with self.lock:
            return self.is_writing

    def size_bytes(self) -> int:
        """The size of the file once all changes so far are in it."""
        return self.value("PRAGMA page_count") * self.value("PRAGMA page_size")

    def unwritten_bytes(self) -> int:
        """What the file will grow by when the log is folded into it."""
        return max(0, self.size_bytes() - self._path.stat().st_size)

    @contextmanager
    def short_log(self) -> Iterator[None]:
        """Fold the log into the file after each transaction, so that it takes the least room."""
        pages = self.value("PRAGMA wal_autocheckpoint")
        self.rows("PRAGMA wal_autocheckpoint = 1")
        try:
            yield
        finally:
            self.rows(f"PRAGMA wal_autocheckpoint = {pages}")

    def vacuum(self) -> None:
        with self.lock:
            if self.size_bytes() > MOST_COPIED_IN_RAM_BYTES:
                self.rows("PRAGMA temp_store = file")  # it makes a whole copy
            try:
                self.rows("VACUUM")
            finally:
                self.rows("PRAGMA temp_store = memory")

    def empty_log(self, wait_s: float | None = None) -> bool:
        """Fold the write-ahead log into the file. False if a reader holds on to it."""
        wait_s = _BUSY_TIMEOUT_S if wait_s is None else wait_s
        # The busy time-out covers readers, but not another process's checkpoint.
        deadline = time.monotonic() + wait_s
        while self._is_checkpoint_blocked(wait_s):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True

    def _is_checkpoint_blocked(self, wait_s: float) -> bool:
        with self.lock, self._explained():
            self._connection.set_busy_timeout(int(wait_s * 1000))
            try:
                return bool(self.value("PRAGMA wal_checkpoint(TRUNCATE)"))
            finally:
                self._connection.set_busy_timeout(_BUSY_TIMEOUT_S * 1000)

    def after_commit(self, action: Callable[[], None]) -> None:
        self._after_commit.append(action)

    @property
    def sequence(self) -> int:
        """Grows with every change, whichever process makes it."""
        return self.value("SELECT value FROM meta WHERE name = 'sequence'")

    def next_version(self, count: int = 1) -> int:
        """The last of `count` new versions."""
        self.rows("UPDATE meta SET value = value + ? WHERE name = 'sequence'", [count])
        version = self.sequence
        self._passed_milestone |= version % _CHANGES_A_MILESTONE < count
        return version

    def close(self) -> None:
        with self.lock:
            self._connection.close()
