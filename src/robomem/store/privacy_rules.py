"""Stores and reads the privacy rules: pauses in recording, and private places."""

import json
from datetime import datetime

from robomem.records.entities import Entity, Region
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.records.observations import Visit
from robomem.records.privacy_rules import PrivacyRules, place_key
from robomem.records.reports import Privacy
from robomem.records.times import from_ns, now, to_ns
from robomem.store.reader import StoreReader
from robomem.store.store import Store

#: The `meta` key of the pauses. Past pauses are retained to filter records that arrive late.
_PAUSES = "pauses"
#: The `meta` key that is non-empty if a ROS client, rather than a user, started the current pause.
PAUSED_OVER_ROS = "paused_over_ros"
_RECENT_VISITS = 20


def _pauses(store: StoreReader) -> list[list[int]]:
    """Return each pause's wall-clock start and end in ns, oldest first.

    An end of 0 means ongoing.
    """
    return json.loads(store.meta(_PAUSES) or "[]")


def paused_since(store: Store) -> datetime | None:
    return next((from_ns(start_ns) for start_ns, end_ns in _pauses(store) if not end_ns), None)


def set_paused(store: Store, paused: bool) -> None:
    with store.transaction():
        if store.meta(PAUSED_OVER_ROS):
            store.set_meta(PAUSED_OVER_ROS, "")
        if paused == (paused_since(store) is not None):
            return
        pauses, now_ns = _pauses(store), to_ns(now())
        if paused:
            pauses.append([now_ns, 0])
        else:
            pauses[-1][1] = max(now_ns, pauses[-1][0])
        store.set_meta(_PAUSES, json.dumps(pauses))


def is_private(store: Store, place_id: str | None) -> bool:
    entity_index = store.entity_index
    members = map(entity_index.get, entity_index.members(place_id)) if place_id else ()
    return any(member is not None and member.private for member in members)


def read_rules(store: StoreReader) -> PrivacyRules:
    """Return the rules as they stand now. It is quick enough to call for every percept."""
    pauses = [(start_ns, end_ns) for start_ns, end_ns in _pauses(store)]
    if pauses and not pauses[-1][1] and to_ns(now()) < pauses[-1][0]:
        # The clock was set back to before the ongoing pause began. Make the pause cover all time,
        # so that it still holds.
        pauses[-1] = (0, 0)
    entity_index = store.entity_index
    places = list(filter(None, map(entity_index.get, entity_index.labelled("place"))))
    marked = [place.id for place in places if place.private]
    names = frozenset(
        place_key(known.name) for each in marked for known in entity_index.names(each)
    )
    # Places with an equivalent name are private too: "The nursery" may be stored apart from
    # "nursery".
    namesakes = [
        place.id
        for place in (places if names else ())
        for known in entity_index.names(place.id)
        if known.source != "guessed" and place_key(known.name) in names
    ]
    ids = frozenset(member for each in marked + namesakes for member in entity_index.members(each))
    visits = store.select(Visit, newest_first=True, limit=_RECENT_VISITS) if ids else []
    return PrivacyRules(
        pauses_ns=tuple(pauses),
        place_ids=ids,
        regions=tuple(place.region for place in places if place.region and place.id in ids),
        names=names,
        drawn_map_ids=_drawn_map_ids(store, places, ids),
        told_ns=tuple(
            (to_ns(visit.time), visit.place_id in ids and visit.viewpoint.pose is None)
            for visit in visits
            if visit.origin == store.robot
        ),
    )


def _drawn_map_ids(
    store: StoreReader, places: list[Entity], private_ids: frozenset[str]
) -> frozenset[str]:
    """Return the maps on which the user drew a place, if this robot has a private outline."""
    if not any(p.region and p.id in private_ids and p.origin == store.robot for p in places):
        return frozenset()
    names_of = store.entity_index.names

    def is_drawn(place: Entity, region: Region) -> bool:
        # Rooms come with the map, and naming one says nothing of where the private places are.
        return not region.is_room and any(name.source == "user" for name in names_of(place.id))

    return frozenset(
        place.region.map_id
        for place in places
        if place.region and (place.id in private_ids or is_drawn(place, place.region))
    )


def refuse_if_private(
    store: Store,
    time: datetime | None = None,
    place: str | None = None,
    position: Position | None = None,
) -> None:
    """Raise `BadInput` if the time falls in a pause, or if the place or position is private.

    This guards what a user or planner reports directly. `place` is a name or an id.
    """
    rules = read_rules(store)
    if place in rules.place_ids or rules.is_private_name(place):
        raise BadInput(f"{place} is a private place, where nothing is recorded")
    if rules.is_inside(position):
        raise BadInput("that position is in a private place, where nothing is recorded")
    if position and rules.may_be_inside(position):
        raise BadInput(
            f"that position may be in a private place: they are not drawn in the frame"
            f" {position.frame!r} of the map {position.map_id!r}"
        )
    if time and rules.is_paused(to_ns(time), to_ns(time)):
        raise BadInput(f"recording was paused at {time.isoformat(timespec='seconds')}")


def privacy(store: Store) -> Privacy:
    entity_index, since = store.entity_index, paused_since(store)
    places = [
        entity_index.ref(p.id) for p in entity_index.entities("place") if is_private(store, p.id)
    ]
    return Privacy(paused=since is not None, paused_since=since, private_places=tuple(places))
