from datetime import timedelta

import pytest

from robomem.app.ingestion.recorder import Recorder
from robomem.memory.galleries import GallerySample
from robomem.memory.people.enrolment import enrol
from robomem.records.entities import Sample
from robomem.records.episodes import Evidence
from robomem.records.errors import BadInput
from robomem.records.observations import Sighting, Utterance
from robomem.records.times import now, to_ns
from tests.support.guarded import ingest_lines, line, pause, said
from tests.support.memories import at
from tests.support.percepts import face, looks, speech, thing, vector, view


def record(memory, *percepts):
    recorder = Recorder(memory.write_path, "live")
    for item in percepts:
        for percept in item if isinstance(item, list) else [item]:
            recorder.add(percept)
    recorder.finish()
    return recorder


def texts(memory):
    return [utterance.text for utterance in memory.store.select(Utterance)]


def keyframe_times(memory):
    return [each.time for each in memory.store.select(Evidence) if each.kind == "keyframe"]


def test_a_pause_from_another_process_keeps_out_even_what_arrives_late(open_memory, robomem):
    memory = open_memory()
    recorder = Recorder(memory.write_path, "live")
    recorder.add(view(0, faces=[face("ana", 0)]))
    assert robomem("pause").lines[0]["paused"]
    made_ns = to_ns(now())
    recorder.add(view(1, faces=[face("ana", 1), face("bo", 1, 2, left=200)]))
    for refused in (
        lambda: memory.remember("No."),
        lambda: ingest_lines(memory, said(0, "A", "B")),
    ):
        with pytest.raises(BadInput, match="paused"):
            refused()
    assert not robomem("resume").lines[0]["paused"]
    recorder.add(speech("bo", 1, "Secret."), made_ns)
    recorder.add(view(3, faces=[face("ana", 3)]))
    recorder.finish()
    assert [(seen.time, seen.end) for seen in memory.store.select(Sighting)] == [
        (at(0), at(0)),
        (at(3), at(3)),
    ]
    assert (texts(memory), recorder.withheld) == ([], 2)


def test_nothing_is_recorded_in_a_private_place_nor_of_its_words_heard_late(open_memory):
    memory = open_memory()
    memory.add_place("bathroom", centre=(10, 0), radius_m=2, private=True)
    memory.add_place("shower", centre=(10, 0), radius_m=1)
    inside = [view(t, faces=[face("bo", t)], scene="bath", robot_xy=(10, 0)) for t in looks(5, 9)]
    outside = [view(t, robot_xy=(0, 0)) for t in looks(9, 14)]
    late = speech("bo", 6, "Secret.", length_s=2)
    record(memory, view(0, robot_xy=(0, 0)), inside, outside, late, speech("cy", 11, "Open."))
    assert (texts(memory), keyframe_times(memory)) == (["Open."], [at(0), at(9)])
    assert not [r for r in memory.store.scan() if r.time < at(9) and r.last_time >= at(5)]
    assert not memory.store.select(Sighting)


def test_what_is_seen_through_a_private_places_door_is_left_out(open_memory):
    memory = open_memory()
    memory.add_place("bathroom", centre=(3, 0), radius_m=1, private=True)
    things = [thing("far", 1, camera_xyz=(0, 0, 3)), thing("near", 2, camera_xyz=(0.3, 0, 1))]
    record(memory, [view(t, things, depth_m=5, robot_xy=(0, 0)) for t in looks(0, 3)])
    assert [round(seen.position.x) for seen in memory.store.select(Sighting)] == [1]
    assert keyframe_times(memory) == []


def test_logs_honour_private_places_by_name_and_by_position(open_memory, robomem, tmp_path):
    memory, places = open_memory(), tmp_path / "places.yaml"
    places.write_text("places: {Bathroom: {centre: [3, 0], radius: 1, private: true}}")
    robomem("place", "load", places)
    lines = [
        said(0, "Bo", "Secret.", place="bathroom"),
        line(1, "sighting", name="razor", position=[3, 0, 1]),
        said(2, "Ana", "Open.", place="hall"),
    ]
    assert "left out 2" in ingest_lines(memory, *lines).warnings[0]
    assert {entity.name for entity in memory.entities()} == {"Bathroom", "hall", "Ana"}
    assert "private" in robomem("remember", "No.", "--place", "bathroom", status=2).err
    assert "not a place" in robomem("place", "private", "Ana", status=2).err
    assert robomem("privacy").lines[0]["private_places"][0]["name"] == "Bathroom"
    robomem("place", "private", "bathroom", "--off")
    assert ingest_lines(memory, *lines).utterances == 1


def test_without_poses_a_private_place_is_entered_and_left_by_word(open_memory):
    memory = open_memory()
    memory.add_place("bathroom", private=True)
    words = ["This is the bathroom.", "Secret.", "This is the kitchen.", "Open."]
    record(memory, [speech("ana", 5 * n, text) for n, text in enumerate(words)])
    assert texts(memory) == [words[0], *words[2:]]


def test_only_the_enrolled_are_known_and_no_picture_shows_another(open_memory):
    record(open_memory(), view(0, faces=[face("met", 0)]))
    memory = open_memory(enrolled_only=True)
    gallery_samples = [
        GallerySample(kind, vector(kind, "ana"), 0.9, at()) for kind in ("face", "voice")
    ]
    ana = enrol(memory.store, memory.write_path.galleries, "Ana", gallery_samples, new=False)
    others = [
        view(t, faces=[face("met", t, 2), face("new", t, 3, left=200)], scene="hall")
        for t in looks(100, 104)
    ]
    heard = [speech("new", 101, "I'm Cy."), speech("ana", 201)]
    record(memory, others, heard[0], view(200, faces=[face("ana", 200)]), heard[1])
    later = memory.store.select(Sighting, Sample, since=at(50))
    assert {record.entity_id for record in later} == {ana}
    assert [each.speaker_id for each in memory.store.select(Utterance)] == [None, ana]
    assert (len(memory.entities("person")), keyframe_times(memory)) == (2, [at(0), at(200)])


def test_without_images_people_and_things_are_still_known_again(open_memory):
    memory = open_memory(keep_images=False)
    for start in (0, 500):
        record(
            memory,
            [view(t, [thing("mug", 1)], [face("ana", t, 2)]) for t in looks(start, start + 3)],
        )
    assert sorted(entity.kind for entity in memory.entities()) == ["object", "person"]
    assert len(memory.store.select(Sighting)) == 4
    assert not memory.store.select(Evidence)
    assert not list(memory.store.folder.rglob("*.jpg"))


def test_a_pause_keeps_out_questions_and_a_planners_reports(open_memory):
    memory = open_memory()
    ingest_lines(memory, line(0, "sighting", name="mug", place="hall"))
    memory.pause()
    sequence = memory.store.sequence
    assert memory.where("mug").place == "hall"
    with pytest.raises(BadInput, match="paused"):
        memory.action("fetch", "mug", True)
    assert memory.store.sequence == sequence


@pytest.mark.parametrize(
    "name", ["the washroom", "The Wash-Room", "our wäshroom", "WASH_ROOM", "in the washroom"]
)
def test_a_private_place_is_known_by_any_spelling(open_memory, name):
    memory = open_memory()
    memory.add_place("Washroom", private=True)
    lines = [said(0, "Bo", "Secret.", place=name), said(1, "Ana", "Open.", place="washroom hall")]
    ingest_lines(memory, *lines)
    for refused in (
        lambda: memory.remember("Secret.", place=name),
        lambda: memory.action("wipe", None, True, place=name),
    ):
        with pytest.raises(BadInput, match="private"):
            refused()
    assert texts(memory) == ["Open."]


@pytest.mark.parametrize(
    ("drawn_in", "logged_in"), [("map", "/map"), ("/map", "map"), ("map", "robot1/map")]
)
def test_a_frame_is_known_by_any_spelling(open_memory, drawn_in, logged_in):
    memory = open_memory()
    memory.add_place("sauna", polygon=[(0, 0), (2, 0), (2, 2)], frame=drawn_in, private=True)
    for x in (1.5, 3.0):
        position = {"x": x, "y": 0.5, "frame": logged_in}
        ingest_lines(memory, line(x, "sighting", name="towel", position=position))
    (seen,) = memory.store.select(Sighting)
    assert (seen.position.x, seen.position.frame) == (3.0, logged_in.lstrip("/"))


def test_a_place_is_one_with_or_without_its_article(open_memory):
    memory = open_memory()
    places = ["porch", "The porch", "the shed", "Shed"]
    ingest_lines(memory, *(said(n, "Bo", "Hi.", place=name) for n, name in enumerate(places)))
    assert sorted(place.name for place in memory.entities("place")) == ["porch", "the shed"]


def test_what_is_dated_in_any_past_pause_is_left_out(open_memory):
    memory = open_memory()
    for start in range(10, 6010, 100):
        pause(memory, start, start + 10)
    lines = [said(5, "Ana", "Open."), said(15, "Bo", "Secret.")]
    assert "left out 1" in ingest_lines(memory, *lines).warnings[0]
    with pytest.raises(BadInput, match="paused"):
        memory.remember("Secret.", at=at(15))
    Recorder(memory.write_path, "file", is_live=False).add(speech("bo", 18, "Secret."))
    assert texts(memory) == ["Open."]


def test_what_waited_from_before_a_pause_is_stored_during_it(open_memory):
    memory, made_ns = open_memory(), to_ns(now()) - 10**6
    memory.pause()
    Recorder(memory.write_path, "live").add(speech("ana", 0, "Open."), made_ns)
    assert texts(memory) == ["Open."]


def test_no_sighting_spans_a_pause_in_which_nothing_arrived(open_memory):
    memory = open_memory()
    pause(memory, 0.2, 0.8)
    recorder = Recorder(memory.write_path, "live")
    for seconds in (0, 1):
        recorder.add(view(seconds, faces=[face("ana", seconds)]), to_ns(at(seconds)))
    recorder.finish()
    assert [seen.end - seen.time for seen in memory.store.select(Sighting)] == [timedelta()] * 2


def test_a_place_that_was_entered_by_word_is_still_private_after_a_restart(open_memory):
    memory = open_memory()
    memory.add_place("the snug", private=True)
    words = ["This is our snug.", "Secret.", "This is the hall.", "Open."]
    for number, text in enumerate(words):
        record(memory, speech("ana", 5 * number, text))
    assert texts(memory) == [words[0], *words[2:]]


def test_speech_before_a_recordings_first_pose_is_judged_by_that_pose(open_memory):
    memory = open_memory()
    memory.add_place("sauna", centre=(10, 0), radius_m=2, private=True)
    recorder = Recorder(memory.write_path, "file", is_live=False)
    recorder.add(view(6, robot_xy=(10, 0)))
    recorder.add(speech("bo", 0, "Secret."))
    assert (texts(memory), recorder.privacy_filter.unplaced) == ([], 0)
    without_poses = Recorder(memory.write_path, "other file", is_live=False)
    without_poses.add(speech("bo", 50, "Open."))
    assert (texts(memory), without_poses.privacy_filter.unplaced) == (["Open."], 1)


def test_no_frame_is_kept_whose_depth_reaches_into_a_private_place(open_memory):
    memory = open_memory()
    memory.add_place("sauna", polygon=[(2.9, -3), (6, -3), (6, 3), (2.9, 3)], private=True)
    through_door = view(0, [thing("towel", 1)], depth_m=4, robot_xy=(0, 0))
    at_its_wall = view(100, depth_m=3, scene="wall", robot_xy=(0, 0))
    record(memory, through_door, at_its_wall)
    assert keyframe_times(memory) == [at(100)]


def test_a_private_region_applies_to_notes_and_speech_in_logs_and_imports(
    open_memory, robomem, tmp_path
):
    lines = [
        line(0, "note", text="Secret note.", position=[3, 0]),
        said(1, "Bo", "Secret words.", position=[3, 0]),
        line(2, "note", text="Open.", position=[9, 0]),
    ]
    ingest_lines(open_memory("source"), *lines)
    (tmp_path / "export.jsonl").write_text(robomem("export", memory="source").out)
    logged, imported = open_memory("logged"), open_memory("imported")
    for memory in (logged, imported):
        memory.add_place("bathroom", centre=(3, 0), radius_m=1, private=True)
    ingest_lines(logged, *lines)
    robomem("import", tmp_path / "export.jsonl", memory="imported")
    for memory in (logged, imported):
        assert [
            (h.text, h.position.x) for h in memory.search("Secret Open", types="note,utterance")
        ] == [("Open.", 9)]
