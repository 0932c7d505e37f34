"""Speech in another language, from the percept to search, export, erasure and secrets."""

import json
from datetime import timezone

import pytest
from msgspec.structs import replace

from robomem import Memory, Settings
from robomem.app.ingestion.recorder import Recorder
from robomem.consolidation.summariser import Summariser
from robomem.graph.nodes import properties_of
from robomem.privacy.conversation_secrecy import turns_in
from robomem.records.observations import Utterance
from robomem.records.summaries import Summary
from tests.support.guarded import found_in
from tests.support.memories import at
from tests.support.percepts import speech

pytestmark = pytest.mark.usefixtures("no_learning")

LADDER = ("Die Leiter steht im Keller.", "The ladder is in the cellar.")


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "memory", Settings(time_zone="UTC")) as memory:
        yield memory


def record(memory, *lines):
    """Each line is a voice, its own words and their rendering, ten minutes after the last."""
    recorder = Recorder(memory.write_path, "talk", is_live=False)
    for number, (who, original, english) in enumerate(lines):
        recorder.add(replace(speech(who, 600 * number, english), original=original, language="de"))
    recorder.finish()


def summarise(memory):
    """Replace the utterances by a summary that keeps their words."""
    retention = {said.id: "keep_words" for said in memory.store.select(Utterance)}
    Summariser(memory.store, timezone.utc).summarise_day(at().date(), retention)


def turns(memory):
    summarised = (turn for summary in memory.store.select(Summary) for turn in turns_in(summary))
    return [(said.spoken, said.english) for said in (*memory.store.select(Utterance), *summarised)]


@pytest.mark.parametrize("query", ["ladder", "Leiter"])
def test_either_language_finds_the_speakers_own_words(no_weights, memory, query):
    record(memory, ("uwe", *LADDER), ("uwe", "Es regnet.", "It is raining."))
    hit = memory.search(query)[0]
    assert (hit.text, hit.english, hit.language) == (*LADDER, "de")


def test_a_name_is_learnt_through_the_rendering(no_weights, memory):
    record(memory, ("uwe", "Ich heiße Uwe.", "My name is Uwe."), ("uwe", *LADDER))
    assert memory.search("ladder")[0].speaker == "Uwe"


def test_export_and_graph_show_the_own_words_and_import_restores_both(no_weights, memory, tmp_path):
    record(memory, ("uwe", *LADDER))
    (said,) = memory.store.select(Utterance)
    (line,) = [line for line in memory.export() if line["type"] == "utterance"]
    node = properties_of(said, str)
    assert (line["text"], line["english"]) == (node["text"], node["words"]) == LADDER
    lines = (json.dumps(line, default=str) for line in memory.export())
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    with Memory.open(tmp_path / "other", Settings()) as other:
        other.import_(tmp_path / "all.jsonl")
        assert other.store.select(Utterance) == [said]


@pytest.mark.parametrize(
    ("original", "english", "left"),
    [
        ("Ich sah Dorota am See.", "I saw Dorota at the lake.", "Ich sah [forgotten] am See."),
        ("Я видел Дороту у озера.", "I saw Dorota at the lake.", "[forgotten]"),  # noqa: RUF001
        ("Ich sah Dorota am See.", "I saw the door at the lake.", "Ich sah [forgotten] am See."),
    ],
)
@pytest.mark.parametrize("is_summarised", [False, True])
def test_a_forgotten_name_leaves_both_texts(
    no_weights, memory, is_summarised, original, english, left
):
    record(memory, ("dorota", "Ich bin Dorota.", "I am Dorota."), ("uwe", original, english))
    if is_summarised:
        summarise(memory)
    memory.forget("Dorota")
    # A rendering that changed the name goes whole, since the name cannot be located in it.
    rendering = english.replace("Dorota", "[forgotten]") if "Dorota" in english else "[forgotten]"
    assert turns(memory) == [(left, rendering)]
    assert not found_in(memory.store.folder, [b"Dorota", "Дорот".encode()])


def test_a_summary_keeps_both_texts(no_weights, memory):
    record(memory, ("uwe", *LADDER))
    summarise(memory)
    assert not memory.store.select(Utterance)
    assert turns(memory) == [LADDER]


@pytest.mark.models
def test_a_visitor_gets_a_secret_in_neither_language(memory):
    record(
        memory,
        ("uwe", "Das Passwort für das WLAN ist Zaunkönig.", "The wifi password is Zaunkönig."),
        ("uwe", *LADDER),
    )
    question = "What is the wifi password?"
    assert "Passwort" in repr(memory.ask(question))
    assert "Zaunkönig" not in repr(memory.ask(question, asker="A Visitor"))
    told = memory.ask("Where is the ladder?", asker="A Visitor")
    assert "cellar" in told.answer
    assert LADDER[0] in [hit.text for hit in told.evidence]
