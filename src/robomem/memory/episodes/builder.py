"""Builds the episodes of one stream and puts each observation in its own."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.boundaries import BoundaryDetector
from robomem.memory.view_context import ViewContext
from robomem.records.episodes import Episode, Evidence
from robomem.records.ids import make_id
from robomem.records.observations import Observation, Utterance
from robomem.store.store import Store

_SHORTEST = timedelta(seconds=4)
_LONGEST = timedelta(minutes=2)
#: With nothing sensed for this long, an episode is over.
_LONGEST_SILENCE = timedelta(seconds=30)
#: Speech is transcribed late, and may still move an episode's end for this long.
_GRACE = timedelta(seconds=25)
_WRITE_EVERY = timedelta(seconds=5)
_MOST_KEYFRAMES = 12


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


class EpisodeBuilder:
    def __init__(self, store: Store, stream: str):
        self._store = store
        self._stream = stream
        self._cameras: dict[str, BoundaryDetector] = {}
        #: Oldest first. The last is being recorded; the others wait out their grace.
        self._open: list[Episode] = []
        self._written: dict[str, Episode] = {}

    @property
    def current(self) -> Episode:
        return self._open[-1]

    def see(self, look: ViewContext) -> None:
        change = self._cameras.setdefault(look.view.camera, BoundaryDetector()).see(look)
        cut = False
        if self._open:
            episode = self.current
            cut = len(episode.keyframe_ids) >= _MOST_KEYFRAMES or (
                (change is not None or look.place_id != episode.place_id)
                and (look.time - episode.time >= _SHORTEST or bool(change and change.abrupt))
            )
        self._reach(look.time, look.place_id, cut)

    def _reach(self, time: datetime, place_id: str | None, cut: bool = False) -> None:
        """Make the current episode cover this time."""
        if (
            self._open
            and not self._open[0].time - _GRACE <= time <= self.current.end + _LONGEST_SILENCE
        ):
            self.settle(None)
        if self._open:
            cut = time > self.current.time and (cut or time - self.current.time >= _LONGEST)
            self._open[-1] = replace(self.current, end=max(self.current.end, time))
        if cut or not self._open:
            episode_id = make_id("episode", self._stream, time)
            start = self.current.end if self._open else time
            self._open.append(
                Episode(id=episode_id, time=start, end=start, open=True, place_id=place_id)
            )

    def add_seen(self, observation: Observation) -> None:
        self._open[-1] = with_observation(self.current, observation)

    def add_keyframe(self, keyframe_id: str) -> None:
        self._open[-1] = replace(
            self.current, keyframe_ids=(*self.current.keyframe_ids, keyframe_id)
        )

    def add_utterance(self, utterance: Utterance) -> None:
        """Its episode grows to hold it whole, at the cost of its neighbours."""
        self._reach(utterance.time, utterance.place_id)
        middle = utterance.time + (utterance.end - utterance.time) / 2
        home = next((e for e in reversed(self._open) if e.time <= middle), self._open[0])
        grown = replace(
            with_observation(home, utterance),
            time=min(home.time, utterance.time),
            end=max(home.end, utterance.end),
        )
        kept = []
        for episode in self._open:
            if episode is home:
                continue
            if grown.time <= episode.time and episode.end <= grown.end:
                grown = self._absorb(grown, episode)
            elif episode.time < grown.time:
                kept.append(replace(episode, end=min(episode.end, grown.time)))
            else:
                kept.append(replace(episode, time=max(episode.time, grown.end)))
        self._open = sorted([*kept, grown], key=lambda episode: episode.time)

    def _absorb(self, home: Episode, other: Episode) -> Episode:
        for keyframe in self._store.get_many(other.keyframe_ids, Evidence):
            self._store.put(replace(keyframe, episode_id=home.id))
        self._store.delete(other.id)
        self._written.pop(other.id, None)
        return replace(
            home,
            entity_ids=tuple(dict.fromkeys(home.entity_ids + other.entity_ids)),
            observation_ids=tuple(dict.fromkeys(home.observation_ids + other.observation_ids)),
            keyframe_ids=home.keyframe_ids + other.keyframe_ids,
        )

    def settle(self, time: datetime | None) -> None:
        """Write what changed, and close what is over by then; everything, without a time."""
        still_open = []
        for episode in self._open:
            wait = _LONGEST_SILENCE if episode is self.current else _GRACE
            written = self._written.get(episode.id)
            if time is None or time - episode.end > wait:
                close_episode(self._store, episode)
                self._written.pop(episode.id, None)
                continue
            still_open.append(episode)
            if (
                written is None
                or replace(written, end=episode.end) != episode
                or (written.end != episode.end and episode is not self.current)
                or episode.end - written.end >= _WRITE_EVERY
            ):
                self._store.put(episode)
                self._written[episode.id] = episode
        self._open = still_open
