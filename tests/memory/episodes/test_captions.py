import pytest

from robomem.memory.episodes.captions import Captioner, describe
from robomem.records.episodes import Episode
from robomem.records.text_models import ScoredReply
from tests.support.handling import name_people
from tests.support.language import model
from tests.support.memories import indexer_for
from tests.support.percepts import face, record, thing, view

RECORDS = "Ana was in view. Seen: red cup."


class Says:
    name = "scripted"

    def __init__(self, *replies):
        self.replies = list(replies)

    def look(self, jpegs, prompt, max_tokens=64):
        return self.replies.pop(0)


class CountsCrowds:
    def complete(self, prompts):
        return [ScoredReply("D" if "crowd" in prompt else "B", 1.0) for prompt in prompts]


def description(store, endpoint, reader):
    (episode,) = store.select(Episode)
    describe(store, indexer_for(store), episode.id, Captioner(store, endpoint, reader))
    return store.entity_index.render(store.get(episode.id).description)


@pytest.mark.parametrize(
    ("replies", "kept"),
    [
        (["<person_2> fills <object_1>. She smi", "1"], "Ana fills red cup."),
        (["<person_2> waves. <person_7> waves back.", "1"], "Ana waves."),
        (["A crowd cheers. <person_2> waves.", "1"], "Ana waves."),
        (["<person_2> juggles. <person_2> waves. It rains.", "2 and 3."], "Ana waves. It rains."),
        (["<person_2> juggles.", "none"], ""),
        (["<person_2> juggles.", "Statement 1 is false."], ""),
        (["A crowd cheers."], ""),
    ],
)
def test_a_caption_keeps_what_detection_and_a_second_look_allow(store, replies, kept):
    record(store, view(0, [thing("mug", 1)], [face("ana", 0, track=2)]))
    name_people(store, "Ana")
    endpoint = Says(*replies)
    assert description(store, endpoint, CountsCrowds()) == f"{RECORDS} {kept}".strip()
    assert endpoint.replies == []
    # Describing it again keeps the caption, and does not ask for another.
    assert description(store, endpoint, CountsCrowds()) == f"{RECORDS} {kept}".strip()


@pytest.mark.models
@pytest.mark.parametrize(
    ("people", "true", "invented"),
    [
        (0, "The room is tidy.", "Some friends are having lunch. A waiter wipes the counter."),
        (1, "<person_2> reads a letter.", "Two women are arguing. Several children run past."),
    ],
)
def test_the_real_reader_catches_invented_people(store, people, true, invented):
    record(store, view(0, [thing("mug", 1)], [face("ana", 0, track=2)][:people]))
    text = description(store, Says(f"{invented} {true}", "1, 2, 3"), model("reader"))
    assert text.endswith(true.removeprefix("<person_2>"))
    assert not any(sentence in text for sentence in invented.split(". "))
