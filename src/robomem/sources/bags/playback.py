"""Decodes a bag's messages into frames, sound and poses, in time order."""

import heapq
import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from robomem.records.sensor_data import Signal
from robomem.records.times import NS_PER_S
from robomem.sources.bags.reader import BagReader, RawMessage
from robomem.sources.bags.topics import Topics
from robomem.sources.media_source import Sampler
from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.audio import AudioDecoder
from robomem.sources.messages.fields import MalformedMessage, Message
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.options import SourceOptions

#: How long an image is held back, so that its depth image and transforms can arrive.
_IMAGE_DELAY_NS = NS_PER_S // 2
#: A header stamp further than this from the log time is on another clock, such as a simulator's.
_CLOCK_TOLERANCE_NS = NS_PER_S
#: Signals are out of order by at most the image delay plus the clock tolerance.
_REORDER_NS = _IMAGE_DELAY_NS + _CLOCK_TOLERANCE_NS
_POSE_RATE_HZ = 1.0
_MAX_ERROR_KINDS = 16


class Playback:
    """One pass over a bag. Its signals are stamped on the clock of the bag recorder."""

    def __init__(self, bag: BagReader, topics: Topics, options: SourceOptions) -> None:
        self._bag, self._topics = bag, topics
        self._transforms = TransformBuffer(options.frames)
        self._audio = AudioDecoder(options.audio)
        self._assemblers = {
            camera.image: FrameAssembler(self._transforms, camera.name) for camera in topics.cameras
        }
        self._samplers = {image: Sampler(options.frame_rate_hz) for image in self._assemblers}
        self._pose_sampler = Sampler(_POSE_RATE_HZ)
        self._waiting: deque[RawMessage] = deque()
        self._errors: Counter[tuple[str, str]] = Counter()
        #: The robot's clock minus the recorder's. It is used to stamp messages that have no header.
        self._skew_ns = 0
        self._last_pose_ns: int | None = None
        self._sound_shift_ns = 0

    def prime(self, messages: Iterable[RawMessage]) -> None:
        """Read camera calibrations and audio formats first, since they may be logged after the
        data.
        """
        for raw in messages:
            self._process(raw)
        self._errors.clear()

    def signals(self) -> Iterator[Signal]:
        heap: list[tuple[int, int, Signal]] = []
        arrival = itertools.count()
        last_ns = -(2**63)
        for now_ns, made in self._batches():
            for signal in made:
                heapq.heappush(heap, (signal.stamp_ns, next(arrival), signal))
            while heap and (now_ns is None or heap[0][0] < now_ns - _REORDER_NS):
                signal = heapq.heappop(heap)[2]
                last_ns = max(last_ns, signal.stamp_ns)
                yield replace(signal, stamp_ns=last_ns)

    def problems(self) -> list[str]:
        skipped = [
            f"skipped {count} of the messages on {topic}: {fault}"
            for (topic, fault), count in self._errors.items()
        ]
        return skipped + [
            f"{count} of the frames on {topic} have no depth: {fault}"
            for topic, assembler in self._assemblers.items()
            for fault, count in assembler.problems.items()
        ]

    def _batches(self) -> Iterator[tuple[int | None, list[Signal]]]:
        """Yield each log time with the signals decoded up to it.

        The last batch has the time None.
        """
        for raw in self._bag.messages(self._topics.all):
            while self._waiting and self._waiting[0].logged_ns + _IMAGE_DELAY_NS < raw.logged_ns:
                image = self._waiting.popleft()
                yield image.logged_ns, self._process(image)
            if raw.topic not in self._samplers:
                made = self._process(raw)
                yield self._waiting[0].logged_ns if self._waiting else raw.logged_ns, made
            elif self._samplers[raw.topic].takes(raw.logged_ns):
                self._waiting.append(raw)
        for image in self._waiting:
            yield image.logged_ns, self._process(image)
        yield None, self._shifted(self._audio.flush(), self._sound_shift_ns)

    def _process(self, raw: RawMessage) -> list[Signal]:
        try:
            return self._route(raw.topic, self._bag.decode(raw), raw.logged_ns)
        except MalformedMessage as error:
            key = raw.topic, str(error)
            if key not in self._errors and len(self._errors) >= _MAX_ERROR_KINDS:
                key = raw.topic, "other faults"
            self._errors[key] += 1
            return []

    def _route(self, topic: str, message: Message, logged_ns: int) -> list[Signal]:
        topics, received_ns = self._topics, logged_ns + self._skew_ns
        if topic in self._assemblers:
            frame = self._assemblers[topic].assemble(message, received_ns)
            return self._shifted([frame], _shift_ns(frame.stamp_ns, logged_ns))
        if topic == topics.audio:
            return self._on_audio(message, logged_ns)
        if topic in topics.transforms or topic == topics.odometry:
            return self._on_pose(topic, message, logged_ns)
        if topic == topics.audio_info:
            self._audio.set_info(message)
        for camera in topics.cameras:
            assembler = self._assemblers[camera.image]
            if topic == camera.info:
                assembler.set_info(message, camera.image)
            if topic == camera.depth_info:
                assembler.set_depth_info(message, camera.depth or "")
            if topic == camera.depth:
                assembler.add_depth(message, received_ns)
        return []

    def _on_audio(self, message: Message, logged_ns: int) -> list[Signal]:
        sounds = self._audio.decode(message, logged_ns)
        # The clock offset changes only when it must, because each change breaks the audio stream.
        if sounds and _shift_ns(sounds[-1].end_ns + self._sound_shift_ns, logged_ns):
            self._sound_shift_ns = _shift_ns(sounds[-1].end_ns, logged_ns)
        return self._shifted(sounds, self._sound_shift_ns)

    def _on_pose(self, topic: str, message: Message, logged_ns: int) -> list[Signal]:
        if topic == self._topics.odometry:
            self._transforms.add_odometry(message, logged_ns + self._skew_ns)
        else:
            self._transforms.add(message, logged_ns + self._skew_ns, static="static" in topic)
        newest_ns = self._transforms.robot_stamp_ns()
        if newest_ns is None or newest_ns == self._last_pose_ns:
            return []
        self._last_pose_ns = newest_ns
        self._skew_ns = -_shift_ns(newest_ns, logged_ns)
        pose = self._transforms.robot_pose() if self._pose_sampler.takes(logged_ns) else None
        return self._shifted([pose], -self._skew_ns) if pose else []

    @staticmethod
    def _shifted(signals: Iterable[Signal], shift_ns: int) -> list[Signal]:
        return [replace(signal, stamp_ns=signal.stamp_ns + shift_ns) for signal in signals]


def _shift_ns(header_ns: int, logged_ns: int) -> int:
    """Return the offset that puts a header's stamp on the recorder's clock."""
    return 0 if abs(logged_ns - header_ns) <= _CLOCK_TOLERANCE_NS else logged_ns - header_ns
