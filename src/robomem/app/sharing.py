"""The part of `Memory` that deals with Neo4j, and through it with the other robots."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from robomem.app.background import workers
from robomem.app.feedback import Feedback
from robomem.memory import job_kinds
from robomem.recall import profiles
from robomem.recall.fleet_view import FleetView
from robomem.records.errors import GraphUnavailable, StoreFailure
from robomem.records.sharing import SyncSummary
from robomem.store.peers import known_peers, knows_other_robots

if TYPE_CHECKING:
    from robomem.app.time_arguments import When
    from robomem.graph.connection import Connection
    from robomem.graph.feed import Feed
    from robomem.records.answers import EntitySummary
    from robomem.records.reports import ForgetSummary, SpanSummary
    from robomem.store.reader import StoreReader

log = logging.getLogger(__name__)

#: `sync` has nothing else to do, so it waits as long as the server would let a batch run.
_SYNC_PATIENCE_S = 120.0
#: What other robots' facts and links leave to be done here.
_AFTER_RECEIVING = (job_kinds.TEXT_INDEX, job_kinds.RECONSIDER)


class Sharing(Feedback):
    """These work while another process ingests."""

    _was_cut_off = False

    def sync(self, *, everything: bool = False) -> SyncSummary:
        """Take the other robots' changes from Neo4j. Send those that wait, or `everything`."""
        with closing(workers.graph_sync(self.store, self.settings)) as sync:
            if everything:
                self.store.outbox.mark_all()
            sent = sync.flush(_SYNC_PATIENCE_S)
            if known_peers(self.store) and self.jobs.run_all(_AFTER_RECEIVING):
                sent += sync.flush(_SYNC_PATIENCE_S)
            self.store.finish_purge()
            return SyncSummary(synced=sent, received=sync.received)

    def forget(
        self,
        name_or_id: str,
        *,
        dry_run: bool = False,
        also: Collection[str] = (),
        keep: Collection[str] = (),
        plan_id: str | None = None,
    ) -> ForgetSummary:
        """Erase a person or an object for good: here, in Neo4j and on the other robots."""
        with self._erasing(dry_run):
            return super().forget(
                name_or_id, dry_run=dry_run, also=also, keep=keep, plan_id=plan_id
            )

    def forget_between(
        self, since: When = None, until: When = None, *, dry_run: bool = False
    ) -> SpanSummary:
        """Erase a span of time for good: here, in Neo4j and on the other robots."""
        with self._erasing(dry_run):
            return super().forget_between(since, until, dry_run=dry_run)

    def local_entities(self) -> list[EntitySummary]:
        """As `entities`, from what this robot holds. It never waits for Neo4j."""
        snapshot = self._local()
        return profiles.summaries(
            snapshot, [entity.id for entity in snapshot.entity_index.entities()]
        )

    @contextmanager
    def _erasing(self, dry_run: bool) -> Iterator[None]:
        if not self.settings.neo4j_uri:
            yield
            return
        with closing(workers.graph_sync(self.store, self.settings)) as sync:
            with suppress(GraphUnavailable):  # another robot may know them under another id
                sync.catch_up(workers.START_PATIENCE_S)
            yield
            if dry_run:
                return
            try:
                sync.flush(workers.END_PATIENCE_S)
            except GraphUnavailable as error:
                log.warning("erased here, but not in Neo4j until the next sync: %s", error)

    @cached_property
    def _fleet(self) -> tuple[Connection, Feed]:
        from robomem.graph.feed import Feed

        feed = Feed(self.store, workers.receiver_for(self.store, self.settings))
        return workers.connection_for(self.settings), feed

    def _leave_fleet(self) -> None:
        if fleet := vars(self).get("_fleet"):  # only if it was ever joined
            fleet[0].close()

    def _source(self, most_waited_s: float = math.inf) -> StoreReader:
        store, settings = self.store, self.settings
        if not settings.fleet:
            return store
        if not settings.neo4j_uri:
            return FleetView(store, None) if knows_other_robots(store) else store
        from robomem.graph.history import RemoteHistory

        connection, feed = self._fleet
        history = RemoteHistory(connection, min(settings.fleet_deadline_s, most_waited_s))
        try:
            history.join(store, feed)
        except (GraphUnavailable, StoreFailure) as error:  # a full disk cannot take their names
            if not self._was_cut_off:
                log.warning("answering from this robot's memory alone: %s", error)
            self._was_cut_off = True
            return FleetView(store, None)
        self._was_cut_off = False
        return FleetView(store, history) if history.peers else store
