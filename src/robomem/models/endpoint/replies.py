"""Reads the text of a reply, apart from a reasoning model's thoughts."""

import json
import re
from typing import Any

_OPENS = r"<(?:\w+:)?think(?:ing)?>|\[THINK\]"
_CLOSES = r"</(?:\w+:)?think(?:ing)?>|\[/THINK\]"
#: A block of thoughts, which may be cut off. Its opening tag is missing if the chat template put
#: that in the prompt, as those of DeepSeek-R1 and Qwen3-Thinking do.
_THOUGHTS = re.compile(
    rf"(?:{_OPENS})(.*?)(?:{_CLOSES}|\Z)|\A((?:(?!{_OPENS}).)*?)(?:{_CLOSES})", re.DOTALL
)


def content_of(message: Any) -> str:
    """Return the reply's text, without thoughts. Raise `ValueError` if it has none."""
    text = _THOUGHTS.sub("", _text(message)).strip()
    if not text:
        raise ValueError("it has no text")
    return text.encode(errors="replace").decode()


def has_thoughts(message: Any) -> bool:
    """Return whether the model thought, in its text or in a field that the server put apart."""
    if any(getattr(message, field, None) for field in ("reasoning", "reasoning_content")):
        return True
    return any("".join(block).strip() for block in _THOUGHTS.findall(_text(message)))


def json_object(text: str) -> dict[str, Any]:
    """Return the first JSON object in the text, even inside a code fence or prose."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("it holds no valid JSON object") from None
    return value


def _text(message: Any) -> str:
    content = getattr(message, "content", None)
    return content if isinstance(content, str) else ""
