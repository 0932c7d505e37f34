"""`where` by description, in past keyframes and by an example picture.

A picture here is one flat colour. The fake models know which phrase each colour shows.
"""

import numpy as np
import pytest
from msgspec.structs import replace

from robomem.recall.descriptions import Description, is_need
from robomem.records.embedding import Embedding
from robomem.records.episodes import Evidence
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.images import encode_jpeg
from robomem.records.scans import Scan, ScannedBox, scan_id
from tests.support.memories import BagOfWords, at
from tests.support.recalling import point
from tests.support.rooms import furnish, sight

SHOWN = ["vase", "vase with birds", "clock on the wall", "clock on a shelf", "wrench"]
WHOLE = (0.0, 0.0, 1.0, 1.0)


def picture(phrase):
    return np.full((32, 32, 3), 40 * SHOWN.index(phrase), np.uint8)


def shown(rgb):
    return SHOWN[round(rgb.mean() / 40)]


class Eyes:
    """Plays the image-text model and the judge of boxes."""

    model = "eyes"

    def embed_queries(self, texts):
        bare = [text.removeprefix("a photo of a ") for text in texts]
        return [Embedding.from_values("eyes", e.values) for e in BagOfWords().embed_texts(bare)]

    def embed_images(self, images):
        return self.embed_queries([shown(rgb) for rgb in images])

    def shortlist(self, phrase, boxes):
        return np.array([0.8 * (box.vector.decode() in phrase) for box in boxes])

    def confirm(self, phrase, box, rgb):
        return 0.8

    def likeness(self, example, boxes):
        return self.shortlist(shown(example), boxes)


def keyframe(world, seconds, phrase):
    camera = Viewpoint(camera=Pose("map", "default", (1.0, 1.0, 0.0)))
    keyframe_id = world.put(Evidence, seconds, kind="keyframe", viewpoint=camera)
    world.store.files.write(world.store.get(keyframe_id), encode_jpeg(picture(phrase)))
    return keyframe_id


def pictured(world, phrase, xyz, seconds=0):
    view = {"keyframe_id": keyframe(world, seconds, phrase), "box": WHOLE}
    return sight(world, phrase.split()[0], xyz, seconds=seconds, **view)


def scanned(world, seconds, phrase, entity_id=None):
    keyframe_id = keyframe(world, seconds, phrase)
    box = ScannedBox(
        box=WHOLE,
        vector=phrase.encode(),
        shift=0,
        scale=1,
        camera_xyz=(0, 0, 2),
        entity_id=entity_id,
    )
    fields = {"keyframe_id": keyframe_id, "camera": "head", "model": "eyes", "boxes": (box,)}
    world.store.put(Scan(id=scan_id(keyframe_id), time=at(seconds), **fields))
    return keyframe_id


def recall(world, seconds=60, **models):
    return world.recall(seconds, image_text=Eyes, boxes=Eyes, **models)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("the tall vase", ("tall vase", "", None, "")),
        ("a tin with a cat on it", ("tin", "with a cat", None, "")),
        ("the lamp that is on the left of the bed", ("lamp", "", "left_of", "the bed")),
        ("Mug with dots ON TOP OF shelf 2", ("Mug", "with dots", "on", "shelf 2")),
    ],
)
def test_a_description_is_taken_apart(text, parts):
    assert Description.parse(text) == Description(*parts)


def test_a_need_has_no_noun():
    assert is_need("Somewhere to sit") and is_need("a place to rest")
    assert not any(map(is_need, ("something", "a place mat", "the drinking glass")))


def test_the_other_instances_are_candidates_even_on_the_same_desk(world):
    first = furnish(world)["cup"]
    second = sight(world, "cup", (3, -0.2, 0.8), on="desk", seconds=5)
    answer = world.recall(9).where("cup")
    assert answer.entities[0].id == second
    assert [(c.entity_id, c.position) for c in answer.candidates] == [(first, point(3, 0.4, 0.82))]


def test_a_doubted_object_is_only_a_candidate_and_lowers_the_confidence(world):
    sure, doubted = sight(world, "tv", (1, 1, 1)), sight(world, "tv", (4, 4, 1), seconds=5)
    world.store.put(replace(world.store.get(doubted), confidence=0.3))
    answer = world.recall(9).where("tv")
    assert (answer.entities[0].id, answer.candidates[0].entity_id) == (sure, doubted)
    assert world.recall(9).where(doubted).confidence < 0.3 < 0.9 < answer.confidence


def test_a_relation_picks_the_instance_for_every_operator(world):
    on_desk = furnish(world)["cup"]
    sight(world, "cup", (3.2, 3, 0.5), seconds=5)
    for words in ("the cup on the desk", "mug next to the laptop"):
        assert world.recall(9).where(words).entities[0].id == on_desk
    assert world.recall(9).last("the cup on the desk").time == at(0)
    assert world.recall(9).measure("the cup on the desk").size_m == (0.1, 0.1)


def test_looks_pick_the_instance(world):
    birds, plain = pictured(world, "vase with birds", (1, 0, 1)), pictured(world, "vase", None, 5)
    answer = recall(world).where("the vase with birds")
    assert (answer.entities[0].id, answer.candidates[0].entity_id) == (birds, plain)


def test_a_picture_tells_what_hangs_on_the_wall(world):
    hung = pictured(world, "clock on the wall", (1, 0, 2))
    pictured(world, "clock on a shelf", (5, 0, 1), 5)
    answer = recall(world).where("the clock on the wall")
    assert answer.entities[0].id == hung and answer.confidence <= 0.7


@pytest.mark.parametrize(
    "words",
    [
        "the striped vase",
        "green vase",
        "the vase without birds",
        "Ana's vase",
        "the vase from Delft",
        "the vase under the piano",
    ],
)
def test_a_qualifier_that_cannot_be_confirmed_gives_unknown_and_a_notice(world, words):
    only = pictured(world, "vase with birds", (1, 0, 1))
    answer = recall(world).where(words)
    assert (answer.status, answer.position, answer.entities) == ("unknown", None, ())
    assert words.removeprefix("the ").removeprefix("vase ") in answer.notice
    assert [each.entity_id for each in answer.candidates] == [only]


def test_a_thing_that_is_no_object_is_found_in_a_keyframe_with_its_position(world):
    scanned(world, 5, "wrench")
    latest = scanned(world, 10, "wrench")
    answer = recall(world).where("wrench")
    assert answer.position == answer.evidence[0].position == point(1, 1, 2)
    assert (answer.evidence[0].id, answer.age_s) == (latest, 50)
    assert answer.confidence == pytest.approx(0.8, abs=0.01)
    assert recall(world).where_like(picture("wrench")).position == point(1, 1, 2)
    assert recall(world, 2).where("wrench").status == "unknown"
    assert recall(world).where("wrench", until=at(7)).time == at(5)
    assert recall(world).where("the wrench with birds").notice
    assert recall(world).where("the wrench on the piano").notice


def test_only_a_name_from_the_vocabulary_is_spared_the_check_of_its_first_word(world):
    scanned(world, 10, "wrench")
    assert recall(world).where("green wrench").status == "unknown"
    assert recall(world, label_of={"pipe wrench": "wrench"}.get).where("pipe wrench").position


def test_what_was_never_seen_is_unknown_without_a_notice(world):
    scanned(world, 10, "wrench")
    for answer in (recall(world).where("kettle"), recall(world).where_like(picture("vase"))):
        assert (answer.status, answer.notice, answer.evidence) == ("unknown", None, ())


def test_a_box_that_shows_an_object_leads_to_where_it_is_now(world):
    tool = sight(world, "pliers", (7, 7, 1), seconds=20)
    scanned(world, 10, "wrench", tool)
    assert recall(world).where("wrench").position == point(7, 7, 1)


def test_another_name_of_a_label_finds_only_unnamed_objects(world):
    tap = sight(world, "tap", (1, 1, 1))
    world.see(0, "house keys", "hall")
    resolve = recall(world, label_of={"faucet": "tap", "car keys": "keys"}.get).resolve
    assert (resolve("the faucet"), resolve("car keys")) == ([tap], [])
