"""The hearing node, which turns microphone audio into speech percepts."""

import math
import time
from collections import deque
from dataclasses import replace
from typing import Any, Literal

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from robomem_msgs import msg

from robomem.app.background.cpu_budget import CpuBudget
from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.live.queues import OverflowQueue
from robomem.records.percepts import Percept, SpeechPercept
from robomem.records.sensor_data import SAMPLE_RATE_HZ, Sound
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.percepts import detailed_parcel
from robomem.ros.diagnostics import status_message
from robomem.ros.nodes.privacy_gate import PrivacyGate
from robomem.ros.nodes.speaking_flag import SpeakingFlag
from robomem.ros.parameters import declare, declare_frames, declare_settings
from robomem.ros.transport.memory_link import MemoryLink
from robomem.ros.transport.stamp_conversion import SensorClock
from robomem.ros.transport.subscriptions import Input, follow_transforms
from robomem.sources.messages.audio import AudioDecoder
from robomem.sources.messages.transforms import TransformBuffer
from robomem.sources.options import AudioFormat

_AUDIO_TYPES = (
    "robomem_msgs/msg/Audio",
    "audio_common_msgs/msg/AudioStamped",
    "audio_common_msgs/msg/Audio",
    "audio_common_msgs/msg/AudioDataStamped",
    "audio_common_msgs/msg/AudioData",
)
_INFO_TYPES = ("audio_common_msgs/msg/AudioInfo",)
#: If the next chunk is this late, the stream has stopped and the current utterance is closed.
_STREAM_TIMEOUT_S = 1.5
#: Audio stamped longer ago than this comes from a replayed bag. It is then compared with the
#: `speaking` flag by arrival time, since that flag has no stamp.
_REPLAY_AGE_NS = 30 * NS_PER_S
#: This covers the longest utterance, even in chunks of 2 ms.
_MAX_ARRIVALS = 30_000


class HearingNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("hearing")
        self._settings = declare_settings(self, "language", "vocabulary", "second_hearing")
        self._decoder = AudioDecoder(self._declare_format())
        self._sensor_clock = SensorClock()
        self._speaking = SpeakingFlag(self)
        # Audio waits here while the models load or fall behind. Each item holds the sound, its
        # start on the node's clock, and its arrival by `time.monotonic_ns`.
        self._sounds: OverflowQueue[tuple[Sound, int, int] | Literal["quiet"]] = OverflowQueue(
            in_memory=3000
        )
        self._stream_timeout_at = math.inf
        self._queued = 0
        self._processed = 0
        self._link = MemoryLink(self, msg.SpeechPercept, topics.SPEECH, detailed=True)
        #: The end stamp and the arrival time of each recent sound.
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_MAX_ARRIVALS)
        transforms = TransformBuffer(declare_frames(self, self._settings.map_id))
        self._screen = PrivacyGate(self, transforms, self._send)

        follow_transforms(self, transforms, wanted=self._screen.needs_poses)
        self._audio = Input(self, "audio", _AUDIO_TYPES, self._on_audio, depth=1000, needed=True)
        Input(
            self,
            "audio_info",
            _INFO_TYPES,
            lambda info, _: self._decoder.set_info(info),
            depth=1,
            latched=True,
            fallback_topic=self._audio.sibling_topic("audio_info"),
        )
        self.every(0.25, self._check_timeouts)
        self.reporters.append(self._report_channels)

    def gauges(self) -> dict[str, int]:
        return {
            "streaming": int(self._stream_timeout_at < math.inf),
            "backlog": self._queued - self._processed - self._sounds.dropped,
            "sounds_dropped": self._sounds.dropped,
            **self._screen.gauges(),
            **self._link.gauges(),
        }

    def problems(self) -> list[str]:
        return [*self._speaking.problems(), *self._screen.problems(), *self._link.problems()]

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._end_stream()
        self._speaking.muter.set_speaking(False, self.now_ns())
        return super().on_deactivate(state)

    def stop(self) -> None:
        self._audio.close()
        self._end_stream()
        super().stop()

    def work(self) -> None:
        pipeline = PipelineFactory(self._settings, self._link.wait_for_models()).hearing()
        self.budget_link.report(CpuBudget(self._settings.cpu_budget))
        self.announce_ready()
        while not self.stopping.is_set() or self._sounds:
            self._screen.release_ready()
            if (item := self._sounds.take(timeout_s=0.1)) is None:
                continue
            with self.skipping_errors("a sound"):
                if item == "quiet":
                    speeches = pipeline.flush()
                else:
                    sound, began_ns, arrival_ns = item
                    self._arrivals.append((sound.end_ns, arrival_ns))
                    speeches = pipeline.hear(self._speaking.muter.silence(sound, began_ns))
                for speech in speeches:
                    self._screen.put(speech, self._arrivals_of(speech))
                if not self._sounds:
                    pipeline.anticipate()
            self._processed += 1
        self._screen.finish()
        self._link.finish()

    def _arrivals_of(self, speech: SpeechPercept) -> tuple[int, int]:
        """Return when an utterance's audio began and ended arriving, by `time.monotonic_ns`."""
        first_end_ns, first_ns = self._arrivals[-1]
        last_ns = first_ns
        for end_ns, arrival_ns in reversed(self._arrivals):
            if not speech.stamp_ns < end_ns <= first_end_ns:
                break
            first_end_ns, first_ns = end_ns, arrival_ns
            last_ns = arrival_ns if end_ns >= speech.end_ns else last_ns
        return first_ns - max(0, first_end_ns - speech.stamp_ns), last_ns

    def _send(self, speech: Percept, made_ns: int) -> None:
        self._link.send(detailed_parcel(speech), made_ns)

    def _report_channels(self) -> DiagnosticStatus:
        notes = "; ".join(f"{use.name}: {use.note}" for use in self._decoder.stream.channel_uses())
        name = f"{self.get_fully_qualified_name()}: channels"
        return status_message(name, notes or "no more than one", [], {})

    def _declare_format(self) -> AudioFormat:
        unsaid = "for messages that do not say"
        rate_hz = declare(self, "sample_rate_hz", 0, f"Samples a second, {unsaid}; else 0")
        channels = declare(self, "channels", 0, f"How many channels, {unsaid}; else 0")
        encoding = declare(self, "encoding", "", f"s16le, f32le, mp3 or the like, {unsaid}")
        channel = declare(self, "channel", -1, "The channel to hear; -1 chooses", minimum=-1)
        return AudioFormat(
            rate_hz or None, channels or None, encoding or None, None if channel < 0 else channel
        )

    def _on_audio(self, message: Any, received_ns: int) -> None:
        sounds = self._decoder.decode(message, received_ns)
        self._queue(sounds, received_ns)
        length_s = sum(len(sound.samples) for sound in sounds) / SAMPLE_RATE_HZ
        self._stream_timeout_at = time.monotonic() + length_s + _STREAM_TIMEOUT_S
        self.count("chunks")

    def _check_timeouts(self) -> None:
        self._speaking.release_if_unpublished()
        if time.monotonic() >= self._stream_timeout_at:
            self._end_stream()

    def _end_stream(self) -> None:
        with self.skipping_errors("the end of the sound"):
            self._queue(self._decoder.flush(), self.now_ns())
        self._queued += 1
        self._sounds.put("quiet")
        self._stream_timeout_at = math.inf

    def _queue(self, sounds: list[Sound], received_ns: int) -> None:
        # Sound of several channels comes out late, as they are compared first.
        held_ns = self._decoder.stream.held_ns
        waited_ns = min(max(self.now_ns() - received_ns, 0), NS_PER_S)
        arrival_ns = time.monotonic_ns() - held_ns - waited_ns
        for decoded in sounds:
            began_ns = received_ns - held_ns - (sounds[-1].end_ns - decoded.stamp_ns)
            stamp_ns = self._sensor_clock.to_ros(decoded.stamp_ns, began_ns)
            is_replayed = began_ns - stamp_ns > _REPLAY_AGE_NS
            self._queued += 1
            sound = replace(decoded, stamp_ns=stamp_ns)
            self._sounds.put((sound, began_ns if is_replayed else stamp_ns, arrival_ns))
