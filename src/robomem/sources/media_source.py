"""The interface and helpers that videos, audio files, photos and bags share."""

import math
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Protocol

from robomem.records.errors import BadInput
from robomem.records.reports import InputUse
from robomem.records.sensor_data import Signal
from robomem.records.times import NS_PER_S, to_ns
from robomem.sources.limits import MAX_RECORDING_S

#: Believable start times. Simulations count from zero, and unset clocks from 1970, 1980 or 2000.
_PLAUSIBLE_NS = range(*(to_ns(datetime(year, 1, 1, tzinfo=timezone.utc)) for year in (2001, 2100)))


class MediaSource(Protocol):
    """A validated recording. It keeps no file open between calls."""

    name: str
    #: SHA-256 of the content.
    digest: str
    #: The start time in the recording's own metadata, if it has a plausible one.
    own_start_ns: int | None
    duration_s: float
    #: One-line warnings for the user. `signals` adds one for anything that it skips.
    warnings: list[str]
    #: Which topics, streams, channels and frames are used. It is complete once `signals` has ended.
    inputs: list[InputUse]

    def signals(self, start_ns: int) -> Iterator[Signal]:
        """Yield all signals in time order, stamped as if the recording began at `start_ns`."""


class Sampler:
    """Limits a stream to a rate, by accepting the first item in each period of media time."""

    def __init__(self, rate_hz: float) -> None:
        self._period_ns = round(NS_PER_S / rate_hz)
        self._first_ns: int | None = None
        self._slot = -1

    def takes(self, stamp_ns: int) -> bool:
        if self._first_ns is None:
            self._first_ns = stamp_ns
        # Without slack, two jittery stamps at exactly the target rate could fall into one period.
        slack_ns = min(self._period_ns // 4, 20_000_000)
        slot = (stamp_ns - self._first_ns + slack_ns) // self._period_ns
        if slot <= self._slot:
            return False
        self._slot = slot
        return True


def plausible_start(stamp_ns: int) -> int | None:
    return stamp_ns if stamp_ns in _PLAUSIBLE_NS else None


def check_duration(path: Path, duration_s: float) -> None:
    if duration_s > MAX_RECORDING_S:
        minutes, seconds = divmod(math.ceil(duration_s), 60)
        raise BadInput(
            f"{path}: lasts {minutes // 60:,} h {minutes % 60} min {seconds} s, which is over the"
            f" limit of {MAX_RECORDING_S // 3600} hours; split it"
        )
