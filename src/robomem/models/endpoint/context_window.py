"""Estimates how much of a model's context window a request takes, without its tokenizer."""

import json
import re
from typing import Any

#: Ollama's default. Beyond it Ollama drops the oldest messages, the question first, with no error.
DEFAULT_CONTEXT_TOKENS = 4096
#: The part of the window that is kept free for the reply.
REPLY_TOKENS = 512

#: What a chat template adds around each message, and to explain how tools are called.
_MESSAGE_TOKENS = 12
_TOOL_PREAMBLE_TOKENS = 100
#: Up to six letters, up to two punctuation marks, or one digit or other character.
_TOKEN = re.compile(r"[A-Za-z]{1,6}|[!-/:-@\[-`{-~]{1,2}|\S")


def estimated_tokens(text: str) -> int:
    """Estimate the text's length in tokens. For English and JSON it is about a tenth too high."""
    return len(_TOKEN.findall(text))


def prompt_tokens(body: dict[str, Any]) -> int:
    """Estimate the prompt that a server makes of a request that has only text."""
    total = 0
    for message in body["messages"]:
        total += _MESSAGE_TOKENS + estimated_tokens(message["content"])
        for call in message.get("tool_calls", ()):
            total += _MESSAGE_TOKENS + estimated_tokens(" ".join(call["function"].values()))
    if "tools" in body:
        total += _TOOL_PREAMBLE_TOKENS + estimated_tokens(json.dumps(body["tools"]))
    return total
