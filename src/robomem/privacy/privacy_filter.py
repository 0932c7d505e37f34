"""Keeps private percepts out of the store. The sensing nodes apply `SensorFilter` before this."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from robomem.memory.galleries import Galleries
from robomem.memory.places.place_names import taught_name
from robomem.privacy.private_views import without_private_parts
from robomem.records.erasures import Erasure, is_person
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose
from robomem.records.percepts import Percept, SpeechPercept, ViewPercept
from robomem.records.privacy_rules import PrivacyRules, missing_outlines_message
from robomem.records.sensor_data import RobotPose
from robomem.records.times import EPOCH, from_ns, now, to_ns
from robomem.store.privacy_rules import read_rules
from robomem.store.private_stays import note_pose
from robomem.store.store import Store

#: Poses come about twice a second, so the robot may cross a border this long before it is known.
_BORDER = timedelta(seconds=1)
_MAX_STAYS = 100
_RECENT_ERASURES = 50


class Admitted(NamedTuple):
    item: Percept | RobotPose
    #: Whether a view's frame may become a keyframe.
    with_frame: bool = True
    #: Whether there was a pause since the previous item.
    follows_pause: bool = False


class PrivacyFilter:
    """Filters one stream of percepts.

    Call it in the transaction that writes what it lets through.
    """

    def __init__(self, store: Store, galleries: Galleries, *, is_live: bool):
        self._store = store
        self._galleries = galleries
        self._is_live = is_live
        #: When the robot was in a private place, for speech that is transcribed after it has left.
        self._stays: deque[tuple[datetime, datetime]] = deque(maxlen=_MAX_STAYS)
        self._is_inside = False
        self._posed_at = EPOCH
        self._last_made_ns: int | None = None
        #: How many percepts were let through with no pose to compare with the private outlines.
        self.unplaced = 0

    def admit(
        self,
        item: Percept | RobotPose,
        made_ns: int | None,
        place_at: Callable[[datetime], str | None],
    ) -> Admitted | None:
        """Return what may be stored. `made_ns` is the wall time when a live percept was made."""
        rules = read_rules(self._store)
        end_ns = item.end_ns if isinstance(item, SpeechPercept) else item.stamp_ns
        start, end = from_ns(item.stamp_ns), from_ns(end_ns)
        pose = _pose_of(item)
        if pose is not None and rules.can_judge(pose.position):
            may_be_inside = rules.lacks_outlines(pose.map_id)
            # Refuse a file instead of filtering it, so that it can be ingested whole once the user
            # has drawn places on this map.
            if may_be_inside and not self._is_live:
                raise BadInput(missing_outlines_message(pose.map_id))
            # A robot that doubts its pose may be in any of the private places on its map.
            may_be_inside |= _is_poorly_localised(item) and bool(rules.frames_on(pose.map_id))
            self._follow(may_be_inside or rules.is_inside(pose.position), start)
        else:
            pose = None
        # Pauses are also checked against the wall time, since live stamps may be on another clock,
        # as when a bag is played.
        made_ns = (made_ns or to_ns(now())) if self._is_live else end_ns
        if pose is not None and rules.place_ids:
            wall_ns = made_ns if self._is_live else None
            note_pose(self._store, self._is_inside, item.stamp_ns, wall_ns)
        if (
            rules.is_paused(item.stamp_ns, end_ns)
            or rules.is_paused(made_ns - (end_ns - item.stamp_ns), made_ns)
            or any(span.overlaps(start, end) for span in self._store.tombstones.spans())
            or (self._is_inside if pose else self._was_inside(rules, item, end, place_at))
        ):
            return None
        previous_ns, self._last_made_ns = self._last_made_ns or made_ns, made_ns
        follows_pause = rules.is_paused(previous_ns, made_ns)
        if isinstance(item, RobotPose):
            return Admitted(item, follows_pause=follows_pause)
        self.unplaced += bool(rules.regions) and self._posed_at == EPOCH
        may_show_the_forgotten = self._is_live and made_ns <= self._last_forgetting_ns()
        if isinstance(item, SpeechPercept):
            return None if may_show_the_forgotten else Admitted(item, follows_pause=follows_pause)
        view = without_private_parts(item, rules)
        if may_show_the_forgotten and (view.faces or _count_bodies(view)):
            things = tuple(seen for seen in view.objects if seen.label != "person")
            return Admitted(replace(view, objects=things, faces=()), False, follows_pause)
        # If the picture and the scene vector were removed for privacy, no keyframe is stored.
        has_picture = bool(view.frame_jpeg or view.scene)
        with_frame = has_picture and self._galleries.keep_images and not self._shows_outsider(view)
        return Admitted(view, with_frame, follows_pause)

    def lose_pose(self) -> None:
        """Stop assuming that the robot is in a private place, after a gap in the poses."""
        self._is_inside = False

    def _follow(self, is_inside: bool, time: datetime) -> None:
        was_inside, self._is_inside = self._is_inside, is_inside
        if was_inside and self._stays[-1][0] <= time:
            since, until = self._stays.pop()
            self._stays.append((since, max(until, time)))
        elif is_inside:
            # In a recording, the robot may have been inside ever since its previous pose.
            since = time if self._is_live else self._posed_at
            self._stays.append((min(since, time - _BORDER), time))
        self._posed_at = time

    def _was_inside(
        self,
        rules: PrivacyRules,
        item: Percept | RobotPose,
        end: datetime,
        place_at: Callable[[datetime], str | None],
    ) -> bool:
        start = from_ns(item.stamp_ns)
        if self._is_inside and self._stays[-1][0] <= end:
            return True
        if any(since <= end and start <= until for since, until in self._stays):
            return True
        # Without poses, only speech such as "This is the hall" shows that the robot has left the
        # private place.
        taught = taught_name(item.text) if isinstance(item, SpeechPercept) else None
        if taught is not None and not rules.is_private_name(taught):
            return False
        return rules.was_told_private(item.stamp_ns, to_ns(end)) or (
            place_at(start) in rules.place_ids
        )

    def _last_forgetting_ns(self) -> int:
        """Return when this robot last forgot a person, or 0.

        Percepts queued before then may show that person. With the person's embeddings erased, there
        is no way to tell which percepts do.
        """
        store, present = self._store, now()
        times = [
            erasure.time
            for erasure in store.tombstones.latest(_RECENT_ERASURES)
            if erasure.origin == store.robot and erasure.time <= present and _is_personal(erasure)
        ]
        return to_ns(max(times)) if times else 0

    def _shows_outsider(self, view: ViewPercept) -> bool:
        """Return whether, with `enrolled_only`, the view shows someone who is not enrolled.

        Such a picture could never be erased on request, as the memory would not know who is in it.
        """
        galleries = self._galleries
        if not galleries.enrolled_only:
            return False
        known = sum(
            match.score >= galleries.thresholds(face.embedding.model).same
            for face in view.faces
            if face.embedding
            for match in galleries.match(face.embedding)[:1]
        )
        known += sum(bool(face.identity and face.identity.name) for face in view.faces)
        return known < max(len(view.faces), _count_bodies(view))


def _count_bodies(view: ViewPercept) -> int:
    return sum(seen.label == "person" for seen in view.objects)


def _pose_of(item: Percept | RobotPose) -> Pose | None:
    if isinstance(item, RobotPose):
        return item.pose
    return item.viewpoint.pose if isinstance(item, ViewPercept) else None


def _is_poorly_localised(item: Percept | RobotPose) -> bool:
    if isinstance(item, RobotPose):
        return item.is_poor
    return isinstance(item, ViewPercept) and item.viewpoint.localisation == "poor"


def _is_personal(erasure: Erasure) -> bool:
    is_asked_for = erasure.reason == "user" and erasure.until is None
    return is_asked_for and any(map(is_person, erasure.erased))
