"""Takes the hearing node's place on a robot whose ROS4HRI stack already transcribes speech."""

import time
from typing import Any

from msgspec.structs import replace
from robomem_msgs import msg

from robomem.app.live.queues import OverflowQueue
from robomem.records.percepts import Percept, SpeechPercept
from robomem.records.times import NS_PER_S
from robomem.ros import topics
from robomem.ros.base_node import BaseNode
from robomem.ros.conversions.percepts import detailed_parcel
from robomem.ros.hri.features import TrackedFeatures
from robomem.ros.hri.persons import PersonDirectory
from robomem.ros.nodes.privacy_gate import PrivacyGate
from robomem.ros.nodes.speaking_flag import SpeakingFlag
from robomem.ros.parameters import declare_frames, declare_settings
from robomem.ros.transport.memory_link import MemoryLink
from robomem.ros.transport.subscriptions import follow_transforms
from robomem.sources.messages.fields import MalformedMessage
from robomem.sources.messages.transforms import TransformBuffer

#: Recognisers that do not tell voices apart publish under this id, and not all of them list it.
_ANY_SPEAKER = "anonymous_speaker"
#: A transcript does not say when its words began, so this pace of slow speech gives an estimate.
_WORD_NS = int(0.4 * NS_PER_S)
_MAX_CHARACTERS = 2000


class TranscriptsNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("hearing")
        settings = declare_settings(self)
        self._speaking = SpeakingFlag(self)
        #: Each item holds a sentence, and its arrival by `time.monotonic_ns`.
        self._sentences: OverflowQueue[tuple[SpeechPercept, int]] = OverflowQueue(in_memory=500)
        self._last_ns = 0
        self._link = MemoryLink(self, msg.SpeechPercept, topics.SPEECH, detailed=True)
        transforms = TransformBuffer(declare_frames(self, settings.map_id))
        self._screen = PrivacyGate(self, transforms, self._send)
        follow_transforms(self, transforms, wanted=self._screen.needs_poses)
        self._persons = PersonDirectory(self)
        self.every(0.25, self._speaking.release_if_unpublished)
        speech = {"speech": ["hri_msgs/msg/LiveSpeech"]}
        TrackedFeatures(self, "voices", speech, self._on_speech, needed=True, always=[_ANY_SPEAKER])

    def gauges(self) -> dict[str, int]:
        return {"backlog": len(self._sentences), **self._screen.gauges(), **self._link.gauges()}

    def problems(self) -> list[str]:
        return [*self._speaking.problems(), *self._screen.problems(), *self._link.problems()]

    def work(self) -> None:
        self._link.wait_for_models()
        self.announce_ready()
        while not self.stopping.is_set() or self._sentences:
            self._screen.release_ready()
            if item := self._sentences.take(timeout_s=0.1):
                speech, arrival_ns = item
                self._screen.put(speech, (arrival_ns - speech.end_ns + speech.stamp_ns, arrival_ns))
        self._screen.finish()
        self._link.finish()

    def _on_speech(self, voice_id: str, _: str, message: Any, received_ns: int) -> None:
        if not (words := message.final.split()):
            return
        if len(message.final) > _MAX_CHARACTERS:
            raise MalformedMessage(f"a transcript may have {_MAX_CHARACTERS} characters")
        began_ns = received_ns - len(words) * _WORD_NS
        if self._speaking.muter.was_speaking((began_ns + received_ns) // 2):
            self.count("own_speech")
            return
        # hri_msgs renamed this field.
        locale = getattr(message, "locale", None) or getattr(message, "language", "")
        speech = SpeechPercept(
            stamp_ns=began_ns,
            end_ns=received_ns,
            text=" ".join(words),
            language=locale.replace("_", "-").partition("-")[0].lower() or None,
            identity=self._persons.identity("voice_id", voice_id),
        )
        self._sentences.put((speech, time.monotonic_ns()))

    def _send(self, speech: Percept, made_ns: int) -> None:
        # An estimated start can precede that of the sentence before, and would then reorder them.
        if speech.stamp_ns <= self._last_ns < getattr(speech, "end_ns", 0):
            speech = replace(speech, stamp_ns=self._last_ns)
        self._last_ns = getattr(speech, "end_ns", 0)
        self._link.send(detailed_parcel(speech), made_ns)
