"""Finds the turns before and after an utterance, which often supply the words that it omits."""

from collections.abc import Sequence
from itertools import pairwise

from robomem.recall.fleet_view import FleetView
from robomem.recall.snapshot import Snapshot
from robomem.records.conversations import MAX_PAUSE
from robomem.records.embedding import Embedding
from robomem.records.observations import Utterance

#: The number of turns on each side of an utterance that count as its context.
CONTEXT_TURNS = 3


class Conversations:
    """Links each utterance to the previous and next turns of its conversation."""

    def __init__(self, snapshot: Snapshot):
        self._snapshot = snapshot
        self._before: dict[str, Utterance] = {}
        self._after: dict[str, Utterance] = {}

    def read_around(self, key: int, utterance: Utterance) -> dict[str, int]:
        """Load and link the turns around an utterance. Return their row keys, by id."""
        snapshot = self._snapshot
        if len(self.neighbours(utterance.id)) == 2 * CONTEXT_TURNS:
            return {}
        stored = snapshot.store.hits.around(
            key, utterance, CONTEXT_TURNS, (CONTEXT_TURNS + 1) * MAX_PAUSE
        )
        turns = snapshot.visible(stored.values())
        self._link([turn for turn in turns if isinstance(turn, Utterance)])
        return {turn.id: key for key, turn in stored.items()}

    def _link(self, turns: Sequence[Utterance]) -> None:
        for earlier, later in pairwise(turns):
            if later.time - earlier.end <= MAX_PAUSE and self._snapshot.same_place(
                earlier.place_id, later.place_id
            ):
                self._before[later.id], self._after[earlier.id] = earlier, later

    def previous(self, record_id: str) -> Utterance | None:
        return self._before.get(record_id)

    def neighbours(self, record_id: str) -> list[Utterance]:
        """Return up to `CONTEXT_TURNS` loaded turns on each side of an utterance."""
        found = []
        for links in (self._before, self._after):
            turn, left = links.get(record_id), CONTEXT_TURNS
            while turn is not None and left:
                found.append(turn)
                turn, left = links.get(turn.id), left - 1
        return found


class FleetConversations(Conversations):
    """Loads the context of other robots' utterances in one Neo4j request, and the rest locally."""

    def __init__(self, snapshot: Snapshot, view: FleetView):
        local = Snapshot(view.local, snapshot.zone, snapshot.at, snapshot.filters, snapshot.since)
        super().__init__(local)
        self._fleet_snapshot, self._view = snapshot, view

    def read_elsewhere(self, seeds: Sequence[Utterance], vector: Embedding) -> dict[str, float]:
        """Load the turns around those `seeds` that other robots heard.

        Return each loaded turn's cosine with `vector`, by id.
        """
        remote_ids = [seed.id for seed in seeds if self._view.is_from_elsewhere(seed.id)]
        cosines: dict[str, float] = {}
        for turns in self._view.turns_around(remote_ids, CONTEXT_TURNS, vector):
            cosines.update((i, cosine) for i, cosine in turns.items() if cosine is not None)
            self._link(
                [turn for turn in self._fleet_snapshot.get(turns) if isinstance(turn, Utterance)]
            )
        return cosines
