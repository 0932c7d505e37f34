"""Helpers that build the statuses published on `/diagnostics`."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue


class RateMeter:
    """Turns counters into rates in Hz, averaged over the last few readings."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, dict[str, int]]] = deque(maxlen=6)

    def read(self, counts: Mapping[str, int]) -> dict[str, str]:
        now = time.monotonic()
        then, before = self._readings[0] if self._readings else (now - 1, dict(counts))
        self._readings.append((now, dict(counts)))
        return {
            f"{name}_hz": f"{(count - before.get(name, 0)) / max(now - then, 1e-3):.1f}"
            for name, count in counts.items()
        }


def status_message(
    name: str, state: str, problems: Sequence[str], values: Mapping[str, object]
) -> DiagnosticStatus:
    """Return a WARN status that lists `problems`, or an OK status whose message is `state`."""
    return DiagnosticStatus(
        level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
        name=f"robomem: {name}",
        message="; ".join(problems) or state,
        hardware_id="robomem",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
