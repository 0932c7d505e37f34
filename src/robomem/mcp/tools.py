"""Lists the tools, and runs `ask`, the read operators and `remember`."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict, replace

from robomem.app.memory import Memory
from robomem.language.name_keys import name_key
from robomem.mcp import results
from robomem.mcp.echoes import EchoDetector
from robomem.mcp.planner_tools import PlannerTools
from robomem.mcp.results import Listing
from robomem.mcp.tool_types import ASKER, Caller, McpTool, Permissions, input_schema
from robomem.reasoning import tools
from robomem.recall.operator_spec import Operator
from robomem.recall.operator_table import OPERATORS
from robomem.records.answers import Answer, Hit
from robomem.records.errors import BadInput

#: Speaker names by which a model may refer to itself.
_SELF = ("robot", "assistant", "planner", "I", "me", "myself", "self")
_AT = {
    "type": "string",
    "description": "Use only what was known at this ISO 8601 time. Leave out for now",
}


_SINCE = 'Use nothing from before this ISO 8601 time, or words such as "today"'
_CHOICES = "From 2 to 16 different answers to pick from. The result's `value` is then one of them"


class _AskArguments(tools.Arguments, kw_only=True):
    question: Annotated[str, Meta(description="In plain English, about one thing")]
    asker: Annotated[str, Meta(description=ASKER)] | None = None
    at: Annotated[str, Meta(description=_AT["description"])] | None = None
    since: Annotated[str, Meta(description=_SINCE)] | None = None
    choices: Annotated[list[str], Meta(description=_CHOICES)] | None = None


class _RememberArguments(tools.Arguments, kw_only=True):
    text: Annotated[str, Meta(description="One or two plain sentences that stand alone")]
    speaker: (
        Annotated[str, Meta(description="Only if `text` is this person's own words, unchanged")]
        | None
    ) = None
    place: Annotated[str, Meta(description="The name of a place, such as a room")] | None = None
    time: Annotated[str, Meta(description="When it happened, in ISO 8601, if not now")] | None = (
        None
    )


_ASK = tools.ToolSpec(
    "ask",
    "Answer a question in plain words from the robot's memory, with the evidence, or say unknown. "
    "Start here unless another tool is exactly what you need. On a person's behalf, use only this "
    "tool and pass `asker`: the other tools, and a call with no asker, see every secret.",
    _AskArguments,
)
_REMEMBER = tools.ToolSpec(
    "remember",
    "Store something new that the robot did or noticed, or that a person just said. Never store "
    "your own guesses or replies, nor what these tools told you.",
    _RememberArguments,
)


class MemoryTools:
    def __init__(self, memory: Memory):
        self._memory = memory
        self._echoes = EchoDetector()

    def offered(self, allowed: Permissions) -> list[McpTool]:
        offered = [McpTool(_ASK.name, _ASK.description, input_schema(_ASK), Answer, self._ask)]
        for name, operator in OPERATORS.items():
            result_type = Answer if operator.returns == "Answer" else Listing
            run = partial(self._run_operator, operator)
            offered.append(
                McpTool(name, operator.summary, _read_schema(operator), result_type, run)
            )
        if not allowed.read_only:
            described = _REMEMBER.name, _REMEMBER.description, input_schema(_REMEMBER)
            offered.append(McpTool(*described, Hit, self._remember, only_reads=False))
        return offered + PlannerTools(self._memory, allowed, self._record_for_echo_check).offered()

    def _ask(self, arguments: dict[str, Any], caller: Caller) -> Answer:
        asked = _ASK.read(arguments)
        answer = self._memory.ask(
            asked.question,
            at=asked.at,
            since=asked.since,
            asker=asked.asker,
            choices=asked.choices,
            on_step=caller.on_step,
            cancelled=caller.cancelled,
        )
        self._record_for_echo_check(answer, asked.question)
        return results.shortened(answer)

    def _run_operator(
        self, operator: Operator, arguments: dict[str, Any], caller: Caller
    ) -> Answer | Listing:
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        at = given.pop("at", None)
        # Times bypass schema validation, since they may be words such as "yesterday".
        times = {
            each.name: given.pop(each.name, None) for each in operator.arguments if each.is_time
        }
        defaults = {each.name: each.default for each in operator.arguments if not each.is_required}
        typed = asdict(tools.model_tool(operator).read(defaults | given)) | times
        if (k := typed.get("k", 1)) > results.MAX_ITEMS:
            raise BadInput(f"k can be at most {results.MAX_ITEMS}, not {k}")
        # No deadline: the client has its own, and the first `look` may have to load a model.
        found, recall = self._memory.reading.run_operator(
            operator, at, typed, caller.check, withhold_retracted=True
        )
        result = results.from_finding(tools.finding_from(operator, found, recall.snapshot))
        self._record_for_echo_check(result)
        return replace(result, local_only=recall.local_only)

    def _remember(self, arguments: dict[str, Any], _: Caller) -> Hit:
        note = _REMEMBER.read(arguments)
        own_names = (*_SELF, self._memory.settings.robot_name)
        if note.speaker and _bare(note.speaker) in map(_bare, own_names):
            raise BadInput("the robot's own words are not kept; note what it did with no speaker")
        if self._echoes.repeats(f"{note.speaker or ''} {note.text}"):
            raise BadInput("not stored: this repeats what the memory has just told you")
        return self._memory.remember(
            note.text, at=note.time, speaker=note.speaker, place=note.place
        )

    def _record_for_echo_check(self, result: Answer | Listing, question: str = "") -> None:
        self._echoes.add(f"{hit.speaker or ''} {hit.text}" for hit in result.evidence)
        if isinstance(result, Answer) and result.status == "answered":
            self._echoes.add([f"{question} {result.answer}"])


def _bare(name: str) -> str:
    return name_key(name).removeprefix("the ")


def _read_schema(operator: Operator) -> dict[str, Any]:
    """Return an operator's input schema, with `at` and the declared descriptions and defaults
    added.
    """
    schema = input_schema(tools.model_tool(operator))
    for argument in operator.arguments:
        field = schema["properties"][argument.name]
        field["description"] = argument.description
        if "default" in field:
            field["default"] = argument.default
    schema["properties"]["at"] = _AT
    return schema
