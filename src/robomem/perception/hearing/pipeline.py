"""Sound in, speech percepts out."""

from collections.abc import Sequence

from robomem.perception.hearing.percepts import to_percept
from robomem.perception.hearing.speaker_turns import split_turns
from robomem.perception.hearing.transcription import transcribe_all
from robomem.perception.hearing.vad_segmenter import SpeechSegment, VadSegmenter
from robomem.records.embedding import Thresholds
from robomem.records.hearing import Transcriber, VoiceActivityDetector
from robomem.records.percepts import SpeechPercept
from robomem.records.sensing import VoiceModel
from robomem.records.signals import Sound


class HearingPipeline:
    """Hears one microphone, and gives a percept for each speaker's turn, in order."""

    def __init__(
        self,
        voice_activity: VoiceActivityDetector,
        transcriber: Transcriber,
        voice_model: VoiceModel,
        voice_thresholds: Thresholds,
    ) -> None:
        self._finder = VadSegmenter(voice_activity, transcriber.window_s)
        self._transcriber = transcriber
        self._voice_model = voice_model
        self._voice_thresholds = voice_thresholds
        self._anticipated: tuple[SpeechSegment, list[SpeechPercept]] | None = None
        #: Words that are likely to be said, such as known names, the most important first.
        self.hints: Sequence[str] = ()

    @property
    def settled_ns(self) -> int | None:
        """No later percept starts before this, unless the stamps jump back. None before sound."""
        return self._finder.settled_ns

    def hear(self, sound: Sound) -> list[SpeechPercept]:
        """Take a chunk of any size, and return the turns that it completes."""
        return self._perceive(self._finder.push(sound))

    def flush(self) -> list[SpeechPercept]:
        """Return the turns still held, when the sound ends or stalls. More sound may follow."""
        return self._perceive(self._finder.flush())

    def anticipate(self) -> None:
        """Use the pause that may be ending a stretch to work on it, so that its turns come sooner.

        The turns are the same either way, but the work is lost if the speaker carries on.
        """
        if (stretch := self._finder.closing()) is not None:
            self._anticipated = stretch, self._turns(stretch)

    def _perceive(self, stretches: list[SpeechSegment]) -> list[SpeechPercept]:
        percepts = [percept for stretch in stretches for percept in self._turns(stretch)]
        if stretches:
            self._anticipated = None
        return percepts

    def _turns(self, stretch: SpeechSegment) -> list[SpeechPercept]:
        if self._anticipated and self._anticipated[0].is_same_as(stretch):
            return self._anticipated[1]
        if not (words := transcribe_all(stretch, self._transcriber, self.hints)):
            return []
        turns = split_turns(stretch, words, self._voice_model, self._voice_thresholds)
        return [to_percept(turn.sound, turn.words, self._voice_model) for turn in turns]
