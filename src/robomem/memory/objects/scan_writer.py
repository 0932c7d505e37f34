"""Turns what a keyframe's scan found into objects, sightings, absences and votes on labels.

Scans run late and in any order, so each one is matched to the objects as they were at its time.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.description import queue_descriptions
from robomem.memory.episodes.segmenter import with_observation
from robomem.memory.galleries import Galleries
from robomem.memory.indexing import Indexer
from robomem.memory.naming import backdate
from robomem.memory.objects import association, label_belief
from robomem.memory.objects.duplicates import merge_duplicate
from robomem.memory.objects.empty_spots import absence_of
from robomem.memory.objects.known_objects import KnownObject, KnownObjects
from robomem.memory.objects.matching import ObjectMatcher
from robomem.memory.objects.moves import MoveMerger
from robomem.memory.objects.object_sighting import object_sighting
from robomem.memory.objects.scan_checks import (
    agreeing_votes,
    is_gone,
    is_part_of_known,
    resembles_known,
)
from robomem.memory.objects.tentative_tracks import may_be_far_end
from robomem.memory.objects.view_comparison import ViewComparer
from robomem.memory.places.regions import RegionIndex
from robomem.memory.sightings import MAX_GAP, OpenSightings
from robomem.memory.view_context import ViewContext
from robomem.records.boxes import iou
from robomem.records.entities import Entity, LabelVote
from robomem.records.episodes import Episode, Evidence
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Sighting
from robomem.records.percepts import SeenObject, ViewPercept
from robomem.records.scans import MIN_FIND_PROBABILITY, Scan, ScannedBox
from robomem.records.times import to_ns
from robomem.store.store import Store

#: A find becomes an object from this probability up, alone or with other views that agree.
_CLEAR_PROBABILITY = 0.5
_SAME_REGION_IOU = 0.6
#: An episode's description names the objects that are believed this much.
_DESCRIBED_BELIEF = 0.7


class ScanWriter:
    """Writes one scan. Make it and use it inside one transaction."""

    def __init__(
        self,
        store: Store,
        indexer: Indexer,
        galleries: Galleries,
        scan: Scan,
        keyframe: Evidence,
        finds: Sequence[SeenObject],
    ):
        assert scan.pending is not None
        self._store, self._indexer, self._galleries = store, indexer, galleries
        self._scan, self._pending, self._keyframe = scan, scan.pending, keyframe
        self._finds = sorted(finds, key=lambda find: -find.score)
        seen = {each.track: each for each in (*scan.pending.objects, *finds)}
        view = ViewPercept(
            stamp_ns=to_ns(keyframe.time),
            camera=scan.camera,
            width=scan.pending.width,
            height=scan.pending.height,
            objects=tuple(seen.values()),
            depth_png=scan.pending.depth_png,
            intrinsics=scan.pending.intrinsics,
            viewpoint=keyframe.viewpoint,
        )
        self._context = ViewContext(
            view, scan.id, keyframe.place_id, store.files.read(keyframe), scan.pending.pose_error_m
        )
        self._known = KnownObjects(store, at=keyframe.time)
        self._views = ViewComparer(store)
        self._matcher = ObjectMatcher(store, galleries, self._views)
        self._moves = MoveMerger(store, galleries, OpenSightings(store, indexer))
        self._regions = RegionIndex(store)
        #: The object that each track shows.
        self._shown: dict[int, KnownObject] = {}
        #: For each find's track, how well it fits the known objects.
        self._fits: dict[int, dict[KnownObject, float]] = {}
        self._observations: list[Sighting | Absence] = []

    def write(self, model: str, appearance_model: str, boxes: Sequence[ScannedBox]) -> None:
        self._associate()
        created = self._create_objects()
        for find in self._finds:
            if (known := self._shown.get(find.track)) and known not in created:
                self._vote(known, find)
                if find.track not in self._pending.entity_ids:
                    self._record_sighting(known, find)
        self._detect_changes(appearance_model)
        self._store.put(
            replace(self._scan, pending=None, model=model, boxes=tuple(map(self._linked, boxes)))
        )
        self._update_keyframe_and_episode()
        self._merge_duplicates()

    def _associate(self) -> None:
        canonical, candidates = self._store.entity_index.canonical, self._known.present()
        by_group = {canonical(known.id): known for known in candidates}
        for track, entity_id in self._pending.entity_ids.items():
            if known := by_group.get(canonical(entity_id)):
                self._shown[track] = known
        context, matcher = self._context, self._matcher
        self._fits = {f.track: matcher.scores(context, f, f, candidates) for f in self._finds}
        pairs = [
            (fit + find.score, find, known)
            for find in self._finds
            for known, fit in self._fits[find.track].items()
            if fit >= 1 and (find.score >= MIN_FIND_PROBABILITY or known.answers_to(find.label))
            # Only a clear find may show that an object has moved.
            if find.score >= _CLEAR_PROBABILITY or not matcher.is_elsewhere(context, find, known)
        ]
        for _, find, known in sorted(pairs, key=lambda pair: -pair[0]):
            if find.track not in self._shown and known not in self._shown.values():
                self._shown[find.track] = known

    def _unshown(self, find: SeenObject, min_fit: float) -> list[KnownObject]:
        """Return the objects that fit a find, and that nothing in this keyframe was taken for."""
        return [
            known
            for known, fit in self._fits[find.track].items()
            if fit >= min_fit and not known.dismissed and known not in self._shown.values()
        ]

    def _merge_duplicates(self) -> None:
        """Merge objects that one clear find fits, as when the fast detector's class wavered."""
        context = self._context
        for find in self._finds:
            known = self._shown.get(find.track)
            if known is None or known.dismissed or find.score < _CLEAR_PROBABILITY:
                continue
            for other in self._unshown(find, min_fit=1):
                if association.distance_m(other, find, context) is None:
                    is_same = other.answers_to(find.label) and known.answers_to(find.label)
                else:
                    is_same = all(
                        association.fills_same_space(each, find, context) for each in (known, other)
                    )
                if is_same and not other.gone:
                    merge_duplicate(self._store, known.id, other.id, context.time)

    def _create_objects(self) -> list[KnownObject]:
        context, created = self._context, []
        for find in self._finds:
            if (
                find.track in self._shown
                or find.score < MIN_FIND_PROBABILITY
                # Without a position, looks that are in doubt make no further object.
                or (context.position(find.camera_xyz) is None and self._unshown(find, 0.5))
                or is_part_of_known(find, context, self._known.present(), self._shown)
            ):
                continue
            votes = [_vote_of(find), *agreeing_votes(self._store, find, context, self._views)]
            is_clear = label_belief.verdict(votes).probability >= _CLEAR_PROBABILITY
            others = (k for k in self._known.present() if k not in self._shown.values())
            if not (is_clear or resembles_known(find, context, others, self._galleries)):
                continue
            entity = Entity(
                id=make_id("object", *context.cause(find.track)),
                time=context.time,
                kind="object",
                label=find.label,
                colour=find.colour,
            )
            if self._store.put(label_belief.with_votes(entity, *votes)):
                known = KnownObject(
                    entity.id, find.label, find.colour, self._sighting(entity.id, find)
                )
                self._known.add(known)
                self._shown[find.track] = known
                self._matcher.add_to_gallery(context, known, find)
                self._save(known, known.last)
                created.append(known)
        return created

    def _vote(self, known: KnownObject, find: SeenObject) -> None:
        store = self._store
        entity = store.entity_index[store.entity_index.canonical(known.id)]
        if entity.origin != store.robot:
            return
        vote = _vote_of(find)
        # A camera that has not moved sees the same picture again, which is no further evidence.
        if (
            any(
                old.label == vote.label and abs(old.probability - vote.probability) < 0.1
                for old in entity.votes
            )
            and self._repeats_previous_view()
        ):
            return
        store.put(voted := label_belief.with_votes(entity, vote))
        if voted.label != entity.label:
            for sighting in store.select(Sighting, about=store.entity_index.members(entity.id)):
                store.jobs.add(job_kinds.TEXT_INDEX, sighting.id)
        low, high = sorted((voted.belief, entity.belief))
        if voted.label != entity.label or low < _DESCRIBED_BELIEF <= high:
            queue_descriptions(store, entity.id)

    def _repeats_previous_view(self) -> bool:
        earlier = self._store.select(Scan, until=self._scan.time, newest_first=True, limit=4)
        return any(
            self._views.is_same_view(self._context, scan.keyframe_id)
            for scan in earlier
            if scan.id != self._scan.id
        )

    def _sighting(self, entity_id: str, find: SeenObject) -> Sighting:
        context = self._context
        return replace(
            object_sighting(context, find, entity_id, self._regions),
            keyframe_id=self._keyframe.id,
            box=context.normalised(find.xyxy),
        )

    def _record_sighting(self, known: KnownObject, find: SeenObject) -> None:
        context, last = self._context, known.last
        # An unclear find counts only where the object is known to stand.
        if find.score < _CLEAR_PROBABILITY and not association.is_at_spot(known, find, context):
            return
        elsewhere = self._matcher.is_elsewhere(context, find, known)
        if elsewhere and (context.pose_error_m or may_be_far_end(known, find, context)):
            return
        self._matcher.add_to_gallery(context, known, find)
        sighting = self._sighting(known.id, find)
        continues = last.time <= context.time <= last.end + MAX_GAP and not (
            elsewhere or known.gone or last.handler_id
        )
        if continues and last.origin == self._store.robot:
            if context.time <= last.end:
                return
            # Keep the position from the clearer view.
            better = sighting if find.score > last.confidence and last.keyframe_id else last
            sighting = replace(
                better,
                id=last.id,
                time=last.time,
                end=context.time,
                on=sighting.on or last.on,
                moved_from=last.moved_from,
            )
        elif elsewhere and last.time < context.time:
            sighting = replace(sighting, moved_from=last.id)
        self._save(known, sighting)

    def _save(self, known: KnownObject, sighting: Sighting) -> None:
        self._indexer.save(sighting)
        backdate(self._store, known.id, sighting.time)
        known.last, known.gone = sighting, False
        self._observations.append(sighting)

    def _detect_changes(self, appearance_model: str) -> None:
        context, everything = self._context, self._known.present()
        if context.pose_error_m:
            return
        # Even a known object may only now get the label of one that went missing.
        labels = {find.label for find in self._finds if find.track in self._shown}
        for known in everything:
            if known in self._shown.values() or known.dismissed or known.last.end >= context.time:
                continue
            if known.gone:
                if any(known.answers_to(label) for label in labels):
                    self._moves.merge(known, everything, appearance_model, context.time)
            elif known.needs_scans and is_gone(
                self._store, known, context, self._shown, self._views
            ):
                known.gone = True
                if not self._moves.merge(known, everything, appearance_model, context.time):
                    absence = absence_of(context, known, self._keyframe.id)
                    self._indexer.save(absence)
                    self._observations.append(absence)

    def _linked(self, box: ScannedBox) -> ScannedBox:
        """Return the box with the object that it shows, or else with its tentative label."""
        region = self._context.in_pixels(box.box)
        seen = max(self._context.view.objects, key=lambda s: iou(s.xyxy, region), default=None)
        if seen is None or iou(seen.xyxy, region) <= _SAME_REGION_IOU:
            return box
        if known := self._shown.get(seen.track):
            return replace(box, entity_id=known.id)
        is_tentative = seen in self._finds and seen.score >= MIN_FIND_PROBABILITY
        return replace(box, tentative=_vote_of(seen)) if is_tentative else box

    def _update_keyframe_and_episode(self) -> None:
        store, keyframe = self._store, self._keyframe
        shown = (*keyframe.entity_ids, *(known.id for known in self._shown.values()))
        store.put(replace(keyframe, entity_ids=tuple(dict.fromkeys(shown))))
        if (episode := store.get(keyframe.episode_id, Episode)) is None:
            return
        for observation in self._observations:
            episode = with_observation(episode, observation)
        store.put(episode)
        if not episode.open:
            store.jobs.add(job_kinds.CAPTION, episode.id)


def _vote_of(find: SeenObject) -> LabelVote:
    return LabelVote(find.label, round(find.score, 2))
