"""Words a `where` answer that rests on the robot's own pick or put."""

from msgspec.structs import replace

from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.recall.track import fix_at
from robomem.records.answers import Answer
from robomem.records.observations import ROBOT, Sighting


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
    fix = fix_at(snapshot, snapshot.now)
    return replace(
        answer,
        answer=f"I am holding {phrases.mention(seen.entity_id)}, which I picked up {when}.",
        position=fix.position if fix else None,
    )
