"""Stores speech percepts as utterances, each with its speaker and place."""

import logging

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.naming import backdate, named_in
from robomem.memory.people.active_speaker import LipHistory
from robomem.memory.people.face_voice_linking import LINK_WEIGHT, vote
from robomem.memory.people.introductions import Introductions
from robomem.memory.people.name_cues import name_cues
from robomem.memory.people.speakers import CONTINUATION_GAP, CONVERSATION_TIMEOUT, SpeakerIdentifier
from robomem.memory.places.visit_tracker import VisitTracker
from robomem.records.ids import make_id
from robomem.records.observations import Utterance
from robomem.records.percepts import SpeechPercept
from robomem.records.times import from_ns
from robomem.store.store import Store

log = logging.getLogger(__name__)

_MAX_UNATTRIBUTED = 20


class UtteranceWriter:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        lips: LipHistory,
        visits: VisitTracker,
        robot_name: str,
    ):
        self._store = store
        self._indexer = indexer
        self._enrolled_only = galleries.enrolled_only
        self._had_room = True
        self._lips = lips
        self._visits = visits
        self._speakers = SpeakerIdentifier(store, galleries)
        self._introductions = Introductions(store, robot_name)
        #: Recent utterances with no speaker, kept in case the voice is identified later.
        self._unattributed: list[tuple[Utterance, SpeechPercept]] = []

    def hear(self, speech: SpeechPercept, stream: str) -> Utterance:
        store, time = self._store, from_ns(speech.stamp_ns)
        utterance_id = make_id("utterance", stream, speech.stamp_ns)
        own_names = [cue.name for cue in name_cues(speech.text) if cue.use == "own"]
        lips = self._lips.evidence(speech)
        recent_speakers = self._speakers.in_conversation(time)
        speaker = self._speakers.identify(speech, lips, utterance_id, introduces=bool(own_names))
        if speaker is not None and speaker.attribution == "voice":
            weights = self._with_introduction(lips, own_names)
            vote(store, speaker.entity_id, weights, utterance_id, time)

        self._visits.hear(speech.text, time, utterance_id)
        place_id, viewpoint = self._visits.at(time)
        utterance = Utterance(
            id=utterance_id,
            time=time,
            end=from_ns(speech.end_ns),
            text=speech.text,
            original=speech.original,
            language=speech.language,
            speaker_id=speaker.entity_id if speaker else None,
            attribution=speaker.attribution if speaker else None,
            place_id=place_id,
            viewpoint=viewpoint,
        )
        self._introductions.hear(utterance, recent_speakers, [f for f in lips if lips[f] < 0])
        utterance = replace(utterance, named_ids=named_in(store.entity_index, speech.text))
        self._attribute_earlier(utterance)
        # Another recogniser's sentences have no voice to compare, and only estimated times.
        if speaker is None and not speech.identity:
            self._unattributed = [*self._unattributed, (utterance, speech)][-_MAX_UNATTRIBUTED:]
        self._save(utterance)
        # With `enrolled_only`, the voice of someone who is not enrolled is never kept.
        if speech.sound_wav and (speaker is not None or not self._enrolled_only):
            self._queue_second_hearing(utterance, speech.sound_wav)
        return utterance

    def _queue_second_hearing(self, utterance: Utterance, sound_wav: bytes) -> None:
        if self._store.is_barred(utterance):
            return
        has_room = self._store.waiting_sound.add(utterance.id, sound_wav)
        if has_room:
            self._store.jobs.add(job_kinds.SECOND_HEARING, utterance.id)
        elif self._had_room:
            log.warning("too much speech waits for a second hearing, so new speech gets none")
        self._had_room = has_room

    def _with_introduction(self, lips: dict[str, float], names: list[str]) -> dict[str, float]:
        """Return the lip evidence, raised for a face that is probably introducing itself.

        Such a face has moving lips. Either no other face's lips move, or its person already has one
        of the spoken `names`.
        """
        entity_index = self._store.entity_index
        namesakes = {person for name in names for person in entity_index.named(name, "person")}
        moving = [face for face, weight in lips.items() if weight > 0]
        weights = dict(lips)
        for face in moving if names else ():
            if entity_index.canonical(face) in namesakes or moving == [face]:
                weights[face] += 0.7 * LINK_WEIGHT
        return weights

    def _save(self, utterance: Utterance) -> None:
        self._indexer.save(utterance)
        backdate(self._store, utterance.speaker_id, utterance.time)
        self._store.jobs.add(job_kinds.FACTS, utterance.id)

    def _attribute_earlier(self, latest: Utterance) -> None:
        """Give recent utterances that have no speaker to the speaker of `latest`, if they match."""
        if latest.speaker_id is None:
            return
        unattributed, self._unattributed = self._unattributed, []
        for heard, speech in unattributed:
            # A user or a second hearing may have changed it since.
            earlier = self._store.get(heard.id, Utterance)
            if earlier is None or earlier.speaker_id is not None:
                continue
            if abs(latest.time - earlier.time) > CONVERSATION_TIMEOUT:
                continue
            if speech.voice is None and latest.time - earlier.end <= CONTINUATION_GAP:
                speaker_id: str | None = latest.speaker_id
            else:
                speaker_id = self._speakers.likely_among(speech, [latest.speaker_id])
            if speaker_id is None:
                self._unattributed.append((earlier, speech))
                continue
            attributed = replace(earlier, speaker_id=speaker_id, attribution="context")
            self._introductions.learn_own_name(attributed)
            self._save(attributed)
