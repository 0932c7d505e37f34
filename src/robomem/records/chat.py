"""The interface to a chat model at an endpoint, used by the reasoner and the fact extractor."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from robomem.records.errors import EndpointFailure

T = TypeVar("T")


class ContextOverflow(EndpointFailure):
    """The server found the prompt too long for the model. A shorter one may succeed."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    #: The JSON schema of its arguments.
    schema: dict[str, Any]
    #: Tools of one group are declared to a server as one function of this name, which takes far
    #: fewer tokens. Arguments that have the same name within a group must have the same type.
    group: str = ""


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    #: The system prompt. Untrusted text, heard or remembered, belongs in the other two fields.
    instructions: str
    request: str
    #: The calls made so far, each with its result.
    exchanges: tuple[tuple[ToolCall, str], ...] = ()
    #: The tools that may be called now, or None for all. The others are still declared, so that
    #: the start of the prompt does not change and stays in the server's cache.
    allowed: tuple[str, ...] | None = None

    def allows(self, tool_name: str) -> bool:
        return self.allowed is None or tool_name in self.allowed


@dataclass(frozen=True)
class Deadline:
    """How long a request may take, retries included."""

    seconds: float = 120.0
    #: Called many times a second during the wait. It cancels the request by raising an exception.
    check: Callable[[], None] = lambda: None


class ChatModel(Protocol):
    """A language model that returns tool calls or JSON that fits a schema.

    The `read` argument parses a reply, and raises `ValueError` to make the model try again. A
    request raises `EndpointFailure` when it runs out of retries.
    """

    def spare_tokens(self, prompt: Prompt, tools: Sequence[Tool]) -> int:
        """Estimate how far the prompt can grow. It is negative if the prompt does not fit."""

    def call_tool(
        self,
        prompt: Prompt,
        tools: Sequence[Tool],
        read: Callable[[ToolCall], T],
        deadline: Deadline,
    ) -> T: ...

    def fill_form(
        self,
        prompt: Prompt,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        deadline: Deadline,
    ) -> T: ...


def as_data(**fields: Any) -> str:
    """Return the non-empty fields as JSON for a prompt.

    "<" and "[" are escaped, so that a control token such as "[INST]" in someone's words cannot
    start a new chat turn.
    """
    return _escaped(fields)


def _escaped(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{k}": {_escaped(v)}' for k, v in value.items() if v) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_escaped, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("<", r"\u003c").replace("[", r"\u005b")
