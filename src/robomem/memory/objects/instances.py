"""Assigns each object track to an entity, and records sightings of that entity."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries
from robomem.memory.objects import association, tentative_tracks
from robomem.memory.objects.empty_spots import is_still_there
from robomem.memory.objects.known_objects import KnownObject, KnownObjects
from robomem.memory.objects.label_belief import unchecked_confidence
from robomem.memory.objects.matching import ObjectMatcher
from robomem.memory.objects.object_sighting import object_sighting
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.places.regions import RegionIndex
from robomem.memory.sightings import OpenSightings
from robomem.memory.view_context import ViewContext
from robomem.records.entities import Entity
from robomem.records.ids import make_id
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenObject
from robomem.store.store import Store

_UNDECIDED_TIMEOUT = timedelta(seconds=1)
_TRACK_TIMEOUT = timedelta(seconds=5)
_MIN_DISPLACED_FRAMES = 2
#: A detection must be this confident to show that an object moved. With a weaker one, the tracker
#: may have switched to another object.
_MIN_MOVE_CONFIDENCE = 0.5


@dataclass(eq=False)
class _ObjectTrack:
    since: datetime
    seen: datetime
    #: The track's latest detection that had an appearance embedding.
    embedded: SeenObject
    known: KnownObject | None = None
    tentative: tentative_tracks.TentativeTrack | None = None
    total_score: float = 0.0
    #: The quality of the view from which the current sighting's position was measured.
    view_quality: float = 0.0
    displaced_frames: int = 0


class ObjectIdentifier:
    def __init__(
        self,
        store: Store,
        galleries: Galleries,
        views: ViewComparer,
        open_sightings: OpenSightings,
        keyframes: KeyframeSelector,
        region_index: RegionIndex,
    ):
        self._store = store
        self._galleries = galleries
        self._sightings = open_sightings
        self._keyframes = keyframes
        self._region_index = region_index
        self.known = KnownObjects(store)
        self.views = views
        self._matcher = ObjectMatcher(store, galleries, self.views)
        #: The entity that each identified track of the latest view shows.
        self.entity_ids: dict[int, str] = {}
        self._tentative = tentative_tracks.TentativeTracks()
        self._tracks: dict[tuple[str, int], _ObjectTrack] = {}

    def update(self, context: ViewContext) -> list[Sighting]:
        self.known.catch_up()
        tracked = self._update_tracks(context)
        taken: dict[KnownObject, SeenObject] = {}
        for seen, track in sorted(tracked, key=lambda item: -item[0].score):
            if (
                track.known is None
                or track.known in taken
                or _has_drifted(context, seen, track.known)
            ):
                track.known = None
            else:
                taken[track.known] = seen
        self._match(context, [item for item in tracked if item[1].known is None], taken)
        self.entity_ids = {seen.track: track.known.id for seen, track in tracked if track.known}
        sightings = []
        for seen, track in tracked:
            if track.known is not None:
                self._tentative.drop(track.tentative)
                if not self._is_move_uncertain(context, seen, track.known):
                    sightings.append(self._record_sighting(context, seen, track, track.known))
        return sightings

    def _is_move_uncertain(
        self, context: ViewContext, seen: SeenObject, known: KnownObject
    ) -> bool:
        """Return whether an apparent move rests on too weak a pose or detection to be trusted."""
        if context.pose_error_m and self._matcher.is_elsewhere(context, seen, known):
            return True
        distance_m = association.distance_m(known, seen, context)
        if distance_m is None or known.gone:
            return False
        radius_m = association.spot_radius_m(known, seen)
        if tentative_tracks.adjusted_score(seen, context) < _MIN_MOVE_CONFIDENCE:
            return distance_m > 0.5 * radius_m
        return tentative_tracks.may_be_far_end(known, seen, context)

    def _update_tracks(self, context: ViewContext) -> list[tuple[SeenObject, _ObjectTrack]]:
        entity_index = self._store.entity_index
        self._tracks = {
            key: track
            for key, track in self._tracks.items()
            if abs(context.time - track.seen) <= _TRACK_TIMEOUT
            and (track.known is None or entity_index.get(track.known.id))
        }
        known = {key for key, track in self._tracks.items() if track.known is not None}
        tracked = []
        # Handle identified tracks last. Otherwise one could claim and discard the tentative track
        # of a new object next to it.
        for seen in sorted(
            context.view.objects, key=lambda s: (context.view.camera, s.track) in known
        ):
            if tentative_tracks.is_pot(seen, context):
                continue
            key = context.view.camera, seen.track
            tentative = self._tentative.add(context, seen)
            if key not in self._tracks and tentative and tentative.embedded:
                self._tracks[key] = _ObjectTrack(context.time, context.time, tentative.embedded)
            if seen.appearance is not None:
                track = self._tracks.setdefault(key, _ObjectTrack(context.time, context.time, seen))
                if self._appearance_changed(track.embedded, seen):
                    # The tracker may have switched to another object, so identify the track again.
                    track.known, track.since = None, context.time
                track.embedded = seen
            if key in self._tracks:
                self._tracks[key].seen, self._tracks[key].tentative = context.time, tentative
                self._tracks[key].total_score += seen.score
                tracked.append((seen, self._tracks[key]))
        return tracked

    def _appearance_changed(self, before: SeenObject, now: SeenObject) -> bool:
        assert before.appearance and now.appearance
        thresholds = self._galleries.thresholds(now.appearance.model)
        recoloured = association.colours_clash(before.colour, now.colour)
        min_similarity = thresholds.same if recoloured else thresholds.different
        return now.appearance.cosine(before.appearance) < min_similarity

    def _match(
        self,
        context: ViewContext,
        unknown: list[tuple[SeenObject, _ObjectTrack]],
        taken: dict[KnownObject, SeenObject],
    ) -> None:
        """Match unidentified tracks to known objects, best score first, or create new objects.

        Two detections in one frame never get the same entity.
        """
        if not unknown:
            return
        candidates = self.known.present()
        scores = {
            track: self._matcher.scores(context, seen, track.embedded, candidates)
            for seen, track in unknown
        }
        pairs = [
            (f, seen, t, known) for seen, t in unknown for known, f in scores[t].items() if f >= 1
        ]
        for _, seen, track, known in sorted(pairs, key=lambda pair: -pair[0]):
            if track.known is None and known not in taken:
                track.known, taken[known] = known, seen
        for seen, track in sorted(unknown, key=lambda item: -item[0].score):
            if (
                track.known is not None
                or tentative_tracks.is_duplicate_box(seen, taken.values())
                or tentative_tracks.is_mislabelled_part(seen, context, candidates)
            ):
                continue
            undecided = any(f >= 0 and known not in taken for known, f in scores[track].items())
            convincing = tentative_tracks.is_convincing(
                seen, context, track.total_score, track.tentative
            )
            since = min(track.since, track.tentative.since) if track.tentative else track.since
            if convincing and (not undecided or context.time - since >= _UNDECIDED_TIMEOUT):
                track.known = self._create(context, seen, track)
                taken[track.known] = seen
        for _, track in unknown:
            if track.known is not None:
                self._matcher.add_to_gallery(context, track.known, track.embedded)

    def _create(self, context: ViewContext, seen: SeenObject, track: _ObjectTrack) -> KnownObject:
        entity = Entity(
            id=make_id("object", *context.cause(seen.track)),
            time=context.time,
            kind="object",
            label=seen.label,
            colour=track.embedded.colour,
            confidence=unchecked_confidence(seen.score),
            detected_as=(seen.label,),
        )
        self._store.put(entity)
        known = KnownObject(
            entity.id,
            entity.label,
            entity.colour,
            object_sighting(context, seen, entity.id, self._region_index),
        )
        self.known.add(known)
        return known

    def _record_sighting(
        self, context: ViewContext, seen: SeenObject, track: _ObjectTrack, known: KnownObject
    ) -> Sighting:
        self._matcher.add_to_gallery(context, known, seen)
        self.known.revise(
            known, seen.label, seen.colour, tentative_tracks.adjusted_score(seen, context)
        )
        fresh = object_sighting(context, seen, known.id, self._region_index)
        view_quality = seen.score * (0.3 if tentative_tracks.is_cut_off(seen, context) else 1.0)
        view_quality /= max(1.0, seen.camera_xyz[2]) if seen.camera_xyz else 1.0
        sighting = self._sightings.current(context.view.camera, known.id, context.time)
        elsewhere = self._matcher.is_elsewhere(context, seen, known)
        track.displaced_frames = track.displaced_frames + 1 if elsewhere else 0
        # During an open sighting, a single outlying position does not count as a move.
        if sighting is None or known.gone or track.displaced_frames >= _MIN_DISPLACED_FRAMES:
            sighting = replace(fresh, moved_from=known.last.id if elsewhere else None)
            track.view_quality, track.displaced_frames = view_quality, 0
        elif not elsewhere and view_quality > max(track.view_quality, _min_view_quality(sighting)):
            track.view_quality = view_quality
            sighting = replace(
                fresh,
                id=sighting.id,
                time=sighting.time,
                on=fresh.on or sighting.on,
                keyframe_id=sighting.keyframe_id,
                box=sighting.box,
                moved_from=sighting.moved_from,
            )
        sighting = self._keyframes.attach_keyframe(
            replace(sighting, end=context.time), context, seen
        )
        self._sightings.save(sighting)
        known.last, known.gone, known.empty_at, known.position_error_m = sighting, False, [], 0.0
        known.extent_m = max(known.extent_m, *(sighting.size_m or [0.0]), *(seen.size_m or [0.0]))
        known.nearest_m = min(known.nearest_m, seen.camera_xyz[2] if seen.camera_xyz else math.inf)
        return sighting


def _has_drifted(context: ViewContext, seen: SeenObject, known: KnownObject) -> bool:
    """Return whether a track has drifted off an object that is still detected in its place."""
    return association.is_at_spot(known, seen, context) is False and is_still_there(context, known)


def _min_view_quality(sighting: Sighting) -> float:
    """Return a low estimate of the quality of the view that gave a sighting its position.

    A track does not know that quality if an earlier track began the sighting.
    """
    return (
        0.5 * sighting.confidence / max(1.0, sighting.camera_xyz[2] if sighting.camera_xyz else 1)
    )
