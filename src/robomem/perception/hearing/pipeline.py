"""The hearing pipeline: voice activity detection, transcription and speaker turns.

Sound is not denoised: WPE, noisereduce, RNNoise and WebRTC did not lower Whisper's word error.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from robomem.perception.hearing.clips import encode_wav
from robomem.perception.hearing.languages import (
    Detection,
    LanguageHistory,
    allowed_languages,
    detect,
)
from robomem.perception.hearing.overlap import Talk, talk_of
from robomem.perception.hearing.percepts import to_percept, voice_clip
from robomem.perception.hearing.second_hearing import is_doubtful
from robomem.perception.hearing.speaker_turns import SpeakerTurn, ends_sentence, split_turns
from robomem.perception.hearing.transcription import transcribe_all, wording_of
from robomem.perception.hearing.vad_segmenter import SpeechSegment, VadSegmenter
from robomem.records.embedding import Thresholds
from robomem.records.perception_models import VoiceModel
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import Sound
from robomem.records.speech_models import (
    ENGLISH,
    SpeakerActivityModel,
    Transcriber,
    VoiceActivityDetector,
)


class _HeardTurn(NamedTuple):
    percept: SpeechPercept
    detection: Detection


class HearingPipeline:
    """Takes one microphone's sound, and returns a percept for each speaker turn, in order.

    `languages` are the codes of those that may be spoken, and none means any. Without
    `speaker_activity`, turns never overlap. With `keep_doubtful`, a doubtful percept carries its
    sound for a second hearing.
    """

    def __init__(
        self,
        voice_activity: VoiceActivityDetector,
        transcriber: Transcriber,
        voice_model: VoiceModel,
        voice_thresholds: Thresholds,
        speaker_activity: SpeakerActivityModel | None = None,
        *,
        languages: Sequence[str] = (),
        keep_doubtful: bool = False,
    ) -> None:
        self._segmenter = VadSegmenter(voice_activity, transcriber.window_s, self._is_finished)
        self._transcriber = transcriber
        self._voice_model = voice_model
        self._voice_thresholds = voice_thresholds
        self._speaker_activity = speaker_activity
        self._languages = allowed_languages(languages, transcriber.languages)
        self._history = LanguageHistory(voice_thresholds.same)
        self._keep_doubtful = keep_doubtful
        self._latest: tuple[SpeechSegment, list[_HeardTurn]] | None = None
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
        return self._perceive(self._segmenter.segments(sound))

    def flush(self) -> list[SpeechPercept]:
        """Return the buffered turns when the sound ends or stalls. More sound may follow."""
        return self._perceive(self._segmenter.flush())

    def anticipate(self) -> None:
        """Transcribe the open segment during a pause that is likely to end it, to cut latency.

        The percepts are the same either way. The work is discarded if the speaker carries on.
        """
        if (segment := self._segmenter.pending_segment()) is not None:
            self._turns(segment)

    def _is_finished(self, segment: SpeechSegment) -> bool:
        turns = self._turns(segment)
        return not turns or ends_sentence(turns[-1].percept.spoken)

    def _perceive(self, segments: Iterable[SpeechSegment]) -> list[SpeechPercept]:
        percepts = []
        for segment in segments:
            for percept, detection in self._turns(segment):
                percepts.append(percept)
                if detection.is_sure:  # A guess must not confirm itself.
                    self._history.add(detection.language, percept.voice)
            self._latest = None
        return percepts

    def _turns(self, segment: SpeechSegment) -> list[_HeardTurn]:
        if self._latest is None or not self._latest[0].is_same_as(segment):
            self._latest = segment, self._hear_turns(segment)
        return self._latest[1]

    def _hear_turns(self, segment: SpeechSegment) -> list[_HeardTurn]:
        detection = self._detect(segment)
        words = transcribe_all(segment, self._transcriber, self.hints, detection.language)
        if not words:
            return []
        model = self._speaker_activity
        activity = model.speaker_activity(segment.samples) if model else None
        turns = split_turns(segment, words, self._voice_model, self._voice_thresholds, activity)
        # Where only English has been heard, a detection for each turn is not worth its time.
        may_differ = len(turns) > 1 and {detection.language, *self._history.at_site()} != {ENGLISH}
        return [
            self._hear_turn(turn, talk, detection, may_differ)
            for turn, talk in zip(turns, talk_of(segment, turns, activity), strict=True)
        ]

    def _hear_turn(
        self, turn: SpeakerTurn, talk: Talk, detection: Detection, may_differ: bool
    ) -> _HeardTurn:
        """`detection` is that of the whole segment, in whose language the turn's words are."""
        sound, words, transcriber = turn.sound, turn.words, self._transcriber
        if may_differ:
            own = self._detect(sound)
            if own.language == detection.language:
                detection = own
            elif own_words := transcribe_all(sound, transcriber, self.hints, own.language):
                detection, words = own, own_words
        wording = wording_of(sound, words, transcriber, self.hints, detection.language)
        keeps_sound = self._keep_doubtful and is_doubtful(words, detection)
        percept = replace(
            to_percept(talk.alone, talk.span, self._voice_model),
            text=wording.text,
            original=wording.original,
            language=wording.language,
            confidence=sum(word.probability for word in words) / len(words),
            sound_wav=encode_wav(sound.samples) if keeps_sound else None,
        )
        return _HeardTurn(percept, detection)

    def _detect(self, sound: SpeechSegment) -> Detection:
        if len(self._languages) == 1:
            return Detection(self._languages[0], is_sure=True)
        at_site, by_speaker = self._history.at_site(), []
        if len(set(at_site)) > 1:  # Otherwise every speaker's language is the site's.
            by_speaker = self._history.by_speaker(self._voice_model.embed(voice_clip(sound)))
        probabilities = self._transcriber.language_probabilities(sound.samples)
        return detect(probabilities, self._languages, at_site, by_speaker)
