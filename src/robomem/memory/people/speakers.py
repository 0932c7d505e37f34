"""Identifies the speaker by voice, by lip movement, or from context if the speech is too short."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from robomem.memory.galleries import Galleries, GallerySample, Match
from robomem.memory.naming import new_entity
from robomem.memory.people.duplicates import has_face, merge_if_duplicate
from robomem.memory.people.external_identities import ExternalIdentities
from robomem.memory.people.face_voice_linking import LINK_WEIGHT
from robomem.records.embedding import Embedding, Thresholds
from robomem.records.entities import UNDECIDED_VOICE
from robomem.records.percepts import SpeechPercept
from robomem.records.times import from_ns
from robomem.store.store import Store

#: The seconds of speech needed to enrol a voice (`ENROL_S`), and to trust its embedding fully
#: (`RELIABLE_S`).
ENROL_S = 1.2
RELIABLE_S = 3.0
#: Anyone who spoke this recently counts as still in the conversation.
CONVERSATION_TIMEOUT = timedelta(seconds=60)
#: Speech too short for a voice embedding gets the speaker of an utterance that is within this time
#: of it.
CONTINUATION_GAP = timedelta(seconds=0.4)
_MIN_MARGIN = 0.05


@dataclass(frozen=True)
class Speaker:
    entity_id: str
    attribution: Literal["voice", "lips", "context"]


def voice_sample(speech: SpeechPercept, voice: Embedding, time: datetime) -> GallerySample:
    return GallerySample("voice", voice, min(1.0, speech.voiced_s / 6), time, speech.clip_wav)


def _short_speech_allowance(thresholds: Thresholds, voiced_s: float) -> float:
    """Return how far to lower the similarity threshold for speech that is this short."""
    return 2 * max(0.0, 1 - voiced_s / RELIABLE_S) * (thresholds.same - thresholds.different)


class SpeakerIdentifier:
    def __init__(self, store: Store, galleries: Galleries):
        self._store = store
        self._galleries = galleries
        self._external = ExternalIdentities(store, galleries.enrolled_only)
        #: When each recent speaker last stopped speaking, with the most recent last.
        self._recent: dict[str, datetime] = {}
        #: The embedding and duration (s) of each recent speaker who is known from one short
        #: utterance.
        self._brief: dict[str, tuple[Embedding, float]] = {}

    def in_conversation(self, time: datetime) -> list[str]:
        """Return the ids of the recent speakers, with the most recent last."""
        entity_index = self._store.entity_index
        self._recent = {
            entity_id: end
            for entity_id, end in self._recent.items()
            if abs(time - end) <= CONVERSATION_TIMEOUT and entity_index.get(entity_id)
        }
        return list(self._recent)

    def identify(
        self, speech: SpeechPercept, lips: Mapping[str, float], cause: str, introduces: bool
    ) -> Speaker | None:
        """Return the speaker, or None if unknown.

        `lips` maps each face in view to the evidence that it spoke, and `introduces` says that the
        speaker gave their own name.
        """
        time = from_ns(speech.stamp_ns)
        recent = self.in_conversation(time)
        ranked = sorted(lips, key=lambda face: -lips[face])
        lead = lips[ranked[0]] - max([0.0, *(lips[f] for f in ranked[1:])]) if ranked else 0.0
        talking = ranked[0] if lead >= LINK_WEIGHT else None

        if speech.identity:
            person_id = self._external.person_for(speech.identity, time)
            speaker = Speaker(person_id, "voice") if person_id else None
        else:
            speaker = self._by_voice(speech, talking, recent, cause, introduces)
        if speaker is None and talking is not None:
            speaker = Speaker(talking, "lips")
        continues = recent and time - self._recent[recent[-1]] <= CONTINUATION_GAP
        if speaker is None and speech.voice is None and continues and not speech.identity:
            speaker = Speaker(recent[-1], "context")
        if speaker is not None:
            self._recent.pop(speaker.entity_id, None)
            self._recent[speaker.entity_id] = from_ns(speech.end_ns)
        return speaker

    def _by_voice(
        self,
        speech: SpeechPercept,
        talking: str | None,
        recent: list[str],
        cause: str,
        introduces: bool,
    ) -> Speaker | None:
        if speech.voice is None:
            return None
        time = from_ns(speech.stamp_ns)
        thresholds = self._galleries.thresholds(speech.voice.model)
        gallery_sample = voice_sample(speech, speech.voice, time)
        everyone = self._galleries.match(speech.voice)
        matches = [m for m in everyone if not self._has_other_face(m, talking, speech)]
        best = matches[0] if matches else Match("", -1.0)
        clear = len(matches) < 2 or best.score - matches[1].score >= _MIN_MARGIN

        if best.score >= thresholds.same:
            is_good_sample = clear and speech.voiced_s >= ENROL_S
            if is_good_sample and self._galleries.add_if_useful(best.entity_id, gallery_sample):
                merge_if_duplicate(self._store, self._galleries, best.entity_id, gallery_sample)
            self._brief.pop(best.entity_id, None)
            return Speaker(best.entity_id, "voice")

        expected = [talking] if talking else recent
        if not introduces and (likely := self.likely_among(speech, expected)):
            return Speaker(likely, "context")

        if self._galleries.enrolled_only:
            return None
        # A self-introduction creates a person even from little speech. A duplicate can be merged
        # later.
        if (
            introduces
            or speech.voiced_s >= RELIABLE_S
            or (speech.voiced_s >= ENROL_S and (best.score < thresholds.different or talking))
        ):
            entity = new_entity(self._store, "person", UNDECIDED_VOICE, time, "voice", cause)
            self._galleries.add_if_useful(entity.id, gallery_sample)
            self._mark_brief_voices_undecided(speech.voice, recent)
            if speech.voiced_s < RELIABLE_S:
                self._brief[entity.id] = speech.voice, speech.voiced_s
            return Speaker(entity.id, "voice")
        return None

    def _mark_brief_voices_undecided(self, newcomer: Embedding, recent: list[str]) -> None:
        """Label briefly heard voices `UNDECIDED_VOICE` if they may be this new speaker's."""
        self._brief = {known: brief for known, brief in self._brief.items() if known in recent}
        thresholds = self._galleries.thresholds(newcomer.model)
        for entity_id, (voice, voiced_s) in self._brief.items():
            may_be_theirs = voice.cosine(
                newcomer
            ) >= thresholds.different - _short_speech_allowance(thresholds, voiced_s)
            if may_be_theirs and len(self._store.entity_index.members(entity_id)) == 1:
                self._store.put(replace(self._store.entity_index[entity_id], label=UNDECIDED_VOICE))

    def likely_among(self, speech: SpeechPercept, expected: list[str]) -> str | None:
        """Return the expected speaker whose voice matches. Short speech has a lower threshold."""
        if speech.voice is None or not (matches := self._galleries.match(speech.voice)):
            return None
        thresholds = self._galleries.thresholds(speech.voice.model)
        min_similarity = thresholds.same - _short_speech_allowance(thresholds, speech.voiced_s)
        best = matches[0]
        clear = len(matches) < 2 or best.score - matches[1].score >= _MIN_MARGIN
        present = set(expected) & set(self._store.entity_index.members(best.entity_id))
        return best.entity_id if best.score >= min_similarity and clear and present else None

    def _has_other_face(self, match: Match, talking: str | None, speech: SpeechPercept) -> bool:
        """Return whether to reject a match as weak and contradicted by lip movement.

        Lips contradict it if the matched person has a known face and another face is `talking`.
        """
        if talking is None or speech.voice is None:
            return False
        entity_index, same = (
            self._store.entity_index,
            self._galleries.thresholds(speech.voice.model).same,
        )
        return (
            match.score < (same + 1) / 2
            and entity_index.canonical(match.entity_id) != entity_index.canonical(talking)
            and has_face(self._store, match.entity_id)
        )
