"""Adds navigation goals to answers, and runs the `approach` and `where_to_look` operators.

The modules that plan on a grid load OpenCV and SciPy, so a read imports them only if it has a map.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from robomem.language.lengths import metres, read_point
from robomem.memory.places.stored_maps import stored_grid
from robomem.recall import wording
from robomem.recall.landmarks import of_entity, of_position
from robomem.recall.navigation.robot import NoPose, Robot, turned_to
from robomem.recall.navigation.search_target import Sought
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import fix_at
from robomem.records.answers import Answer, Candidate, with_notice
from robomem.records.entities import Region
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose, Position
from robomem.records.perception_models import TextEmbedder
from robomem.records.privacy_rules import PrivacyRules
from robomem.store.privacy_rules import read_rules

if TYPE_CHECKING:
    from robomem.recall.navigation.floor_space import FloorSpace

_MAX_STAND_OFF_M = 10


class Navigator:
    def __init__(self, snapshot: Snapshot, robot: Robot):
        self._snapshot = snapshot
        self._robot = robot

    def with_goals(self, answer: Answer) -> Answer:
        """Give an answer about a location, and its candidates, their `approach_pose`."""
        candidates = tuple(map(self._candidate_with_goal, answer.candidates))
        answer = replace(answer, candidates=candidates)
        if answer.approach_pose or answer.status != "answered":
            return answer
        entity_id = answer.entities[0].id if answer.entities else ""
        # Other answers have a position too, such as where the robot itself was.
        if not (answer.seen_from or (entity_id and answer.position and self._has_map)):
            return answer
        try:
            return replace(answer, approach_pose=self._goal(answer, entity_id))
        except NoPose as reason:
            notice = wording.sentence("there is no pose to approach it from:", str(reason))
            return with_notice(answer, notice)

    def approach(
        self, located: Answer, stand_off_m: float | None, start: Position | None
    ) -> Answer:
        """Turn the answer of `where` into one that states a goal, or why there is none."""
        if stand_off_m is not None and not (
            isinstance(stand_off_m, int | float) and 0 < stand_off_m <= _MAX_STAND_OFF_M
        ):
            raise BadInput(
                f"the stand-off must be above 0 and at most {_MAX_STAND_OFF_M} metres,"
                f" not {stand_off_m!r}"
            )
        if located.status != "answered":
            return located
        entity_id = located.entities[0].id if located.entities else ""
        mention = self._snapshot.phrases.mention(entity_id) if entity_id else "it"
        try:
            pose = self._goal(located, entity_id, stand_off_m, start)
        except NoPose as reason:
            text = wording.sentence(
                "I have no pose from which to approach", f"{mention}:", str(reason)
            )
            return replace(located, status="unknown", answer=text, value=None, confidence=0.0)
        spot = f"({pose.xyz[0]:.2f}, {pose.xyz[1]:.2f}) in {pose.frame}"
        distance_m = None
        if located.position and located.position.distance_m(pose.position) is not None:
            distance_m = float(np.linalg.norm((located.position.xyz - pose.xyz)[:2]))
        gap = "to face" if distance_m is None else f"{metres(distance_m)} from"
        if not self._is_mapped(located.position):
            caveat = "No map shows it, so this is where I saw it from, whatever the stand-off."
            located = with_notice(located, caveat)
        return replace(
            located,
            answer=wording.sentence(f"stand at {spot},", gap, mention),
            value=spot,
            approach_pose=pose,
            distance_m=distance_m,
        )

    def where_to_look(
        self, sought: Sought, k: int, start: Position | None, embedder: Callable[[], TextEmbedder]
    ) -> Answer:
        from robomem.recall.navigation.search_answers import Search
        from robomem.recall.navigation.terrain import MapTerrain, PastViews, past_views

        snapshot, robot = self._snapshot, self._robot
        rules = read_rules(snapshot.store)
        search = Search(snapshot, sought, embedder(), rules)
        try:
            if rules.lacks_outlines(robot.map_id):
                raise NoPose("the private places are not drawn on this map")
            if self._has_map:
                space, origin = self._public_space(rules, start)
                return search.from_poses(
                    MapTerrain(snapshot, space), origin, robot.search_range_m, k
                )
        except NoPose as reason:
            notice = wording.sentence("I can give no poses:", str(reason))
            return replace(search.from_names(k), notice=notice)
        views = past_views(snapshot)
        views += [(at.seen_from, at.place) for s in search.spots if (at := s.placement).seen_from]
        views = [
            (pose, place)
            for pose, place in views
            if pose.map_id == robot.map_id
            and not (rules.is_private_name(place) or rules.may_be_inside(pose.position))
        ]
        if not views:
            return search.from_names(k)
        # A robot that lost its localisation for a while also has poses in its odometry frame.
        frames = [pose.frame for pose, _ in views]
        frame = max(dict.fromkeys(frames), key=frames.count)
        views = [view for view in views if view[0].frame == frame]
        here = self._start_in(frame, start) or views[0][0].position
        return search.from_poses(PastViews(views), here.xyz[:2], robot.search_range_m, k)

    def point(self, given: str | Position | None) -> Position | None:
        """Return a position that is given as one, or as a text such as "1.5,2". Else None."""
        if isinstance(given, str) and (coordinates := read_point(given)):
            grid = stored_grid(self._snapshot.store, self._robot.map_id)
            known = grid or self._last_position
            x, y, z = (*coordinates, 0.0)[:3]
            given = Position(known.frame if known else "map", self._robot.map_id, x, y, z)
        if not isinstance(given, Position):
            return None
        of_position(given)  # This checks it.
        return given

    def start(self, given: str | Position | None) -> Position | None:
        if (position := self.point(given)) is None and given is not None:
            raise BadInput(f'the start must be a point such as "1.5,2", not {given!r}')
        return position

    @cached_property
    def _has_map(self) -> bool:
        return stored_grid(self._snapshot.store, self._robot.map_id) is not None

    def _is_mapped(self, position: Position | None) -> bool:
        grid = stored_grid(self._snapshot.store, self._robot.map_id)
        return bool(grid and position and grid.holds(position))

    @cached_property
    def _last_position(self) -> Position | None:
        fix = fix_at(self._snapshot, self._snapshot.now)
        return fix.position if fix else None

    def _start_in(self, frame: str, given: Position | None) -> Position | None:
        """Return where the robot is, if that is known in this frame of its map."""
        start = given or self._last_position
        if start and (start.frame, start.map_id) == (frame, self._robot.map_id):
            return start
        if given:
            raise BadInput(
                f"the start must be in the frame {frame!r} of the map {self._robot.map_id!r},"
                f" not in {given.frame!r} of {given.map_id!r}"
            )
        return None

    def _space(self, forbidden: tuple[Region, ...] = ()) -> FloorSpace:
        from robomem.recall.navigation.floor_space import floor_space

        grid = stored_grid(self._snapshot.store, self._robot.map_id)
        assert grid is not None
        return floor_space(grid, self._robot.radius_m, forbidden)

    def _origin(self, space: FloorSpace, given: Position | None) -> np.ndarray:
        """Return the point to plan from. A robot with no known pose is on the main floor."""
        if (start := self._start_in(space.grid.frame, given)) is None:
            if space.middle is None:
                raise NoPose("the map has no floor that is wide enough for me")
            return space.middle
        if (origin := space.snap(start.xyz[:2])) is None:
            raise NoPose(
                f"I am at ({start.x:.1f}, {start.y:.1f}), which is off the map's free floor"
            )
        return origin

    def _public_space(
        self, rules: PrivacyRules, given: Position | None
    ) -> tuple[FloorSpace, np.ndarray]:
        """Return the floor outside the private places, and the point on it to plan from."""
        whole = self._space()
        grid = whole.grid
        if not rules.can_judge(Position(grid.frame, grid.map_id, 0, 0, 0)):
            raise NoPose("the private places are drawn in another frame than the map")
        regions = tuple(region for region in rules.regions if region.map_id == grid.map_id)
        space, start = self._space(regions), self._start_in(grid.frame, given)
        if start is None or not rules.is_inside(start):
            return space, self._origin(space, given)
        # A robot that is in a private place starts from the nearest way out.
        travel_m = whole.travel_m(self._origin(whole, given))
        travel_m[~space.is_standable(whole.nodes)] = np.inf
        if not np.isfinite(travel_m).any():
            raise NoPose("I cannot get out of this private place")
        return space, whole.nodes[travel_m.argmin()]

    def _candidate_with_goal(self, candidate: Candidate) -> Candidate:
        if candidate.approach_pose or candidate.reason:
            return candidate  # A search has chosen its pose, or has none.
        try:
            return replace(candidate, approach_pose=self._goal(candidate, candidate.entity_id))
        except NoPose:
            return candidate

    def _goal(
        self,
        located: Answer | Candidate,
        entity_id: str,
        stand_off_m: float | None = None,
        start: Position | None = None,
    ) -> Pose:
        position, seen_from = located.position, located.seen_from
        if (known := position or seen_from) is None:
            raise NoPose("I have no position for it")
        if known.map_id != self._robot.map_id:
            raise NoPose(f"it is in the map {known.map_id!r}, and mine is {self._robot.map_id!r}")
        if position is None or not self._is_mapped(position):
            if seen_from is None or seen_from.map_id != known.map_id:
                raise NoPose("no map shows it, and I do not know where it was seen from")
            return turned_to(seen_from, position)
        from robomem.recall.navigation.approach import Target, approach, enter

        snapshot, rules = self._snapshot, read_rules(self._snapshot.store)
        # The robot is blind in a private place, so it goes in only if it is sent there.
        if rules.regions and not rules.may_be_inside(position):
            space, origin = self._public_space(rules, start)
        else:
            origin = self._origin(space := self._space(), start)
        entity = snapshot.entity_index.get(entity_id)
        if entity and entity.kind == "place" and entity.region:
            return enter(space, entity.region, position, origin)
        size_m = of_entity(snapshot, entity_id).size_m if entity else None
        target = Target(position, seen_from, size_m[0] / 2 if size_m else 0.0, self._room(located))
        return approach(space, target, origin, stand_off_m or self._robot.stand_off_m)

    def _room(self, located: Answer | Candidate) -> Region | None:
        index, at = self._snapshot.entity_index, self._snapshot.at
        named = index.named(located.place, "place", at) if located.place else []
        regions = (index[member].region for each in named for member in index.members(each, at))
        return next((r for r in regions if r and r.map_id == self._robot.map_id), None)
