"""Measures how far Neo4j lags behind the local store."""

from collections import deque

from robomem.store.store import Store

_MAX_READINGS = 10_000


class GraphLag:
    """Estimates how long changes have waited to be sent to Neo4j.

    A change has no timestamp, so its age counts from the first `measure` that saw it.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._readings: deque[tuple[int, float]] = deque()

    def measure(self, now_s: float) -> tuple[int, float]:
        """Return the number of unsent changes, and the age of the oldest in seconds."""
        readings, oldest = self._readings, self._store.outbox.pending(1)
        if not oldest:
            readings.clear()
            return 0, 0.0
        sequence = self._store.sequence
        while readings and readings[0][0] < oldest[0].version:
            readings.popleft()
        if not readings or (readings[-1][0] < sequence and len(readings) < _MAX_READINGS):
            readings.append((sequence, now_s))
        return len(self._store.outbox), now_s - readings[0][1]
