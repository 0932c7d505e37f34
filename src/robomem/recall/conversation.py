"""The turns around an utterance, which often hold the words that it leaves out."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from robomem.recall.snapshot import Snapshot
from robomem.records.observations import Utterance

#: How many turns on each side count as an utterance's surroundings.
REACH = 3
#: A longer silence ends a conversation.
_LONGEST_PAUSE = timedelta(minutes=5)


class Conversations:
    """Links utterances to their neighbours."""

    def __init__(self, snapshot: Snapshot):
        self._snapshot = snapshot
        self._before: dict[str, Utterance] = {}
        self._after: dict[str, Utterance] = {}

    def read_around(self, key: int, utterance: Utterance) -> dict[str, int]:
        """Returns the store's keys of the turns that it read."""
        snapshot = self._snapshot
        if len(self.neighbours(utterance.id)) == 2 * REACH:
            return {}
        stored = snapshot.store.hits.around(key, utterance, REACH, (REACH + 1) * _LONGEST_PAUSE)
        turns = snapshot.visible(stored.values())
        self._link([turn for turn in turns if isinstance(turn, Utterance)])
        return {turn.id: key for key, turn in stored.items()}

    def _link(self, turns: Sequence[Utterance]) -> None:
        for earlier, later in pairwise(turns):
            if later.time - earlier.end <= _LONGEST_PAUSE and self._snapshot.same_place(
                earlier.place_id, later.place_id
            ):
                self._before[later.id], self._after[earlier.id] = earlier, later

    def previous(self, record_id: str) -> Utterance | None:
        return self._before.get(record_id)

    def neighbours(self, record_id: str) -> list[Utterance]:
        """Up to `REACH` turns on each side, of those read so far."""
        found = []
        for links in (self._before, self._after):
            turn, left = links.get(record_id), REACH
            while turn is not None and left:
                found.append(turn)
                turn, left = links.get(turn.id), left - 1
        return found
