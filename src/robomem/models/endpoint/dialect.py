"""Which request parameters a server takes, as learnt from its refusals and replies."""

from dataclasses import dataclass, replace
from typing import Any

#: Extra reply tokens for a model whose reasoning cannot be turned off, since that counts as reply.
THINKING_TOKENS = 4096
#: Parameters that a request works without.
_OPTIONAL = ("temperature", "parallel_tool_calls", "tool_choice", "reasoning_effort")


@dataclass(frozen=True)
class Dialect:
    #: The name of the parameter that limits the reply's length.
    limit_name: str = "max_tokens"
    refused: frozenset[str] = frozenset()
    #: Whether requests ask the model not to think.
    disables_thinking: bool = False
    #: Whether the model thinks all the same.
    thinks: bool = False

    def limit(self, reply_tokens: int) -> int:
        return reply_tokens + THINKING_TOKENS * self.thinks

    def request(self, body: dict[str, Any], limit: int) -> dict[str, Any]:
        request = {**body, "temperature": 0, self.limit_name: limit}
        if self.disables_thinking:
            request["reasoning_effort"] = "none"
        return {name: value for name, value in request.items() if name not in self.refused}

    def after_refusal(self, request: dict[str, Any], reason: str) -> "Dialect":
        """Return the dialect that avoids a refusal, or an equal one if no parameter caused it."""
        if "max_completion_tokens" in reason and "max_tokens" in request:
            # Only OpenAI's reasoning models insist on this name. They take no temperature either.
            refused = self.refused | {"temperature"}
            return replace(self, limit_name="max_completion_tokens", refused=refused, thinks=True)
        if "reasoning_effort" in reason and not self.disables_thinking:
            # Some of them take tools only with `reasoning_effort` set to "none".
            return replace(self, disables_thinking=True)
        named = {name for name in _OPTIONAL if name in reason and name in request}
        if (
            not named
            and "reasoning_effort" in request
            and ("reason" in reason or "think" in reason)
        ):
            named = {"reasoning_effort"}  # Ollama calls it the "reasoning" or "think" value.
        thinks = self.thinks or "reasoning_effort" in named
        return replace(self, refused=self.refused | named, thinks=thinks)

    def after_thoughts(self) -> "Dialect":
        """Ask the model not to think, or leave room for its thoughts if that has not helped."""
        return replace(self, disables_thinking=True, thinks=self.thinks or self.disables_thinking)
