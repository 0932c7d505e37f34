"""Kinds of entity and of outcome. This imports no libraries, so that the CLI starts quickly."""

from typing import Literal

Kind = Literal["person", "object", "place"]
TaskOutcome = Literal["running", "succeeded", "failed", "cancelled", "interrupted"]
