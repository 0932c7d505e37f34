"""Keeps track of who is in view, also while they turn away."""

from datetime import datetime

from msgspec.structs import replace

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.indexing import Indexer
from robomem.memory.people.active_speaker import LipHistory
from robomem.memory.people.faces import FaceIdentifier
from robomem.memory.sightings import LONGEST_GAP, SightingRuns
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import area, share_inside
from robomem.records.ids import make_id
from robomem.records.observations import Note, Observation, Sighting
from robomem.records.percepts import SeenFace, SeenObject
from robomem.store.store import Store

UNSEEN_FACE = "Someone is in view, but their face cannot be made out."
_SURE_BODY = 0.6
_FACELESS_LOOKS = 4
#: A person who has walked this far is somewhere else.
_WALKED_M = 1.5


class PresenceTracker:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        faces: FaceIdentifier,
        runs: SightingRuns,
        keyframes: KeyframeSelector,
    ):
        self._store = store
        self._indexer = indexer
        self._faces = faces
        self._runs = runs
        self._keyframes = keyframes
        self.lips = LipHistory()
        #: By camera: the person behind each body track, or for how many looks it had no face.
        self._bodies: dict[str, dict[int, str | int]] = {}
        self._faceless: Note | None = None

    def see(self, look: ViewContext) -> list[Observation]:
        bodies = [seen for seen in look.view.objects if seen.label == "person"]
        earlier = self._bodies.get(look.view.camera, {})
        owners = {body.track: earlier.get(body.track, 0) for body in bodies}
        self._bodies[look.view.camera] = owners
        in_view: dict[str, SeenFace | SeenObject] = {}
        for face, track in self._faces.see(look):
            self.lips.add(track, face, look.view.stamp_ns)
            around = [body for body in bodies if share_inside(face.xyxy, body.xyxy) > 0.8]
            if track.entity_id is not None:
                in_view[track.entity_id] = face
            if around:
                body = min(around, key=lambda body: area(body.xyxy))
                owners[body.track] = track.entity_id or owners[body.track]

        faceless = False
        for body in bodies:
            owner = owners[body.track]
            if isinstance(owner, int):
                owners[body.track] = owner + (body.score >= _SURE_BODY)
                faceless |= owner >= _FACELESS_LOOKS
            elif self._store.entity_index.get(owner):
                in_view.setdefault(owner, body)
        observed: list[Observation] = [self._sight(look, *item) for item in in_view.items()]
        return [*observed, self._note_faceless(look)] if faceless else observed

    def _sight(self, look: ViewContext, entity_id: str, seen: SeenFace | SeenObject) -> Sighting:
        fresh = look.sighting(entity_id, seen.camera_xyz, seen.score)
        sighting = self._runs.current(look.view.camera, entity_id, look.time)
        if sighting is None or _is_elsewhere(sighting, fresh):
            sighting = fresh
        sighting = self._keyframes.illustrate(replace(sighting, end=look.time), look, seen)
        self._runs.save(sighting)
        return sighting

    def _note_faceless(self, look: ViewContext) -> Note:
        """A body alone makes no person, since it could never be known again."""
        note = self._faceless
        if note is None or note.place_id != look.place_id or _lapsed(note, look.time):
            note = Note(
                id=make_id("note", *look.cause("faceless")),
                time=look.time,
                end=look.time,
                text=UNSEEN_FACE,
                place_id=look.place_id,
                viewpoint=look.view.viewpoint,
            )
            self._indexer.save(note)
        else:
            note = replace(note, end=look.time)
            self._store.put(note)
        self._faceless = note
        return note


def _lapsed(note: Note, time: datetime) -> bool:
    # Longer than the 3 s between the rarest looks.
    return not note.end <= time <= note.end + LONGEST_GAP / 2


def _is_elsewhere(earlier: Sighting, now: Sighting) -> bool:
    if earlier.position is None or now.position is None:
        return earlier.place_id != now.place_id
    distance_m = earlier.position.distance_m(now.position)
    return distance_m is None or distance_m > _WALKED_M
