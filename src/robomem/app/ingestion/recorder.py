"""The one writer of a memory, from taking its lock to leaving everything written."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from robomem.app.background.cpu_budget import BackgroundTask
from robomem.app.background.idle_tasks import IdleTasks
from robomem.app.background.jobs import QUICK_KINDS
from robomem.app.background.workers import Worker, syncing
from robomem.memory import job_kinds
from robomem.memory.episodes.builder import close_episode
from robomem.memory.percept_writer import PerceptWriter
from robomem.privacy.privacy_filter import PrivacyFilter
from robomem.records.episodes import Episode
from robomem.records.percepts import Percept
from robomem.records.signals import RobotPose
from robomem.records.times import from_ns
from robomem.store.ingest_lock import ingest_lock
from robomem.store.present import follow_node_time
from robomem.store.privacy_rules import paused_since
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.memory import Memory

_RECENT_EPISODES = 50
#: Of the time, since it holds the store's lock.
_UPKEEP_SHARE = 0.1


class Recorder:
    """Takes one stream's percepts. Call it from one thread."""

    def __init__(self, memory: "Memory", stream: str, *, is_live: bool = True):
        memory.indexer.prepare()  # so that no model loads while the store is locked
        self._memory = memory
        self._stream = stream
        self._galleries = memory.galleries
        if memory.settings.enrolled_only:
            self._galleries = memory.galleries.of_the_enrolled()
        self.privacy_filter = PrivacyFilter(memory.store, self._galleries, is_live=is_live)
        self._writer: PerceptWriter | None = None
        self._upsets = (0, 0)
        #: How many percepts the privacy rules kept out.
        self.withheld = 0
        #: Upkeep waits while this is false. Whoever has a queue of percepts sets it.
        self.is_idle: Callable[[], bool] = lambda: True

    def require_room(self) -> None:
        """Raise `DiskFull` if no percept may be stored.

        `add` asks too, but cannot make room inside a transaction, so call this before opening one.
        """
        if paused_since(self._memory.store) is None:
            self._memory.disk_guard.require_room()

    def add(self, item: Percept | RobotPose, made_ns: int | None = None) -> None:
        """`made_ns` is when it was perceived, on the wall clock, if it has waited since."""
        if not isinstance(item, RobotPose):  # Poses tell when the robot is in a private place.
            self.require_room()
        with self._writing() as writer:
            if admitted := self.privacy_filter.admit(item, made_ns, writer.place_at):
                if admitted.follows_pause:
                    writer.interrupt()
                writer.write(admitted.item, with_frame=admitted.with_frame)
            else:
                writer.interrupt()
                self.withheld += not isinstance(item, RobotPose)

    def tick(self, now_ns: int) -> None:
        """Lets sightings and episodes end while no percept arrives."""
        self._memory.store.disk.fill_reserve()
        with self._writing() as writer:
            writer.settle(from_ns(now_ns))
            follow_node_time(self._memory.store, from_ns(now_ns))

    def finish(self) -> None:
        with self._writing() as writer:
            writer.settle(None)

    @contextmanager
    def _writing(self) -> Iterator[PerceptWriter]:
        memory, store = self._memory, self._memory.store
        with store.transaction():
            # What the writer holds in memory may name records that were erased or rolled back.
            upsets = len(store.tombstones), store.rollbacks
            if self._writer is None or upsets != self._upsets:
                self._upsets = upsets
                _close_abandoned_episodes(store)
                self._writer = PerceptWriter(
                    store, memory.indexer, self._galleries, self._stream, memory.settings.robot_name
                )
            yield self._writer


def _close_abandoned_episodes(store: Store) -> None:
    latest = store.select(Episode, newest_first=True, limit=_RECENT_EPISODES)
    for episode in latest + store.last_changed(Episode, _RECENT_EPISODES):  # a clock may go back
        if episode.open and episode.origin == store.robot:
            close_episode(store, episode)


@contextmanager
def holding(memory: "Memory", holder: str) -> Iterator[None]:
    """Hold the ingest lock, and keep Neo4j up to date meanwhile if there is one."""
    with ingest_lock(memory.store.folder, holder), ExitStack() as stack:
        memory.store.finish_purge()
        memory.store.jobs.retry_failed()
        if memory.settings.neo4j_uri:
            stack.enter_context(syncing(memory))
        stack.callback(memory.store.disk.fill_reserve)
        yield


@contextmanager
def live_recorder(memory: "Memory", holder: str) -> Iterator[Recorder]:
    settings, jobs, run = memory.settings, memory.jobs, memory.cpu_budget.run
    with holding(memory, holder):
        recorder = Recorder(memory, f"live {memory.store.robot}")
        idling = IdleTasks(memory, lambda: recorder.is_idle())

        def learn() -> object:
            if not (done := jobs.run_some(QUICK_KINDS)):
                jobs.warm_up()
            return done

        caption = partial(jobs.run_some, [job_kinds.CAPTION])
        captioning = BackgroundTask.ENDPOINT_CAPTION if settings.llm_url else BackgroundTask.CAPTION
        workers = [
            Worker(
                "upkeep",
                partial(run, BackgroundTask.LEARNING, idling.step),
                busy_share=_UPKEEP_SHARE,
            ),
            Worker("learning", partial(run, BackgroundTask.LEARNING, learn)),
            Worker("captioning", partial(run, captioning, caption)),
        ]
        try:
            yield recorder
        finally:
            for worker in workers:
                worker.ask_to_stop()
            try:
                recorder.finish()
            finally:
                for worker in workers:
                    worker.stop()
