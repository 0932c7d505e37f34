import pytest

from robomem.memory import job_kinds
from robomem.memory.percept_writer import PerceptWriter
from robomem.memory.taught.showing import read_showing
from robomem.records.episodes import Evidence
from tests.support.language import model
from tests.support.memories import at, indexer_for
from tests.support.percepts import galleries_for, looks, speech, view
from tests.support.recalling import World


@pytest.mark.parametrize(
    ("text", "is_interrupted", "is_kept"),
    [
        ("This is my mug.", False, True),
        ("This is my mug.", True, False),
        ("Nice mug.", False, False),
    ],
)
def test_the_frame_from_the_middle_of_the_sentence_is_kept(store, text, is_interrupted, is_kept):
    writer = PerceptWriter(
        store, indexer_for(store), galleries_for(store), "s", scan_keyframes=True
    )
    for seconds in looks(0, 10):
        writer.write(view(seconds))
    if is_interrupted:
        writer.interrupt()
    writer.write(speech("ana", 4, text, length_s=2))
    times = [each.time for each in store.select(Evidence) if each.kind == "keyframe"]
    assert times == [at(0), at(5)][: 1 + is_kept]
    assert store.jobs.count(job_kinds.SHOWING) == is_kept


@pytest.mark.models
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Okay, this is my hearing aid case.", ("hearing aid case", "Ana")),
        ("These are my house keys, so keep an eye on them.", ("house keys", "Ana")),
        ("And here's Bo's torch.", ("torch", "Bo")),
        ("This is the TV remote.", ("TV remote", None)),
        ("This is my brother Pavel.", None),
        ("Is this the way to the station?", None),
        ("This is the worst week of my life.", None),
    ],
)
def test_the_real_reader_finds_the_thing_and_its_owner(store, text, shown):
    world = World(store)
    world.say(0, "Bo", "Hello.")
    said = store.get(world.say(1, "Ana", text))
    found = read_showing(model("reader"), store.entity_index, said)
    assert (
        found and (found.words, found.owner_id and store.entity_index.name(found.owner_id))
    ) == shown
