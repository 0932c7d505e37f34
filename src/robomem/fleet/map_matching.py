"""Merges the objects and the rooms that two robots found at the same spot of one map."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product

from robomem.fleet.identity_matching import link_across_robots, origins_of
from robomem.memory.localisation.reanchoring import normalised_distance
from robomem.memory.objects.association import colours_clash
from robomem.memory.places.regions import RegionIndex
from robomem.memory.places.room_updates import overlap_iou
from robomem.memory.places.stored_maps import is_peer
from robomem.records.entities import Entity
from robomem.records.observations import Absence, Sighting
from robomem.store.reader import StoreReader
from robomem.store.store import Store

_RECENT_OBSERVATIONS = 10
_MIN_ROOM_IOU = 0.6

#: How badly two entities fit, and their ids.
_Pair = tuple[float, str, str]


def merge_on_shared_maps(store: Store, fleet: StoreReader) -> int:
    """Link this robot's objects and rooms to other robots', and return how many were linked.

    `fleet` reads the other robots' sightings, with this robot's ids for their maps. Positions in a
    map that is not known to be shared are therefore never compared.
    """
    pairs = [*_same_rooms(store), *_same_objects(store, fleet)]
    merged = 0
    # The closest pairs go first, and an entity takes one partner from each robot.
    for _, ours, theirs in sorted(pairs):
        with store.transaction():
            if origins_of(store, ours).isdisjoint(origins_of(store, theirs)):
                merged += link_across_robots(store, ours, theirs, "likeness")
    return merged


def _same_rooms(store: Store) -> Iterator[_Pair]:
    rooms = {i: region for i, region in RegionIndex(store).regions().items() if region.is_room}
    theirs = [i for i in rooms if store.robot not in origins_of(store, i)]
    ours = [i for i in rooms if store.entity_index[i].origin == store.robot]
    for one, other in product(ours, theirs):
        if (iou := overlap_iou(rooms[one], rooms[other])) >= _MIN_ROOM_IOU:
            yield 1 - iou, one, other


def _same_objects(store: Store, fleet: StoreReader) -> Iterator[_Pair]:
    ours, theirs = defaultdict[str, list[Entity]](list), defaultdict[str, list[Entity]](list)
    for thing in store.entity_index.entities("object"):
        origins = origins_of(store, thing.id)
        if store.robot in origins:
            ours[thing.label].append(thing)
        elif all(is_peer(store, origin) for origin in origins):
            theirs[thing.label].append(thing)
    for label in ours.keys() & theirs.keys():
        seen = {thing.id: _recent(store, store, thing) for thing in ours[label]}
        if not any(each.position for recent in seen.values() for each in recent):
            continue
        seen |= {thing.id: _recent(store, fleet, thing) for thing in theirs[label]}
        for one, other in product(ours[label], theirs[label]):
            if not colours_clash(one.colour, other.colour):
                offset = _closest_handover(seen[one.id], seen[other.id])
                if offset <= 1:
                    yield offset, one.id, other.id


def _recent(store: Store, reader: StoreReader, thing: Entity) -> list[Sighting | Absence]:
    about = store.entity_index.members(thing.id)
    return reader.select(
        Sighting, Absence, about=about, newest_first=True, limit=_RECENT_OBSERVATIONS
    )


def _closest_handover(ours: list[Sighting | Absence], theirs: list[Sighting | Absence]) -> float:
    """Return the least distance between one robot's sighting and the other's that came next.

    A thing that had moved or gone in between is another thing, however alike the spots are.
    """
    merged = [(each, side) for side, seen in enumerate((ours, theirs)) for each in seen]
    merged.sort(key=lambda entry: entry[0].time)
    offsets = (
        normalised_distance(before, after)
        for (before, one), (after, other) in pairwise(merged)
        if one != other and isinstance(before, Sighting) and isinstance(after, Sighting)
    )
    return min(offsets, default=float("inf"))
