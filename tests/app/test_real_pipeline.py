"""Ingests and answers with the real models."""

import pytest
from PIL import Image
from skimage import data as photos

from robomem import Memory, Settings
from robomem.demo.recording import QUESTIONS
from robomem.demo.setup import stage_recording
from robomem.records.episodes import Episode
from robomem.records.ids import ENTITY_TAG
from robomem.records.observations import Sighting

pytestmark = pytest.mark.models


@pytest.fixture(autouse=True)
def no_fall_back(monkeypatch):
    monkeypatch.setenv("ROBOMEM_FALL_BACK", "false")


@pytest.fixture
def portrait(tmp_path):
    Image.fromarray(photos.astronaut()).save(tmp_path / "portrait.png")
    return tmp_path / "portrait.png"


@pytest.mark.parametrize("model_set", ["default", "permissive"])
def test_the_demo_answers_with_evidence_and_changes_nothing_when_run_again(robomem, model_set):
    answers = robomem("demo", "--model-set", model_set).lines
    assert [answer["status"] for answer in answers] == [question.status for question in QUESTIONS]
    assert all(bool(answer["evidence"]) == (answer["status"] == "answered") for answer in answers)
    assert robomem("search", "a cat", "--types", "keyframe", "-k", 1).lines[0]["hits"]
    before = robomem("export").out
    recording = stage_recording(Settings.from_environment())
    assert robomem("ingest", recording, "--no-wait").lines[0]["already_ingested"]
    assert robomem("export").out == before


def test_an_enrolled_person_is_recognised_described_and_survives_a_reindex(tmp_path, portrait):
    Image.fromarray(photos.astronaut()[:400, ::-1]).save(tmp_path / "later.jpg")
    with Memory.open(tmp_path / "memory") as memory:
        ana = memory.enroll("Ana", portrait)
        memory.ingest(tmp_path / "later.jpg", "2026-03-02T09:00")
        (episode,) = memory.store.select(Episode)
        assert ana.id in episode.entity_ids and ana.id in ENTITY_TAG.findall(episode.description)

    with Memory.open(
        tmp_path / "memory", Settings.from_environment(model_set="permissive")
    ) as memory:
        summary = memory.reindex()
        assert (summary.models["faces"], summary.enroll_again) == ("dlib-resnet", ())
        memory.ingest(portrait, "2026-03-03T09:00", wait=False)
        assert [(p.id, p.name) for p in memory.entities("person")] == [(ana.id, "Ana")]
        assert len(memory.store.select(Sighting, about=[ana.id])) == 2


def test_reindex_lists_who_has_no_evidence_left(robomem, tmp_path, portrait):
    (ana,) = robomem("enroll", "Ana", portrait).lines
    for crop in (tmp_path / "memory").rglob("*.jpg"):
        crop.unlink()
    assert robomem("reindex", "--model-set", "permissive").lines[0]["enroll_again"] == [ana]


def test_a_photo_without_a_face_enrols_nobody(robomem, tmp_path, portrait):
    Image.fromarray(photos.coffee()).save(tmp_path / "coffee.png")
    result = robomem("enroll", "Ana", portrait, tmp_path / "coffee.png", status=2)
    assert "coffee.png: holds no face" in result.err
    assert robomem("entities").lines == []


def test_two_clips_of_one_speaker_give_one_person_whose_words_are_found(data, tmp_path):
    with Memory.open(tmp_path) as memory:
        for name in ("statement_2015_two_men.mp4", "address_2010_closeup.mp4"):
            memory.ingest(data / "UNSTATED_speech_video" / name, wait=False)
        people = memory.entities("person")
        (speaker,) = [person for person in people if person.voices]
        assert len(people) == 2 and speaker.faces
        assert "oil" in memory.search("oil", 1, entities=[speaker.id], types="utterance")[0].text
