"""What all the MCP tools share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from robomem.mcp import results
from robomem.reasoning.tools import ToolSpec
from robomem.recall.validation import MAX_CHARACTERS, MAX_CHOICES
from robomem.records.answers import Step
from robomem.records.errors import Cancelled

#: Schema limits by argument name. They override those of the tools that robomem's own reasoning
#: model gets.
_LIMITS: dict[str, dict[str, Any]] = {
    "text": {"maxLength": MAX_CHARACTERS},
    "question": {"maxLength": MAX_CHARACTERS},
    "choices": {"maxItems": MAX_CHOICES, "items": {"type": "string", "maxLength": MAX_CHARACTERS}},
    "goal": {"maxLength": MAX_CHARACTERS},
    "reason": {"maxLength": MAX_CHARACTERS},
    **{name: {"maxItems": results.MAX_ITEMS} for name in ("searched", "answers", "involves")},
    **{name: {"maxItems": 3} for name in ("xyz", "position")},
    "k": {"maximum": results.MAX_ITEMS},
}
ASKER = (
    'The name or id of the person who asks. It says who "I" is, and which secrets they may be '
    "told. Without it, the call is taken for the robot's own software and sees every secret"
)


@dataclass(frozen=True)
class Caller:
    """The cancellation check and the progress callback of one tool call."""

    cancelled: Callable[[], bool]
    on_step: Callable[[Step], None]

    def check(self) -> None:
        if self.cancelled():
            raise Cancelled("the call was cancelled")


@dataclass(frozen=True)
class Permissions:
    """What the person who starts the server lets its client do."""

    read_only: bool = False
    #: Whether stored pictures may go to the client.
    pictures: bool = False
    #: Whether the client may name people and private places, and replace a user's names.
    renaming: bool = False


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    input_schema: dict[str, Any]
    result_type: type
    #: Runs the tool, blocking until it is done. It may raise `RobomemError`.
    run: Callable[[dict[str, Any], Caller], msgspec.Struct]
    only_reads: bool = True


def input_schema(tool: ToolSpec) -> dict[str, Any]:
    schema = tool.schema
    for name, field in schema["properties"].items():
        field.update(_LIMITS.get(name, {}))
    return schema
