"""Video and sound files, through PyAV."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timezone
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from robomem.records.errors import BadInput
from robomem.records.reports import InputUse
from robomem.records.sensor_data import Frame, Signal, Sound
from robomem.records.times import NS_PER_S, to_ns
from robomem.sources.av_frames import upright_rgb
from robomem.sources.files import digest_of, display_name, reading
from robomem.sources.limits import MAX_PIXELS
from robomem.sources.media_source import Sampler, check_duration, plausible_start
from robomem.sources.options import SourceOptions
from robomem.sources.resampling import SoundStream, check_channel, frame_samples
from robomem.sources.times import parse_time
from robomem.sources.truncation import is_truncated, mp3_states_length

#: The FFmpeg formats that are allowed. Playlists are left out, because they open other files.
FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,dv,eac3,flac,flv,gif,h264,hevc,ivf,jpeg_pipe,m4v,"
    "matroska,mjpeg,mov,mp3,mpeg,mpegts,mpegvideo,mxf,nistsphere,nut,ogg,rm,w64,wav,wv,yuv4mpegpipe"
)
#: These formats store no duration. FFmpeg guesses one from the bit rate or the last time stamp.
_GUESSED_LENGTH = {
    *("aac", "ac3", "amr", "dts", "eac3", "h264", "hevc", "jpeg_pipe", "m4v", "mjpeg"),
    *("mpeg", "mpegts", "mpegvideo"),
}
_UNSUPPORTED = "is not a video, sound file, photo, ROS bag or observation log of a known format"
#: Time stamps that jump back this far mean that recordings were joined or that the clock wrapped.
_RESET_NS = NS_PER_S // 2
_SOUND_TOLERANCE_NS = NS_PER_S // 10
_PACKETS_TO_TRY = 500
#: Before version 19, PyAV needs this option to accept tags that are not UTF-8. Later versions do
#: not have the option.
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)

Stream = Any  # a video or an audio stream


class MediaFile:
    """The `MediaSource` for a video or audio file. It reads the main stream of each kind."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        self._path, self._options = path, options
        self.name = display_name(path)
        self.warnings: list[str] = []
        if is_truncated(path):
            raise BadInput(f"{path}: the file is truncated, or its recording was never finished")
        with self._open() as container:
            self.own_start_ns = _creation_ns(container)
            streams = main_streams(path, container)
            self._indexes = {stream.type: stream.index for stream in streams}
            check_duration(path, _stated_duration_s(path, container))
            spans = _scan(path, container, streams)
            kinds = [stream.type for stream in container.streams]
        main = dict(self._indexes)
        self._check_decodes()
        self.inputs = [self._use_of(index, kind, main) for index, kind in enumerate(kinds)]
        self._origin_ns = min(spans[kind][0] for kind in self._indexes)
        self.duration_s = (max(spans[k][1] for k in self._indexes) - self._origin_ns) / NS_PER_S
        check_duration(path, self.duration_s)
        self.digest = digest_of([path])

    def signals(self, start_ns: int) -> Iterator[Signal]:
        # Each stream has its own reader, so that a badly interleaved file needs no buffering.
        shift_ns = start_ns - self._origin_ns
        readers: list[Iterator[Frame | Sound]] = [
            (self._frames if kind == "video" else self._sounds)(shift_ns) for kind in self._indexes
        ]
        return heapq.merge(*readers, key=lambda signal: signal.stamp_ns)

    def _use_of(self, index: int, kind: str, main: dict[str, int]) -> InputUse:
        if used := self._indexes.get(kind) == index:
            note = kind
        elif main.get(kind) == index:
            note = f"its {kind} cannot be decoded"
        elif kind in main:
            note = f"stream {main[kind]} is the main {kind}"
        else:
            note = "cover art" if kind == "video" else f"{kind} streams are not read"
        return InputUse(kind="stream", name=str(index), used=used, note=note)

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        # FFmpeg gets an open file and may use no protocol, so a name like "http:x" fetches nothing.
        settings = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
        with reading(self._path), self._path.open("rb") as file:
            try:
                container = av.open(file, "r", container_options=settings, **LENIENT_TAGS)
            except (av.FFmpegError, OSError) as error:
                raise BadInput(f"{self._path}: {_UNSUPPORTED}") from error
            with container:
                try:
                    yield container
                except av.FFmpegError as error:
                    raise BadInput(f"{self._path}: is damaged: {error.strerror}") from error

    def _check_decodes(self) -> None:
        """Drop the streams that do not decode, with a warning. Raise `BadInput` if none is left."""
        failed = []
        for kind in list(self._indexes):
            first = next(self._decoded(kind, _PACKETS_TO_TRY), None)
            if first is None:
                failed.append(kind)
                del self._indexes[kind]
            elif kind == "audio":
                try:
                    check_channel(frame_samples(first[1]), self._options.audio.channel)
                except BadInput as error:
                    raise BadInput(f"{self._path}: {error}") from error
        if failed:
            fault = f"its {' and '.join(failed)} is empty, damaged or of an unsupported codec"
            if not self._indexes:
                raise BadInput(f"{self._path}: {fault}")
            self.warnings.append(f"{fault}, and is left out")

    def _decoded(self, kind: str, max_packets: int | None = None) -> Iterator[tuple[int, Any]]:
        """Yield each frame of one stream with its time in ns, which never decreases."""
        with self._open() as container:
            stream: Stream = container.streams[self._indexes[kind]]
            if stream.codec_context is None:
                return
            stream.codec_context.thread_count = 2
            clock, damaged = _StreamClock(stream), 0
            for count, packet in enumerate(container.demux(stream)):
                if count == max_packets:
                    return
                try:
                    frames: list[Any] = packet.decode()
                except av.FFmpegError:
                    damaged += 1
                    continue
                for frame in frames:
                    duration_s = frame.samples / frame.sample_rate if kind == "audio" else None
                    yield clock.time_ns(frame.pts, duration_s), frame
        if damaged and max_packets is None:
            self.warnings.append(f"skipped {damaged} damaged {kind} packets")

    def _frames(self, shift_ns: int) -> Iterator[Frame]:
        sampler = Sampler(self._options.frame_rate_hz)
        with self._open() as container:
            stream: Stream = container.streams[self._indexes["video"]]
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
        for time_ns, frame in self._decoded("video"):
            if sampler.takes(time_ns):
                rgb = upright_rgb(frame, pixel_aspect, self._options.camera.roll_deg)
                yield Frame(max(time_ns, self._origin_ns) + shift_ns, rgb)

    def _sounds(self, shift_ns: int) -> Iterator[Sound]:
        stream = SoundStream(_SOUND_TOLERANCE_NS, self._options.audio.channel)
        for time_ns, frame in self._decoded("audio"):
            stamp_ns = max(time_ns, self._origin_ns) + shift_ns
            yield from stream.push(frame_samples(frame), frame.sample_rate, stamp_ns)
        yield from stream.flush()
        self.inputs = [each for each in self.inputs if each.kind != "channel"]
        self.inputs += stream.channel_uses()
        self.warnings += [line for line in stream.channel_warnings() if line not in self.warnings]


class _StreamClock:
    """Turns a stream's presentation time stamps into monotonic times, filling gaps and undoing
    resets.
    """

    def __init__(self, stream: Stream) -> None:
        self._tick_s = stream.time_base
        self._frame_s = 1 / (stream.guessed_rate or 25) if stream.type == "video" else 0
        self._offset_ns = 0
        self._last_ns: int | None = None
        self.end_ns = 0

    def time_ns(self, ticks: int | None, duration_s: float | None) -> int:
        time_ns = self.end_ns
        if ticks is not None:
            time_ns = int(ticks * self._tick_s * NS_PER_S) + self._offset_ns
        if self._last_ns is not None:
            if time_ns < self._last_ns - _RESET_NS:
                self._offset_ns += self.end_ns - time_ns
                time_ns = self.end_ns
            time_ns = max(time_ns, self._last_ns)
        self._last_ns = time_ns
        self.end_ns = time_ns + int((duration_s or self._frame_s) * NS_PER_S)
        return time_ns


def main_streams(path: Path | str, container: InputContainer) -> list[Stream]:
    """Return the main video and audio streams: the default, else the largest, else the first."""

    def pixels(stream: Stream) -> int:
        codec = stream.codec_context
        return codec.width * codec.height if codec and stream.type == "video" else 0

    def rank(stream: Stream) -> tuple[bool, bool, int]:
        usable = stream.codec_context is not None
        return usable, bool(stream.disposition & Disposition.default), pixels(stream)

    videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    streams = [max(kind, key=rank) for kind in (videos, list(container.streams.audio)) if kind]
    if not streams:
        raise BadInput(f"{path}: holds neither video nor sound")
    if any(pixels(stream) > MAX_PIXELS for stream in streams):
        raise BadInput(f"{path}: its frames have more than {MAX_PIXELS:,} pixels")
    return streams


def _stated_duration_s(path: Path, container: InputContainer) -> float:
    """Return the length in the file's header, or 0 if it has none."""
    name = container.format.name
    if name in _GUESSED_LENGTH or (name == "mp3" and not mp3_states_length(path)):
        return 0.0
    length = container.duration or 0
    # These formats measure their duration from zero, not from the first frame.
    if name.startswith(("matroska", "flv", "nut", "asf")):
        length -= max(0, container.start_time or 0)
    return length / av.time_base


def _scan(
    path: Path, container: InputContainer, streams: list[Stream]
) -> dict[str, tuple[int, int]]:
    """Return each stream's start and end in ns, from one pass over the packets without decoding."""
    clocks = {stream.type: _StreamClock(stream) for stream in streams}
    spans: dict[str, tuple[int, int]] = {}
    for packet in container.demux(streams):
        stream: Stream = packet.stream
        if not packet.size:
            continue
        # Prefer decoding time stamps (DTS), which always increase, unlike presentation ones.
        clock, duration_s = clocks[stream.type], float((packet.duration or 0) * stream.time_base)
        time_ns = clock.time_ns(packet.pts if packet.dts is None else packet.dts, duration_s)
        delay = 0 if packet.pts is None or packet.dts is None else packet.pts - packet.dts
        delay_ns = int(delay * stream.time_base * NS_PER_S)
        first_ns, end_ns = spans.get(stream.type) or (time_ns + delay_ns,) * 2
        spans[stream.type] = first_ns, max(end_ns, clock.end_ns + delay_ns)
    for stream in streams:
        first_ns, end_ns = spans.get(stream.type, (0, 0))
        declared_ns = int((stream.duration or 0) * stream.time_base * NS_PER_S)
        # FLAC stores no byte count, so truncation is found from its exact sample count.
        if container.format.name == "flac" and end_ns - first_ns < declared_ns - NS_PER_S // 100:
            raise BadInput(f"{path}: the file is truncated")
        # Prefer the stream's stated start, since its first packet may be only a lead-in.
        if stream.start_time is not None:
            first_ns = int(stream.start_time * stream.time_base * NS_PER_S)
        spans[stream.type] = first_ns, end_ns
    return spans


def _creation_ns(container: InputContainer) -> int | None:
    tags = {key.lower(): value for key, value in container.metadata.items()}
    # An iPhone writes the recording time to its own tag, and the export time to `creation_time`.
    written = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
    try:
        return plausible_start(to_ns(parse_time(written, timezone.utc)))
    except BadInput:
        return None
