"""Works out what each channel is: a microphone, processed speech, playback, noise or nothing."""

import numpy as np

from robomem.records.reports import InputUse
from robomem.sources.channels.statistics import FRAME_S, SILENT_POWER, ChannelStatistics

#: Two channels with at least this similarity hold some of the same sound.
_SHARED = 0.1
#: The microphones of one array are this alike, within this delay, and within this power ratio.
_ALIKE, _APERTURE_S, _LEVEL_RATIO = 0.2, 0.0009, 4.0
#: A channel is partial if it lacks this share of another's sound, and the other lacks far less.
_PARTIAL = 0.08
_SPEECH_RANGE_DB = 12.0
_MIN_SILENT_FRAMES = round(0.25 / FRAME_S)


class ChannelRoles:
    """Learns the roles as the sound goes on. A playback or processed channel stays one."""

    def __init__(self, channels: int) -> None:
        self.playback: set[int] = set()
        self._processed: int | None = None
        self._noisy: set[int] = set()
        self._signs = np.ones(channels, np.float32)
        self._peak = np.full(channels, SILENT_POWER)
        #: Whether each channel has been digitally silent, and whether it has been so while another
        #: had sound.
        self._was_silent = np.zeros(channels, bool)
        self._was_deaf = np.zeros(channels, bool)

    @property
    def weights(self) -> np.ndarray:
        """Each channel's weight in the mix. A silent one keeps its weight, as it may yet sound."""
        weights = self._signs.copy()
        if self._processed is not None:
            return (np.arange(len(weights)) == self._processed).astype(np.float32)
        weights[list(self.playback | self._noisy)] = 0
        live = np.count_nonzero(weights[self._peak > SILENT_POWER])
        return weights / np.float32(live or len(weights))

    def note_copies(self, power: float) -> None:
        """Take the place of `update` for channels that are all the same, as in much stereo."""
        self._peak = np.maximum(self._peak, power)

    def update(self, evidence: ChannelStatistics) -> None:
        self._note_silence(evidence)
        live = [int(c) for c in np.flatnonzero(evidence.peak > SILENT_POWER)]
        live = [c for c in live if c not in self.playback]
        if array := self._array(evidence, [c for c in live if c != self._processed]):
            others = [c for c in live if c not in array and c != self._processed]
            for channel in reversed(others):
                if self._is_playback(evidence, channel, array):
                    self.playback.add(channel)
            others = [c for c in others if c not in self.playback]
            if self._processed is None and len(array) > 1:
                found = (c for c in others if _is_processed(evidence, c, array))
                self._processed = next(found, None)
            self._balance(evidence, [c for c in live if c not in self.playback])

    def uses(self) -> list[InputUse]:
        weights = self.weights
        return [
            InputUse(
                kind="channel",
                name=str(channel),
                used=bool(weight and self._peak[channel] > SILENT_POWER),
                note=self._role(channel),
            )
            for channel, weight in enumerate(weights)
        ]

    def _role(self, channel: int) -> str:
        if channel in self.playback:
            return "playback, whose echo is removed"
        if channel == self._processed:
            return "the array's processed speech"
        if self._peak[channel] <= SILENT_POWER:
            return "silent"
        if self._processed is not None:
            return f"channel {self._processed} holds the processed speech"
        if channel in self._noisy:
            return "steady noise"
        return "mixed" + ", with its polarity inverted" * bool(self._signs[channel] < 0)

    def _note_silence(self, evidence: ChannelStatistics) -> None:
        self._peak = np.maximum(self._peak, evidence.peak)
        is_silent = evidence.power <= SILENT_POWER
        # A faint copy of another channel also rounds to silence. Count only the frames in which
        # such a copy would have been far above it.
        loudness = (np.where(is_silent, 0, evidence.power) / self._peak).max(axis=1, keepdims=True)
        is_deaf = is_silent & (loudness * self._peak > 100 * SILENT_POWER)
        self._was_silent |= is_silent.sum(axis=0) >= _MIN_SILENT_FRAMES
        self._was_deaf |= is_deaf.sum(axis=0) >= _MIN_SILENT_FRAMES

    def _array(self, evidence: ChannelStatistics, live: list[int]) -> list[int]:
        """Return the channels most likely to be plain microphones. There may be just one."""

        def are_alike(a: int, b: int) -> bool:
            return (
                abs(evidence.similarity[a, b]) >= _ALIKE
                and abs(evidence.delay_s[a, b]) <= _APERTURE_S
                and 1 / _LEVEL_RATIO <= evidence.peak[a] / evidence.peak[b] <= _LEVEL_RATIO
                and self._was_deaf[a] == self._was_deaf[b]
                and not (_is_partial(evidence, a, b) or _is_partial(evidence, b, a))
            )

        def rank(group: list[int]) -> tuple[bool, int, int]:
            shared = np.count_nonzero(np.abs(evidence.similarity[group[0]]) >= _SHARED)
            return not self._was_deaf[group[0]], len(group), int(shared)

        groups = [[b for b in live if a == b or are_alike(a, b)] for a in live]
        return max(groups, key=rank, default=[])

    def _is_playback(self, evidence: ChannelStatistics, channel: int, array: list[int]) -> bool:
        """A loopback comes before its echo, is silent when nothing plays, and lacks the room.

        Where those leave doubt, the order decides: arrays put processed speech first and playback
        last.
        """
        is_last, was_silent = channel > max(array), bool(self._was_silent[channel])
        if not _shares(evidence, channel, array):
            return len(array) > 2 and is_last and was_silent
        lead_s = _lead_s(evidence, channel, array)
        leads, is_partial = lead_s > _APERTURE_S, _is_partial(evidence, channel, array[0])
        if lead_s < -_APERTURE_S:
            return False
        # The channels of stereo playback share their sound. Another sound is someone else's.
        if self.playback and not (leads or _shares(evidence, channel, list(self.playback))):
            return False
        is_deaf = bool(self._was_deaf[channel])
        if not leads and channel < min(array) and self._was_silent[max(array) + 1 :].any():
            return False
        if len(array) == 1:  # A lapel microphone also leads, and lacks most of the room.
            return (leads or is_partial) and is_deaf
        if leads:
            return is_last or was_silent
        if not is_last:
            return is_deaf or (channel > min(array) and is_partial and was_silent)
        is_rivalled = not was_silent and self._was_deaf[: min(array)].any()
        has_processed = min(array) > 0 and len(array) > 2
        return (is_partial or is_deaf or (was_silent and has_processed)) and not is_rivalled

    def _balance(self, evidence: ChannelStatistics, channels: list[int]) -> None:
        """Find the channels that would cancel or drown the clearest one."""
        best = max(channels, key=lambda c: (round(evidence.range_db[c]), -c))
        has_speech = evidence.range_db[best] >= _SPEECH_RANGE_DB
        for channel in channels:
            similarity = evidence.similarity[best, channel]
            if abs(similarity) >= _ALIKE and abs(evidence.delay_s[best, channel]) <= _APERTURE_S:
                self._signs[channel] = self._signs[best] * np.sign(similarity)
            if has_speech:
                is_noisy = evidence.range_db[channel] < _SPEECH_RANGE_DB / 2 and (
                    evidence.floor[channel]
                    > max(10 * evidence.floor[best], evidence.peak[best] / 300)
                )
                (self._noisy.add if is_noisy else self._noisy.discard)(channel)
        # While the clearest channel is silent, any other may be the one that is talking.
        self._noisy -= {c for c in channels if evidence.range_db[c] >= _SPEECH_RANGE_DB}


def _is_processed(evidence: ChannelStatistics, channel: int, array: list[int]) -> bool:
    """Processed speech comes from the microphones, so never before them, and is no less clear."""
    lead_s = _lead_s(evidence, channel, array)
    is_clear = evidence.range_db[channel] >= max(_SPEECH_RANGE_DB, evidence.range_db[array[0]] - 3)
    is_placed = lead_s < -_APERTURE_S or (lead_s <= _APERTURE_S and channel < min(array))
    return _shares(evidence, channel, array) and is_clear and is_placed


def _shares(evidence: ChannelStatistics, channel: int, others: list[int]) -> bool:
    return bool(np.abs(evidence.similarity[channel, others]).max(initial=0) >= _SHARED)


def _lead_s(evidence: ChannelStatistics, channel: int, array: list[int]) -> float:
    return float(np.median(evidence.delay_s[channel, array]))


def _is_partial(evidence: ChannelStatistics, part: int, whole: int) -> bool:
    missing = evidence.missing_share(whole, part)
    return missing >= _PARTIAL and missing > 4 * evidence.missing_share(part, whole)
