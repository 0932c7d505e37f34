import pytest

from robomem.records.errors import BadInput
from robomem.records.observations import Sighting
from tests.support.memories import at


@pytest.fixture
def home(world):
    world.see(0, "Ana Silva")
    world.see(1, "car keys")
    world.see(2, "blue mug")
    world.see(3, "coffee table")
    world.see(4, "pallet 7", label="pallet")
    world.see(5, "toy box", "Meeting Room B")
    world.see(6, "battery")
    world.entity(7, "couch", "grey")
    return world


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ANA silva", ["Ana Silva"]),
        ("ana", ["Ana Silva"]),
        ("people", ["Ana Silva"]),
        ("the car keys", ["car keys"]),
        ("key", ["car keys"]),
        ("mugs", ["blue mug"]),
        ("a blue cup", ["blue mug"]),
        ("boxes", ["toy box"]),
        ("batteries", ["battery"]),
        ("pallet", ["pallet 7"]),
        ("meeting room", ["Meeting Room B"]),
        ("gray sofa", ["grey couch"]),
        ("red mug", []),
        ("pallet 8", []),
        ("car", []),
        ("coffee", []),
        ("passport", []),
        ("Ana's mug", []),
        ("?!", []),
    ],
)
def test_words_find_only_what_they_fit(home, words, expected):
    recall = home.recall()
    assert [recall.snapshot.display(i) for i in recall.resolve(words)] == expected


def test_an_id_may_be_cut_short(world):
    person = world.entity(10, "person")
    digits = person.removeprefix("person_")
    for words in (person, person[:13], f"person {digits[:4]}", digits[:6].upper()):
        assert world.recall().resolve(words) == [person]
        assert world.recall(5).resolve(words) == []


def test_a_possessive_needs_a_fact_of_ownership(home):
    ana, mug = home.id_of("Ana Silva"), home.id_of("blue mug")
    home.fact(20, ana, f"owns <{mug}>", "ownership", object_ids=(mug,))
    assert home.recall().resolve("Ana's mug") == [mug]
    assert home.recall().resolve("Zed's mug") == []


def test_the_named_come_first_and_then_the_latest_seen(world):
    old, new, named = (world.entity(0, "cup", name=name) for name in (None, None, "Old Faithful"))
    for seconds, cup in enumerate((named, old, new)):
        world.put(Sighting, seconds, end=at(seconds), entity_id=cup)
    assert world.recall().resolve("cup") == [named, new, old]


def test_two_people_of_one_name_are_ambiguous_until_merged(world):
    one, other = world.entity(0, "person", name="Sam"), world.entity(1, "person", name="Sam")
    answer = world.recall().where("Sam")
    assert answer.status == "ambiguous"
    assert {entity.id for entity in answer.entities} == {one, other}
    with pytest.raises(BadInput, match=one):
        world.recall().profile("Sam")
    world.merge(10, other, one)
    assert world.recall().resolve("Sam") == [one]
    assert len(world.recall(5).resolve("Sam")) == 2


@pytest.mark.models
@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("mug", "cup"),
        ("bicycles", "bike"),
        ("automobile", "car"),
        ("passport", None),
        ("washer", None),
    ],
)
def test_meaning_is_a_last_and_strict_step(world, words, label):
    from robomem.models.library import ModelLibrary

    library = ModelLibrary()
    known = {name: world.entity(0, name) for name in ("cup", "bike", "book", "dryer", "car")}
    recall = world.recall(text=lambda: library.load("text", library.choose("text")))
    assert recall.resolve(words) == ([known[label]] if label else [])
