"""Runs the live pipeline in one process, on devices and streams in place of ROS topics."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.ingestion.recorder import Recorder
from robomem.app.live.queues import KeepLatestQueue, OverflowQueue
from robomem.app.memory import Memory
from robomem.perception.hearing.pipeline import HearingPipeline
from robomem.perception.vision.pipeline import VisionPipeline
from robomem.records.errors import BadInput
from robomem.records.percepts import Percept
from robomem.records.sensor_data import Frame, Sound
from robomem.sources.capture import Capture
from robomem.sources.capture_addresses import CaptureAddress
from robomem.sources.options import SourceOptions

log = logging.getLogger(__name__)

_POLL_S = 0.1
_TICK_S = 0.5
#: If no sound has come for this long, the utterance in progress is closed.
_QUIET_S = 2.5


class LiveSession:
    """Has a thread for each input, and one each for vision, hearing and storing, as the nodes do.

    Vision takes the newest frame. Sound and percepts wait in queues, so none is lost.
    """

    def __init__(self, memory: Memory, captures: Sequence[Capture]) -> None:
        self._memory, self.captures = memory, captures
        self._frames: KeepLatestQueue[Frame] = KeepLatestQueue(lambda _: True, 0, max_items=1)
        self._sounds: OverflowQueue[Sound] = OverflowQueue(in_memory=3000)
        #: Each percept comes with the wall time at which it was made.
        self._percepts: OverflowQueue[tuple[Percept, int]] = OverflowQueue(in_memory=500)
        self._stopping = threading.Event()
        self._readers: list[threading.Thread] = []
        self._perceivers: list[threading.Thread] = []
        self._failure: Exception | None = None
        self._withheld = 0

    @classmethod
    @contextmanager
    def running(
        cls, memory: Memory, addresses: Sequence[CaptureAddress], options: SourceOptions
    ) -> Iterator["LiveSession"]:
        """Record until the block ends, and then store what is still in the queues."""
        with ExitStack() as stack:
            recorder = stack.enter_context(memory.live.recorder("robomem live"))
            session = cls(memory, _open_all(addresses, options, stack))
            session._start(recorder, stack)
            yield session
        session.check()

    @property
    def has_ended(self) -> bool:
        """Whether every input has come to its end, and has been perceived."""
        return not _any_alive(self._readers + self._perceivers)

    def check(self) -> None:
        """Raise the error that stopped one of the threads, if there was one."""
        if self._failure:
            raise self._failure

    def warnings(self) -> list[str]:
        """Return what has been left out so far."""
        counts = {
            **{f"damaged packets of {each.name}": each.damaged_packets for each in self.captures},
            "sounds and percepts that found no room": self._sounds.dropped + self._percepts.dropped,
            "percepts from a private place, a pause or an erased time": self._withheld,
        }
        lines = [f"left out {count} {what}" for what, count in counts.items() if count]
        return lines + [line for each in self.captures for line in each.sound.channel_warnings()]

    def _start(self, recorder: Recorder, stack: ExitStack) -> None:
        storing: list[threading.Thread] = []
        stack.callback(self._stop, storing)
        # The inputs are read while the models load, as a device's own buffer would overflow.
        self._readers = [self._spawn(partial(self._read, each)) for each in self.captures]
        pipelines = PipelineFactory(self._memory.settings, self._memory.models)
        kinds = {kind for capture in self.captures for kind in capture.kinds}
        if "video" in kinds:
            self._perceivers.append(self._spawn(partial(self._see, pipelines.vision())))
        if "audio" in kinds:
            self._perceivers.append(self._spawn(partial(self._hear, pipelines.hearing())))
        recorder.is_idle = lambda: not self._percepts
        storing.append(self._spawn(partial(self._store, recorder)))

    def _stop(self, storing: list[threading.Thread]) -> None:
        self._stopping.set()
        for thread in self._readers + self._perceivers + storing:
            thread.join()

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except Exception as error:
                self._failure = self._failure or error
                self._stopping.set()

        thread = threading.Thread(target=run, name="robomem live", daemon=True)
        thread.start()
        return thread

    def _read(self, capture: Capture) -> None:
        for signal in capture.signals(self._stopping):
            if isinstance(signal, Frame):
                self._frames.put(signal)
            else:
                self._sounds.put(signal)
        if not self._stopping.is_set():
            log.info("%s has ended", capture.name)

    def _see(self, pipeline: VisionPipeline) -> None:
        budget = self._memory.live.cpu_budget
        while (frame := self._frames.take(_POLL_S)) or _any_alive(self._readers):
            if frame and (view := pipeline.see(frame, budget.pace())):
                self._put([view])

    def _hear(self, pipeline: HearingPipeline) -> None:
        heard_at = time.monotonic()
        while _any_alive(self._readers) or self._sounds:
            if sound := self._sounds.take(_POLL_S):
                self._put(pipeline.hear(sound))
                if not self._sounds:
                    pipeline.anticipate()
                heard_at = time.monotonic()
            elif time.monotonic() > heard_at + _QUIET_S:
                self._put(pipeline.flush())
        self._put(pipeline.flush())

    def _put(self, percepts: Sequence[Percept]) -> None:
        for percept in percepts:
            self._percepts.put((percept, time.time_ns()))

    def _store(self, recorder: Recorder) -> None:
        while not (self._stopping.is_set() and self.has_ended) or self._percepts:
            if item := self._percepts.take(_TICK_S):
                recorder.add(*item)
                self._withheld = recorder.withheld
            elif not self._sounds:
                recorder.tick(time.time_ns())


def _any_alive(threads: Sequence[threading.Thread]) -> bool:
    return any(thread.is_alive() for thread in threads)


def _open_all(
    addresses: Sequence[CaptureAddress], options: SourceOptions, stack: ExitStack
) -> list[Capture]:
    captures, failures = [], []
    for address in addresses:
        try:
            captures.append(stack.enter_context(closing(Capture(address, options))))
        except BadInput as error:
            if not address.is_optional:
                raise
            failures.append(str(error))
    if not captures:
        raise BadInput("; ".join(failures) or "there is nothing to watch or listen to")
    for failure in failures:
        log.warning("%s; going on without it", failure)
    return captures
