import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace

from robomem.memory import corrections, job_kinds
from robomem.memory.galleries import GallerySample
from robomem.memory.taught.likeness import colour_histogram
from robomem.memory.taught.recognition import TaughtObjectRecogniser
from robomem.memory.taught.teaching import enrol_object
from robomem.records.images import encode_jpeg
from robomem.records.observations import Sighting
from tests.support.memories import at
from tests.support.percepts import galleries_for, record, thing, vector, view
from tests.support.recalling import World

RED, BLUE = (encode_jpeg(np.full((24, 24, 3), rgb, np.uint8)) for rgb in ((200, 0, 0), (0, 0, 200)))


def teach(store, name="Ana's mug", what="mug"):
    photo = GallerySample("appearance", vector("look", what), 1.0, at(9000), RED)
    object_id = enrol_object(store, galleries_for(store), name, "cup", (), [photo], False)
    TaughtObjectRecogniser(store).recognise()
    return object_id


def cup(x, cosine, crop=RED, label="cup", what="mug"):
    seen = thing(what, round(100 + 10 * x), label, camera_xyz=(x, 0.0, 2.0), cosine=cosine)
    return replace(seen, crop_jpeg=crop)


def see(store, seconds, *cups):
    record(store, [view(seconds + t, cups, depth_m=2.0) for t in (0, 0.5, 1)])
    TaughtObjectRecogniser(store).recognise()


def spots(store, object_id):
    sightings = store.select(Sighting, about=store.entity_index.members(object_id))
    return sorted({seen.camera_xyz[0] for seen in sightings})


def test_it_is_found_in_the_past_and_as_of_then(store):
    see(store, 0, cup(-0.6, 0.3), cup(0.6, 0.7))
    assert store.jobs.count(job_kinds.RECOGNISE) == 0
    assert spots(store, teach(store)) == [0.6]
    assert World(store).recall(60).where("Ana's mug").position.y == pytest.approx(-0.6)


def test_a_later_sighting_queues_the_match(store):
    mug = teach(store)
    store.jobs.finish(store.jobs.due(job_kinds.RECOGNISE, -1))
    see(store, 10_000, cup(0.6, 0.7))
    assert store.jobs.count(job_kinds.RECOGNISE) == 1 and spots(store, mug) == [0.6]


@pytest.mark.parametrize(
    "other",
    [cup(0.6, 0.85, BLUE), cup(0.6, 0.35), cup(0.6, 0.5, label="bin")],
    ids=["another colour", "another shape", "another class"],
)
def test_a_lookalike_is_not_taken_for_it(store, other):
    see(store, 0, other)
    assert spots(store, teach(store)) == []


def test_a_doubtful_match_says_so_and_gives_way_to_a_better_one(store):
    mug = teach(store)
    see(store, 0, cup(-0.6, 0.46))
    assert spots(store, mug) == [-0.6] and store.entity_index.belief(mug) <= 0.6
    see(store, 100, cup(0.6, 0.9))
    assert spots(store, mug) == [0.6] and store.entity_index.belief(mug) >= 0.9


def test_twins_side_by_side_are_not_both_it(store):
    see(store, 0, cup(-0.6, 0.9), cup(0.6, 0.88))
    assert spots(store, teach(store)) == [-0.6]


def test_each_of_two_taught_things_gets_its_own(store):
    alike = GallerySample("appearance", vector("look", "mug", 0.6, 94), 1.0, at(9000), RED)
    see(store, 0, cup(-0.6, 0.6))
    mug = teach(store)
    assert spots(store, mug) == [-0.6]
    other = enrol_object(store, galleries_for(store), "Bo's mug", "cup", (), [alike], False)
    see(store, 100, cup(0.6, 0.9))
    assert (spots(store, mug), spots(store, other)) == ([0.6], [-0.6])


def test_a_user_has_the_last_word(store):
    see(store, 0, cup(-0.6, 0.9), cup(0.6, 0.5))
    mug = teach(store)
    corrections.split(store, mug)
    TaughtObjectRecogniser(store).recognise()
    assert spots(store, mug) == [0.6]
    corrections.merge(store, mug, store.entity_index.members(mug)[1])
    assert store.entity_index.belief(mug) == 1
    sequence = store.sequence
    TaughtObjectRecogniser(store).recognise()
    assert store.sequence == sequence


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))))
def test_any_crops_colours_are_a_unit_vector(rgb):
    assert np.linalg.norm(colour_histogram(rgb)) == pytest.approx(1, abs=1e-4)
