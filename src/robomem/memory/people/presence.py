"""Records sightings of people, following their body track while their face is turned away."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.episodes.description import UNSEEN_FACE
from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.people.active_speaker import LipHistory
from robomem.memory.people.external_identities import ExternalIdentities
from robomem.memory.people.faces import FaceIdentifier
from robomem.memory.sightings import MAX_GAP, OpenSightings
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import area, fraction_inside
from robomem.records.ids import make_id
from robomem.records.observations import Note, Observation, Sighting
from robomem.records.percepts import SeenFace, SeenObject
from robomem.store.store import Store

_MIN_BODY_SCORE = 0.6
_MIN_FACELESS_FRAMES = 4
#: A person who has moved this far gets a new sighting.
_WALKED_M = 1.5


class PresenceTracker:
    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        open_sightings: OpenSightings,
        keyframes: KeyframeSelector,
    ):
        self._store = store
        self._indexer = indexer
        self._faces = FaceIdentifier(store, galleries)
        self._external = ExternalIdentities(store, galleries.enrolled_only)
        self._sightings = open_sightings
        self._keyframes = keyframes
        self.lips = LipHistory()
        #: For each camera and body track: the person's id, or else the number of frames seen
        #: without a face.
        self._bodies: dict[str, dict[int, str | int]] = {}
        self._faceless: Note | None = None

    def update(self, context: ViewContext) -> list[Observation]:
        bodies = [seen for seen in context.view.objects if seen.label == "person"]
        earlier = self._bodies.get(context.view.camera, {})
        owners = {body.track: earlier.get(body.track, 0) for body in bodies}
        self._bodies[context.view.camera] = owners
        in_view: dict[str, SeenFace | SeenObject] = {}
        for face, entity_id in self._identify(context):
            around = [body for body in bodies if fraction_inside(face.xyxy, body.xyxy) > 0.8]
            if entity_id is not None:
                in_view[entity_id] = face
            if around:
                body = min(around, key=lambda body: area(body.xyxy))
                owners[body.track] = entity_id or owners[body.track]

        faceless = False
        for body in bodies:
            owner = owners[body.track]
            if isinstance(owner, int):
                owners[body.track] = owner + (body.score >= _MIN_BODY_SCORE)
                faceless |= owner >= _MIN_FACELESS_FRAMES
            elif self._store.entity_index.get(owner):
                in_view.setdefault(owner, body)
        observed: list[Observation] = [
            self._record_sighting(context, *item) for item in in_view.items()
        ]
        return [*observed, self._note_faceless(context)] if faceless else observed

    def _identify(self, context: ViewContext) -> Iterator[tuple[SeenFace, str | None]]:
        for face, track in self._faces.update(context):
            self.lips.add(track, face, context.view.stamp_ns)
            yield face, track.entity_id
        for face in context.view.faces:
            if face.identity:
                yield face, self._external.person_for(face.identity, context.time)

    def people_by_track(self, camera: str) -> dict[int, str]:
        """Return the person of each body in the camera's latest frame whose face has been seen."""
        return {track: i for track, i in self._bodies[camera].items() if isinstance(i, str)}

    def _record_sighting(
        self, context: ViewContext, entity_id: str, seen: SeenFace | SeenObject
    ) -> Sighting:
        fresh = context.sighting(entity_id, seen.camera_xyz, seen.score)
        sighting = self._sightings.current(context.view.camera, entity_id, context.time)
        if sighting is None or _is_elsewhere(sighting, fresh):
            sighting = fresh
        sighting = self._keyframes.attach_keyframe(
            replace(sighting, end=context.time), context, seen
        )
        self._sightings.save(sighting)
        return sighting

    def _note_faceless(self, context: ViewContext) -> Note:
        """Record a body whose face is unseen as a note.

        No person is created, since a body alone cannot be re-identified.
        """
        note = self._faceless
        if note is None or note.place_id != context.place_id or _lapsed(note, context.time):
            note = Note(
                id=make_id("note", *context.cause("faceless")),
                time=context.time,
                end=context.time,
                text=UNSEEN_FACE,
                place_id=context.place_id,
                viewpoint=context.view.viewpoint,
            )
            self._indexer.save(note)
        else:
            note = replace(note, end=context.time)
            self._store.put(note)
        self._faceless = note
        return note


def _lapsed(note: Note, time: datetime) -> bool:
    # The gap allowed must exceed the 3 s that may pass between sampled frames.
    return not note.end <= time <= note.end + MAX_GAP / 2


def _is_elsewhere(earlier: Sighting, now: Sighting) -> bool:
    if earlier.position is None or now.position is None:
        return earlier.place_id != now.place_id
    distance_m = earlier.position.distance_m(now.position)
    return distance_m is None or distance_m > _WALKED_M
