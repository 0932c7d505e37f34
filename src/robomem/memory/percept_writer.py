"""Turns one stream's percepts into stored entities, observations and episodes."""

from collections import defaultdict
from datetime import datetime

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.episodes.segmenter import EpisodeSegmenter
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.localisation.jump_detector import JumpDetector
from robomem.memory.localisation.reanchoring import Reanchorer
from robomem.memory.objects.change_detection import ObjectChangeDetector
from robomem.memory.objects.instances import ObjectIdentifier
from robomem.memory.objects.scan_queue import ScanQueue
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.people.handling import HandlingTracker
from robomem.memory.people.presence import PresenceTracker
from robomem.memory.people.utterances import UtteranceWriter
from robomem.memory.places.coverage_recorder import CoverageRecorder
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.visit_tracker import VisitTracker
from robomem.memory.sightings import OpenSightings
from robomem.memory.taught.showing import ShowingRecorder
from robomem.memory.track_writer import TrackWriter
from robomem.memory.view_context import ViewContext
from robomem.records.percepts import Percept, SpeechPercept, ViewPercept
from robomem.records.sensor_data import RobotPose
from robomem.records.times import from_ns
from robomem.store.store import Store


class PerceptWriter:
    """Writes each percept in one transaction. `stream` names the recording or the live robot."""

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        stream: str,
        robot_name: str = "robot",
        *,
        scan_keyframes: bool = False,
    ):
        self._store = store
        self._stream = stream
        self._frames: dict[str, bytes] = {}
        region_index = RegionIndex(store)
        self._visits = VisitTracker(store, region_index, stream)
        self._coverage = CoverageRecorder(store, region_index, stream)
        self._track = TrackWriter(store, stream)
        self._episodes = EpisodeSegmenter(store, stream)
        self._sightings = open_sightings = OpenSightings(store, indexer)
        views = ViewComparer(store)
        self._scans = scans = ScanQueue(store, views) if scan_keyframes else None
        keyframes = KeyframeSelector(store, self._episodes, scans.add if scans else None)
        self._keyframes = keyframes
        self._presence = PresenceTracker(store, indexer, galleries, open_sightings, keyframes)
        self._objects = ObjectIdentifier(
            store, galleries, views, open_sightings, keyframes, region_index
        )
        self._changes = ObjectChangeDetector(
            store, indexer, galleries, self._objects, open_sightings, keyframes, scans
        )
        self._handling = defaultdict[str, HandlingTracker](
            lambda: HandlingTracker(store, indexer, views)
        )
        # What is held up is found by the open-vocabulary detector.
        self._showing = ShowingRecorder(store, keyframes) if scan_keyframes else None
        self._jump_detector = JumpDetector()
        self._reanchorer = Reanchorer(store, indexer, region_index, self._objects.known)
        self._utterances = UtteranceWriter(
            store, indexer, galleries, self._presence.lips, self._visits, robot_name
        )

    def write(self, item: Percept | RobotPose, *, with_frame: bool = True) -> None:
        with self._store.transaction():
            if isinstance(item, ViewPercept):
                self._see(item, with_frame)
            elif isinstance(item, SpeechPercept):
                utterance = self._utterances.hear(item, self._stream)
                self._episodes.add_utterance(utterance)
                if self._showing:
                    self._showing.hear(utterance)
            else:
                self._visits.move(item.pose, from_ns(item.stamp_ns))
                self._track.move(item.pose, from_ns(item.stamp_ns))
            self.settle(from_ns(item.stamp_ns))

    def settle(self, time: datetime | None) -> None:
        """Close the sightings and episodes that have ended by `time`, or all of them if None."""
        with self._store.transaction():
            self._sightings.settle(time)
            self._episodes.settle(time)
            if time is not None:
                self._coverage.settle(time)
            else:
                self._visits.flush()
                self._track.flush()
                self._coverage.close()

    def interrupt(self) -> None:
        """Close open sightings, episodes and visits, so that none spans a pause for privacy."""
        self.settle(None)
        self._frames.clear()
        self._handling.clear()
        if self._showing:
            self._showing.clear()
        self._visits.lose_track()
        self._track.interrupt()

    def place_at(self, time: datetime) -> str | None:
        return self._visits.at(time)[0]

    def _see(self, view: ViewPercept, with_frame: bool) -> None:
        time = from_ns(view.stamp_ns)
        if jump := self._jump_detector.follow(view.viewpoint, time):
            self._sightings.settle(None)
            self._reanchorer.apply(jump, time)
        self._track.see(view.camera, view.viewpoint, time, jump)
        if view.viewpoint.pose is not None:
            self._visits.move(view.viewpoint.pose, time)
        self._coverage.see(view)
        if not with_frame:
            self._frames.pop(view.camera, None)
        elif view.frame_jpeg:
            self._frames[view.camera] = view.frame_jpeg
        place_id, frame_jpeg = self._visits.at(time)[0], self._frames.get(view.camera)
        context = ViewContext(
            view, self._stream, place_id, frame_jpeg, self._jump_detector.pose_error_m(time)
        )
        self._episodes.update(context)
        self._keyframes.update(context)
        sightings = self._objects.update(context)
        people, absences = self._presence.update(context), self._changes.update(context)
        entity_ids = self._objects.entity_ids | self._presence.people_by_track(view.camera)
        handlings = self._handling[view.camera].update(context, entity_ids, [*sightings, *absences])
        for observation in [*sightings, *people, *absences, *handlings]:
            self._episodes.add_observation(observation)
        if self._showing:
            self._showing.see(context)
        if self._scans:
            self._scans.identify(view.camera, self._objects.entity_ids)
        for place_id in {
            seen.place_id for seen in sightings if seen.time == time and seen.place_id
        }:
            self._visits.guess_name(place_id, time)
