"""Wraps the Neo4j driver with short time-outs and readable error messages."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

import neo4j
from neo4j import exceptions

from robomem.records.errors import BadInput, GraphUnavailable

T = TypeVar("T")

_CONNECT_TIMEOUT_S = 3.0
#: While this many timed-out requests are still running, a new request fails at once.
_MAX_HUNG_REQUESTS = 8
_URI = re.compile(r"(bolt|neo4j)(\+s|\+ssc)?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?(\?.*)?")


class Parameters(dict[str, Any]):
    """Query parameters whose `repr` shows only their names.

    The driver formats every query's parameters for its log, even when logging is off. For vectors
    that takes far longer than sending them, and people's words do not belong in a log.
    """

    def __repr__(self) -> str:
        return f"<{', '.join(self)}>"


class Connection:
    """A connection to Neo4j, which is opened on first use."""

    def __init__(
        self, uri: str, username: str | None, password: str | None, database: str | None
    ) -> None:
        self._uri, self._database = _checked(uri), database or None
        self._abandoned: list[threading.Thread] = []
        driver_log = logging.getLogger("neo4j")
        if driver_log.level == logging.NOTSET:  # The driver logs every failure that it also raises.
            driver_log.setLevel(logging.CRITICAL)
        try:
            self._driver = neo4j.GraphDatabase.driver(
                self._uri,
                auth=(username or "neo4j", password) if password else None,
                connection_timeout=_CONNECT_TIMEOUT_S,
                connection_acquisition_timeout=2 * _CONNECT_TIMEOUT_S,
                # Test pooled connections before each use, as an outage leaves them dead.
                liveness_check_timeout=0,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
            )
        except (exceptions.DriverError, ValueError) as error:
            raise BadInput(f"NEO4J_URI is not valid: {error}") from error

    @contextmanager
    def session(self, *, may_lag: bool = False) -> Iterator[neo4j.Session]:
        """Open a session in which any driver or server error is raised as `GraphUnavailable`.

        With `may_lag`, the session is read-only, and any member of a cluster may serve it.
        """
        mode = neo4j.READ_ACCESS if may_lag else neo4j.WRITE_ACCESS
        try:
            with self._driver.session(database=self._database, default_access_mode=mode) as session:
                yield session
        except (exceptions.Neo4jError, exceptions.DriverError, OSError) as error:
            raise GraphUnavailable(f"Neo4j at {self._uri} {self._cause(error)}") from error

    def wait_for(self, work: Callable[[], T], seconds_left: Callable[[], float]) -> T:
        """Run `work` in a thread, and raise `GraphUnavailable` if `seconds_left()` reaches 0 first.

        The driver has no time-out for a server that freezes during a query. The abandoned thread is
        left to finish by itself.
        """
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        self._abandoned = [thread for thread in self._abandoned if thread.is_alive()]
        if len(self._abandoned) < _MAX_HUNG_REQUESTS:
            thread = threading.Thread(target=run, name="robomem Neo4j request", daemon=True)
            thread.start()
            while not outcome.done() and (left_s := seconds_left()) > 0:
                thread.join(left_s)
            if outcome.done():
                return outcome.result()
            self._abandoned.append(thread)
        raise GraphUnavailable(f"Neo4j at {self._uri} does not answer in time")

    def close(self) -> None:
        self._driver.close()

    def _cause(self, error: Exception) -> str:
        code = error.code or "" if isinstance(error, exceptions.Neo4jError) else ""
        detail = getattr(error, "message", None) if code else None
        detail = " ".join((detail or str(error)).split())[:300]
        if code.endswith(("Unauthorized", "AuthenticationRateLimit")):
            return "refuses the user or password: check NEO4J_USERNAME and NEO4J_PASSWORD"
        if code.endswith("CredentialsExpired"):
            return "wants its first password changed before it is used"
        if code.endswith("DatabaseNotFound"):
            return f"has no database {self._database!r}"
        if code.endswith("SyntaxError"):
            return f"does not understand the query; it must be version 5.26 or later ({detail})"
        if code:
            return f"refuses the change: {detail}"
        if "looks like HTTP" in detail:
            return "speaks HTTP: give the Bolt port, which is usually 7687"
        return f"cannot be reached: {detail}"


def _checked(uri: str) -> str:
    if "@" in uri:
        raise BadInput(
            "NEO4J_URI must hold no user or password: use NEO4J_USERNAME and NEO4J_PASSWORD"
        )
    full = uri.strip() if "://" in uri else f"bolt://{uri.strip()}"
    if not _URI.fullmatch(full):
        raise BadInput(f"NEO4J_URI {uri!r} is not an address like bolt://localhost:7687")
    return full
