"""Exchanges changes with Neo4j, and reads what other robots have stored there."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from robomem.app.background.workers import Worker
from robomem.app.graph_wiring import connection_for, graph_sync, receiver_for
from robomem.app.write_path import WritePath
from robomem.memory import job_kinds
from robomem.recall.fleet_view import FleetView
from robomem.records.errors import GraphUnavailable, StoreFailure
from robomem.records.sharing import SyncSummary
from robomem.store.peers import known_peers, knows_other_robots

if TYPE_CHECKING:
    from robomem.graph.connection import Connection
    from robomem.graph.feed import Feed
    from robomem.store.reader import StoreReader

log = logging.getLogger(__name__)

#: How long to wait for Neo4j to take one batch, before and after an ingest or erasure. After that,
#: the work goes on without Neo4j.
START_TIMEOUT_S, END_TIMEOUT_S = 3.0, 30.0
#: `sync` has nothing else to do, so it waits as long as the server would let a batch run.
_SYNC_TIMEOUT_S = 120.0
#: While recording, objects and rooms are compared with other robots' this often, or less often if
#: that would take more than the share of the time.
_MATCH_INTERVAL_S, _MAX_MATCH_SHARE = 60.0, 0.02
#: Records from other robots queue these jobs, to be indexed and compared with local facts.
_JOBS_AFTER_RECEIVING = (job_kinds.TEXT_INDEX, job_kinds.RECONSIDER)


class FleetLink:
    """One robot's link to Neo4j.

    Without a `neo4j_uri` setting, `sync` raises an error and the other methods work locally.
    """

    def __init__(self, write_path: WritePath):
        self._write_path = write_path
        self._store = write_path.store
        self._settings = write_path.settings
        self._was_cut_off = False
        self._next_match_s = time.monotonic() + _MATCH_INTERVAL_S

    def sync(self, *, everything: bool = False) -> SyncSummary:
        store = self._store
        with closing(graph_sync(store, self._settings)) as sync:
            if everything:
                store.outbox.mark_all()
            sent = sync.flush(_SYNC_TIMEOUT_S)
            merged = self._merge_on_shared_maps(_SYNC_TIMEOUT_S)
            if known_peers(store) and self._write_path.jobs.run_all(_JOBS_AFTER_RECEIVING) + merged:
                sent += sync.flush(_SYNC_TIMEOUT_S)
            store.finish_purge()
            return SyncSummary(synced=sent, received=sync.received)

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """Sync with Neo4j before, during and after the block. An outage does not stop the block."""
        if not self._settings.neo4j_uri:
            yield
            return
        with closing(graph_sync(self._store, self._settings)) as sync:
            # A failure is ignored here, since the worker below retries and logs the cause.
            with suppress(GraphUnavailable, StoreFailure):
                sync.catch_up(START_TIMEOUT_S)

            # The step returns nothing, so that the worker pauses after each flush and changes made
            # in quick succession share one batch.
            def step() -> None:
                sync.flush()
                if time.monotonic() >= self._next_match_s:
                    self._merge_on_shared_maps(END_TIMEOUT_S)

            worker = Worker("Neo4j sync", step)
            try:
                yield
            finally:
                # The thread is not joined, since it may hang on a frozen server.
                worker.ask_to_stop()
                try:
                    sync.flush(END_TIMEOUT_S)
                    if self._merge_on_shared_maps(END_TIMEOUT_S):
                        sync.flush(END_TIMEOUT_S)
                except (GraphUnavailable, StoreFailure) as error:
                    waiting = len(self._store.outbox)
                    log.warning("%d changes wait for `robomem sync`: %s", waiting, error)

    @contextmanager
    def syncing_erasure(self, dry_run: bool) -> Iterator[None]:
        """Fetch the fleet's changes before an erasure, and send the erasure to Neo4j after it."""
        if not self._settings.neo4j_uri:
            yield
            return
        with closing(graph_sync(self._store, self._settings)) as sync:
            # Fetch first, since another robot may know the erased person under another id.
            with suppress(GraphUnavailable):
                sync.catch_up(START_TIMEOUT_S)
            yield
            if dry_run:
                return
            try:
                sync.flush(END_TIMEOUT_S)
            except GraphUnavailable as error:
                log.warning("erased here, but not in Neo4j until the next sync: %s", error)

    def reader(self, max_wait_s: float = math.inf) -> StoreReader:
        """Return what a question reads: the local store, plus other robots' records in a fleet."""
        store, settings = self._store, self._settings
        if not settings.fleet:
            return store
        if not settings.neo4j_uri:
            return FleetView(store, None) if knows_other_robots(store) else store
        from robomem.graph.remote_history import RemoteHistory

        connection, feed = self._connection_and_feed
        history = RemoteHistory(connection, min(settings.fleet_deadline_s, max_wait_s))
        try:
            # Joining stores the other robots' names locally, so it also fails on a full disk.
            history.join(store, feed)
        except (GraphUnavailable, StoreFailure) as error:
            if not self._was_cut_off:
                log.warning("answering from this robot's memory alone: %s", error)
            self._was_cut_off = True
            return FleetView(store, None)
        self._was_cut_off = False
        return FleetView(store, history) if history.peers else store

    def _merge_on_shared_maps(self, timeout_s: float) -> int:
        store, began_s = self._store, time.monotonic()
        try:
            if not (self._settings.fleet and knows_other_robots(store)):
                return 0
            from robomem.fleet.map_matching import merge_on_shared_maps
            from robomem.graph.remote_history import RemoteHistory

            connection, feed = self._connection_and_feed
            history = RemoteHistory(connection, timeout_s)
            history.join(store, feed)
            return merge_on_shared_maps(store, FleetView(store, history))
        finally:
            rest_s = (time.monotonic() - began_s) / _MAX_MATCH_SHARE
            self._next_match_s = time.monotonic() + max(rest_s, _MATCH_INTERVAL_S)

    def close(self) -> None:
        # Use `vars`, since reading the property would create the connection.
        if "_connection_and_feed" in vars(self):
            self._connection_and_feed[0].close()

    @cached_property
    def _connection_and_feed(self) -> tuple[Connection, Feed]:
        from robomem.graph.feed import Feed

        feed = Feed(self._store, receiver_for(self._store, self._settings))
        return connection_for(self._settings), feed
