"""The kinds of entity. This module imports no libraries, so that the CLI starts quickly."""

from typing import Literal

Kind = Literal["person", "object", "place"]
