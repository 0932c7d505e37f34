import pytest

from robomem.memory.episodes.captions import describe
from robomem.records.episodes import Episode
from robomem.records.ids import tag
from robomem.store.scope import Scope
from tests.support.memories import indexer_for
from tests.support.percepts import face, record, thing, view


class Says:
    name = "scripted"

    def __init__(self, reply):
        self.reply = reply

    def look(self, jpegs, prompt, max_tokens=64):
        return self.reply


@pytest.mark.parametrize(
    ("capable", "reply", "expected"),
    [
        (False, "A woman lifts a red mug. The woman smi", "{person} lifts a {cup}."),
        (False, "A man and a woman talk.", "A man and a woman talk."),
        (True, "<person_2> fills <object_1> for <person_7>.", "{person} fills {cup} for someone."),
    ],
)
def test_a_description_speaks_of_entities_by_id(store, capable, reply, expected):
    record(store, view(0, [thing("mug", 1)], [face("ana", 0, track=2)]))
    (episode,) = store.select(Episode)
    tags = {entity.label: tag(entity.id) for entity in store.entity_index.entities()}
    describe(store, indexer_for(store), Says(reply), episode.id, capable=capable)
    assert store.get(episode.id).description == expected.format(**tags)
    assert store.words.search("lifts talk fills", Scope([Episode]), 1)
