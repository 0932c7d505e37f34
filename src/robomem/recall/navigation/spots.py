"""The spots where a thing may be, each with a weight and a reason, before any search."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from robomem.memory.objects.relations import FURNITURE, SURFACES
from robomem.recall import wording
from robomem.recall.location_belief import LocationBelief
from robomem.recall.navigation.search_target import Sought
from robomem.recall.placements import described, placements, present_placement
from robomem.recall.presence import RECENT_SIGHTINGS
from robomem.recall.snapshot import Snapshot
from robomem.records.perception_models import TextEmbedder
from robomem.records.profiles import Placement
from robomem.records.search_reports import SearchReport
from robomem.store.entity_index import name_key

#: The weight of a table or a shelf, of other furniture, of a small thing (which shows that things
#: get put there), of anything else, and of a spot where one of its kind has been.
_SURFACE, _FURNITURE, _SMALL_THING, _OTHER, _PEER = 1.0, 0.06, 0.2, 0.02, 0.5
_MAX_SMALL_M = 0.5
#: The spots of the thing's own past leave at least this much for the rest.
_MIN_ELSEWHERE = 0.05
#: A cosine this far above the mean multiplies a weight by e. The factor is limited, since text
#: embeddings are only a rough guide to where things are kept.
_COSINE_SCALE, _MAX_AFFINITY = 0.12, 2.5
#: A stay of its kind on some furniture or in some room adds `_STAY` to the factor for all such
#: spots, and a find by a search adds `_FIND`.
_STAY, _FIND, _MAX_HABIT = 0.5, 1.5, 8.0
#: At most this many objects serve as landmarks: furniture first, and then the newest.
_MAX_LANDMARKS = 400


@dataclass(frozen=True)
class Spot:
    """Where something is or was. Its `placement.end` is when the robot last saw it."""

    placement: Placement
    weight: float
    reason: str
    #: Whether it is from the sought thing's own past. Its weight is then a probability.
    is_own: bool = False


class Prior:
    """What kinds of furniture and rooms suit a thing, by this memory and by its meaning."""

    def __init__(
        self,
        snapshot: Snapshot,
        sought: Sought,
        finds: Sequence[SearchReport],
        embedder: TextEmbedder,
    ):
        self._snapshot = snapshot
        self._sought = sought
        self._embedder = embedder
        self._peer_stays = [
            stay
            for peer_id in sought.peer_ids
            for stay in placements(snapshot, peer_id, limit=RECENT_SIGHTINGS, cited=0)
            if stay.state != "gone"
        ]
        stays = [*self._peer_stays, *(stay for stay in sought.history if stay.state != "gone")]
        self._stays = _counted(word for stay in stays for word in (stay.on, stay.place))
        self._finds = _counted(
            word for find in finds for word in (find.on, snapshot.place_name(find.place_id))
        )
        index = snapshot.entity_index
        places = (
            index.name(place.id, snapshot.at) for place in index.entities("place", snapshot.at)
        )
        self._room_affinity = self._affinities(filter(None, places))

    def room_factor(self, place: str | None) -> float:
        return self._room_affinity.get(place or "", 1.0) * self._habit(place)

    def room_reason(self, place: str | None) -> str | None:
        if place is None:
            return None
        return self._reason(place, wording.in_place(place), self._room_affinity.get(place, 1.0))

    def spots(self) -> list[Spot]:
        peers = [
            Spot(stay, _PEER * self.room_factor(stay.place), "one of its kind has been there")
            for stay in self._peer_stays
        ]
        return [*self._own_spots(), *peers, *self._landmark_spots()]

    def _own_spots(self) -> list[Spot]:
        sought = self._sought
        stays = [stay for stay in sought.history if stay.state != "gone"]
        if not (sought.entity_id and stays):
            return []
        chances = LocationBelief(self._snapshot, sought.entity_id, sought.history).by_spot()
        scale = min(1.0, (1 - _MIN_ELSEWHERE) / (sum(chances.values()) or 1))
        spots = []
        for stay in {described(stay): stay for stay in stays}.values():
            reason = "it was last seen there" if stay is stays[-1] else "it has been there before"
            reason = "I was told that it is there" if stay.state == "told" else reason
            spots.append(Spot(stay, scale * chances[described(stay)], reason, is_own=True))
        return spots

    def _landmark_spots(self) -> list[Spot]:
        snapshot, sought = self._snapshot, self._sought
        others = snapshot.entity_index.entities("object", snapshot.at)[::-1]
        others = [e for e in others if e.id != sought.entity_id and not snapshot.is_withheld(e.id)]
        others.sort(key=lambda entity: entity.label not in FURNITURE)
        placed = [
            (entity, placement)
            for entity in others[:_MAX_LANDMARKS]
            if (placement := present_placement(snapshot, entity.id, is_cited=False))
            and placement.state in ("seen", "moved")
        ]
        supports = SURFACES | {name_key(p.on) for _, p in placed if p.on} - FURNITURE
        # Any small thing is closer in meaning to another than to a table, so each is judged among
        # its own sort.
        labels = [entity.label for entity, _ in placed]
        affinity = self._affinities(each for each in labels if each in supports)
        affinity |= self._affinities(each for each in labels if each not in supports)
        spots = []
        for entity, placement in placed:
            label, on, near = entity.label, placement.on, (snapshot.display(entity.id),)
            if sought.kind == "person":
                weight, reason = _FURNITURE if label in FURNITURE else 0.0, "people come there"
            elif label in supports:
                weight, reason, on = _SURFACE, "things get put there", label
            elif label not in FURNITURE and max(placement.size_m or [0]) <= _MAX_SMALL_M:
                weight, reason = _SMALL_THING, "other things stand there"
            else:
                weight, reason = _FURNITURE if label in FURNITURE else _OTHER, "it may be there"
            kind = on or label
            weight *= affinity[label] * self._habit(kind) * self.room_factor(placement.place)
            phrase = wording.on_support(on) if on else f"near {wording.the(near[0])}"
            reason = (
                self._reason(kind, phrase, affinity[label])
                or self.room_reason(placement.place)
                or reason
            )
            where = f"{phrase} {wording.in_place(placement.place)}" if placement.place else phrase
            weight *= snapshot.entity_index.belief(entity.id)
            spots.append(Spot(replace(placement, where=where, on=on), weight, reason))
        return [spot for spot in spots if spot.weight > 0]

    def _habit(self, words: str | None) -> float:
        key = name_key(words or "")
        return min(1 + _STAY * self._stays[key] + _FIND * self._finds[key], _MAX_HABIT)

    def _reason(self, words: str, phrase: str, affinity: float) -> str | None:
        if self._finds[name_key(words)]:
            return f"earlier searches found such a thing {phrase}"
        if self._stays[name_key(words)]:
            return f"I have seen such a thing {phrase}"
        return f"such a thing would fit {phrase}" if affinity > 1.5 else None

    def _affinities(self, words: Iterable[str]) -> dict[str, float]:
        """Return a factor for each word, from how close it is in meaning to the thing."""
        distinct = list(dict.fromkeys(words))
        if len(distinct) < 2 or self._sought.kind == "person":
            return dict.fromkeys(distinct, 1.0)
        thing, *others = self._embedder.embed_texts([self._sought.label, *distinct])
        cosines = list(map(thing.cosine, others))
        mean, limit = sum(cosines) / len(cosines), math.log(_MAX_AFFINITY)
        return {
            word: math.exp(max(-limit, min((cosine - mean) / _COSINE_SCALE, limit)))
            for word, cosine in zip(distinct, cosines, strict=True)
        }


def _counted(words: Iterable[str | None]) -> Counter[str]:
    return Counter(name_key(word) for word in words if word)
