import json

import numpy as np
import pytest
from msgspec.structs import replace

from robomem import Memory, Settings
from robomem.app.background.jobs import SCAN_KINDS
from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.ingestion.recorder import Recorder
from robomem.graph.nodes import properties_of
from robomem.recall.box_search import BoxSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import scaled
from robomem.records.entities import Entity
from robomem.records.geometry import Intrinsics, Viewpoint
from robomem.records.observations import Sighting
from robomem.records.scans import Scan
from robomem.records.sensor_data import Frame
from tests.support.memories import at
from tests.support.percepts import CAMERA, ns, view
from tests.support.photos import COFFEE_CUP, iou, library, photo
from tests.support.scans import find, scan, watch


def scanned(memory):
    watch(memory.store, view(0, depth_m=2.0))
    scan(memory.store, 0, find("pills", "pill box", camera_xyz=(0.0, 0.0, 2.0)))
    return memory


def test_a_scan_is_erased_with_its_time_and_with_a_thing_that_it_shows(open_memory):
    by_time, by_thing = scanned(open_memory("first")), scanned(open_memory("second"))
    by_time.forget_between(at(-1), at(1))
    by_thing.forget(*by_thing.store.entity_index.labelled("pill box"))
    assert by_time.store.select(Scan) == by_thing.store.select(Scan) == []


def test_a_scan_goes_with_its_keyframe_under_a_disk_budget(open_memory):
    memory = scanned(open_memory())
    watch(memory.store, view(30 * 86_400))
    memory.consolidate(budget_mb=0.001)
    assert all(memory.store.get(each.keyframe_id) for each in memory.store.select(Scan))
    assert memory.store.select(Scan, until=at(1)) == []


def test_a_waiting_scans_depth_image_leaves_the_robot_only_with_its_files(open_memory):
    memory = open_memory()
    watch(memory.store, view(0, depth_m=2.0))
    (waiting,) = memory.store.select(Scan)
    assert json.loads(properties_of(waiting, str)["json"])["pending"] is None
    for files in (False, True):
        (line,) = [line for line in memory.export(files=files) if line["type"] == "scan"]
        assert bool(line["pending"]) == files
    assert "scan" in line["jobs"]


def test_words_come_from_the_setting_and_from_known_things_until_they_are_forgotten(open_memory):
    memory = open_memory(object_words="Torque Wrench, mug")
    spoken = Entity(id=f"object_{'1' * 20}", time=at(), kind="object", label="kazoo")
    detected = replace(spoken, id=f"object_{'2' * 20}", label="part_a7", detected_as=("part_a7",))
    memory.store.put(spoken, detected)
    job = memory.write_path.jobs._scanning
    assert job.words() == ["torque wrench", "kazoo"]
    memory.forget(spoken.id)
    assert job.words() == ["torque wrench"]


def test_with_the_open_vocabulary_off_nothing_waits(open_memory):
    memory = open_memory(open_vocabulary=False)
    Recorder(memory.write_path, "test").add(view(0))
    assert (memory.store.select(Scan), memory.store.jobs.count(SCAN_KINDS[0])) == ([], 0)


@pytest.fixture(scope="module")
def breakfast(tmp_path_factory):
    """A memory that has seen a cup on a saucer from 1 m, and a man with a camera on a tripod."""
    with Memory.open(tmp_path_factory.mktemp("scans"), Settings(robot="test")) as memory:
        memory.models.library = library()
        vision = PipelineFactory(memory.settings, memory.models).vision()
        recorder = Recorder(memory.write_path, "test")
        for seconds, name in ((0, "coffee"), (60, "camera")):
            rgb = photo(name)
            depth_m = np.ones(rgb.shape[:2], np.float32)
            lens, seen_from = Intrinsics(500, 500, 300, 200), Viewpoint(camera=CAMERA)
            recorder.add(vision.see(Frame(ns(seconds), rgb, "camera", depth_m, lens, seen_from)))
        recorder.finish()
        memory.write_path.jobs.run_all(SCAN_KINDS)
        yield memory


def search(memory, until=None):
    snapshot, models = Snapshot(memory.store, memory.settings.zone, until), memory.models
    return BoxSearch(snapshot, lambda: models.box_judge, lambda: models.get("image_text"))


@pytest.mark.models
def test_the_models_agree_on_the_cup(breakfast):
    (cup_id,) = breakfast.store.entity_index.labelled("cup")
    cup = breakfast.store.entity_index[cup_id]
    assert cup.votes and cup.belief >= 0.8
    assert breakfast.store.select(Sighting, about=[cup_id])[0].position.x == pytest.approx(1.0)


@pytest.mark.models
def test_an_unlisted_word_is_found_with_a_position_but_not_before_it_was_seen(breakfast):
    assert breakfast.models.box_judge.label_of("tripod") is None
    best = search(breakfast).find("tripod", k=2)[0]
    assert (best.keyframe.time, best.position.x) == (at(60), pytest.approx(1.0))
    assert search(breakfast, until=at(30)).find("tripod", k=2) == []


@pytest.mark.models
@pytest.mark.parametrize("name", ["fridge", "wallet", "sewing machine"])
def test_a_thing_that_was_never_seen_is_not_found(breakfast, name):
    assert search(breakfast).find(name, k=2) == []


@pytest.mark.models
def test_an_example_picture_finds_its_like(breakfast):
    left, _, right, bottom = COFFEE_CUP
    mirrored = photo("coffee")[: bottom + 20, left - 20 : right + 20][:, ::-1].copy()
    best = search(breakfast).find_like(mirrored)[0]
    assert iou(scaled(best.box, 600, 400), COFFEE_CUP) > 0.5
