"""One stream's percepts to entities, observations and episodes."""

from datetime import datetime

from robomem.memory.episodes.builder import EpisodeBuilder
from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.localisation.jump_detector import JumpDetector
from robomem.memory.localisation.reanchoring import Reanchorer
from robomem.memory.objects.change_detection import ObjectChangeDetector
from robomem.memory.objects.instances import ObjectIdentifier
from robomem.memory.people.faces import FaceIdentifier
from robomem.memory.people.presence import PresenceTracker
from robomem.memory.people.utterances import UtteranceWriter
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.visit_tracker import VisitTracker
from robomem.memory.sightings import SightingRuns
from robomem.memory.view_context import ViewContext
from robomem.records.percepts import Percept, SpeechPercept, ViewPercept
from robomem.records.signals import RobotPose
from robomem.records.times import from_ns
from robomem.store.store import Store


class PerceptWriter:
    """`stream` names the recording, or the live robot. Each percept is one transaction."""

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        stream: str,
        robot_name: str = "robot",
    ):
        self._store = store
        self._stream = stream
        self._frames: dict[str, bytes] = {}
        region_index = RegionIndex(store)
        self._whereabouts = VisitTracker(store, region_index, stream)
        self._timeline = EpisodeBuilder(store, stream)
        self._runs = runs = SightingRuns(store, indexer)
        self._keyframes = keyframes = KeyframeSelector(store, self._timeline)
        self._presence = PresenceTracker(
            store, indexer, FaceIdentifier(store, galleries), runs, keyframes
        )
        self._objects = ObjectIdentifier(store, galleries, runs, keyframes, region_index)
        self._departures = ObjectChangeDetector(
            store, indexer, galleries, self._objects, runs, keyframes
        )
        self._trail = JumpDetector()
        self._reanchorer = Reanchorer(store, indexer, region_index, self._objects.known)
        self._conversation = UtteranceWriter(
            store, indexer, galleries, self._presence.lips, self._whereabouts, robot_name
        )

    def write(self, item: Percept | RobotPose, *, with_frame: bool = True) -> None:
        with self._store.transaction():
            if isinstance(item, ViewPercept):
                self._see(item, with_frame)
            elif isinstance(item, SpeechPercept):
                self._timeline.add_utterance(self._conversation.hear(item, self._stream))
            else:
                self._whereabouts.move(item.pose, from_ns(item.stamp_ns))
            self.settle(from_ns(item.stamp_ns))

    def settle(self, time: datetime | None) -> None:
        """Write what is over by this time; without one, everything."""
        with self._store.transaction():
            self._runs.settle(time)
            self._timeline.settle(time)
            if time is None:
                self._whereabouts.flush()

    def interrupt(self) -> None:
        """Something was withheld, so no interval may run on across it."""
        self.settle(None)
        self._frames.clear()
        self._whereabouts.lose_track()

    def place_at(self, time: datetime) -> str | None:
        return self._whereabouts.at(time)[0]

    def _see(self, view: ViewPercept, with_frame: bool) -> None:
        time = from_ns(view.stamp_ns)
        if jump := self._trail.follow(view.viewpoint, time):
            self._runs.settle(None)
            self._reanchorer.apply(jump, time)
        if view.viewpoint.pose is not None:
            self._whereabouts.move(view.viewpoint.pose, time)
        if not with_frame:
            self._frames.pop(view.camera, None)
        elif view.frame_jpeg:
            self._frames[view.camera] = view.frame_jpeg
        place_id, frame_jpeg = self._whereabouts.at(time)[0], self._frames.get(view.camera)
        look = ViewContext(view, self._stream, place_id, frame_jpeg, self._trail.pose_error_m(time))
        self._timeline.see(look)
        self._keyframes.see(look)
        things = self._objects.see(look)
        for observation in [*things, *self._presence.see(look), *self._departures.see(look)]:
            self._timeline.add_seen(observation)
        for place_id in {seen.place_id for seen in things if seen.time == time and seen.place_id}:
            self._whereabouts.guess_name(place_id, time)
