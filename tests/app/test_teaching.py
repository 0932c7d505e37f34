"""Teaches an object with the real models, from photos that scikit-image ships."""

import cv2
import numpy as np
import pytest
from PIL import Image

from robomem import BadInput, Memory, Settings
from robomem.app.ingestion.pipelines import Perceiver, PipelineFactory
from robomem.app.ingestion.recorder import Recorder
from robomem.memory import job_kinds
from robomem.records.entities import Sample
from robomem.records.facts import Fact
from robomem.records.observations import Sighting, Utterance
from robomem.records.percepts import SpeechPercept
from robomem.records.sensor_data import Frame
from tests.support import upkeep
from tests.support.memories import at
from tests.support.percepts import ns
from tests.support.photos import photo, scaled

memory, world = upkeep.memory, upkeep.world


def table(*, own_x=None, other_x=None):
    """The coffee cup from further off and mirrored, and one that is the same but for its colour."""
    rgb = np.full((480, 640, 3), 190, np.uint8)
    cup = scaled(photo("coffee")[:, ::-1], 0.45)
    for left, picture in ((own_x, cup), (other_x, cup[..., ::-1])):
        if left is not None:
            rgb[200 : 200 + cup.shape[0], left : left + cup.shape[1]] = picture
    return cv2.GaussianBlur(rgb, (3, 3), 0)


def saved(folder, name, rgb):
    Image.fromarray(rgb).save(folder / name)
    return folder / name


@pytest.fixture
def real(tmp_path):
    with Memory.open(tmp_path / "real", Settings.from_environment(fall_back=False)) as opened:
        yield opened


def lefts(memory, entity_id):
    about = memory.store.entity_index.members(entity_id)
    return [seen.box[0] for seen in memory.store.select(Sighting, about=about)]


@pytest.mark.models
def test_a_photo_teaches_a_cup_that_is_found_beside_another(real, tmp_path):
    real.remember("Good morning.", speaker="Ana", at=at())
    real.ingest(saved(tmp_path, "before.png", table(own_x=340, other_x=30)), at(60))
    cup = real.enroll("Ana's cup", saved(tmp_path, "cup.png", photo("coffee")), kind="object")
    assert [left > 0.5 for left in lefts(real, cup.id)] == [True]
    assert real.ask("Where is my cup?", asker="Ana").entities[0].id == cup.id
    assert [fact.text for fact in real.show("Ana").facts] == ["Ana owns the cup."]
    real.learn(again=True)
    assert [fact.value_id for fact in real.store.select(Fact)] == [cup.id]


@pytest.mark.models
def test_holding_a_cup_up_teaches_it_and_erasing_the_sentence_takes_that_back(real, tmp_path):
    ana = real.enroll("Ana", saved(tmp_path, "ana.png", photo("astronaut")))
    rgb = photo("astronaut").copy()
    rgb[300:500, 10:310] = scaled(photo("coffee"), 0.5)
    perceiver = Perceiver(PipelineFactory(real.settings, real.models))
    recorder = Recorder(real.write_path, "test", is_live=False)
    for percept in [*perceiver.take(Frame(ns(1), rgb)), *perceiver.finish()]:
        recorder.add(percept)
    recorder.add(SpeechPercept(stamp_ns=ns(0), end_ns=ns(2), text="This is my espresso cup."))
    recorder.finish()
    (said,) = real.store.select(Utterance)
    real.mend(said.id, speaker="Ana")
    real.learn()
    (cup,) = real.store.entity_index.named("Ana's espresso cup")
    assert [(f.subject_id, f.value_id) for f in real.store.select(Fact)] == [(ana.id, cup)]

    real.ingest(saved(tmp_path, "later.png", table(own_x=340, other_x=30)), at(3600))
    assert real.where("Ana's espresso cup").time == at(3600) and lefts(real, cup)[-1] > 0.5

    real.forget_sentence(said.id)
    assert real.store.entity_index.named("Ana's espresso cup") == []
    assert not any(s.enrolled for s in real.store.select(Sample) if s.modality == "appearance")


def test_bad_enrolments_name_their_cause(memory, world, tmp_path):
    world.see(0, "mug")
    blank = saved(tmp_path, "blank.png", np.zeros((40, 40, 3), np.uint8))
    (tmp_path / "log.jsonl").write_text(
        '{"type": "note", "time": "2026-03-02T09:00", "text": "Hi"}'
    )
    for paths, options, cause in [
        ([blank], {"kind": "place"}, "a person or an object"),
        ([blank], {"owner": "Ana"}, "only an object"),
        ([blank], {"kind": "object", "owner": "mug"}, "not a person"),
        ([blank], {"kind": "object"}, "is blank"),
        ([blank] * 9, {"kind": "object"}, "up to 8"),
        ([tmp_path / "log.jsonl"], {"kind": "object"}, "is no photo"),
        ([], {"kind": "object"}, "at least one"),
    ]:
        with pytest.raises(BadInput, match=cause):
            memory.enroll("box", *paths, **options)
    assert memory.store.jobs.count(job_kinds.RECOGNISE) == 0
