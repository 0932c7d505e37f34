"""The bare `value` of each operator's answer, and the `position` of each hit."""

from datetime import timezone

import msgspec
import numpy as np

from robomem.consolidation.summariser import Summariser
from robomem.memory.localisation.rigid_transform import RigidTransform
from robomem.records import codec
from robomem.records.episodes import Episode
from robomem.records.facts import Fact, Source
from robomem.records.geometry import Pose, Viewpoint
from robomem.records.observations import Note, Utterance
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from tests.support.memories import at
from tests.support.recalling import point


def test_each_answer_has_its_bare_value(world):
    world.see(0, "mug", "study", "desk", position=point(1, 2), until=300)
    for name in ("Ana", "Ben"):
        world.see(60, name, "study")
    world.put(Task, 70, action="wave", succeeded=True)
    recall = world.recall(400)
    assert recall.where("mug").value == "on the desk in the study"
    assert recall.where("mug", usually=True).value == "on the desk in the study"
    assert recall.count("people").value == "2"
    assert set(recall.together("mug").value.split(" and ")) == {"Ana", "Ben"}
    assert recall.first("mug").value == "Monday 2 March 2026 at 08:00"
    assert recall.last("mug").value == "Monday 2 March 2026 at 08:05"
    assert recall.how_long("mug").value == "5 minutes"
    assert recall.nearest(to=point(0, 0)).value == "the mug"
    assert recall.actions().value == "managed to wave"


def test_an_unknown_or_ambiguous_answer_has_no_value(world):
    world.see(0, "mug", "study")
    world.miss(9, "mug", "study")
    for name in ("Ana Silva", "Ana Costa"):
        world.see(10, name, "hall")
    answers = [world.recall().where(name) for name in ("mug", "Ana")]
    assert [(a.status, a.value) for a in answers] == [("unknown", None), ("ambiguous", None)]


def test_a_hit_is_where_the_thing_was_or_else_where_the_robot_was(world):
    robot = Viewpoint(robot=Pose("map", "default", (7.0, 8.0, 0.0)))
    note = world.note(1, "The fuse box.", position=point(1, 2))
    ids = [
        note,
        world.say(2, "Ana", "Here.", position=point(3, 4)),
        world.put(Utterance, 3, end=at(3), text="Hello.", viewpoint=robot),
        world.put(Fact, 1, text="It hums.", kind="attribute", sources=(Source(note, at(1)),)),
        world.put(Episode, 1, end=at(2), observation_ids=(note,)),
        world.note(4, "Nowhere."),
    ]
    snapshot = world.recall().snapshot
    found = [snapshot.hit(record).position for record in snapshot.get(ids)]
    assert found == [point(1, 2), point(3, 4), point(7, 8), point(1, 2), point(1, 2), None]


def test_a_notes_position_outlives_the_note_and_moves_with_the_map(world):
    note = world.store.get(world.note(1, "The fuse box.", position=point(1, 2)))
    shift = RigidTransform(np.eye(4), ("map", "default"), ("map", "new"))
    assert shift.record(note).position == point(1, 2, map_id="new")
    Summariser(world.store, timezone.utc).summarise_day(at().date(), {note.id: "keep_words"})
    (summary,) = world.store.select(Summary)
    assert [each.position for each in summary.stand_ins()] == [point(1, 2)]
    assert world.recall().snapshot.hit(summary).position == point(1, 2)


def test_a_note_that_was_stored_without_a_position_still_decodes():
    note = Note(id="note_1", time=at(), end=at(), text="Old.")
    stored = msgspec.json.decode(codec.encode(note))
    del stored["position"]
    assert codec.decode(msgspec.json.encode(stored)) == note
