"""A chat model behind an endpoint, as the reasoner and the fact extractor know it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    #: The JSON schema of its arguments.
    schema: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    #: Our own words only. Whatever was heard or remembered goes in the other two fields.
    instructions: str
    request: str
    #: The calls made so far, each with its result.
    exchanges: tuple[tuple[ToolCall, str], ...] = ()


@dataclass(frozen=True)
class Deadline:
    """How long a request may take, retries included."""

    seconds: float = 120.0
    #: Called many times a second while waiting. Whatever it raises ends the wait.
    check: Callable[[], None] = lambda: None


class ChatModel(Protocol):
    """`read` makes a value of a reply, or raises `ValueError` to have the model try again.

    Both methods raise `EndpointFailure` once their retries are spent.
    """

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
    """JSON for a prompt, without empty fields.

    Escaped, a "<|im_start|>" or "[INST]" in someone's words cannot open a turn of the chat.
    """
    return _escaped(fields)


def _escaped(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{k}": {_escaped(v)}' for k, v in value.items() if v) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_escaped, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("<", r"\u003c").replace("[", r"\u005b")
