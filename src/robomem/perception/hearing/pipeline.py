"""The hearing pipeline: voice activity detection, transcription and speaker turns."""

from collections.abc import Sequence

from robomem.perception.hearing.percepts import to_percept
from robomem.perception.hearing.speaker_turns import split_turns
from robomem.perception.hearing.transcription import transcribe_all
from robomem.perception.hearing.vad_segmenter import SpeechSegment, VadSegmenter
from robomem.records.embedding import Thresholds
from robomem.records.perception_models import VoiceModel
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import Sound
from robomem.records.speech_models import Transcriber, VoiceActivityDetector


class HearingPipeline:
    """Takes one microphone's sound, and returns a percept for each speaker turn, in order."""

    def __init__(
        self,
        voice_activity: VoiceActivityDetector,
        transcriber: Transcriber,
        voice_model: VoiceModel,
        voice_thresholds: Thresholds,
    ) -> None:
        self._segmenter = VadSegmenter(voice_activity, transcriber.window_s)
        self._transcriber = transcriber
        self._voice_model = voice_model
        self._voice_thresholds = voice_thresholds
        self._anticipated: tuple[SpeechSegment, list[SpeechPercept]] | None = None
        #: Words to bias the transcriber towards, such as known names, the most important first.
        self.hints: Sequence[str] = ()

    @property
    def settled_ns(self) -> int | None:
        """The time up to which all percepts have been returned, or None before any sound.

        A later percept starts earlier only if the time stamps jump back.
        """
        return self._segmenter.settled_ns

    def hear(self, sound: Sound) -> list[SpeechPercept]:
        """Add a chunk of sound of any size, and return the speaker turns that it completes."""
        return self._perceive(self._segmenter.push(sound))

    def flush(self) -> list[SpeechPercept]:
        """Return the buffered turns when the sound ends or stalls. More sound may follow."""
        return self._perceive(self._segmenter.flush())

    def anticipate(self) -> None:
        """Transcribe the open segment during a pause that is likely to end it, to cut latency.

        The percepts are the same either way. The work is discarded if the speaker carries on.
        """
        if (segment := self._segmenter.pending_segment()) is not None:
            self._anticipated = segment, self._turns(segment)

    def _perceive(self, segments: list[SpeechSegment]) -> list[SpeechPercept]:
        percepts = [percept for segment in segments for percept in self._turns(segment)]
        if segments:
            self._anticipated = None
        return percepts

    def _turns(self, segment: SpeechSegment) -> list[SpeechPercept]:
        if self._anticipated and self._anticipated[0].is_same_as(segment):
            return self._anticipated[1]
        if not (words := transcribe_all(segment, self._transcriber, self.hints)):
            return []
        turns = split_turns(segment, words, self._voice_model, self._voice_thresholds)
        return [to_percept(turn.sound, turn.words, self._voice_model) for turn in turns]
