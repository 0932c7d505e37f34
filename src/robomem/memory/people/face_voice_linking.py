"""Links a voice to a face, or unlinks it, by lip movement evidence summed over many utterances."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.merge_links import link, may_link, retract
from robomem.memory.people.duplicates import has_face
from robomem.records.entities import UNDECIDED_VOICE, Vote
from robomem.records.ids import make_id
from robomem.store.store import Store

#: A voice is linked to a face when that face's total evidence is at least this much, and leads
#: every other face's by this much.
LINK_WEIGHT = 1.0
_MAX_UTTERANCES = 20


def vote(
    store: Store, voice_id: str, weights: Mapping[str, float], utterance_id: str, time: datetime
) -> None:
    """Add one utterance's evidence for each face, then link or unlink the voice."""
    for face_id, weight in weights.items():
        vote_id = make_id("vote", voice_id, face_id)
        tally = store.get(vote_id, Vote) or Vote(
            id=vote_id, time=time, voice_id=voice_id, face_id=face_id, weights={}
        )
        recent = [*tally.weights.items(), (utterance_id, round(weight, 3))][-_MAX_UTTERANCES:]
        store.put(replace(tally, weights=dict(recent)))
    if weights:
        _decide(store, voice_id, time)
    voice = store.entity_index[voice_id]
    if voice.label == UNDECIDED_VOICE and not _may_be_in_view(store, voice_id, weights):
        store.put(replace(voice, label="person"))


def _may_be_in_view(store: Store, voice_id: str, weights: Mapping[str, float]) -> bool:
    if store.entity_index.canonical(voice_id) != voice_id:
        return False
    tallies = store.get_many((make_id("vote", voice_id, face_id) for face_id in weights), Vote)
    return any(sum(tally.weights.values()) > -LINK_WEIGHT for tally in tallies)


def _decide(store: Store, voice_id: str, time: datetime) -> None:
    entity_index = store.entity_index
    voices = entity_index.members(voice_id)
    totals: dict[str, float] = defaultdict(float)
    faces: dict[str, str] = {}
    for tally in store.select(Vote, about=voices):
        if tally.voice_id in voices:
            totals[entity_index.canonical(tally.face_id)] += sum(tally.weights.values())
            faces.setdefault(entity_index.canonical(tally.face_id), tally.face_id)

    for merge_link in entity_index.active_links(voice_id):
        if merge_link.reason == "voice" and merge_link.entity_id == voice_id:
            own = sum(
                sum(tally.weights.values())
                for tally in store.select(Vote, about=[voice_id])
                if tally.face_id in voices
            )
            best_other = max((t for face, t in totals.items() if face != voices[0]), default=0.0)
            if own < max(0.0, best_other - LINK_WEIGHT):
                retract(store, merge_link, time)
                _decide(store, voice_id, time)
            return

    best, *others = sorted(totals, key=lambda face: -totals[face])
    lead = totals[best] - max([0.0, *(totals[face] for face in others)])
    if lead >= LINK_WEIGHT and not has_face(store, voice_id) and may_link(store, voice_id, best):
        link(store, voice_id, faces[best], "voice", time)
