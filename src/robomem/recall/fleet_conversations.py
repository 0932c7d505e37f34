"""The turns around utterances, where some were heard by other robots."""

from collections.abc import Sequence

from robomem.recall.conversation import REACH, Conversations
from robomem.recall.fleet_view import FleetView
from robomem.recall.snapshot import Snapshot
from robomem.records.embedding import Embedding
from robomem.records.observations import Utterance


class FleetConversations(Conversations):
    """One request to Neo4j serves all of theirs, and this robot's own need none."""

    def __init__(self, snapshot: Snapshot, view: FleetView):
        super().__init__(Snapshot(view.local, snapshot.zone, snapshot.at, snapshot.filters))
        self._whole, self._view = snapshot, view

    def read_elsewhere(self, seeds: Sequence[Utterance], vector: Embedding) -> dict[str, float]:
        """Read around those that are other robots'. Returns the cosines of the turns found."""
        theirs = [seed.id for seed in seeds if self._view.is_from_elsewhere(seed.id)]
        cosines: dict[str, float] = {}
        for stretch in self._view.turns_around(theirs, REACH, vector):
            cosines.update((i, cosine) for i, cosine in stretch.items() if cosine is not None)
            self._link([turn for turn in self._whole.get(stretch) if isinstance(turn, Utterance)])
        return cosines
