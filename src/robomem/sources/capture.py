"""Live frames and sound from a webcam, a microphone or a network stream, through PyAV."""

import errno
import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from robomem.records.errors import BadInput
from robomem.records.sensor_data import Frame, Sound
from robomem.records.times import NS_PER_S
from robomem.sources.av_frames import upright_rgb
from robomem.sources.capture_addresses import CaptureAddress
from robomem.sources.media_file import LENIENT_TAGS, Stream, main_streams
from robomem.sources.media_source import Sampler
from robomem.sources.options import SourceOptions
from robomem.sources.resampling import SoundStream, frame_samples

log = logging.getLogger(__name__)

#: How long opening, and then each read, may take.
_TIMEOUTS_S = (10.0, 5.0)
_RETRY_S = 2.0
_SOUND_TOLERANCE_NS = 3 * NS_PER_S // 10
#: These formats have no time stamps. FFmpeg makes some up, at a rate that may be wrong.
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
#: A stream whose time stamps stray beyond this from the wall clock has jumped, or stalled.
_MAX_AHEAD_NS, _MAX_BEHIND_NS = 3 * NS_PER_S, 15 * NS_PER_S


class Capture:
    """One opened device or stream. Its signals are stamped on the wall clock."""

    def __init__(self, address: CaptureAddress, options: SourceOptions) -> None:
        self.name, self._address, self._options = address.name, address, options
        self.sound = SoundStream(_SOUND_TOLERANCE_NS, options.audio.channel)
        self.damaged_packets = 0
        self._open()
        #: "video", "audio" or both.
        self.kinds = [stream.type for stream in self._streams]

    def close(self) -> None:
        self._container.close()

    def signals(self, stopping: threading.Event) -> Iterator[Frame | Sound]:
        """Yield signals until the stream ends or `stopping` is set. Reopen it if it breaks."""
        while not stopping.is_set():
            try:
                yield from self._read(stopping)
                break
            except av.FFmpegError as error:
                # This is how FFmpeg reports the orderly close of an HTTP reply of no stated length.
                if error.errno == errno.EIO and self._address.location.startswith("http"):
                    break
                log.warning("%s is lost: %s; trying again", self.name, _cause(error))
            yield from self.sound.flush()
            self._reopen(stopping)
        yield from self.sound.flush()

    def _open(self) -> None:
        address, began_ns = self._address, time.monotonic_ns()
        try:
            container = av.open(
                address.location,
                format=address.device,
                container_options=dict(address.options),
                timeout=_TIMEOUTS_S,
                **LENIENT_TAGS,
            )
        except (av.FFmpegError, ValueError) as error:
            # The error's own text holds the address, and so any password in it.
            raise BadInput(f"{self.name}: cannot be opened: {_cause(error)}") from None
        try:
            streams = main_streams(self.name, container)
            self._streams = [s for s in streams if address.with_sound or s.type == "video"]
            if not self._streams:
                raise BadInput(f"{self.name}: holds no video")
        except BadInput:
            container.close()
            raise
        self._container: InputContainer = container
        self._offset_ns: int | None = None
        #: The first packets are this old, as FFmpeg kept them while it looked at the stream.
        self._backlog_ns = min(time.monotonic_ns() - began_ns, NS_PER_S)

    def _reopen(self, stopping: threading.Event) -> None:
        self.close()
        while not stopping.wait(_RETRY_S):
            try:
                self._open()
            except BadInput:
                continue
            log.info("%s is back", self.name)
            return

    def _read(self, stopping: threading.Event) -> Iterator[Frame | Sound]:
        sampler, roll_deg = Sampler(self._options.frame_rate_hz), self._options.camera.roll_deg
        for stream, frame in self._frames(stopping):
            stamp_ns = self._stamp_ns(frame)
            # A server may send faster than real time, and nothing may be stored from the future.
            if stopping.wait((stamp_ns - time.time_ns()) / NS_PER_S):
                return
            if stream.type == "audio":
                yield from self.sound.push(frame_samples(frame), frame.sample_rate, stamp_ns)
            elif sampler.takes(time.monotonic_ns()):
                aspect = float(stream.sample_aspect_ratio or 1)
                yield Frame(stamp_ns, upright_rgb(frame, aspect, roll_deg))

    def _frames(self, stopping: threading.Event) -> Iterator[tuple[Stream, Any]]:
        while not stopping.is_set():
            try:
                for packet in self._container.demux(self._streams):
                    try:
                        yield from ((packet.stream, frame) for frame in packet.decode())
                    except av.FFmpegError:
                        self.damaged_packets += 1
                    if stopping.is_set():
                        break
                return
            except BlockingIOError:  # AVFoundation does not wait for its next frame.
                stopping.wait(0.005)

    def _stamp_ns(self, frame: Any) -> int:
        now_ns = time.time_ns()
        if frame.time is None or self._address.device or self._container.format.name in _UNTIMED:
            is_sound = isinstance(frame, av.AudioFrame)
            return now_ns - (frame.samples * NS_PER_S // frame.sample_rate if is_sound else 0)
        own_ns = round(frame.time * NS_PER_S)
        if self._offset_ns is None or not (
            -_MAX_BEHIND_NS < own_ns + self._offset_ns - now_ns < _MAX_AHEAD_NS
        ):
            self._offset_ns, self._backlog_ns = now_ns - self._backlog_ns - own_ns, 0
        return own_ns + self._offset_ns


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "it does not answer"
    return getattr(error, "strerror", None) or "this build of PyAV cannot read such a device"
