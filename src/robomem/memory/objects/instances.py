"""Gives each object track its entity, and records where that entity is."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.galleries import Galleries, GallerySample
from robomem.memory.objects import association, tentative_tracks
from robomem.memory.objects.absence import is_still_there
from robomem.memory.objects.known_objects import KnownObject, KnownObjects
from robomem.memory.objects.relations import standing_near, standing_on
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.places.regions import RegionIndex
from robomem.memory.sightings import SightingRuns
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import share_inside
from robomem.records.entities import Entity
from robomem.records.ids import make_id
from robomem.records.observations import Sighting
from robomem.records.percepts import SeenObject
from robomem.store.store import Store

_UNSURE_FOR = timedelta(seconds=1)
_FORGET_TRACK_AFTER = timedelta(seconds=5)
_ELSEWHERE_LOOKS = 2
#: A weaker detection may be of something else that the track has slipped to.
_MOVE_CREDENCE = 0.5


@dataclass(eq=False)
class _Track:
    since: datetime
    seen: datetime
    #: The latest detection that had an appearance.
    embedded: SeenObject
    known: KnownObject | None = None
    glimpse: tentative_tracks.TentativeTrack | None = None
    total_score: float = 0.0
    #: How good a view the sighting's position comes from.
    view_quality: float = 0.0
    elsewhere_looks: int = 0


class ObjectIdentifier:
    def __init__(
        self,
        store: Store,
        galleries: Galleries,
        runs: SightingRuns,
        keyframes: KeyframeSelector,
        region_index: RegionIndex,
    ):
        self._store = store
        self._galleries = galleries
        self._runs = runs
        self._keyframes = keyframes
        self._region_index = region_index
        self.known = KnownObjects(store)
        self.views = ViewComparer(store)
        self._glimpses = tentative_tracks.TentativeTracks()
        self._tracks: dict[tuple[str, int], _Track] = {}

    def see(self, look: ViewContext) -> list[Sighting]:
        followed = self._follow(look)
        taken: dict[KnownObject, SeenObject] = {}
        for seen, track in sorted(followed, key=lambda item: -item[0].score):
            if track.known is None or track.known in taken or _has_slipped(look, seen, track.known):
                track.known = None
            else:
                taken[track.known] = seen
        self._match(look, [item for item in followed if item[1].known is None], taken)
        sightings = []
        for seen, track in followed:
            if track.known is not None:
                self._glimpses.drop(track.glimpse)
                if not self._must_wait(look, seen, track.known):
                    sightings.append(self._sight(look, seen, track, track.known))
        return sightings

    def _must_wait(self, look: ViewContext, seen: SeenObject, known: KnownObject) -> bool:
        """Whether it seems displaced, while the pose or the detection is too poor to say so."""
        if look.pose_error_m and self._is_elsewhere(look, seen, known):
            return True
        distance_m = association.distance_m(known, seen, look)
        if distance_m is None or known.gone:
            return False
        radius_m = association.spot_radius_m(known, seen)
        if tentative_tracks.credence(seen, look) < _MOVE_CREDENCE:
            return distance_m > 0.5 * radius_m
        # A view of part of a thing may be of its other end.
        return tentative_tracks.is_cut_off(seen, look) and radius_m < distance_m < 2 * radius_m

    def _follow(self, look: ViewContext) -> list[tuple[SeenObject, _Track]]:
        entity_index = self._store.entity_index
        self._tracks = {
            key: track
            for key, track in self._tracks.items()
            if abs(look.time - track.seen) <= _FORGET_TRACK_AFTER
            and (track.known is None or entity_index.get(track.known.id))
        }
        known = {key for key, track in self._tracks.items() if track.known is not None}
        followed = []
        # The known come last, or one would take the glimpses of a new neighbour, and drop them.
        for seen in sorted(look.view.objects, key=lambda s: (look.view.camera, s.track) in known):
            if tentative_tracks.is_pot(seen, look):
                continue
            key = look.view.camera, seen.track
            glimpse = self._glimpses.add(look, seen)
            if key not in self._tracks and glimpse and glimpse.embedded:
                self._tracks[key] = _Track(look.time, look.time, glimpse.embedded)
            if seen.appearance is not None:
                track = self._tracks.setdefault(key, _Track(look.time, look.time, seen))
                if self._looks_otherwise(track.embedded, seen):
                    track.known, track.since = None, look.time  # the track may have changed hands
                track.embedded = seen
            if key in self._tracks:
                self._tracks[key].seen, self._tracks[key].glimpse = look.time, glimpse
                self._tracks[key].total_score += seen.score
                followed.append((seen, self._tracks[key]))
        return followed

    def _looks_otherwise(self, before: SeenObject, now: SeenObject) -> bool:
        assert before.appearance and now.appearance
        thresholds = self._galleries.thresholds(now.appearance.model)
        recoloured = association.colours_clash(before.colour, now.colour)
        least = thresholds.same if recoloured else thresholds.different
        return now.appearance.cosine(before.appearance) < least

    def _match(
        self,
        look: ViewContext,
        unknown: list[tuple[SeenObject, _Track]],
        taken: dict[KnownObject, SeenObject],
    ) -> None:
        """Best fits first. Things in view together are never one."""
        if not unknown:
            return
        candidates = self.known.present()
        fits = {track: self._fits(look, seen, track, candidates) for seen, track in unknown}
        pairs = [
            (f, seen, t, known) for seen, t in unknown for known, f in fits[t].items() if f >= 1
        ]
        for _, seen, track, known in sorted(pairs, key=lambda pair: -pair[0]):
            if track.known is None and known not in taken:
                track.known, taken[known] = known, seen
        for seen, track in sorted(unknown, key=lambda item: -item[0].score):
            if (
                track.known is not None
                or tentative_tracks.is_part(seen, look, taken.values())
                or tentative_tracks.is_mistaken(seen, look, candidates)
            ):
                continue
            unsure = any(f >= 0 and known not in taken for known, f in fits[track].items())
            convincing = tentative_tracks.is_convincing(
                seen, look, track.total_score, track.glimpse
            )
            since = min(track.since, track.glimpse.since) if track.glimpse else track.since
            if convincing and (not unsure or look.time - since >= _UNSURE_FOR):
                track.known = self._create(look, seen, track)
                taken[track.known] = seen
        for _, track in unknown:
            if track.known is not None:
                self._learn(look, track.known, track.embedded)

    def _fits(
        self, look: ViewContext, seen: SeenObject, track: _Track, candidates: list[KnownObject]
    ) -> dict[KnownObject, float]:
        appearance = track.embedded.appearance
        assert appearance is not None
        thresholds, entity_index = (
            self._galleries.thresholds(appearance.model),
            self._store.entity_index,
        )
        candidates = [k for k in candidates if not association.is_out_of_reach(k, seen, look)]
        owners = [member for known in candidates for member in entity_index.members(known.id)]
        likeness = {
            entity_index.canonical(e): s for e, s in self._galleries.match(appearance, owners)
        }
        seen = replace(seen, colour=track.embedded.colour)
        return {
            known: association.fit(
                known,
                seen,
                likeness.get(entity_index.canonical(known.id), thresholds.different),
                look,
                thresholds,
                self.views,
            )
            for known in candidates
        }

    def _create(self, look: ViewContext, seen: SeenObject, track: _Track) -> KnownObject:
        entity = Entity(
            id=make_id("object", *look.cause(seen.track)),
            time=look.time,
            kind="object",
            label=seen.label,
            colour=track.embedded.colour,
        )
        self._store.put(entity)
        known = KnownObject(
            entity.id, entity.label, entity.colour, self._fresh(look, seen, entity.id)
        )
        self.known.add(known)
        return known

    def _learn(self, look: ViewContext, known: KnownObject, seen: SeenObject) -> None:
        if seen.appearance is not None:
            quality = tentative_tracks.credence(seen, look)
            gallery_sample = GallerySample(
                "appearance", seen.appearance, quality, look.time, seen.crop_jpeg
            )
            self._galleries.offer(known.id, gallery_sample)

    def _fresh(self, look: ViewContext, seen: SeenObject, entity_id: str) -> Sighting:
        sighting = look.sighting(entity_id, seen.camera_xyz, seen.score)
        on = standing_on(seen, look.view)
        return replace(
            sighting,
            on=on,
            near=standing_near(seen, look.view, on),
            size_m=seen.size_m,
            place_id=self._region_index.holding(sighting.position) or look.place_id,
        )

    def _sight(
        self, look: ViewContext, seen: SeenObject, track: _Track, known: KnownObject
    ) -> Sighting:
        self._learn(look, known, seen)
        self.known.revise(known, seen.label, seen.colour, tentative_tracks.credence(seen, look))
        fresh = self._fresh(look, seen, known.id)
        view_quality = seen.score * (0.3 if tentative_tracks.is_cut_off(seen, look) else 1.0)
        view_quality /= max(1.0, seen.camera_xyz[2]) if seen.camera_xyz else 1.0
        sighting = self._runs.current(look.view.camera, known.id, look.time)
        elsewhere = self._is_elsewhere(look, seen, known)
        track.elsewhere_looks = track.elsewhere_looks + 1 if elsewhere else 0
        # Within a run, one stray measurement is no move.
        if sighting is None or known.gone or track.elsewhere_looks >= _ELSEWHERE_LOOKS:
            sighting = replace(fresh, moved_from=known.last.id if elsewhere else None)
            track.view_quality, track.elsewhere_looks = view_quality, 0
        elif not elsewhere and view_quality > max(track.view_quality, _kept_quality(sighting)):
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
        sighting = self._keyframes.illustrate(replace(sighting, end=look.time), look, seen)
        self._runs.save(sighting)
        known.last, known.gone, known.empty_at, known.doubt_m = sighting, False, [], 0.0
        known.extent_m = max(known.extent_m, *(sighting.size_m or [0.0]), *(seen.size_m or [0.0]))
        known.nearest_m = min(known.nearest_m, seen.camera_xyz[2] if seen.camera_xyz else math.inf)
        return sighting

    def _is_elsewhere(self, look: ViewContext, seen: SeenObject, known: KnownObject) -> bool:
        last = known.last
        distance_m = association.distance_m(known, seen, look)
        if distance_m is not None:
            return distance_m > association.spot_radius_m(known, seen) + known.doubt_m
        if last.box is not None and self.views.is_same_view(look, last.keyframe_id):
            return share_inside(look.shares(seen.xyxy), last.box) == 0
        return known.gone and last.place_id != look.place_id


def _has_slipped(look: ViewContext, seen: SeenObject, known: KnownObject) -> bool:
    """The track has left the object's spot, but the object has not."""
    return association.is_at_spot(known, seen, look) is False and is_still_there(look, known)


def _kept_quality(sighting: Sighting) -> float:
    """A floor for a run that an earlier track began."""
    return (
        0.5 * sighting.confidence / max(1.0, sighting.camera_xyz[2] if sighting.camera_xyz else 1)
    )
