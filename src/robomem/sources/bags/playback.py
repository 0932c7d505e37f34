"""Decodes a bag's messages into frames, sound and poses, in time order."""

import heapq
import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from robomem.records.camera_geometry import CameraGeometry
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
#: A pose that is stamped further than this after its log time is on another clock.
_POSE_LEAD_NS = NS_PER_S // 5
#: The start of a bag is read ahead for at most this long, to tell clock offsets from delays.
_LOOK_AHEAD_NS, _LOOK_AHEAD_RATE_HZ = 15 * NS_PER_S, 4.0


class Playback:
    """One pass over a bag. Its signals are stamped on the clock of the bag recorder."""

    def __init__(self, bag: BagReader, topics: Topics, options: SourceOptions) -> None:
        self._bag, self._topics, self._options = bag, topics, options
        self._transforms = TransformBuffer(options.frames)
        self.audio = AudioDecoder(options.audio)
        self._assemblers = {
            camera.image: FrameAssembler(self._transforms, camera.name, options.camera)
            for camera in topics.cameras
        }
        self._samplers = {image: Sampler(options.frame_rate_hz) for image in self._assemblers}
        self._pose_sampler = Sampler(_POSE_RATE_HZ)
        self._waiting: deque[RawMessage] = deque()
        self._errors: Counter[tuple[str, str]] = Counter()
        self._preamble: list[RawMessage] = []
        self._last_pose_ns: int | None = None
        self._sound_shift_ns = 0

    def prime(self, messages: Iterable[RawMessage]) -> None:
        """Read camera calibrations and audio formats first, since they may be logged after the
        data.
        """
        self._preamble = list(messages)
        for raw in self._preamble:
            self._process(raw)
        self._errors.clear()

    def signals(self) -> Iterator[Signal]:
        self._learn_clocks()
        heap: list[tuple[int, int, Signal]] = []
        arrival = itertools.count()
        last_ns = -(2**63)
        for now_ns, made in self._batches():
            for signal in made:
                heapq.heappush(heap, (signal.stamp_ns, next(arrival), signal))
            delay_ns = _REORDER_NS + self.audio.stream.held_ns
            while heap and (now_ns is None or heap[0][0] < now_ns - delay_ns):
                signal = heapq.heappop(heap)[2]
                last_ns = max(last_ns, signal.stamp_ns)
                yield replace(signal, stamp_ns=last_ns)

    def problems(self) -> list[str]:
        skipped = [
            f"skipped {count} of the messages on {topic}: {fault}"
            for (topic, fault), count in self._errors.items()
        ]
        for topic, assembler in self._assemblers.items():
            skipped += [f"{topic}: {line}" for line in assembler.warnings()]
            skipped += [
                f"{count} of the frames on {topic} give no positions: {reason}"
                for reason, count in assembler.problems.items()
            ]
        return skipped

    def geometry(self) -> list[CameraGeometry]:
        return [assembler.geometry() for assembler in self._assemblers.values()]

    def _learn_clocks(self) -> None:
        """Play the start of the bag once, so that its first frames are on the right clock too."""
        cameras = [camera for camera in self._topics.cameras if camera.depth and camera.info]
        if not (cameras and (self._topics.transforms or self._topics.odometry)):
            return
        rate_hz = min(self._options.frame_rate_hz, _LOOK_AHEAD_RATE_HZ)
        topics = replace(self._topics, cameras=cameras, audio=None)
        trial = Playback(self._bag, topics, replace(self._options, frame_rate_hz=rate_hz))
        trial.prime(self._preamble)
        first_ns = None
        for now_ns, _ in trial._batches():
            first_ns = first_ns or now_ns
            is_over = now_ns is None or now_ns - (first_ns or 0) > _LOOK_AHEAD_NS
            if is_over or all(each.clocks.is_settled for each in trial._assemblers.values()):
                break
        for topic, assembler in trial._assemblers.items():
            self._assemblers[topic].clocks.learn_from(assembler.clocks)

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
        yield None, self._shifted(self.audio.flush(), self._sound_shift_ns)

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
        topics = self._topics
        if topic in self._assemblers:
            frame = self._assemblers[topic].assemble(message, logged_ns)
            return self._shifted([frame], _shift_ns(frame.stamp_ns, logged_ns))
        if topic == topics.audio:
            return self._on_audio(message, logged_ns)
        if topic in topics.localiser:
            self._transforms.add_covariance(message, logged_ns, topic)
        if topic in topics.transforms or topic == topics.odometry:
            return self._on_pose(topic, message, logged_ns)
        if topic == topics.audio_info:
            self.audio.set_info(message)
        for camera in topics.cameras:
            assembler = self._assemblers[camera.image]
            if topic == camera.info:
                assembler.set_info(message, camera.image)
            if topic == camera.depth_info:
                assembler.set_depth_info(message, camera.depth or "")
            if topic == camera.depth:
                assembler.add_depth(message, logged_ns)
        return []

    def _on_audio(self, message: Message, logged_ns: int) -> list[Signal]:
        sounds = self.audio.decode(message, logged_ns)
        # Sound of several channels comes out late, as they are compared first.
        logged_ns -= self.audio.stream.held_ns
        # The clock offset changes only when it must, because each change breaks the audio stream.
        if sounds and _shift_ns(sounds[-1].end_ns + self._sound_shift_ns, logged_ns):
            self._sound_shift_ns = _shift_ns(sounds[-1].end_ns, logged_ns)
        return self._shifted(sounds, self._sound_shift_ns)

    def _on_pose(self, topic: str, message: Message, logged_ns: int) -> list[Signal]:
        if topic == self._topics.odometry:
            self._transforms.add_odometry(message, logged_ns)
        else:
            self._transforms.add(message, logged_ns, static="static" in topic)
        newest_ns = self._transforms.robot_stamp_ns()
        if newest_ns is None or newest_ns == self._last_pose_ns:
            return []
        self._last_pose_ns = newest_ns
        pose = self._transforms.robot_pose() if self._pose_sampler.takes(logged_ns) else None
        is_ahead = newest_ns - logged_ns > _POSE_LEAD_NS
        shift_ns = logged_ns - newest_ns if is_ahead else _shift_ns(newest_ns, logged_ns)
        return self._shifted([pose], shift_ns) if pose else []

    @staticmethod
    def _shifted(signals: Iterable[Signal], shift_ns: int) -> list[Signal]:
        return [replace(signal, stamp_ns=signal.stamp_ns + shift_ns) for signal in signals]


def _shift_ns(header_ns: int, logged_ns: int) -> int:
    """Return the offset that puts a header's stamp on the recorder's clock."""
    return 0 if abs(logged_ns - header_ns) <= _CLOCK_TOLERANCE_NS else logged_ns - header_ns
