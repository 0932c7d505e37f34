"""Works out which of several look-alikes the robot picked up or put down."""

from collections.abc import Sequence
from datetime import datetime

from robomem.records.geometry import Position
from robomem.records.observations import ROBOT, Sighting
from robomem.records.tasks import Effect
from robomem.store.store import Store

#: The nearest thing is meant if it is this close, and nearer than the next by the margin.
_MAX_REACH_M, _MARGIN_M = 3.0, 0.3
_HANDLING = {"pick": "took", "put": "put"}


def handled_object(
    store: Store,
    candidate_ids: Sequence[str],
    effect: Effect,
    time: datetime,
    place_id: str | None,
    position: Position | None,
) -> str | None:
    """Return the one that is held for a put, else the one in the place, else the nearest.

    None if that leaves a doubt.
    """
    entity_index = store.entity_index
    known = dict.fromkeys(entity_index.canonical(i) for i in candidate_ids if entity_index.get(i))
    if len(known) == 1:
        return next(iter(known))
    seen = {i: last for i in known if (last := _last_sighting(store, i, effect, time))}
    if effect == "put" and (held := [i for i, last in seen.items() if is_in_hand(store, last)]):
        return held[0] if len(held) == 1 else None
    seen = {i: last for i, last in seen.items() if not last.is_held}
    places = entity_index.members(place_id) if place_id else ()
    if there := {i: last for i, last in seen.items() if last.place_id in places}:
        if len(there) == 1:
            return next(iter(there))
        seen = there
    ranked = sorted(
        (distance_m, i)
        for i, last in seen.items()
        if position and last.position
        if (distance_m := position.distance_m(last.position)) is not None
    )
    if not ranked or ranked[0][0] > _MAX_REACH_M:
        return None
    return ranked[0][1] if len(ranked) == 1 or ranked[1][0] - ranked[0][0] >= _MARGIN_M else None


def is_in_hand(store: Store, last: Sighting) -> bool:
    """Return whether a thing's last sighting says that this robot holds it."""
    return last.is_held and last.origin == store.robot


def _last_sighting(store: Store, entity_id: str, effect: Effect, time: datetime) -> Sighting | None:
    members = store.entity_index.members(entity_id)
    latest = store.select(Sighting, about=members, until=time, newest_first=True, limit=2)
    # A retried report must choose as it did at first, so its own result is passed over.
    own_result = time, ROBOT, _HANDLING[effect]
    return next((s for s in latest if (s.time, s.handler_id, s.handling) != own_result), None)
