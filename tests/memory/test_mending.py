import pytest
from msgspec.structs import replace

from robomem import BadInput
from robomem.app.background.jobs import Jobs
from robomem.memory import job_kinds
from robomem.records.entities import Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.observations import Utterance
from robomem.store.scope import Scope
from tests.support import upkeep
from tests.support.memories import at
from tests.support.percepts import record, speech
from tests.support.scripted_facts import LIKES, learner_for

memory, world = upkeep.memory, upkeep.world


@pytest.fixture(autouse=True)
def verbatim(world, no_learning, monkeypatch):
    monkeypatch.setattr(Jobs, "learner", learner_for(world))


def beliefs(memory):
    memory.write_path.jobs.run_all([job_kinds.FACTS, job_kinds.RECONSIDER])
    index = memory.store.entity_index
    return [(index.render(f.text), f.weight) for f in memory.store.select(Fact) if f.stands]


def heard(memory, *speeches):
    record(memory.store, *speeches)
    return memory.store.select(Utterance)


def names(memory):
    return [person.name for person in memory.entities("person")]


def test_facts_and_search_follow_the_words(memory, world, robomem):
    said = world.say(0, "Ana", LIKES)
    assert beliefs(memory) == [("Ana likes tea.", 1)]
    (hit,) = robomem("mend", said, "--text", "I | likes | pie").lines
    assert (hit["id"], memory.store.get(said).mended) == (said, True)
    assert beliefs(memory) == [("Ana likes pie.", 1)]
    assert memory.store.words.search("tea", Scope([Utterance, Fact]), 5) == []
    # The same log again does not bring the old words back.
    with pytest.raises(IndexError):
        world.say(0, "Ana", LIKES)


@pytest.mark.parametrize("which", [0, 1])
def test_what_was_also_told_at_another_time_stays(memory, world, which):
    said = [world.say(1000 * n, "Ana", LIKES) for n in range(2)]
    world.say(5000, "Bo", "Hello.")
    assert beliefs(memory) == [("Ana likes tea.", 2)]
    memory.mend(said[which], speaker="Bo")
    assert sorted(beliefs(memory)) == [("Ana likes tea.", 1), ("Bo likes tea.", 1)]


def test_a_fact_that_the_wrong_words_superseded_holds_again(memory, world):
    world.say(0, "Ana", "I | lives_in | Cork")
    said = world.say(1000, "Ana", "I | lives_in | York")
    assert beliefs(memory) == [("Ana lives in York.", 1)]
    memory.mend(said, text="I need a fork.")
    assert beliefs(memory) == [("Ana lives in Cork.", 1)]


def test_a_thing_that_was_only_misheard_goes(memory, world):
    said = world.say(0, "Ana", "I | owns | a pike")
    beliefs(memory)
    memory.mend(said, text="I | owns | a bike")
    assert [each.name for each in memory.entities("object")] == ["Ana's bike"]


def test_names_are_respelt(memory):
    own, _, other = heard(
        memory,
        speech("ana", 0, "I'm Hannah."),
        speech("bo", 4, "The kettle is on."),
        speech("ana", 8, "Thanks, Beau."),
    )
    assert names(memory) == ["Hannah", "Beau"]
    memory.mend(own.id, text="I'm Ana.")
    memory.mend(other.id, text="Thanks, Bo.")
    assert names(memory) == ["Ana", "Bo"]
    assert memory.store.entity_index.named("Hannah") == []


def test_a_name_that_was_also_given_later_stays(memory):
    first, _ = heard(memory, speech("ana", 0, "I'm Ana."), speech("ana", 9, "Hi, I'm Ana."))
    memory.mend(first.id, text="I'm in a hurry.")
    assert names(memory) == ["Ana"]


def test_the_name_the_voice_and_the_episode_follow_the_speaker(memory):
    said, other = heard(memory, speech("ana", 0, "I'm Cy."), speech("bo", 100))
    memory.mend(said.id, speaker=other.speaker_id)
    assert memory.store.entity_index.named("Cy") == [other.speaker_id]
    assert {sample.entity_id for sample in memory.store.select(Sample)} == {other.speaker_id}
    assert memory.store.select(Episode)[0].entity_ids == (other.speaker_id,)
    assert memory.store.get(said.id).attribution == "user"


def test_bad_requests_name_their_cause(memory, world):
    said, note = world.say(0, "Ana", "Hello."), world.note(1, "Rain.")
    world.see(2, "mug")
    memory.store.put(replace(memory.store.get(said), id="utterance_theirs", origin="other"))
    for record_id, changes, cause in [
        (said, {}, "or both"),
        (said, {"text": " "}, "blank"),
        (said, {"speaker": "mug"}, "not a person"),
        (said, {"speaker": "Zed"}, "nobody"),
        (note, {"speaker": "Ana"}, "no speaker"),
        (world.id_of("Ana"), {"text": "Hi."}, "no utterance or note"),
        ("utterance_theirs", {"text": "Hi."}, "mend it there"),
    ]:
        with pytest.raises(BadInput, match=cause):
            memory.mend(record_id, **changes)


def test_one_sentence_is_erased_with_its_sound_its_name_and_its_facts(memory, robomem):
    named, told, kept = heard(
        memory,
        speech("ana", 0, "I'm Zelmira."),
        speech("bo", 100, "I | likes | quince"),
        speech("bo", 200, LIKES),
    )
    assert len(beliefs(memory)) == 2
    assert robomem("forget", told.id, "--dry-run").lines[0]["erased"]["fact"] == 1
    assert "--yes" in robomem("forget", told.id, status=2).err
    robomem("forget", told.id, "--yes")
    memory.forget_sentence(named.id)
    assert memory.store.select(Utterance) == [kept]
    assert (names(memory), len(beliefs(memory))) == ([None, None], 1)
    assert memory.store.select(Evidence, until=at(150)) == []
    held = b"".join(path.read_bytes() for path in memory.store.folder.glob("memory.sqlite*"))
    assert b"quince" not in held and b"Zelmira" not in held


def test_an_erased_note_leaves_its_summary(memory, world):
    note = world.note(0, "The quince is ripe.")
    world.note(5, "The fig is not.")
    beliefs(memory)
    memory.consolidate()
    memory.forget_sentence(note)
    exported = str(list(memory.export()))
    assert "quince" not in exported and exported.count("The fig") > 1
