"""Deterministic ids, so that ingesting twice changes nothing."""

import hashlib
import json
import re

_HEX_DIGITS = 20  # 80 bits: no collision is expected among a fleet's billions of records

#: Matches an entity placeholder, as made by `tag`, in text such as an episode's description.
ENTITY_TAG = re.compile(rf"<((?:person|object|place)_[0-9a-f]{{{_HEX_DIGITS}}})>")


def make_id(prefix: str, *parts: object) -> str:
    """Return `prefix_<hash of parts>`. Parts are JSON values, or have a stable `str`."""
    content = json.dumps([prefix, *parts], sort_keys=True, default=str)
    return f"{prefix}_{hashlib.sha256(content.encode()).hexdigest()[:_HEX_DIGITS]}"


def tag(entity_id: str) -> str:
    """Return a placeholder for use in stored text. Reads replace it with the entity's name."""
    return f"<{entity_id}>"
