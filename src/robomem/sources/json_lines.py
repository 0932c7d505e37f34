"""Reads JSON Lines files one line at a time."""

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from robomem.records.errors import BadInput
from robomem.sources.files import check_size, reading
from robomem.sources.limits import MAX_LINE_CHARACTERS

#: Characters ignored around a line's JSON: byte-order marks from concatenated files, record
#: separators, and DOS's end-of-file mark.
_PADDING = " \t\r\n\ufeff\u00a0\u200b\x1e\x1a"
#: Terminal colour codes, control characters and characters of no width.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u2060\ufeff]")
#: Bytes that do not decode become a lone surrogate, so that only their own line is refused.
_MARK_BAD_BYTES = "robomem.mark"
codecs.register_error(_MARK_BAD_BYTES, lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]
#: Python's `json` and pandas write NaN for a missing value.
_decode = json.JSONDecoder(parse_constant=lambda _: None, strict=False).decode


def read_json_lines(
    path: Path | str,
    max_bytes: int | None = None,
    on_bad_line: Callable[[int, str], None] | None = None,
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number, from 1, and its object. The path may be a pipe.

    A line that is not a JSON object raises `BadInput`. If `on_bad_line` is given, it gets the
    line's number and the cause instead, and reading goes on.
    """
    path = Path(path)
    with reading(path), path.open("rb") as raw:
        if max_bytes is not None:
            check_size(path, os.fstat(raw.fileno()).st_size, max_bytes)
        # Ignore leading zeros when detecting the encoding. A power cut or log rotation can leave
        # them, and they look like UTF-32.
        head = raw.peek(4)[:4]
        text = io.TextIOWrapper(
            raw, json.detect_encoding(head if any(head) else b""), _MARK_BAD_BYTES
        )
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            try:
                fields = _parse(line)
            except BadInput as error:
                if on_bad_line is None:
                    raise BadInput(f"{path}: line {number}: {error}") from error
                on_bad_line(number, str(error))
                while line and not line.endswith("\n"):  # Skip the rest of an overlong line.
                    line = text.readline(MAX_LINE_CHARACTERS)
                continue
            if fields is not None:
                yield number, fields


def normalise_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields with their keys trimmed and in lower case."""
    return {key.strip().lower(): value for key, value in fields.items()}


def visible_text(text: str) -> str:
    """Return the text without invisible characters, and with single plain spaces."""
    return " ".join(_INVISIBLE.sub("", text).split())


def _parse(line: str) -> dict[str, Any] | None:
    """Return the line's object, or None for a blank line."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise BadInput(f"is longer than {MAX_LINE_CHARACTERS:,} characters")
    if not (line := line.strip(_PADDING)):
        return None
    if line.startswith("["):
        raise BadInput("is a JSON array; write one object a line, as `jq -c '.[]'` does")
    try:
        value = _decode(line)
        # Encode only to refuse a lone surrogate, which the store could not write.
        msgspec.json.encode(value)
    except UnicodeError as error:
        raise BadInput("is not valid Unicode text; save the file as UTF-8") from error
    except json.JSONDecodeError as error:
        cut_short = error.pos >= len(line) or error.msg.startswith("Unterminated")
        cause = "it is cut short" if cut_short else f"{error.msg.lower()} at column {error.colno}"
        raise BadInput(f"is not valid JSON ({cause}); write one whole object a line") from error
    except (RecursionError, ValueError) as error:
        raise BadInput("is nested too deeply, or holds too long a number") from error
    if not isinstance(value, dict):
        raise BadInput('is not a JSON object; write one object a line, like {"id": ...}')
    return value
