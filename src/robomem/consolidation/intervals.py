"""Groups one day's records into the intervals that its summaries store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, NamedTuple

from msgspec.structs import replace

from robomem.records.episodes import Episode
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance
from robomem.records.summaries import Interval, Spot
from robomem.store.entity_index import EntityIndex

#: Records within this gap and this distance are joined into one interval. That changes no answer,
#: because recall already treats them as one stay in one spot.
_MAX_GAP = timedelta(minutes=10)
_SAME_SPOT_M = 0.75

Summarisable = Observation | Episode
#: Whether the summary keeps the text of a record that is evicted.
RetentionAction = Literal["keep_words", "drop_words"]


class Topic(NamedTuple):
    """What one summary is about.

    Text is grouped by the entities that it names, so that erasing one removes no unrelated text.
    """

    entity_id: str | None
    named_ids: tuple[str, ...] = ()


def topic_of(record: Summarisable, entity_index: EntityIndex, with_words: bool) -> Topic:
    if isinstance(record, Sighting | Absence):
        return Topic(record.entity_id)
    if isinstance(record, Episode):
        return Topic(None, tuple(sorted(record.entity_ids)))
    if not isinstance(record, Utterance | Note):
        return Topic(None)
    entities = filter(None, map(entity_index.get, record.named_ids if with_words else ()))
    named = tuple(sorted(entity.id for entity in entities if entity.kind != "place"))
    return Topic(record.speaker_id if isinstance(record, Utterance) else None, named)


def _spot(record: Summarisable, with_words: bool) -> Spot:
    place_id = record.place_id
    match record:
        case Sighting():
            return Spot(
                sort="seen",
                place_id=place_id,
                on=record.on,
                near=record.near[:2],
                position=record.position,
                seen_from=record.viewpoint.pose,
                camera=record.camera,
                moved=record.moved_from is not None,
            )
        case Absence():
            return Spot(sort="gone", place_id=place_id, on=record.on, position=record.position)
        case Utterance():
            text = record.text if with_words else None
            original = record.original if with_words else None
            return Spot(
                sort="said",
                place_id=place_id,
                position=record.position,
                text=text,
                original=original,
                language=record.language if original else None,
            )
        case Note():
            return Spot(sort="noted", place_id=place_id, position=record.position, text=record.text)
        case Episode():
            return Spot(sort="described", place_id=place_id, text=record.description)
    return Spot(sort="visited", place_id=place_id)


class SpotPool:
    """Maps nearly equal spots to one shared value, so that a summary stores each once."""

    def __init__(self) -> None:
        self._known: dict[Spot, list[Spot]] = defaultdict(list)

    def shared(self, spot: Spot) -> Spot:
        if spot.position is None:
            if spot.seen_from is None:
                return spot
        elif spot.moved:
            return spot
        alike = self._known[replace(spot, position=None, seen_from=None, near=())]
        for known in alike:
            if _is_close(known, spot):
                return known
        alike.append(spot)
        return spot


def _is_close(one: Spot, other: Spot) -> bool:
    if one.position and other.position:
        distance_m = one.position.distance_m(other.position)
    elif one.position or other.position or not (one.seen_from and other.seen_from):
        return False
    else:
        distance_m = one.seen_from.position.distance_m(other.seen_from.position)
    return distance_m is not None and distance_m <= _SAME_SPOT_M


def intervals_by_topic(
    records: Iterable[Summarisable],
    retention: Mapping[str, RetentionAction],
    entity_index: EntityIndex,
) -> dict[Topic, tuple[list[Interval], list[str]]]:
    """Return each topic's intervals and evicted record ids. `records` must be oldest first."""
    found: dict[Topic, tuple[list[Interval], list[str]]] = defaultdict(lambda: ([], []))
    spots: dict[Topic, SpotPool] = defaultdict(SpotPool)
    for record in records:
        dropped = record.id in retention
        if isinstance(record, Episode) and not (dropped and record.description):
            continue
        with_words = isinstance(record, Note) or retention.get(record.id) == "keep_words"
        topic = topic_of(record, entity_index, with_words)
        spot = spots[topic].shared(_spot(record, with_words))
        intervals, ids = found[topic]
        last = intervals[-1] if intervals else None
        if (
            last
            and (last.spot, last.dropped) == (spot, dropped)
            and spot.text is None
            and record.time - last.end <= _MAX_GAP
        ):
            end = max(last.end, record.end)
            intervals[-1] = last._replace(end=end, observations=last.observations + 1)
        else:
            intervals.append(Interval(record.time, record.end, spot, 1, dropped))
        if dropped:
            ids.append(record.id)
    return found
