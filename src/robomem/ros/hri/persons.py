"""Looks up whose face or voice an id is, according to the stack's person manager."""

import threading
from collections import defaultdict
from typing import Any, Literal

from robomem.records.percepts import Identity
from robomem.ros.base_node import BaseNode
from robomem.ros.hri.features import TrackedFeatures

_STRING = ["std_msgs/msg/String"]
_SUBTOPICS = {
    "anonymous": ["std_msgs/msg/Bool"],
    **dict.fromkeys(("face_id", "voice_id", "alias", "name"), _STRING),
}


class PersonDirectory:
    """The latest values of each tracked person's subtopics. It is thread-safe."""

    def __init__(self, node: BaseNode) -> None:
        self._persons: dict[str, dict[str, Any]] = defaultdict(dict)
        self._lock = threading.Lock()
        TrackedFeatures(node, "persons", _SUBTOPICS, self._on_value, self._on_lost)

    def identity(self, feature: Literal["face_id", "voice_id"], feature_id: str) -> Identity:
        """Return who has the face or voice. It has no ids if the stack does not know or agree."""
        with self._lock:
            # An anonymous person's id is temporary, so wait until the stack says that it is not.
            owners = [
                person_id
                for person_id, values in self._persons.items()
                if values.get(feature) == feature_id and values.get("anonymous") is False
            ]
            chains = [self._with_aliases(owner) for owner in owners]
            if len({chain[0] for chain in chains}) != 1:
                return Identity()
            ids = tuple(dict.fromkeys(each for chain in chains for each in chain))
            names = (self._persons.get(each, {}).get("name") for each in ids)
            return Identity(ids, next(filter(None, names), None))

    def _with_aliases(self, person_id: str) -> list[str]:
        """Return the id that the person was last merged into, and then the earlier ones."""
        ids = [person_id]
        while (alias := self._persons.get(ids[0], {}).get("alias")) and alias not in ids:
            ids.insert(0, alias)
        return ids

    def _on_value(self, person_id: str, subtopic: str, message: Any, _: int) -> None:
        with self._lock:
            self._persons[person_id][subtopic] = message.data

    def _on_lost(self, person_id: str) -> None:
        with self._lock:
            self._persons.pop(person_id, None)
