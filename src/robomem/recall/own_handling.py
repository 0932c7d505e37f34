"""Words a `where` answer that rests on the robot's own pick or put."""

from msgspec.structs import replace

from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import fix_at
from robomem.records.answers import Answer
from robomem.records.observations import ROBOT, Sighting
from robomem.store.private_stays import was_inside

#: A put may go unreported, and a robot seldom carries one thing for long.
_HOLD_HALF_LIFE_S = 3600.0


def with_own_handling(snapshot: Snapshot, answer: Answer, when: str, is_now: bool) -> Answer:
    """Return the answer in the robot's own terms, if the robot was the last to move the thing."""
    seen = snapshot.store.get(answer.evidence[0].id, Sighting) if answer.evidence else None
    if seen is None or seen.handler_id != ROBOT:
        return answer
    phrases, is_own = snapshot.phrases, seen.origin == snapshot.store.robot
    told = phrases.own_handling(seen)
    if not is_own:
        told = f"the robot {seen.origin} {told.removeprefix('I ')}"
    if not (seen.is_held and is_own and is_now):
        return replace(answer, answer=wording.sentence(told, ",", when))
    thing, now = phrases.mention(seen.entity_id), snapshot.now
    still_held = 0.5 ** (max((now - seen.end).total_seconds(), 0.0) / _HOLD_HALF_LIFE_S)
    answer = replace(answer, confidence=round(answer.confidence * still_held, 3))
    if still_held < 0.5:
        text = f"I picked up {thing} {when}, and have no record of putting it down."
        return replace(answer, answer=text)
    # In a private place, the track's last point is the door.
    is_inside = was_inside(snapshot.store, now, now, is_now=snapshot.at is None)
    fix = None if is_inside else fix_at(snapshot, now)
    return replace(
        answer,
        answer=f"I am holding {thing}, which I picked up {when}.",
        position=fix.position if fix else None,
    )
