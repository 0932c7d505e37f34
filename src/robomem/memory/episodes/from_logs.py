"""Groups the observations of a log into episodes by time and place, as a log has no images."""

from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from robomem.memory.episodes.segmenter import with_observation
from robomem.records.episodes import Episode
from robomem.records.ids import make_id
from robomem.records.observations import Observation
from robomem.store.store import Store

_MAX_PAUSE = timedelta(minutes=10)
_MAX_OBSERVATIONS = 50


def group_into_episodes(store: Store, observations: Iterable[Observation]) -> None:
    """Store episodes for observations, starting a new one after a pause or a change of place."""
    episode: Episode | None = None
    for observation in sorted(observations, key=lambda observation: observation.time):
        if episode is None:
            before = store.select(Episode, until=observation.time, newest_first=True, limit=1)
            episode = before[0] if before else None
        if episode is None or not _continues(episode, observation, store.robot):
            if episode is not None:
                store.put(episode)
            episode = Episode(
                id=make_id("episode", observation.id),
                time=observation.time,
                end=observation.end,
                place_id=observation.place_id,
            )
        episode = replace(
            with_observation(episode, observation), end=max(episode.end, observation.end)
        )
    if episode is not None:
        store.put(episode)


def _continues(episode: Episode, observation: Observation, robot: str) -> bool:
    return (
        not (episode.keyframe_ids or episode.open)
        and episode.origin in ("", robot)
        and episode.place_id == observation.place_id
        and observation.time - episode.end <= _MAX_PAUSE
        and len(episode.observation_ids) < _MAX_OBSERVATIONS
    )
