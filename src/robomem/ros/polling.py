"""Reads fast topics in batches.

rclpy builds its wait set twice for each message, which costs about a millisecond: more than all
else that a node does with a transform or a chunk of sound.
"""

import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from robomem.records.times import NS_PER_S

DEFAULT_PERIOD_S = 0.1
_RATE_WINDOW_S = 1.0
#: Polling starts and stops at these numbers of messages in a period.
_START_AT, _STOP_AT = 1.8, 0.8
#: A topic is polled only if its queue holds the messages of this many periods.
_QUEUE_MARGIN = 2


class PollingGroup(ReentrantCallbackGroup):
    """Keeps one input's subscriptions out of the executor's wait set while they are polled.

    `poll` must then take their messages. With a queue `depth` of 1, only the latest one matters.
    """

    def __init__(self, depth: int, poll: Callable[[], None]) -> None:
        super().__init__()
        self.poll = poll
        self.is_polled = False
        self._depth = depth
        self._counted = time.monotonic(), 0

    def can_execute(self, entity: Any) -> bool:
        return not self.is_polled

    def adapt(self, messages: int, period_s: float) -> None:
        """Start or stop polling, by the rate at which the count of `messages` has grown."""
        now, (then, before) = time.monotonic(), self._counted
        if now - then >= _RATE_WINDOW_S:
            self._counted = now, messages
            batch = (messages - before) / (now - then) * period_s
            fits = self._depth == 1 or _QUEUE_MARGIN * batch <= self._depth
            self.is_polled = fits and batch >= (_STOP_AT if self.is_polled else _START_AT)


class Poller:
    """Polls a node's fast inputs together, in the order of `groups`."""

    def __init__(self, every: Callable[[float, Callable[[], None]], Timer]) -> None:
        self.groups: list[PollingGroup] = []
        #: Set this before any input is polled.
        self.period_s = DEFAULT_PERIOD_S
        self._every = every
        self._timer: Timer | None = None

    def adapt(self, group: PollingGroup, messages: int) -> None:
        group.adapt(messages, self.period_s)
        if group.is_polled:
            self._timer = self._timer or self._every(self.period_s, self._poll)
            if self._timer.is_canceled():
                self._timer.reset()

    def _poll(self) -> None:
        polled = [group for group in self.groups if group.is_polled]
        for group in polled:
            group.poll()
        if self._timer and not polled:
            self._timer.cancel()


def take_waiting(subscription: Subscription, most: int) -> list[tuple[bytes, int]]:
    """Return a raw subscription's messages, each with the nanoseconds for which it has waited."""
    taken: list[tuple[bytes, int]] = []
    handle = subscription.handle
    with handle:
        while len(taken) < most and (found := handle.take_message(subscription.msg_type, True)):
            data, info = found
            # Some middlewares give no time of reception, and the wall clock may have been set.
            waited_ns = time.time_ns() - info.get("received_timestamp", 0)
            taken.append((data, waited_ns if 0 <= waited_ns <= NS_PER_S else 0))
    return taken
