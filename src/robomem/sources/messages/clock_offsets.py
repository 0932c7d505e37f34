"""Finds the offsets between a camera's clock and the clocks of its depth and transforms.

A message's lag is its time of arrival less its stamp. Two streams whose lags differ are either on
different clocks, or one of them is delivered late. Only the first calls for a correction, so the
motion in the pictures decides between the two wherever it can.
"""

import statistics
from collections import deque
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from robomem.records.times import NS_PER_S
from robomem.sources.messages.image_motion import Thumbnail, mismatch
from robomem.sources.messages.transforms import Shifts, TransformBuffer

#: Smaller differences of lag are ordinary delays.
_MIN_OFFSET_NS = 15 * NS_PER_S // 100
#: Until the pictures say otherwise, a larger difference than this is taken for a clock offset.
_MAX_USUAL_DELAY_NS = NS_PER_S
#: No delay is longer than this, so the pictures are not asked.
_MAX_DELAY_NS = 10 * NS_PER_S
#: Localisers date their corrections up to this far ahead on purpose.
_MAX_LEAD_NS = 2 * NS_PER_S
#: A stamp this far in the future cannot be put down to a delay.
_FUTURE_NS = NS_PER_S // 5
#: A difference of lag this far from the recent ones means that a clock was just set.
_JUMP_NS = 2 * NS_PER_S
_RECENT_FRAMES = 9
_ARRIVAL_WINDOW_NS = NS_PER_S // 2

#: Pairs of pictures this far apart in time are compared.
_MIN_PAIR_GAP_NS, _MAX_PAIR_GAP_NS = NS_PER_S // 5, 2 * NS_PER_S
_MAX_WAITING_PAIRS = _MAX_DELAY_NS // _MIN_PAIR_GAP_NS
#: A pair votes for a motion that fits it well, and clearly better than the other motion does.
_MAX_MISMATCH, _MAX_MISMATCH_RATIO, _MIN_MISMATCH_GAIN = 0.3, 0.7, 0.01
#: The lags alone count as `_PRIOR_VOTES` pairs, so it takes two pairs to overrule them.
_PRIOR_VOTES, _DECISIVE_VOTES, _MAX_VOTES = 1.5, 3, 10


class ClockOffset:
    """How far one stream's clock is ahead of the camera's."""

    def __init__(self, may_lead: bool = False) -> None:
        self._may_lead = may_lead
        self._differences_ns: deque[int] = deque(maxlen=_RECENT_FRAMES)
        self._is_dated_ahead = False
        #: Whether the lags have ever agreed. Clocks seldom part, but queues often fill.
        self._has_agreed = False
        #: The median difference of lag, whether it comes from a clock or from a delay.
        self.difference_ns = 0
        #: The votes for a clock offset less those against, and the difference that they were on.
        self.votes, self.voted_on_ns = 0, 0

    def measure(self, received_ns: int, stamp_ns: int, others: Sequence[tuple[int, int]]) -> None:
        """Compare an image's lag with those of the other stream's (arrival, stamp) pairs."""
        since_ns, lag_ns = received_ns - _ARRIVAL_WINDOW_NS, received_ns - stamp_ns
        near = list(takewhile(lambda other: other[0] >= since_ns, reversed(others)))
        # Lags are compared at one moment, since a simulator's clock runs at a rate of its own.
        near = near or ([] if self._differences_ns else list(others[-1:]))
        if not near:
            return
        other_ns = min((at - stamp for at, stamp in near), key=lambda lag: abs(lag - lag_ns))
        self._differences_ns.append(lag_ns - other_ns)
        self._has_agreed |= abs(lag_ns - other_ns) < _MIN_OFFSET_NS
        self.difference_ns = statistics.median_low(self._differences_ns)
        early_ns, late_ns = sorted((lag_ns, other_ns))
        self._is_dated_ahead = early_ns < -_FUTURE_NS and late_ns > -_FUTURE_NS / 10
        if abs(self.difference_ns - self.voted_on_ns) > _MIN_OFFSET_NS + abs(self.voted_on_ns) / 4:
            self.votes, self.voted_on_ns = 0, self.difference_ns

    def vote(self, is_offset: bool) -> None:
        self.votes = max(-_MAX_VOTES, min(self.votes + (1 if is_offset else -1), _MAX_VOTES))

    @property
    def shift_ns(self) -> int:
        """What to add to the camera's stamps to put them on the other stream's clock."""
        size_ns = abs(self.difference_ns)
        if self._may_lead:
            return self.difference_ns if size_ns > _MAX_LEAD_NS else 0
        max_delay_ns = _MAX_DELAY_NS if self._has_agreed else _MAX_USUAL_DELAY_NS
        is_likely = size_ns > max_delay_ns or self._is_dated_ahead
        prior = _PRIOR_VOTES if is_likely else -_PRIOR_VOTES
        return self.difference_ns if size_ns >= _MIN_OFFSET_NS and prior + self.votes > 0 else 0

    @property
    def may_be_delay(self) -> bool:
        return _MIN_OFFSET_NS <= abs(self.difference_ns) <= _MAX_DELAY_NS

    @property
    def has_jumped(self) -> bool:
        recent = self._differences_ns
        return bool(recent) and abs(recent[-1] - self.difference_ns) > _JUMP_NS


def describe_offset(stream: str, shift_ns: int) -> str:
    direction = "ahead of" if shift_ns > 0 else "behind"
    return (
        f"corrected for a clock offset: {stream} is stamped {abs(shift_ns) / NS_PER_S:.1f} s"
        f" {direction} the camera"
    )


class TransformClocks:
    """The clock offset of each moving edge between a camera and its fixed frame."""

    def __init__(self, transforms: TransformBuffer) -> None:
        self._transforms = transforms
        self._offsets: dict[str, ClockOffset] = {}  # by child frame
        self._parents: dict[str, str] = {}
        self._corrections: set[str] = set()
        self._earlier_votes: dict[str, tuple[int, int]] = {}
        self._has_measured = False
        self._last: Thumbnail | None = None
        self._waiting: deque[tuple[Thumbnail, Thumbnail]] = deque(maxlen=_MAX_WAITING_PAIRS)
        #: Replaced whole, so that another thread may read it.
        self.shifts: Shifts = {}

    def measure(self, frame: str, received_ns: int, stamp_ns: int) -> None:
        edges, offsets = self._transforms.moving_edges(frame), {}
        corrections = {edge.child for edge in edges if edge.is_correction}
        for edge in edges:
            offset = self._offsets.get(edge.child)
            if offset is None or edge.is_correction != (edge.child in self._corrections):
                offset = ClockOffset(may_lead=edge.is_correction)
                offset.votes, offset.voted_on_ns = self._earlier_votes.get(edge.child, (0, 0))
            offset.measure(received_ns, stamp_ns, edge.arrivals)
            offsets[edge.child] = offset
        self._offsets, self._corrections = offsets, corrections
        self._parents = {edge.child: edge.parent for edge in edges}
        self._has_measured = bool(edges or self._transforms.roles(frame).fixed)
        self._update_shifts()

    def learn_from(self, other: "TransformClocks") -> None:
        """Start with the votes that an earlier pass over the same recording collected."""
        self._earlier_votes = {c: (o.votes, o.voted_on_ns) for c, o in other._offsets.items()}

    @property
    def has_jumped(self) -> bool:
        return any(offset.has_jumped for offset in self._motions().values())

    @property
    def is_settled(self) -> bool:
        """Whether the transforms have been measured, and no offset is left in doubt."""
        votes = [abs(offset.votes) for offset in self._in_question().values()]
        return self._has_measured and all(count >= _DECISIVE_VOTES for count in votes)

    @property
    def lead_ns(self) -> int:
        """How long before an image's arrival the transforms that are used for it arrived."""
        leads = (each.difference_ns - each.shift_ns for each in self._offsets.values())
        return max(0, min(max(leads, default=0), _MAX_LEAD_NS))

    def corrections(self) -> list[str]:
        return [
            describe_offset(
                f"the transform from {self._parents[child]} to {child}", offset.shift_ns
            )
            for child, offset in self._motions().items()
            if offset.shift_ns
        ]

    def wants_picture(self, stamp_ns: int) -> bool:
        is_due = self._last is None or abs(stamp_ns - self._last.stamp_ns) >= _MIN_PAIR_GAP_NS
        return is_due and bool(self._in_question())

    def add_picture(self, picture: Thumbnail, frame: str, axes: np.ndarray) -> None:
        """Let the motion since the last picture vote. `axes` puts the optical axes in `frame`."""
        last, self._last = self._last, picture
        if last and 0 < picture.stamp_ns - last.stamp_ns <= _MAX_PAIR_GAP_NS:
            self._waiting.append((last, picture))
        # Read as a delay, the transforms for a pair may not have arrived yet.
        while self._waiting and not self._is_early(frame, self._waiting[0][1].stamp_ns):
            pair = self._waiting.popleft()
            for child, offset in self._in_question().items():
                as_delay, as_offset = (
                    self._mismatch(*pair, frame, axes, {**self.shifts, child: shift_ns})
                    for shift_ns in (0, offset.difference_ns)
                )
                if as_delay is None or as_offset is None:
                    continue
                better, worse = sorted((as_delay, as_offset))
                limit = min(_MAX_MISMATCH, _MAX_MISMATCH_RATIO * worse, worse - _MIN_MISMATCH_GAIN)
                if better <= limit:
                    offset.vote(is_offset=as_offset < as_delay)
        self._update_shifts()

    def _is_early(self, frame: str, stamp_ns: int) -> bool:
        latest = {child: max(0, o.difference_ns) for child, o in self._in_question().items()}
        return self._transforms.is_behind(frame, stamp_ns, {**self.shifts, **latest})

    def _mismatch(
        self, first: Thumbnail, second: Thumbnail, frame: str, axes: np.ndarray, shifts: Shifts
    ) -> float | None:
        roles = self._transforms.roles(frame)
        before, after = (
            self._transforms.lookup(roles.odom or roles.fixed or "", frame, each.stamp_ns, shifts)
            for each in (first, second)
        )
        if before is None or after is None:
            return None
        return mismatch(first, second, np.linalg.inv(after @ axes) @ before @ axes)

    def _update_shifts(self) -> None:
        self.shifts = {child: offset.shift_ns for child, offset in self._offsets.items()}

    def _motions(self) -> dict[str, ClockOffset]:
        return {c: offset for c, offset in self._offsets.items() if c not in self._corrections}

    def _in_question(self) -> dict[str, ClockOffset]:
        return {child: offset for child, offset in self._motions().items() if offset.may_be_delay}
