"""The two request formats for having a model choose a tool: native tool calls and JSON schema."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol

from robomem.records.chat import Prompt, Tool, ToolCall

_THINKING = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)


class ToolFormat(Protocol):
    name: str

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]: ...

    def read(self, message: Any) -> ToolCall:
        """Return the message's tool call, or raise `ValueError` if it has none."""


class NativeTools:
    name = "tool calls"

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]:
        messages = _first_messages(prompt.instructions, prompt.request)
        for index, (call, result) in enumerate(prompt.exchanges):
            # Mistral's template requires an id of exactly nine alphanumeric characters.
            call_id = f"call{index:05d}"
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            made = {"id": call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": "", "tool_calls": [made]})
            messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in tools
        ]
        return {
            "messages": messages,
            "tools": [{"type": "function", "function": function} for function in functions],
            "tool_choice": "required",
            "parallel_tool_calls": False,
        }

    def read(self, message: Any) -> ToolCall:
        try:
            function = message.tool_calls[0].function
            name, arguments = function.name, function.arguments
        except (AttributeError, LookupError, TypeError):
            raise ValueError("it calls no tool") from None
        return _call(name, json_object(arguments) if isinstance(arguments, str) else arguments)


class JsonSchema:
    name = "JSON schema"

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]:
        # List the tools in the prompt too, since a server may turn the schema into a grammar
        # without showing it to the model.
        listing = "\n".join(
            f"- {tool.name}({', '.join(tool.schema['properties'])}): {tool.description}"
            for tool in tools
        )
        instructions = (
            f'{prompt.instructions}\nReply with JSON: {{"tool": ..., "arguments": {{...}}}}. '
            f"Each later user message is a tool's result. The tools:\n{listing}"
        )
        messages = _first_messages(instructions, prompt.request)
        for call, result in prompt.exchanges:
            made = json.dumps({"tool": call.name, "arguments": call.arguments})
            messages.append({"role": "assistant", "content": made})
            messages.append({"role": "user", "content": result})
        choices = [
            {
                "type": "object",
                "properties": {"tool": {"enum": [tool.name]}, "arguments": tool.schema},
                "required": ["tool", "arguments"],
                "additionalProperties": False,
            }
            for tool in tools
        ]
        return {"messages": messages, "response_format": _response_format({"anyOf": choices})}

    def read(self, message: Any) -> ToolCall:
        reply = json_object(content_of(message))
        return _call(reply.get("tool"), reply.get("arguments", {}))


def structured_output_body(prompt: Prompt, schema: dict[str, Any]) -> dict[str, Any]:
    messages = _first_messages(prompt.instructions, prompt.request)
    return {"messages": messages, "response_format": _response_format(schema)}


def content_of(message: Any) -> str:
    """Return the reply's text, without a reasoning model's `<think>` block."""
    content = getattr(message, "content", None)
    text = _THINKING.sub("", content).strip() if isinstance(content, str) else ""
    if not text:
        raise ValueError("it has no text")
    return text.encode(errors="replace").decode()


def json_object(text: str) -> dict[str, Any]:
    """Return the first JSON object in the text, even inside a code fence or prose."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("it holds no valid JSON object") from None
    return value


def _call(name: object, arguments: object) -> ToolCall:
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise ValueError("it lacks a tool's name or arguments")
    return ToolCall(name, arguments)


def _first_messages(instructions: str, request: str) -> list[dict[str, Any]]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": request}]


def _response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
