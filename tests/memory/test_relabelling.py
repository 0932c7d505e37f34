import pytest

from robomem import BadInput
from robomem.records.episodes import Episode
from tests.support import upkeep
from tests.support.percepts import looks, record, thing, view

memory, world = upkeep.memory, upkeep.world

SPOT = (-0.5, 0.0, 2.0)


def visit(memory, start):
    mug = thing("mug", start + 1, camera_xyz=SPOT)
    record(memory.store, [view(t, [mug], depth_m=2.0) for t in looks(start, start + 6)])


def descriptions(memory):
    index = memory.store.entity_index
    return [index.render(each.description or "") for each in memory.store.select(Episode)]


def test_a_label_outlasts_further_detections(memory, robomem):
    visit(memory, 0)
    (entity,) = robomem("relabel", "cup", "Pen  Pot").lines
    assert descriptions(memory) == ["Seen: red pen pot."]
    assert memory.search("pen pot", types=["sighting"], rerank=False)
    visit(memory, 1000)
    assert [(each.id, each.label) for each in memory.entities("object")] == [
        (entity["id"], "pen pot")
    ]
    assert memory.where("pen pot").time == memory.store.select(Episode)[-1].end


def test_what_is_no_object_stays_away_until_it_gets_a_label(memory, robomem):
    visit(memory, 0)
    memory.relabel("cup", "mug")
    (entity,) = robomem("relabel", "red mug", "--no-object").lines
    assert descriptions(memory) == [""]
    visit(memory, 1000)
    assert memory.entities("object") == []
    assert memory.search("mug", types=["sighting", "episode"], rerank=False) == []
    memory.relabel(entity["id"], "vase")
    assert [each.label for each in memory.entities("object")] == ["vase"]
    assert descriptions(memory) == ["Seen: red vase."] * 2


def test_an_object_of_a_log_is_no_longer_called_by_its_old_label(memory, world):
    world.see(0, "cup", "kitchen")
    assert memory.relabel("cup", "vase").name == "vase"
    world.see(60, "cup", "study")
    assert memory.where("vase").place == "study"


@pytest.mark.parametrize(
    ("entity", "label", "cause"),
    [
        ("Ana", "cup", "only an object"),
        ("red mug", " ", "blank"),
        ("red mug", "Person", "no class of object"),
        ("mug", "vase", "give an id"),
        ("unicorn", None, "nobody and nothing"),
    ],
)
def test_a_bad_request_names_its_cause(memory, world, entity, label, cause):
    for name in ("Ana", "red mug", "blue mug"):
        world.see(0, name)
    with pytest.raises(BadInput, match=cause):
        memory.relabel(entity, label)


@pytest.mark.parametrize("words", [(), ("vase", "--no-object")])
def test_the_command_takes_a_label_or_no_object(robomem, words):
    assert "--no-object" in robomem("relabel", "cup", *words, status=2).err
