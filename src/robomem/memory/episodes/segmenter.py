"""Builds one stream's episodes, and assigns each observation to an episode."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.scene_change import BoundaryDetector
from robomem.memory.view_context import ViewContext
from robomem.records.episodes import Episode, Evidence
from robomem.records.ids import make_id
from robomem.records.observations import Observation, Utterance
from robomem.store.store import Store

_MIN_DURATION = timedelta(seconds=4)
_MAX_DURATION = timedelta(minutes=2)
#: An episode ends after this long without any percept.
_IDLE_TIMEOUT = timedelta(seconds=30)
#: An ended episode stays open this long, since a transcript that arrives late may change its end
#: time.
_GRACE = timedelta(seconds=25)
_WRITE_INTERVAL = timedelta(seconds=5)
_MAX_KEYFRAMES = 12


def with_observation(episode: Episode, observation: Observation) -> Episode:
    entity_ids = [e for e in observation.mentions() if e and not e.startswith("place_")]
    return replace(
        episode,
        entity_ids=tuple(dict.fromkeys([*episode.entity_ids, *entity_ids])),
        observation_ids=tuple(dict.fromkeys([*episode.observation_ids, observation.id])),
    )


def close_episode(store: Store, episode: Episode) -> None:
    store.put(replace(episode, open=False))
    if episode.keyframe_ids:
        store.jobs.add(job_kinds.SCENE_VECTOR, episode.id)
        store.jobs.add(job_kinds.CAPTION, episode.id)


class EpisodeSegmenter:
    def __init__(self, store: Store, stream: str):
        self._store = store
        self._stream = stream
        self._cameras: dict[str, BoundaryDetector] = {}
        #: The open episodes, oldest first. The last is being recorded, and the others are waiting
        #: out `_GRACE`.
        self._open: list[Episode] = []
        self._written: dict[str, Episode] = {}

    @property
    def current(self) -> Episode:
        return self._open[-1]

    def update(self, context: ViewContext) -> None:
        change = self._cameras.setdefault(context.view.camera, BoundaryDetector()).update(context)
        cut = False
        if self._open:
            episode = self.current
            cut = len(episode.keyframe_ids) >= _MAX_KEYFRAMES or (
                (change is not None or context.place_id != episode.place_id)
                and (context.time - episode.time >= _MIN_DURATION or bool(change and change.abrupt))
            )
        self._extend_to(context.time, context.place_id, cut)

    def _extend_to(self, time: datetime, place_id: str | None, cut: bool = False) -> None:
        """Extend the current episode to `time`.

        A new episode starts if `cut` is set, if the current one is too long, or after a gap in
        time.
        """
        if (
            self._open
            and not self._open[0].time - _GRACE <= time <= self.current.end + _IDLE_TIMEOUT
        ):
            self.settle(None)
        if self._open:
            cut = time > self.current.time and (cut or time - self.current.time >= _MAX_DURATION)
            self._open[-1] = replace(self.current, end=max(self.current.end, time))
        if cut or not self._open:
            episode_id = make_id("episode", self._stream, time)
            start = self.current.end if self._open else time
            self._open.append(
                Episode(id=episode_id, time=start, end=start, open=True, place_id=place_id)
            )

    def add_observation(self, observation: Observation) -> None:
        self._open[-1] = with_observation(self.current, observation)

    def add_keyframe(self, keyframe_id: str) -> None:
        self._open[-1] = replace(
            self.current, keyframe_ids=(*self.current.keyframe_ids, keyframe_id)
        )

    def add_utterance(self, utterance: Utterance) -> None:
        """Add an utterance to an episode, which grows to cover it while its neighbours shrink."""
        self._extend_to(utterance.time, utterance.place_id)
        middle = utterance.time + (utterance.end - utterance.time) / 2
        target = next((e for e in reversed(self._open) if e.time <= middle), self._open[0])
        grown = replace(
            with_observation(target, utterance),
            time=min(target.time, utterance.time),
            end=max(target.end, utterance.end),
        )
        others = []
        for episode in self._open:
            if episode is target:
                continue
            if grown.time <= episode.time and episode.end <= grown.end:
                grown = self._absorb(grown, episode)
            elif episode.time < grown.time:
                others.append(replace(episode, end=min(episode.end, grown.time)))
            else:
                others.append(replace(episode, time=max(episode.time, grown.end)))
        self._open = sorted([*others, grown], key=lambda episode: episode.time)

    def _absorb(self, target: Episode, other: Episode) -> Episode:
        other = self._with_scanned(other)
        for keyframe in self._store.get_many(other.keyframe_ids, Evidence):
            self._store.put(replace(keyframe, episode_id=target.id))
        self._store.delete(other.id)
        self._written.pop(other.id, None)
        return replace(
            target,
            entity_ids=tuple(dict.fromkeys(target.entity_ids + other.entity_ids)),
            observation_ids=tuple(dict.fromkeys(target.observation_ids + other.observation_ids)),
            keyframe_ids=target.keyframe_ids + other.keyframe_ids,
        )

    def settle(self, time: datetime | None) -> None:
        """Store changed episodes. Close those that have ended by `time`, or all of them if None."""
        still_open = []
        for episode in self._open:
            wait = _IDLE_TIMEOUT if episode is self.current else _GRACE
            written = self._written.get(episode.id)
            if time is None or time - episode.end > wait:
                close_episode(self._store, self._with_scanned(episode))
                self._written.pop(episode.id, None)
                continue
            still_open.append(episode)
            if (
                written is None
                or replace(written, end=episode.end) != episode
                or (written.end != episode.end and episode is not self.current)
                or episode.end - written.end >= _WRITE_INTERVAL
            ):
                self._store.put(self._with_scanned(episode))
                self._written[episode.id] = episode
        self._open = still_open

    def _with_scanned(self, episode: Episode) -> Episode:
        """Return the episode with the observations that scans have added to its stored copy."""
        if stored := self._store.get(episode.id, Episode):
            own = set(episode.observation_ids)
            added = [i for i in stored.observation_ids if i not in own]
            for observation in self._store.get_many(added, Observation):
                episode = with_observation(episode, observation)
        return episode
