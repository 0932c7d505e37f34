"""The `actions` operator: what the planner tried, and whether it succeeded."""

from collections.abc import Sequence
from datetime import datetime

from robomem.language.name_keys import name_key
from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer
from robomem.records.outcomes import Action

_MAX_ACTIONS = 1000
_MAX_EVIDENCE = 10


def find_actions(
    snapshot: Snapshot,
    action: str | None,
    entity_id: str | None,
    succeeded: bool | None,
    since: datetime | None,
    until: datetime | None,
) -> list[Action]:
    """Return the actions that match every given filter, newest first."""
    about = snapshot.members(entity_id) if entity_id else None
    return snapshot.latest(
        Action,
        about=about,
        since=since,
        until=until,
        limit=_MAX_ACTIONS,
        keep=lambda tried: (
            succeeded in (None, tried.succeeded)
            and (action is None or _action_key(tried.action) == _action_key(action))
        ),
    )


def _action_key(action: str) -> str:
    """Return the form in which "pick_up" and "Pick up" are equal."""
    return name_key(action.replace("_", " "))


def describe_actions(snapshot: Snapshot, found: Sequence[Action]) -> Answer:
    """Return an answer that describes the first action, and counts them all."""
    if not found:
        return Answer(status="unknown", answer="I have no record of such an action.")
    last = found[0]
    return Answer(
        status="answered",
        answer=wording.sentence(
            snapshot.phrases.when(last.time), ",", snapshot.phrases.attempt(last)
        ),
        value=snapshot.phrases.attempt(last).removeprefix("I "),
        confidence=0.95,
        entities=(snapshot.ref(last.entity_id),) if last.entity_id else (),
        evidence=tuple(map(snapshot.hit, found[:_MAX_EVIDENCE])),
        place=snapshot.place_name(last.place_id),
        time=last.time,
        count=len(found),
    )
