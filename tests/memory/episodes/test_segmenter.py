from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from robomem.memory import job_kinds
from robomem.records.episodes import Episode, Evidence
from robomem.records.observations import Utterance
from robomem.store.store import Store
from tests.support.memories import at
from tests.support.percepts import looks, record, speech, thing, view


def scene(name, start, end, *things):
    return [view(t, things, scene=name) for t in looks(start, end)]


def starts(store):
    return [(episode.time - at()).total_seconds() for episode in store.select(Episode)]


def test_a_new_scene_starts_an_episode_with_its_own_keyframe_and_entities(store):
    record(store, scene("kitchen", 0, 10.5, thing("mug", 1)), scene("hall", 10.5, 20))
    kitchen, hall = store.select(Episode)
    assert starts(store) == [0, 10.5]
    assert (len(kitchen.entity_ids), hall.entity_ids) == (1, ())
    assert store.get(kitchen.keyframe_ids[0], Evidence).entity_ids == kitchen.entity_ids
    assert store.get(hall.keyframe_ids[0], Evidence).episode_id == hall.id
    assert store.jobs.count(job_kinds.CAPTION) == 2


def test_a_steady_scene_is_cut_only_by_length(store):
    record(store, [view(t) for t in range(0, 250, 2)])
    assert starts(store) == [0, 120, 240]


def test_the_open_episode_is_stored_while_it_grows(store):
    record(store, scene("kitchen", 0, 12), finish=False)
    (episode,) = store.select(Episode)
    assert episode.open and episode.keyframe_ids and episode.end >= at(7)


def test_speech_alone_makes_episodes_that_silence_ends(store):
    record(store, speech("ana", 0), speech("ana", 10), speech("ana", 100))
    assert [len(episode.observation_ids) for episode in store.select(Episode)] == [2, 1]


@given(
    scenes_s=st.lists(st.integers(1, 8), min_size=1, max_size=4),
    spoken=st.lists(st.tuples(st.integers(1, 4), st.integers(1, 9)), max_size=3),
)
def test_no_cut_falls_inside_an_utterance(tmp_path_factory, scenes_s, spoken):
    timed, start = [], 0
    for number, length_s in enumerate(scenes_s):
        timed += [(t, view(t, scene=f"scene {number}")) for t in range(start, start + length_s)]
        start += length_s
    start = 0.3
    for pause_s, length_s in spoken:
        start += pause_s + length_s
        timed.append((start + 1, speech(None, start - length_s, length_s=length_s)))
    store = Store(tmp_path_factory.mktemp("memory"))
    with store.transaction():
        record(store, [percept for _, percept in sorted(timed, key=lambda item: item[0])])
    episodes = store.select(Episode)
    assert all(before.end <= after.time for before, after in pairwise(episodes))
    for utterance in store.select(Utterance):
        (home,) = [episode for episode in episodes if utterance.id in episode.observation_ids]
        assert home.time <= utterance.time and utterance.end <= home.end
    assert all(k.id in store.get(k.episode_id).keyframe_ids for k in store.select(Evidence))
    store.close()
