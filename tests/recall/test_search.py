import pytest

from robomem.recall.query import read_query
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import Utterance
from tests.support.memories import BagOfWords, at
from tests.support.recalling import DAY, HOUR, cited


def ids(hits):
    return [hit.id for hit in hits]


def test_a_hit_keeps_words_and_speaker_apart(world):
    world.say(0, "Ana", "Tea for me.", "kitchen", id="u1")
    (hit,) = world.recall().search("tea")
    assert (hit.source_id, hit.text, hit.speaker, hit.place) == (
        "u1",
        "Tea for me.",
        "Ana",
        "kitchen",
    )


def test_filters(world):
    ana, ben = world.say(0, "Ana", "Fern."), world.say(10, "Ben", "Fern.")
    note = world.note(20, "Someone waters the fern.")
    search = world.recall().search
    assert ids(search("fern", types="Note, fact")) == [note]
    assert ids(search("fern", entities=["ben"])) == [ben]
    assert ids(search("fern", since=at(5), until=at(15))) == [ben]
    assert ids(search("fern", exclude={ben, note})) == [ana]
    assert search("fern", entities=["Nobody"]) == []
    assert ids(world.recall(5).search("fern")) == [ana]


def test_words_still_being_spoken_are_not_known_yet(world):
    world.say(0, "Ana", "The code is 1234.", until=10)
    assert world.recall(5).search("code") == []


def test_the_person_asked_about_wins_even_if_named_later(world):
    voice = world.entity(0, "person")
    hers = world.put(Utterance, 0, end=at(1), speaker_id=voice, text="I drink tea.")
    world.name(HOUR, voice, "Ana")
    world.say(2 * HOUR, "Ben", "Ana, I drink coffee.")
    assert world.recall().search("What does Ana drink?")[0].id == hers


@pytest.mark.parametrize("step_s", [0, 5, 120])
def test_a_reply_is_found_by_its_question(world, step_s):
    for hour in range(1, 4):
        world.say(hour * HOUR, "Ana", f"It is a lovely day, number {hour} of many.")
    world.say(0, "Ben", "Which instrument did you learn?")
    reply = world.say(step_s, "Ana", "The oboe.")
    assert reply in ids(world.recall().search("Which instrument did Ana learn?", k=2))


@pytest.mark.parametrize("words", ["yesterday", "on 3 March", "on Tuesday"])
def test_a_named_day_wins(world, words):
    days = [world.say(day * DAY, "Ana", f"I cooked dish {day}.") for day in range(3)]
    assert world.recall(2 * DAY).search(f"What was cooked {words}?")[0].id == days[1]


def test_repeated_sightings_do_not_crowd_out_words(world):
    with world.store.transaction():
        sightings = [world.see(hour * HOUR, "mug", "lab") for hour in range(12)]
        said = world.say(0, "Ana", "That mug was a present from my sister.")
    found = ids(world.recall().search("mug", k=6))
    assert said in found
    assert next(i for i in found if i != said) == sightings[-1]


@pytest.mark.parametrize(
    "text", ['"', "tea AND NOT (", "*", "'; DROP TABLE records; --", "茶", "\0"]
)
def test_any_text_is_only_text(world, text):
    said = world.say(0, "Ana", "Tea.")
    assert ids(world.recall().search(text)) == [said]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " "}, "blank"),
        ({"text": "x" * 2001}, "limit is 2000"),
        ({"text": "x", "k": 0}, "from 1 to 1000"),
        ({"text": "x", "k": 2.5}, "whole number"),
        ({"text": "x", "types": "dream"}, "'dream'; choose from utterance"),
        ({"text": "x", "types": ","}, "choose from"),
    ],
)
def test_bad_arguments(world, arguments, cause):
    with pytest.raises(BadInput, match=cause):
        world.recall().search(**arguments)


@pytest.mark.models
def test_the_reranker_finds_the_answer_among_texts_that_share_more_words(world):
    from robomem.models.library import ModelLibrary

    library = ModelLibrary()
    world.note(0, "The year of the tower is on no poster.")
    answer = world.note(HOUR, "The tower was completed and opened in 1889.")
    recall = world.recall(reranker=lambda: library.load("reranker", library.choose("reranker")))
    question = "In what year was the tower built?"
    assert recall.search(question)[0].id != answer
    assert recall.search(question, rerank=True)[0].id == answer


class Captions(BagOfWords):
    """An image-text model for pictures whose bytes say what they show."""

    name = "captions"
    embed_queries = BagOfWords.embed_texts

    def match_probability(self, cosine):
        return cosine

    def look(self, jpegs, prompt, max_tokens=64):
        return "It is red. Anyway..." if b"red" in jpegs[0] else "Unknown."


@pytest.fixture
def pictures(world):
    world.store.set_meta("model.image_text", "captions")
    hall = world.entity(0, "place", name="hall")
    found = []
    for seconds, shows in ((10, "red fire extinguisher"), (20, "open window")):
        found.append(world.put(Evidence, seconds, kind="keyframe", place_id=hall))
        world.store.files.write(world.store.get(found[-1]), shows.encode())
        vector = Captions().embed_texts([shows])[0]
        world.store.vectors.set(found[-1], vector)
    return found


def test_a_whole_picture_is_a_hit_but_locates_nothing(world, pictures):
    recall = world.recall(70, image_text=Captions)
    assert ids(recall.search("fire extinguisher")) == [pictures[0]]
    assert recall.where("fire extinguisher").status == "unknown"
    assert world.recall(5, image_text=Captions).search("fire extinguisher") == []


def test_look_reads_the_best_picture_and_may_abstain(world, pictures):
    recall = world.recall(image_text=Captions, looker=Captions)
    answer = recall.look("What colour is the fire extinguisher?")
    assert (answer.answer, cited(answer)) == ("It is red.", [pictures[0]])
    assert recall.look("What colour is the fire extinguisher?", since=at(15)).status == "unknown"


@pytest.mark.parametrize(
    "when", ["in the last week of March 2026", "last Friday, as noted on 4 March 2026"]
)
def test_a_time_that_is_read_in_part_is_anchored_on_its_date(world, when):
    query = read_query(f"What broke {when}?", world.recall(300 * DAY).snapshot)
    assert (query.period.since.year, query.period.since.month) == (2026, 3)
