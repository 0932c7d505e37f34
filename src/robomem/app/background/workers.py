"""Threads that work beside a recording: jobs, captions and the Neo4j sync."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from robomem.app.ingestion.spools import empty_spools
from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.records.erasures import Erasure, is_person
from robomem.records.errors import BadInput, GraphUnavailable, RobomemError, StoreFailure
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.fleet.receiver import Receiver
    from robomem.graph.connection import Connection
    from robomem.graph.sync import GraphSync

log = logging.getLogger(__name__)

#: How long Neo4j may take over one batch before work starts, or ends, without it.
START_PATIENCE_S, END_PATIENCE_S = 3.0, 30.0
_IDLE_S = 0.5
_LONGEST_BACKOFF_S = 30.0


class Worker:
    """Calls `step` until stopped. `step` returns whether it found work."""

    def __init__(self, name: str, step: Callable[[], object], *, busy_share: float = 1.0):
        self._name = name
        self._step = step
        self._busy_share = busy_share
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"robomem {name}", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                worked = self._step()
            except Exception as error:
                if not (failures or self._stopping.is_set()):
                    is_bug = not isinstance(error, RobomemError)
                    log.warning("%s waits: %s", self._name, error, exc_info=is_bug)
                failures += 1
                pause_s = min(_LONGEST_BACKOFF_S, _IDLE_S * 2 ** min(failures, 10))
            else:
                if failures:
                    log.info("%s works again", self._name)
                failures = 0
                rest_s = (time.monotonic() - started) * (1 / self._busy_share - 1)
                pause_s = rest_s if worked else _IDLE_S
            self._stopping.wait(pause_s)

    def ask_to_stop(self) -> None:
        self._stopping.set()

    def stop(self) -> None:
        """Waits for the step under way, as ending a thread inside a network crashes Python."""
        self.ask_to_stop()
        self._thread.join()


def _address(settings: Settings) -> tuple[str, str, str | None, str | None]:
    if not settings.neo4j_uri:
        raise BadInput("NEO4J_URI is not set, so there is no Neo4j to write to or read from")
    return (
        settings.neo4j_uri,
        settings.neo4j_username,
        settings.neo4j_password,
        settings.neo4j_database,
    )


def connection_for(settings: Settings) -> "Connection":
    from robomem.graph.connection import Connection

    return Connection(*_address(settings))


def receiver_for(store: Store, settings: Settings) -> "Receiver":
    from robomem.fleet.identity_matching import IdentityMatcher
    from robomem.fleet.receiver import Receiver
    from robomem.memory.galleries import Galleries
    from robomem.models.thresholds import THRESHOLDS, thresholds_for

    def clear_spools(erasure: Erasure) -> None:
        if erasure.until or (erasure.reason == "user" and any(map(is_person, erasure.erased))):
            empty_spools(store, erasure.since, erasure.until or erasure.time)

    identities = IdentityMatcher(store, Galleries(store, thresholds_for), THRESHOLDS)
    models = Models(settings, store)
    return Receiver(store, identities, clear_spools, lambda: models.get("masked_lm"))


def graph_sync(store: Store, settings: Settings) -> "GraphSync":
    address = _address(settings)
    from robomem.graph.sync import GraphSync

    return GraphSync(store, *address, receiver_for(store, settings) if settings.fleet else None)


@contextmanager
def syncing(memory: "Memory") -> Iterator[None]:
    """Exchange changes with Neo4j before, during and after some work. No outage stops the work."""
    with closing(graph_sync(memory.store, memory.settings)) as sync:
        with suppress(GraphUnavailable, StoreFailure):  # the worker will say why
            sync.catch_up(START_PATIENCE_S)
        # A pause after each flush lets quick changes to one record travel as one.
        worker = Worker("Neo4j sync", lambda: sync.flush() and False)
        try:
            yield
        finally:
            worker.ask_to_stop()  # it may hang on a frozen server, and it runs no model
            try:
                sync.flush(END_PATIENCE_S)
            except (GraphUnavailable, StoreFailure) as error:
                waiting = len(memory.store.outbox)
                log.warning("%d changes wait for `robomem sync`: %s", waiting, error)
