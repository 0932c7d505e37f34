"""The `MediaSource` for a ROS bag."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.records.grid import Grid
from robomem.records.sensor_data import Signal
from robomem.records.times import NS_PER_S
from robomem.sources.bags.parts import BagFiles
from robomem.sources.bags.playback import Playback
from robomem.sources.bags.reader import BagReader, DamagedPart, RawMessage
from robomem.sources.bags.report import camera_use, file_uses, file_warnings, frame_uses, topic_uses
from robomem.sources.bags.splits import inherited_messages
from robomem.sources.bags.topics import MAX_STATIC_MESSAGES, choose_topics, describe, static_topics
from robomem.sources.files import digest_of, display_name
from robomem.sources.limits import MAX_RECORDING_S
from robomem.sources.media_source import check_duration, plausible_start
from robomem.sources.messages.audio import unpack_audio
from robomem.sources.messages.audio_formats import guess_pcm, is_mp3
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.messages.occupancy import read_grid
from robomem.sources.options import SourceOptions

_AUDIO_PROBE_BYTES = 2**19
#: Over a shorter span than this, jitter in the log times makes the audio byte rate unreliable.
_MIN_RATE_SPAN_S = 1.0


class Bag:
    """One recording: a bag's folder, or its files in order."""

    def __init__(self, paths: Sequence[Path], options: SourceOptions) -> None:
        self._given, self._files = options, BagFiles.find(paths)
        self._path = self._files.path
        self.name = display_name(self._path)
        #: The messages that are taken from the parts before this bag, by file.
        self._inherited: dict[Path, list[RawMessage]] | None = None
        while True:
            try:
                self._survey()
                break
            except DamagedPart as error:
                self._recover(error)
        self.own_start_ns = plausible_start(self._first_ns)
        self.digest = digest_of(file for part in self._files.parts for file in part.files)

    @cached_property
    def part_digests(self) -> list[str]:
        parts = self._files.parts
        return [digest_of(part.files) for part in parts] if len(parts) > 1 else [self.digest]

    def only(self, numbers: Sequence[int]) -> "Bag":
        """Return a bag of just these parts, as `part_digests` counts them."""
        return Bag([self._files.parts[number].path for number in numbers], self._given)

    def signals(self, start_ns: int) -> Iterator[Signal]:
        with self._reader() as bag:
            playback = self._playback(bag)
            for signal in playback.signals():
                yield replace(signal, stamp_ns=start_ns + max(0, signal.stamp_ns - self._first_ns))
            cameras = playback.geometry()
            uses = [*frame_uses(bag, self._topics, cameras), *map(camera_use, cameras)]
        uses += playback.audio.stream.channel_uses()
        problems = playback.problems() + playback.audio.stream.channel_warnings()
        self.inputs += [use for use in uses if use not in self.inputs]
        self.warnings += [line for line in problems if line not in self.warnings]

    def grid(self) -> Grid | None:
        """Return the bag's last map. One that is unusable is left out with a warning."""
        if (topic := self._topics.map) is None:
            return None
        frames = self._options.frames
        try:
            with self._reader() as bag:
                for raw in deque(bag.messages([topic], video=False), maxlen=1):
                    grid = read_grid(bag.decode(raw), frames.map_id, frames.map)
                    if not grid.free.any():
                        raise BadInput("it has no free cell")
                    return grid
        except BadInput as error:
            self.warnings.append(f"left out the map on {topic}: {error}")
        return None

    def _reader(self) -> BagReader:
        inherited = [raw for messages in (self._inherited or {}).values() for raw in messages]
        return BagReader(self._files, inherited)

    def _survey(self) -> None:
        """Choose the topics, and find the recording's span."""
        self._options = self._given
        if self._inherited is None:
            with self._reader() as bag:
                is_complete = bool(static_topics(bag))
            self._inherited = {} if is_complete else dict(inherited_messages(self._files.parts[0]))
        with self._reader() as bag:
            try:
                self._topics = choose_topics(bag, self._options)
            except DamagedPart:
                raise
            except BadInput as error:
                raise BadInput(f"{self._path}: {error}") from error
            self.warnings = file_warnings(self._files) + self._topics.warnings
            self._first_ns, last_ns = self._scan(bag)
            self._infer_audio_format(bag)
            # Start at the first signal's header stamp, which can be slightly before its log time.
            self._first_ns = min(self._first_ns, self._first_signal(bag).stamp_ns)
            inherited = {path: messages for path, messages in self._inherited.items() if messages}
            self.inputs = [*file_uses(self._files, inherited), *topic_uses(bag, self._topics)]
        self.duration_s = (last_ns - self._first_ns) / NS_PER_S

    def _recover(self, damage: DamagedPart) -> None:
        try:
            if damage.part.recovered:
                raise damage
            damage.part.recover()
        except BadInput as error:
            self._files.leave_out(damage.part, error)

    def _playback(self, bag: BagReader) -> Playback:
        playback = Playback(bag, self._topics, self._options)
        playback.prime(self._preamble)
        return playback

    def _scan(self, bag: BagReader) -> tuple[int, int]:
        """Read every message that will be used, so that damage is found before ingesting starts.

        Return the first and last log times.
        """
        topics = self._topics
        once = {topics.audio_info, *(t for c in topics.cameras for t in (c.info, c.depth_info))}
        self._preamble = list(islice(bag.messages(static_topics(bag)), MAX_STATIC_MESSAGES))
        first_ns = last_ns = None
        for raw in bag.messages(topics.all, video=False):
            if raw.topic in once:
                once.remove(raw.topic)
                self._preamble.append(raw)
            if first_ns is None:
                first_ns = raw.logged_ns
                self._check_length_by_index(bag, first_ns)
            last_ns = raw.logged_ns
            check_duration(self._path, (last_ns - first_ns) / NS_PER_S)
        return first_ns or 0, last_ns or 0

    def _check_length_by_index(self, bag: BagReader, first_ns: int) -> None:
        """Refuse an overlong bag without reading it through. Unused topics do not count."""
        limit_ns = first_ns + MAX_RECORDING_S * NS_PER_S
        later = bag.messages(self._topics.all, limit_ns + 1, video=False)
        if bag.end_ns > limit_ns and next(later, None):
            check_duration(self._path, (bag.end_ns - first_ns) / NS_PER_S)

    def _infer_audio_format(self, bag: BagReader) -> None:
        """Infer the format of an audio topic that states none.

        If that fails, leave the topic out.
        """
        topic, given = self._topics.audio, self._options.audio
        if not topic or self._topics.audio_info or given.sample_rate_hz or given.encoding == "mp3":
            return
        probe, total_bytes, times_ns = b"", 0, [0, 0]
        for raw in bag.messages([topic]):
            try:
                data, own_format = unpack_audio(bag.decode(raw))
            except MalformedMessage:
                continue
            if own_format:
                return
            # Do not count the first chunk's bytes: they were captured before the timed span.
            if not probe:
                times_ns[0], total_bytes = raw.logged_ns, -len(data)
            times_ns[1], total_bytes = raw.logged_ns, total_bytes + len(data)
            if len(probe) < _AUDIO_PROBE_BYTES:
                probe += data
        span_s = (times_ns[1] - times_ns[0]) / NS_PER_S
        if is_mp3(probe):
            self._options = replace(self._options, audio=replace(given, encoding="mp3"))
            return
        timed = span_s >= _MIN_RATE_SPAN_S and total_bytes > 0
        guess = guess_pcm(probe, total_bytes / span_s, given) if timed else None
        fix = "give the audio's sample rate, channels and encoding"
        if guess:
            self._options = replace(self._options, audio=guess)
            self.warnings.append(
                f"{topic} states no format; by its byte rate it is read as {guess.encoding},"
                f" {guess.sample_rate_hz} Hz, {guess.channels} channel(s). If that is wrong, {fix}"
            )
        else:
            self._topics.audio = None
            self._topics.passed_over[topic] = "its format is unknown"
            self.warnings.append(f"{topic} states no format and fits no common one: {fix}")

    def _first_signal(self, bag: BagReader) -> Signal:
        playback = self._playback(bag)
        for signal in playback.signals():
            return signal
        reasons = playback.problems() + self.warnings[::-1]
        cause = reasons[0] if reasons else "has no camera images, audio or robot poses"
        raise BadInput(f"{self._path}: {cause}; it holds {describe(bag)}")
