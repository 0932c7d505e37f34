import pytest
from msgspec.structs import replace

from robomem.memory import job_kinds
from robomem.memory.episodes.captions import describe
from robomem.memory.facts.relearning import queue_relearning
from robomem.records.episodes import Episode
from robomem.records.facts import Fact
from robomem.records.ids import tag
from robomem.store.scope import Scope
from tests.support.handling import TAKEN_BY_ANA, name_people, scene
from tests.support.memories import indexer_for
from tests.support.percepts import face, record, thing, view
from tests.support.recalling import World
from tests.support.scripted_facts import learner_for


def descriptions(store):
    while jobs := store.jobs.due(job_kinds.CAPTION, 1):
        describe(store, indexer_for(store), jobs[0].record_id)
        store.jobs.finish(jobs)
    return [store.entity_index.render(each.description or "") for each in store.select(Episode)]


def test_an_empty_room_has_its_things_and_no_people(store):
    chairs = [
        thing("chair", n, "chair", (40 * n, 10, 40 * n + 30, 60), colour=None) for n in (2, 4)
    ]
    record(store, view(0, [thing("mug", 1), *chairs]))
    assert descriptions(store) == ["Seen: red cup, chair."]
    assert store.words.search("chair", Scope([Episode]), 1)
    assert store.jobs.count(job_kinds.FACTS) == 0


@pytest.mark.parametrize(("belief", "text"), [(0.5, ""), (0.9, "Seen: red cup.")])
def test_a_doubtful_object_is_not_stated(store, belief, text):
    record(store, view(0, [thing("mug", 1)]))
    (mug,) = store.entity_index.entities("object")
    store.put(replace(mug, confidence=belief))
    assert descriptions(store) == [text]


def test_it_tells_who_took_what_under_names_that_are_learnt_later(store):
    record(store, *TAKEN_BY_ANA)
    descriptions(store)
    name_people(store, "Bo", "Ana")
    assert "Ana took red cup." in " ".join(descriptions(store))


def test_a_body_without_a_face_is_someone(store):
    record(store, scene(0, 5, stranger=-0.6))
    assert descriptions(store) == ["Someone was in view. Seen: brown desk."]


def test_learning_again_replaces_the_caption_of_an_earlier_release_and_its_facts(store):
    record(store, view(0, faces=[face("ana", 0)]))
    (ana,), (episode,) = name_people(store, "Ana"), store.select(Episode)
    store.jobs.finish(store.jobs.due(job_kinds.CAPTION, 1))
    store.put(replace(episode, description=f"{tag(ana)} | likes | a crowd"))
    assert learner_for(World(store)).learn([episode.id])
    queue_relearning(store)
    assert descriptions(store) == ["Ana was in view."]
    assert store.select(Fact) == [] and store.jobs.count(job_kinds.FACTS) == 0
