"""Stores percepts, after the privacy filter and the disk guard have let them through."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from robomem.app.write_path import WritePath
from robomem.memory.episodes.segmenter import close_episode
from robomem.memory.localisation.held_percepts import Arrival, HeldPercepts, without_doubted_poses
from robomem.memory.localisation.late_placement import place_late
from robomem.memory.percept_writer import PerceptWriter
from robomem.privacy.privacy_filter import PrivacyFilter
from robomem.records.episodes import Episode
from robomem.records.percepts import Percept, ViewPercept
from robomem.records.sensor_data import RobotPose
from robomem.records.times import from_ns, now, to_ns
from robomem.store.current_time import follow_node_time
from robomem.store.privacy_rules import paused_since
from robomem.store.store import Store

_RECENT_EPISODES = 50


class Recorder:
    """Stores one stream's percepts. The caller must hold the ingest lock and use one thread."""

    def __init__(self, write_path: WritePath, stream: str, *, is_live: bool = True):
        # The text model is loaded now, so that it never loads inside a transaction.
        write_path.indexer.prepare()
        self._write_path = write_path
        self._stream = stream
        self._galleries = write_path.galleries
        if write_path.settings.enrolled_only:
            self._galleries = write_path.galleries.restricted_to_enrolled()
        self.privacy_filter = PrivacyFilter(write_path.store, self._galleries, is_live=is_live)
        self._writer: PerceptWriter | None = None
        self._held = HeldPercepts(is_live=is_live)
        self._invalidations = (0, 0)
        #: How many percepts the privacy rules kept out.
        self.withheld = 0
        #: Upkeep waits while this returns false. The owner of the percept queue sets it.
        self.is_idle: Callable[[], bool] = lambda: True

    def require_room(self) -> None:
        """Raise `DiskFull` if no percept may be stored.

        `add` checks too, but no room can be freed inside a transaction. Call this before opening
        one.
        """
        if paused_since(self._write_path.store) is None:
            self._write_path.disk_guard.require_room()

    def add(self, item: Percept | RobotPose, made_ns: int | None = None) -> None:
        """Store a percept or pose. If it was queued, `made_ns` is its wall time of creation."""
        # Poses are taken even on a full disk, since they show when the robot is in a private place.
        if not isinstance(item, RobotPose):
            self.require_room()
        # Percepts wait while the robot's pose is in doubt. Privacy is checked as they leave.
        recovery, arrivals = self._held.add(Arrival(item, made_ns or to_ns(now())))
        if recovery:
            with self._writing() as writer:
                writer.settle(None)
                place_late(self._write_path.store, self._write_path.indexer, recovery)
            self._writer = None  # Its objects' positions are out of date.
        self._store(arrivals)

    def tick(self, now_ns: int) -> None:
        """Close the sightings and episodes that have timed out, even if no percept arrives."""
        self._write_path.store.disk.fill_reserve()
        self._store(self._held.release(now_ns))
        with self._writing() as writer:
            writer.settle(from_ns(now_ns))
            follow_node_time(self._write_path.store, from_ns(now_ns))

    def finish(self) -> None:
        self._store(self._held.release())
        with self._writing() as writer:
            writer.settle(None)

    def _store(self, arrivals: list[Arrival]) -> None:
        for item, made_ns in arrivals:
            with self._writing() as writer:
                admitted = self.privacy_filter.admit(item, made_ns, writer.place_at)
                if admitted is None or admitted.follows_pause:
                    writer.interrupt()
                if admitted is None:
                    self.withheld += not isinstance(item, RobotPose)
                elif isinstance(admitted.item, ViewPercept):
                    view = without_doubted_poses(admitted.item)
                    writer.write(view, with_frame=admitted.with_frame)
                elif not (isinstance(item, RobotPose) and item.is_poor):
                    writer.write(admitted.item)

    @contextmanager
    def _writing(self) -> Iterator[PerceptWriter]:
        write_path, store = self._write_path, self._write_path.store
        with store.transaction():
            # Replace the writer after an erasure or a rollback, since its caches may name records
            # that are gone.
            invalidations = len(store.tombstones), store.rollbacks
            if self._writer is None or invalidations != self._invalidations:
                self._invalidations = invalidations
                _close_abandoned_episodes(store)
                self._writer = PerceptWriter(
                    store,
                    write_path.indexer,
                    self._galleries,
                    self._stream,
                    write_path.settings.robot_name,
                    scan_keyframes=write_path.settings.open_vocabulary,
                )
            yield self._writer


def _close_abandoned_episodes(store: Store) -> None:
    latest = store.select(Episode, newest_first=True, limit=_RECENT_EPISODES)
    # The last changed episodes are checked too, since the clock may have jumped back.
    for episode in latest + store.last_changed(Episode, _RECENT_EPISODES):
        if episode.open and episode.origin == store.robot:
            close_episode(store, episode)
