"""The tools for acting: waiting, pictures, and reports of outcomes, tasks and names."""

import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from robomem.app.browsing import Browsing, NotFound
from robomem.app.memory import Memory
from robomem.app.naming_rules import name_if_harmless
from robomem.mcp import results
from robomem.mcp.results import Picture, Shown, Stored
from robomem.mcp.tool_types import ASKER, Caller, McpTool, Permissions, input_schema
from robomem.reasoning.tools import Arguments, ToolSpec
from robomem.records.answers import Answer, EntityRef
from robomem.records.errors import BadInput
from robomem.records.geometry import Pose, Position

#: Waits share the server's few threads with all other calls, so they are limited in both ways.
_MAX_WAITS, _MAX_WAIT_S = 2, 600

_Entity = Annotated[str, Meta(description="A name, an id, a label or a description")]
_Place = Annotated[str, Meta(description="The name of a place, such as a room")]
_On = Annotated[str, Meta(description="The furniture that the thing is on")]
_Reason = Annotated[str, Meta(description="Why, in a few words")]
_Frame = Annotated[str, Meta(description="The frame of the coordinates")]
_Answers = Annotated[list[str], Meta(description="The `answer_id` of each answer relied on")]
_Where = Annotated[
    list[float], Meta(min_length=3, max_length=3, description="The thing's x, y and z, in metres")
]


class _WaitArguments(Arguments, kw_only=True):
    entity: _Entity
    timeout_s: Annotated[float, Meta(ge=0, le=_MAX_WAIT_S, description="Seconds to wait")] = 30
    since: Annotated[str, Meta(description="Count sightings from this ISO 8601 time")] | None = None
    asker: Annotated[str, Meta(description=ASKER)] | None = None


class _PictureArguments(Arguments, kw_only=True):
    id: Annotated[str, Meta(description="The id of a sighting or a keyframe, from `evidence`")]


class _OutcomeArguments(Arguments, kw_only=True):
    answer_id: str
    held: Annotated[bool, Meta(description="Whether the answer proved right")]
    place: _Place | None = None
    on: _On | None = None
    position: _Where | None = None
    frame: _Frame = "map"
    searched: Annotated[list[str], Meta(description="Other places where it was not")] | None = None
    reason: _Reason | None = None


class _SearchArguments(Arguments, kw_only=True):
    entity: Annotated[str, Meta(description="As given to `where_to_look`")]
    found: bool
    xyz: Annotated[list[float], Meta(min_length=3, max_length=3, description="Of the robot's pose")]
    xyzw: Annotated[list[float], Meta(min_length=4, max_length=4, description="Of the same pose")]
    position: _Where | None = None
    frame: _Frame = "map"


class _StartArguments(Arguments, kw_only=True):
    action: Annotated[str, Meta(description='One word or two, such as "fetch"')]
    entity: Annotated[str, Meta(description="The name or id of what it acts on")] | None = None
    goal: Annotated[str, Meta(description='Such as "bring Ana her mug"')] | None = None
    asked_by: Annotated[str, Meta(description="The person who asked for it")] | None = None
    parent: Annotated[str, Meta(description="The id of the task it is a step of")] | None = None
    place: _Place | None = None
    involves: Annotated[list[str], Meta(description="Other things and people")] | None = None
    answers: _Answers | None = None
    effect: Literal["pick", "put", "none"] | None = None


class _FinishArguments(Arguments, kw_only=True):
    task_id: str
    outcome: Literal["success", "failure", "cancelled", "running"]
    reason: _Reason | None = None
    place: _Place | None = None
    on: _On | None = None
    position: _Where | None = None
    frame: _Frame = "map"
    answers: _Answers | None = None


class _NameArguments(Arguments, kw_only=True):
    entity: Annotated[str, Meta(description="Its id, or its present name")]
    name: str


_WAIT = ToolSpec(
    "wait_for",
    "Wait until the robot sees a thing or a person, and say where. Unknown if the time runs out. "
    "Pass `since` so that a sighting between two calls counts too.",
    _WaitArguments,
)
_PICTURE = ToolSpec("picture", "Show the picture behind a piece of evidence.", _PictureArguments)
_OUTCOME = ToolSpec(
    "outcome",
    "Report whether an answer proved right once the robot had looked, and where the thing was.",
    _OutcomeArguments,
)
_SEARCH = ToolSpec(
    "report_search",
    "Report that the robot looked for a thing from a pose, such as one of `where_to_look`.",
    _SearchArguments,
)
_START = ToolSpec(
    "start_task",
    "Record that the robot begins a task. A pick or a put that succeeds moves its object.",
    _StartArguments,
)
_FINISH = ToolSpec(
    "finish_task", 'Record how a task ended. "running" only keeps it open.', _FinishArguments
)
_NAME = ToolSpec(
    "name", "Give a thing or a place the name that a person called it by.", _NameArguments
)


class PlannerTools:
    """`on_answer` is told of each answer that is given."""

    def __init__(self, memory: Memory, allowed: Permissions, on_answer: Callable[[Answer], None]):
        self._memory = memory
        self._allowed = allowed
        self._on_answer = on_answer
        self._waits = threading.Semaphore(_MAX_WAITS)

    def offered(self) -> list[McpTool]:
        tools = [_tool(_WAIT, Answer, self._wait_for)]
        if self._allowed.pictures:
            tools.append(_tool(_PICTURE, Picture, self._picture))
        writing = (
            (_OUTCOME, Stored, self._outcome),
            (_SEARCH, Stored, self._report_search),
            (_START, Stored, self._start_task),
            (_FINISH, Stored, self._finish_task),
            (_NAME, EntityRef, self._name),
        )
        if not self._allowed.read_only:
            tools += (_tool(spec, result, run, only_reads=False) for spec, result, run in writing)
        return tools

    def _wait_for(self, given: _WaitArguments, caller: Caller) -> Answer:
        if not self._waits.acquire(blocking=False):
            raise BadInput(f"{_MAX_WAITS} waits are open already; cancel one first")
        try:
            answer = self._memory.wait_for(
                given.entity,
                given.timeout_s,
                since=given.since or None,
                asker=given.asker,
                cancelled=caller.cancelled,
            )
        finally:
            self._waits.release()
        self._on_answer(answer)
        return results.shortened(answer)

    def _picture(self, given: _PictureArguments, _: Caller) -> Shown:
        try:
            file = Browsing(self._memory).file(given.id)
        except NotFound:
            file = None
        if file is None or file.is_sound:
            raise BadInput(f"this robot has no picture for {given.id!r}")
        return Shown(Picture(given.id, file.box), file.data)

    def _outcome(self, given: _OutcomeArguments, _: Caller) -> Stored:
        outcome = self._memory.outcome(
            given.answer_id,
            given.held,
            place=given.place or None,
            on=given.on or None,
            position=self._position(given.frame, given.position),
            searched=given.searched or (),
            reason=given.reason,
        )
        return Stored(outcome.id)

    def _report_search(self, given: _SearchArguments, _: Caller) -> Stored:
        (x, y, z), (qx, qy, qz, qw) = given.xyz, given.xyzw
        pose = Pose(given.frame, self._memory.settings.map_id, (x, y, z), (qx, qy, qz, qw))
        position = self._position(given.frame, given.position)
        report = self._memory.report_search(given.entity, pose, given.found, position=position)
        return Stored(report.id)

    def _start_task(self, given: _StartArguments, _: Caller) -> Stored:
        task = self._memory.start_task(
            given.action,
            given.entity or None,
            goal=given.goal or None,
            asked_by=given.asked_by or None,
            parent=given.parent or None,
            place=given.place or None,
            involves=given.involves or (),
            answers=given.answers or (),
            effect=given.effect,
        )
        return Stored(task.id)

    def _finish_task(self, given: _FinishArguments, _: Caller) -> Stored:
        task = self._memory.finish_task(
            given.task_id,
            given.outcome,
            given.reason or None,
            place=given.place or None,
            on=given.on or None,
            position=self._position(given.frame, given.position),
            answers=given.answers or (),
        )
        return Stored(task.id)

    def _name(self, given: _NameArguments, _: Caller) -> EntityRef:
        if self._allowed.renaming:
            return self._memory.rename(given.entity, given.name)
        return name_if_harmless(self._memory, given.entity, given.name)

    def _position(self, frame: str, xyz: list[float] | None) -> Position | None:
        return Position(frame, self._memory.settings.map_id, *xyz) if xyz else None


def _tool(
    spec: ToolSpec, result_type: type, run: Callable[[Any, Caller], Any], only_reads: bool = True
) -> McpTool:
    def call(arguments: dict[str, Any], caller: Caller) -> Any:
        return run(spec.read(arguments), caller)

    return McpTool(spec.name, spec.description, input_schema(spec), result_type, call, only_reads)
