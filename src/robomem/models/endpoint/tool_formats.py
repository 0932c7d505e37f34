"""The two request formats for having a model choose a tool: native tool calls and JSON schema."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

from robomem.models.endpoint.replies import content_of, json_object
from robomem.records.chat import Prompt, Tool, ToolCall

#: The argument of a group's function that says which of its tools is meant.
_MEMBER = "operator"


class ToolFormat(Protocol):
    name: str

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]: ...

    def read(self, message: Any, tools: Sequence[Tool]) -> ToolCall:
        """Return the message's tool call, or raise `ValueError` if it has none."""


class NativeTools:
    name = "tool calls"

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]:
        messages = _first_messages(prompt.instructions, prompt.request)
        groups = {tool.name: tool.group for tool in tools}
        for index, (call, result) in enumerate(prompt.exchanges):
            if group := groups.get(call.name):
                call = ToolCall(group, {_MEMBER: call.name, **call.arguments})
            # Mistral's template requires an id of exactly nine alphanumeric characters.
            call_id = f"call{index:05d}"
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            made = {"id": call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": "", "tool_calls": [made]})
            messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
        # A small model calls whatever is declared. `answer` comes last, so the prefix stays cached.
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in _merged([tool for tool in tools if prompt.allows(tool.name)])
        ]
        return {
            "messages": messages,
            "tools": [{"type": "function", "function": function} for function in functions],
            "tool_choice": "required",
            "parallel_tool_calls": False,
        }

    def read(self, message: Any, tools: Sequence[Tool]) -> ToolCall:
        try:
            function = message.tool_calls[0].function
            name, arguments = function.name, function.arguments
        except (AttributeError, LookupError, TypeError):
            raise ValueError("it calls no tool") from None
        call = _call(name, json_object(arguments) if isinstance(arguments, str) else arguments)
        members = [tool for tool in tools if tool.group == call.name]
        if not members:
            return call
        given = dict(call.arguments)
        call = _call(given.pop(_MEMBER, None), given)
        # Some models fill in every argument of the group, with blanks for those that do not apply.
        own = {name for tool in members if tool.name == call.name for name in _fields(tool)}
        return ToolCall(call.name, {k: v for k, v in given.items() if v or k in own})


class JsonSchema:
    name = "JSON schema"

    def body(self, prompt: Prompt, tools: Sequence[Tool]) -> dict[str, Any]:
        # List the tools in the prompt too, since a server may turn the schema into a grammar
        # without showing it to the model.
        instructions = (
            f"{prompt.instructions}\n"
            'Reply with JSON: {"call": {"tool": ..., "arguments": {...}}}. '
            f"Each later user message is a tool's result. The tools:\n{_listing(tools)}"
        )
        messages = _first_messages(instructions, prompt.request)
        for call, result in prompt.exchanges:
            made = json.dumps({"call": {"tool": call.name, "arguments": call.arguments}})
            messages.append({"role": "assistant", "content": made})
            messages.append({"role": "user", "content": result})
        choices = [
            _object(tool={"type": "string", "enum": [tool.name]}, arguments=tool.schema)
            for tool in tools
            if prompt.allows(tool.name)
        ]
        # OpenAI requires an object at the root of a schema, and refuses `anyOf` there.
        schema = _object(call={"anyOf": choices})
        return {"messages": messages, "response_format": _response_format(schema)}

    def read(self, message: Any, tools: Sequence[Tool]) -> ToolCall:
        reply = json_object(content_of(message))
        call = reply["call"] if isinstance(reply.get("call"), dict) else reply
        return _call(call.get("tool"), call.get("arguments", {}))


def structured_output_body(prompt: Prompt, schema: dict[str, Any]) -> dict[str, Any]:
    messages = _first_messages(prompt.instructions, prompt.request)
    return {"messages": messages, "response_format": _response_format(schema)}


def _merged(tools: Sequence[Tool]) -> list[Tool]:
    """Replace each group of tools by one, so that an argument they share is declared only once."""
    merged = []
    for group in dict.fromkeys(tool.group for tool in tools if tool.group):
        members = [tool for tool in tools if tool.group == group]
        properties = {_MEMBER: {"type": "string", "enum": [tool.name for tool in members]}}
        for tool in members:
            for name, field in _fields(tool).items():
                shared = {key: value for key, value in field.items() if key != "default"}
                properties.setdefault(name, {"type": "string"} | shared)  # An enum has no type.
        description = f"Run one {_MEMBER}, with only its own arguments.\n{_listing(members)}"
        merged.append(Tool(group, description, _object(**properties) | {"required": [_MEMBER]}))
    return [*merged, *(tool for tool in tools if not tool.group)]


def _listing(tools: Sequence[Tool]) -> str:
    def signature(tool: Tool) -> str:
        required = tool.schema.get("required", ())
        return ", ".join(name if name in required else f"{name}?" for name in _fields(tool))

    return "\n".join(f"{tool.name}({signature(tool)}): {tool.description}" for tool in tools)


def _fields(tool: Tool) -> dict[str, Any]:
    return tool.schema["properties"]


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _call(name: object, arguments: object) -> ToolCall:
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise ValueError("it lacks a tool's name or arguments")
    return ToolCall(name, arguments)


def _first_messages(instructions: str, request: str) -> list[dict[str, Any]]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": request}]


def _response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
