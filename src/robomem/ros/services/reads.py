"""Serves each read operator as a ROS service."""

import math
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from robomem_msgs.msg import MapPose, Window
from robomem_msgs.srv import ListEntities, Read, Search, WhereToLook

from robomem.app.memory import Memory
from robomem.recall.operator_table import OPERATORS
from robomem.recall.validation import check_choice
from robomem.records.answers import Answer
from robomem.records.errors import BadInput
from robomem.records.geometry import Position
from robomem.ros.conversions.answers import (
    answer_message,
    detailed_fields,
    evidence_message,
    hit_details,
    read_position,
    search_pose_message,
)
from robomem.ros.conversions.geometry import nanoseconds
from robomem.ros.conversions.profiles import history_response, profile_response, summary_message
from robomem.ros.services.interfaces import QUERIES, SERVICES
from robomem.ros.services.read_dispatch import dispatch
from robomem.ros.services.server import Handler

#: Converts a request's stamp to calendar time. A zero stamp means now, and gives None outside a
#: simulation.
StampConverter = Callable[[Time], datetime | None]


class ReadServices:
    def __init__(self, memory: Memory, to_calendar: StampConverter) -> None:
        self._memory = memory
        self._to_calendar = to_calendar

    def handlers(self) -> dict[str, Handler]:
        return {"read": self._read, **{name: partial(self._serve, name) for name in OPERATORS}}

    def _run(self, name: str, request: Any) -> tuple[Any, datetime | None]:
        """Return the operator's result, and the time that it was read as of."""
        blank = type(request)()
        fields = {
            field: getattr(request, field)
            for field in blank.get_fields_and_field_types()
            if field != "operator_name" and getattr(request, field) != getattr(blank, field)
        }
        times = self._times(fields.pop("window", Window(as_of=fields.pop("as_of", Time()))))
        for field in [field for field, value in fields.items() if isinstance(value, MapPose)]:
            if (pose := fields.pop(field)).valid:
                fields[field] = checked_position(field, pose, self._memory.settings.map_id)
        return dispatch(self._memory, name, fields, **times), times["at"]

    def _read(self, request: Read.Request) -> Read.Response:
        check_choice(request.operator_name, "operator", (*QUERIES, "search"))
        result, _ = self._run(request.operator_name, request)
        if isinstance(result, Answer):
            return Read.Response(**detailed_fields(result))
        hits = [evidence_message(hit) for hit in result]
        return Read.Response(hits=hits, **hit_details(result))

    def _serve(self, name: str, request: Any) -> Any:
        result, at = self._run(name, request)
        if name == "where_to_look":
            poses = [search_pose_message(each) for each in result.candidates if each.approach_pose]
            return WhereToLook.Response(answer=answer_message(result), poses=poses)
        match OPERATORS[name].returns:
            case "list[Hit]":
                return Search.Response(hits=[evidence_message(hit) for hit in result])
            case "list[EntitySummary]":
                return ListEntities.Response(entities=[summary_message(each) for each in result])
            case "Profile":
                return profile_response(result)
            case "History":
                return history_response(self._memory.show(result.entity.id, at=at), result)
        return SERVICES[name].Response(answer=answer_message(result))

    def _times(self, window: Window) -> dict[str, Any]:
        since, until = (
            self._to_calendar(stamp) if nanoseconds(stamp) else None
            for stamp in (window.since, window.until)
        )
        during = window.during.strip() or None
        if during and (since or until):
            raise BadInput("give during, or since and until, not both")
        return {
            "at": self._to_calendar(window.as_of),
            "since": since or during,
            "until": until or during,
        }


def checked_position(field: str, given: MapPose, default_map_id: str) -> Position:
    position = read_position(given.pose, given.map_id or default_map_id)
    if not position.frame or not all(map(math.isfinite, position.xyz)):
        raise BadInput(f"{field} needs a frame_id and finite coordinates")
    return position
