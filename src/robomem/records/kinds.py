"""The kinds of entity. The command line reads this before it imports any library."""

from typing import Literal

Kind = Literal["person", "object", "place"]
