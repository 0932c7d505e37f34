"""Mixes a stream of several channels down to mono."""

import numpy as np

from robomem.sources.channels.echo import LOOKAHEAD_S, remove_echo
from robomem.sources.channels.selection import ChannelRoles
from robomem.sources.channels.statistics import SILENT_POWER, ChannelStatistics

#: Sound is taken in blocks of this length, so the result does not depend on how it was chunked.
_BLOCK_S = 0.125
#: The rest are in blocks: how much sound is judged at once and how often, how long a channel that
#: starts to sound is held back, and how much sound is freed of echo at once.
_WINDOW, _PERIOD, _HOLD, _ECHO_BATCH = 32, 16, 12, 4
_LOOKAHEAD = int(np.ceil(LOOKAHEAD_S / _BLOCK_S))
#: A channel has started to sound once it is this far above its quietest block.
_ONSET_RATIO = 30


class ChannelMixer:
    """Returns as many samples as it is given, though later.

    When a channel starts to sound, the mix is held back until there is enough of it to judge.
    """

    def __init__(self, channels: int, rate_hz: int) -> None:
        self.roles = ChannelRoles(channels)
        self.channels, self.rate_hz = channels, rate_hz
        self._block = round(_BLOCK_S * rate_hz)
        self._partial = np.zeros((0, channels), np.float32)
        self._blocks: list[np.ndarray] = []
        #: These count blocks from the start of the stream.
        self._taken = self._given = self._judged = 0
        self._onsets: list[int] = []
        self._quietest = np.full(channels, np.inf)
        self._has_sounded = np.zeros(channels, bool)
        self._was_silent = np.ones(channels, bool)

    @property
    def held_samples(self) -> int:
        return (self._taken - self._given) * self._block + len(self._partial)

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take samples of shape (n, channels), and return the mono samples that are now final."""
        samples = np.concatenate([self._partial, samples])
        whole = len(samples) // self._block * self._block
        self._partial = samples[whole:]
        blocks = samples[:whole].reshape(-1, self._block, self.channels)
        return np.concatenate([np.zeros(0, np.float32), *map(self._take, blocks)])

    def flush(self) -> np.ndarray:
        """Return all that is held back. The roles are kept for the sound that may follow."""
        if len(self._partial):
            self._append(self._partial)
            self._partial = self._partial[:0]
        if self._onsets or (self._blocks and not self._judged):
            self._judge()
        mono = self._give(self._taken)
        self._blocks, self._onsets = [], []
        return mono

    def _take(self, block: np.ndarray) -> np.ndarray:
        self._append(block)
        waiting = [onset for onset in self._onsets if onset + _HOLD > self._taken]
        if waiting != self._onsets or self._taken >= self._judged + _PERIOD:
            self._judge()
        self._onsets = waiting
        until = min([*waiting, self._taken])
        if self._has_echo():
            until = min(until, self._taken - _LOOKAHEAD)
            until = until if until >= self._given + _ECHO_BATCH else self._given
        return self._give(until)

    def _append(self, block: np.ndarray) -> None:
        power = block.var(axis=0)
        self._quietest = np.minimum(self._quietest, np.maximum(power, SILENT_POWER))
        is_loud = power > _ONSET_RATIO * self._quietest
        starts = (is_loud & ~self._has_sounded) | (self._was_silent & (power > SILENT_POWER))
        starts[list(self.roles.playback)] = False
        if starts.any() and not _are_copies(block):
            self._onsets.append(self._taken)
        self._has_sounded |= is_loud
        self._was_silent = power <= SILENT_POWER
        self._blocks = [*self._blocks[1 - _WINDOW :], block]
        self._taken += 1

    def _judge(self) -> None:
        self._judged = self._taken
        window = np.concatenate(self._blocks)
        if _are_copies(window):
            self.roles.note_copies(float(window.var()))
        else:
            self.roles.update(ChannelStatistics(window, self.rate_hz))

    def _has_echo(self) -> bool:
        """Return whether something played during, or just before, the blocks not yet given."""
        recent = self._blocks[-(self._taken - self._given + _ECHO_BATCH) :]
        playback = list(self.roles.playback)
        return bool(playback) and any(
            block[:, playback].var(axis=0).max() > SILENT_POWER for block in recent
        )

    def _give(self, until: int) -> np.ndarray:
        if until <= self._given:
            return np.zeros(0, np.float32)
        first = len(self._blocks) - (self._taken - self._given)
        blocks = self._blocks[first : first + until - self._given]
        if self._has_echo():
            window = np.concatenate(self._blocks)
            played = window[:, list(self.roles.playback)].mean(axis=1)
            mono = remove_echo(window @ self.roles.weights, played, self.rate_hz)
            mono = mono[first * self._block :][: sum(map(len, blocks))]
        else:
            mono = np.concatenate(blocks) @ self.roles.weights
        self._given = until
        return np.clip(mono, -1, 1)


def _are_copies(block: np.ndarray) -> bool:
    return bool((block == block[:, :1]).all())
