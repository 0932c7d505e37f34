"""The `where_to_look` operator: builds the belief, plans the views and puts them into words."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from robomem.recall import wording
from robomem.recall.navigation import search_belief
from robomem.recall.navigation.robot import floor_pose, heading
from robomem.recall.navigation.search_belief import Clue
from robomem.recall.navigation.search_plan import SearchPlanner
from robomem.recall.navigation.search_target import Sought, reports_on
from robomem.recall.navigation.spots import Prior, Spot
from robomem.recall.navigation.terrain import Terrain
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Candidate
from robomem.records.geometry import Position
from robomem.records.perception_models import TextEmbedder
from robomem.records.privacy_rules import PrivacyRules
from robomem.records.search_reports import SearchReport

_MAX_STATED = 3
#: A person is recognised from this many times as far as a small thing.
_PERSON_RANGE = 2.0
#: A miss that counts for less than this is left out, and so is any before the latest few hundred.
_MIN_MISS_WEIGHT, _MAX_MISSES = 0.05, 400


class Search:
    def __init__(
        self, snapshot: Snapshot, sought: Sought, embedder: TextEmbedder, rules: PrivacyRules
    ):
        self._snapshot = snapshot
        self._sought = sought
        self._rules = rules
        self._misses, finds = reports_on(snapshot, sought)
        self._prior = Prior(snapshot, sought, finds, embedder)
        self.spots = search_belief.public_spots(self._prior.spots(), rules)

    def from_poses(self, terrain: Terrain, start: np.ndarray, range_m: float, k: int) -> Answer:
        sought, now = self._sought, self._snapshot.now
        points = search_belief.points_of(terrain, self._prior, self.spots, self._rules)
        if not len(points.xy):
            return self._answer([])
        range_m *= _PERSON_RANGE if sought.kind == "person" else 1
        unnoticed = search_belief.unnoticed(sought, points.seen_s, now)
        planner = SearchPlanner(terrain, points, unnoticed, range_m)
        for miss in self._misses[:_MAX_MISSES]:
            pose, weight = miss.viewpoint.pose, self._weight(miss)
            is_here = pose and (pose.frame, pose.map_id) == (terrain.frame, terrain.map_id)
            if pose and is_here and weight > _MIN_MISS_WEIGHT:
                planner.miss(np.array(pose.xyz[:2]), heading(pose), weight)
        candidates = []
        for view in planner.views(start, k, self._snapshot.check):
            clue, (x, y) = points.clues[points.clue_index[view.point]], points.xy[view.point]
            stand_x, stand_y = view.xy
            is_unseen = terrain.knows_walls and math.isnan(points.seen_s[view.point])
            candidates.append(
                Candidate(
                    where=clue.where or f"around ({x:.1f}, {y:.1f}) in {terrain.frame}",
                    entity_id=sought.entity_id or "",
                    place=clue.place,
                    on=clue.on,
                    position=Position(
                        terrain.frame, terrain.map_id, float(x), float(y), clue.height_m
                    ),
                    approach_pose=floor_pose(
                        terrain.frame, terrain.map_id, stand_x, stand_y, view.yaw
                    ),
                    time=clue.time,
                    probability=_rounded(view.probability),
                    distance_m=round(view.distance_m, 2),
                    reason=clue.reason
                    + (", and I have not looked there" if is_unseen and not clue.time else ""),
                )
            )
        return self._answer(candidates)

    def from_names(self, k: int) -> Answer:
        """Rank the spots by their words, for a memory that holds no pose of the robot."""
        spots = [spot for spot in self.spots if search_belief.clue_of(spot).where]
        if not spots:
            return self._answer([])
        is_own = np.array([spot.is_own for spot in spots])
        prior = search_belief.shared_out(np.array([spot.weight for spot in spots]), is_own)
        seen_s = np.where(is_own, math.nan, [spot.placement.end.timestamp() for spot in spots])
        left = prior * search_belief.unnoticed(self._sought, seen_s, self._snapshot.now)
        left /= left.sum() + 1 - prior.sum()
        groups: dict[str, list[tuple[float, Spot]]] = defaultdict(list)
        for chance, spot in zip(left.tolist(), spots, strict=True):
            groups[search_belief.clue_of(spot).where].append((chance, spot))
        candidates = []
        for group in groups.values():
            main = max(group, key=lambda pair: pair[0])[1]
            chance = sum(chance for chance, _ in group)
            candidates.append(self._named(search_belief.clue_of(main), main, chance))
        candidates.sort(key=lambda candidate: -(candidate.probability or 0))
        return self._answer(candidates[:k])

    def _named(self, clue: Clue, spot: Spot, probability: float) -> Candidate:
        return Candidate(
            where=clue.where,
            entity_id=self._sought.entity_id or "",
            place=clue.place,
            on=clue.on,
            position=spot.placement.position,
            time=clue.time,
            probability=_rounded(probability),
            reason=clue.reason,
        )

    def _weight(self, miss: SearchReport) -> float:
        looked_s = np.array(miss.time.timestamp())
        return float(search_belief.still_missing(self._sought, looked_s, self._snapshot.now))

    def _answer(self, candidates: Sequence[Candidate]) -> Answer:
        sought = self._sought
        entities = (self._snapshot.ref(sought.entity_id),) if sought.entity_id else ()
        evidence = sought.history[-1].evidence[::-1] if sought.history else ()
        if not candidates:
            text = wording.sentence("I know of nowhere left to look for", sought.mention)
            return Answer(status="unknown", answer=text, entities=entities, evidence=evidence)
        stated = list(dict.fromkeys(each.where for each in candidates))[:_MAX_STATED]
        return Answer(
            status="answered",
            answer=wording.sentence("look for", sought.mention, ", then ".join(stated)),
            value=candidates[0].where,
            confidence=candidates[0].probability or 0.0,
            entities=entities,
            evidence=evidence,
            approach_pose=candidates[0].approach_pose,
            candidates=tuple(candidates),
        )


def _rounded(probability: float) -> float:
    """Round down, so that the sum stays at most 1."""
    return math.floor(probability * 1e6) / 1e6
