"""Corrections and erasures that meet speech in another language, or a second hearing."""

from datetime import timezone

import pytest
from msgspec.structs import replace

from robomem import BadInput
from robomem.app.background.jobs import Jobs
from robomem.app.ingestion.recorder import Recorder
from robomem.app.second_hearing import SecondHearingJob
from robomem.memory import job_kinds
from robomem.perception.hearing.clips import encode_wav
from robomem.perception.hearing.transcription import Wording
from robomem.recall.retractions import RetractionFilter
from robomem.recall.snapshot import Snapshot
from robomem.records.entities import Name
from robomem.records.facts import Fact
from robomem.records.observations import Utterance
from tests.support import upkeep
from tests.support.hearing import say
from tests.support.percepts import speech
from tests.support.scripted_facts import learner_for

memory, world = upkeep.memory, upkeep.world
WAV = encode_wav(say("low", 3))


@pytest.fixture(autouse=True)
def scripted_facts(world, no_learning, monkeypatch):
    monkeypatch.setattr(Jobs, "learner", learner_for(world))


@pytest.fixture
def hear_again(memory, monkeypatch):
    def run(text):
        contexts = []

        class Ear:
            def hear(self, samples, first, context):
                contexts.append(context)
                return Wording(text, None, "en")

        monkeypatch.setattr(SecondHearingJob, "_hearing", lambda _: Ear())
        memory.write_path.jobs.run_all([job_kinds.SECOND_HEARING, job_kinds.FACTS])
        return contexts

    return run


def record(memory, who, seconds, text, language="en", **fields):
    recorder = Recorder(memory.write_path, "talk", is_live=False)
    recorder.add(replace(speech(who, seconds, text), language=language, **fields))
    recorder.finish()
    memory.write_path.jobs.run_all([job_kinds.FACTS])
    return memory.store.select(Utterance, newest_first=True)[0]


def names(memory):
    return [name.name for name in memory.store.select(Name) if name.source != "guessed"]


def test_a_removed_name_stays_removed(memory, hear_again):
    said = record(memory, "ana", 0, "I'm Hannah, and I keep peas.", sound_wav=WAV)
    memory.unname(said.speaker_id, "Hannah")
    assert hear_again("I'm Hannah, and I keep bees.")
    assert names(memory) == []


def test_a_retracted_claim_does_not_return_in_other_words(memory, hear_again):
    record(memory, "ana", -1000, "I'm Ana.")
    record(memory, "ana", 0, "I | lives_in | Cork", sound_wav=WAV)
    memory.retract(memory.store.select(Fact)[0].id)
    hear_again("I | lives_in | York")
    assert [fact.is_retracted for fact in memory.store.select(Fact)] == [True]


def test_mended_words_without_the_retracted_claim_are_shown(memory):
    record(memory, "ana", -1000, "I'm Ana.")
    said = record(memory, "ana", 0, "I | lives_in | York")
    memory.retract(memory.store.select(Fact)[0].id)
    memory.mend(said.id, text="I need a fork.")
    shown = RetractionFilter(Snapshot(memory.store, timezone.utc), None)
    assert shown([memory.store.get(said.id)])[0].text == "I need a fork."


def test_words_in_another_language_are_mended_with_their_meaning(memory):
    said = record(memory, "ana", 0, "I have a dog.", "de", original="Ich habe einen Hund.")
    with pytest.raises(BadInput, match="another language"):
        memory.mend(said.id, text="Ich habe ein Huhn.")
    hit = memory.mend(said.id, text="Ich habe ein Huhn.", english="I have a hen.")
    assert (hit.text, hit.english, hit.language) == ("Ich habe ein Huhn.", "I have a hen.", "de")
    hit = memory.mend(said.id, text="I have a hunch.", english="I have a hunch.")
    assert (hit.text, hit.english, hit.language) == ("I have a hunch.", None, "en")


def test_a_name_that_was_also_given_later_outlives_its_first_sentence(memory):
    first = record(memory, "ana", 0, "My name is Ana, and my PIN is 1234.")
    record(memory, "ana", 1000, "My name is Ana.")
    memory.forget_sentence(first.id)
    assert names(memory) == ["Ana"]


def test_forgetting_reaches_a_translated_name_and_doubts_an_inflected_one(memory):
    record(memory, "bo", 0, "My name is Pierre.")
    ill = record(
        memory, "ana", 1000, "Peter | lives_in | Lyon", "fr", original="Pierre est à Lyon."
    )
    back = record(memory, "ana", 2000, "It is back.", "de", original="Pierres Husten ist zurück.")
    assert memory.store.select(Fact)
    summary = memory.forget("Pierre")
    assert memory.store.get(ill.id).text == "[forgotten]"
    assert not memory.store.select(Fact)
    assert back.id in repr(summary)


def test_one_short_word_does_not_vouch_for_its_own_language(memory, hear_again):
    record(memory, "ana", 0, "Yes.", "de", original="Ja.", sound_wav=WAV)
    (context,) = hear_again("Yeah.")
    assert "'de'" not in repr(context)
