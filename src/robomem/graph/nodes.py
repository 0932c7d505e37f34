"""Converts a record to the labels and properties of its Neo4j node."""

import re
from collections.abc import Callable
from datetime import date, datetime, timezone
from functools import cache
from typing import Any, get_args, get_type_hints

from msgspec.structs import replace
from neo4j.spatial import CartesianPoint

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.entities import Entity, Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence, Recording
from robomem.records.facts import Fact
from robomem.records.geometry import Position
from robomem.records.ids import tag
from robomem.records.maps import OccupancyMap
from robomem.records.observations import Note, Observation, Utterance
from robomem.records.outcomes import Outcome, Trace
from robomem.records.scans import Scan
from robomem.records.sharing import HISTORY_TYPES, entities_in
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk

#: Names are cut to this length, as Neo4j cannot index values longer than a few kilobytes.
MAX_NAME_CHARACTERS = 500
_TITLE_CHARACTERS = 60
#: Record fields that are not copied to node properties. They become relationships, or would mean
#: something else on a node.
_NOT_PROPERTIES = re.compile(
    r"(?!source_id$).*_ids?|moved_from|superseded_by|description|rows|spots|routine"
)
#: Types that are stored unchanged. None is included, so that a cleared field clears the property.
_PLAIN = (str, type(None), int, float)
#: The fields of a routine that a fact's node has as properties.
_ROUTINE_FIELDS = ("kind", "stopped", "pace", "weekday", "part_of_day")
#: The types whose label is not their name. Users' queries rely on `Action`.
_LABELS: dict[type[Record], str] = {Task: "Action", TrackChunk: "Track"}

Properties = dict[str, Any]


def labels_of(record_type: type[Record]) -> tuple[str, ...]:
    """Return a type's labels other than `Record`.

    An entity's label for its kind, such as `Person`, is added later, by `update_identities`.
    """
    own = _LABELS.get(record_type, record_type.__name__)
    return ("Observation", own) if issubclass(record_type, Observation) else (own,)


@cache
def vector_property(model: str) -> str:
    """Return the name of the property, and of the index, that holds only this model's vectors."""
    return "vector_" + re.sub(r"[^a-z0-9]+", "_", model.lower())


@cache
def _fields_of(record_type: type[Record]) -> tuple[str, ...]:
    return tuple(f for f in record_type.__struct_fields__ if not _NOT_PROPERTIES.fullmatch(f))


@cache
def times_of(record_type: type[Record]) -> tuple[str, ...]:
    """Return the datetime fields, which are sent as text and converted back in Neo4j.

    Text is used because the driver takes longer to serialise one datetime than all the rest of a
    record.
    """
    hints = get_type_hints(record_type)
    return tuple(f for f in _fields_of(record_type) if datetime in (hints[f], *get_args(hints[f])))


def properties_of(record: Record, render: Callable[[str], str]) -> Properties:
    """Return the node's properties, which include the whole record as `json`.

    Times become text and positions become Neo4j points. `render` replaces entity tags with names.
    """
    if isinstance(record, Scan):  # A pending scan holds a depth image, which stays on the robot.
        record = replace(record, pending=None)
    properties: Properties = {"type": record.type, "json": codec.encode(record).decode()}
    if isinstance(record, HISTORY_TYPES):
        properties["mentions"] = sorted(entities_in(record))
    for field in _fields_of(type(record)):
        value = getattr(record, field)
        if isinstance(value, _PLAIN):
            properties[field] = value
        elif isinstance(value, datetime):
            properties[field] = value.astimezone(timezone.utc).isoformat()
        elif isinstance(value, Position):
            properties |= point_properties("position", value)
        elif _is_storable(value):
            properties[field] = value
    if isinstance(record, Observation | Evidence) and (pose := record.viewpoint.pose):
        properties = point_properties("robot_position", pose.position) | properties
    return properties | _type_specific_properties(record, render)


def rendered(template: str, render: Callable[[str], str]) -> Properties:
    """Return the text properties, which must be updated when a tagged entity is renamed."""
    text = render(template)
    return {"template": template, "text": text, "title": _title(text)}


def _type_specific_properties(record: Record, render: Callable[[str], str]) -> Properties:
    """Return the type's extra properties. Neo4j Browser shows `title` if there is no `name`."""
    match record:
        case Entity():
            region = record.region
            return {
                "outline": [CartesianPoint(xy) for xy in region.points_xy] if region else None,
                "radius_m": region and region.radius_m,
                "frame": region and region.frame,
                "map_id": region and region.map_id,
            }
        case Utterance():
            # The full-text index covers `words`, so English finds speech in any language.
            said = {"text": record.spoken, "words": record.english, "original": None}
            return said | {"title": _title(record.spoken)}
        case Note():
            return {"title": _title(record.text)}
        case Fact():
            stated = rendered(record.text, render) | {"current": record.stands}
            return stated | {
                f"routine_{f}": getattr(record.routine, f, None) for f in _ROUTINE_FIELDS
            }
        case Episode() if record.description:
            return rendered(record.description, render)
        case Summary():
            words = " ".join(dict.fromkeys(spot.text for spot in record.spots if spot.text))
            return rendered(record.text, render) | {"words": words or None}
        case Task():
            target = tag(record.entity_id) if record.entity_id else None
            done = " ".join(filter(None, (record.action, target, record.outcome)))
            done = f"{record.goal}: {done}" if record.goal else done
            text = f"{done}: {record.reason}" if record.reason else done
            return rendered(text, render) | {"outcome": record.outcome}
        case TrackChunk():
            path = [CartesianPoint((point.x, point.y)) for point in record.points()]
            return {"path": path, "title": "track"}
        case OccupancyMap():
            named = {"map_id": record.map_id, "title": _title(f"map {record.map_id}")}
            return named | {"places": record.place_ids, "doorways": len(record.doorways)}
        case Trace():
            said = {"answer": record.answer.answer, "status": record.answer.status}
            return said | {"title": _title(record.question)}
        case Outcome():
            return {"title": "held" if record.held else "did not hold"}
        case Name():  # Clear `name`, so that a query for {name: ...} matches only the entity.
            return {"name": None, "text": record.name, "title": _title(record.name)}
        case Sample():
            return {"model": record.embedding.model, "title": record.modality}
        case Link():
            return {"title": "split" if record.retracted else f"merged by {record.reason}"}
        case Vote():
            return {"weight": sum(record.weights.values()), "title": "voice and face"}
        case Evidence():
            return {"title": record.kind}
        case Recording():
            return {"title": _title(record.name)}
    return {"title": f"{record.type} {record.time.astimezone(timezone.utc):%Y-%m-%d %H:%MZ}"}


def _is_storable(value: object) -> bool:
    if isinstance(value, tuple):
        return all(isinstance(v, str) for v in value) or all(isinstance(v, float) for v in value)
    return isinstance(value, date)


def point_properties(name: str, position: Position) -> Properties:
    xyz = (position.x, position.y, position.z)
    return {name: CartesianPoint(xyz), "frame": position.frame, "map_id": position.map_id}


def _title(text: str) -> str:
    return text if len(text) <= _TITLE_CHARACTERS else text[: _TITLE_CHARACTERS - 1] + "…"
