"""A persistent queue of background jobs. Add a job in the transaction that makes it necessary."""

from collections.abc import Iterable
from typing import NamedTuple

from robomem.store.database import Database

MAX_ATTEMPTS = 3


class Job(NamedTuple):
    serial: int
    kind: str
    record_id: str
    attempts: int


class JobQueue:
    def __init__(self, database: Database):
        self._database = database

    def add(self, kind: str, record_id: str) -> None:
        """Queue a job. If the same job is already running, it will run once more."""
        self._database.rows(
            "INSERT OR REPLACE INTO jobs (kind, record_id) VALUES (?, ?)", (kind, record_id)
        )

    def due(self, kind: str, limit: int, *, newest_first: bool = False) -> list[Job]:
        """Return pending jobs of a kind: fewest failed attempts first, then oldest or newest."""
        rows = self._database.rows(
            "SELECT serial, kind, record_id, attempts FROM jobs WHERE kind = ? AND attempts < ?"
            f" ORDER BY attempts, serial {'DESC' if newest_first else ''} LIMIT ?",
            (kind, MAX_ATTEMPTS, limit),
        )
        return [Job(*row) for row in rows]

    def count(self, kind: str) -> int:
        """Return how many jobs of this kind are pending."""
        sql = "SELECT count(*) FROM jobs WHERE kind = ? AND attempts < ?"
        return self._database.value(sql, (kind, MAX_ATTEMPTS))

    def finish(self, jobs: Iterable[Job]) -> None:
        self._each("DELETE FROM jobs WHERE serial = ?", jobs)

    def fail(self, jobs: Iterable[Job]) -> None:
        self._each("UPDATE jobs SET attempts = attempts + 1 WHERE serial = ?", jobs)

    def retry_failed(self) -> None:
        self._database.rows("UPDATE jobs SET attempts = 0 WHERE attempts > 0")

    def _each(self, sql: str, jobs: Iterable[Job]) -> None:
        with self._database.transaction():
            for job in jobs:
                self._database.rows(sql, [job.serial])
