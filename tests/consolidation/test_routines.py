from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest

from robomem.consolidation.anomalies import ANYONE
from robomem.consolidation.deduplication import merge_duplicates
from robomem.records.embedding import Embedding, Thresholds
from robomem.records.entities import Sample
from robomem.records.facts import Fact
from robomem.records.observations import Absence, Sighting
from tests.support.memories import at
from tests.support.recalling import point
from tests.support.upkeep import NO_ROOM_MB, finish_jobs, on_day


def habits(memory, name, day=None):
    return [fact.text for fact in memory.show(name, at=day and at(on_day(day, 23))).facts]


def test_a_routine_is_learnt_on_its_fifth_day_and_ends_when_it_stops(memory, world):
    with memory.store.transaction():
        for day in range(40):
            world.see(on_day(day, 7), "Ana", "kitchen" if day < 15 else "garage")
            if day % 7 == 1:
                world.see(on_day(day, 14), "Rosa", "hall")
                world.see(on_day(day, 15), None, "porch", label="person")
    memory.consolidate()
    assert habits(memory, ANYONE) == []  # Unnamed people in a log are not one visitor.
    assert habits(memory, "Ana", 3) == []
    assert habits(memory, "Ana", 4) == ["Ana is in the kitchen most mornings."]
    assert sorted(habits(memory, "Ana")) == [
        "Ana is in the garage most mornings.",
        "Ana is no longer in the kitchen most mornings.",
    ]
    assert habits(memory, "Rosa") == ["Rosa comes about weekly, on Tuesdays."]
    before = memory.show("Ana").facts
    assert memory.consolidate(NO_ROOM_MB).habits == 0
    assert [fact.id for fact in memory.show("Ana").facts] == [fact.id for fact in before]


@pytest.mark.parametrize(
    ("notes", "days", "expected"),
    [
        (
            ("The printer jams.", "The printer jammed again.", "The printer has jammed today."),
            (0, 6, 15, 20, 29),
            ['"The printer jams" is noted about weekly.'],
        ),
        (
            ("The printer is offline at 10:15. I told Bo.", "The printer was offline."),
            (0, 3, 5, 9, 12),
            ['"The printer is offline" is noted every few days.'],
        ),
        (("The printer jams.",), (0, 7, 15), []),
        (("The printer is on.", "The printer is off.", "The printer jams."), range(9), []),
        (("The printer does not jam.",), (0, 7, 15, 20, 29), []),
    ],
)
def test_notes_that_recur_get_their_pace(memory, world, notes, days, expected):
    world.see(0, "printer", "study")
    for index, day in enumerate(days):
        world.note(on_day(day, 10), notes[index % len(notes)])
    finish_jobs(memory.store)
    memory.consolidate()
    assert habits(memory, "printer") == expected


def test_a_note_is_the_routine_of_the_person_who_opens_it(memory, world):
    world.see(0, "Mark", "hall")
    mark = world.id_of("Mark")
    for day in range(0, 28, 7):
        world.note(on_day(day, 10), "Mark came to mark the boxes.")
        world.note(on_day(day, 11), "A parcel arrived for Mark.")
    finish_jobs(memory.store)
    memory.consolidate()
    found = {f.routine.activity: f.subject_id for f in memory.store.select(Fact) if f.routine}
    assert found == {
        f"<{mark}> came to mark the boxes": mark,
        f"A parcel arrived for <{mark}>": None,
    }


def test_confidence_falls_fastest_for_the_kind_of_fact_that_changes_most(memory, world):
    world.see(0, "Ana", "hall")
    ana = world.id_of("Ana")
    world.fact(0, ana, "is a nurse", "role")
    tastes = [world.fact(on_day(10 * n), ana, f"likes film {n}") for n in range(6)]
    for old, new in pairwise(tastes):
        world.supersede(old, new)

    def confidences(day):
        return {fact.kind: fact.confidence for fact in memory.show("Ana", at=at(on_day(day))).facts}

    assert confidences(0) == {"role": 0.8, "preference": 0.8}
    assert confidences(9)["preference"] > 0.75  # No preference has changed yet.
    late = confidences(300)
    assert late["role"] > 0.6 > 0.3 > late["preference"]


def test_an_object_that_stays_put_is_believed_longer_than_one_that_roams(memory, world):
    for day in range(12):
        world.see(on_day(day), "vase", "hall")
        world.see(on_day(day), "keys", ("hall", "study", "porch")[day % 3])
    world.see(on_day(11), "spare keys", "hall")
    world.see(on_day(11), "old vase", "hall")
    later = at(on_day(14))
    vase, keys, spare, old = (
        memory.where(name, at=later).confidence
        for name in ("vase", "keys", "spare keys", "old vase")
    )
    assert vase > 0.85 > 0.5 > keys
    assert old > spare + 0.15  # Both objects are new, so each takes the rate of its class.


def gallery(world, entity_id, modality, direction, model="model"):
    for tilt in (0.1, -0.1):
        vector = Embedding.from_values(model, np.eye(8)[direction] + tilt * np.eye(8)[7])
        world.put(Sample, 0, entity_id=entity_id, modality=modality, embedding=vector, quality=1)


def seen(world, entity_id, seconds, x=0.0):
    fields = {"end": at(seconds + 5), "camera": "front", "position": point(x, 0)}
    world.put(Sighting, seconds, entity_id=entity_id, **fields)


def merged(store):
    made = merge_duplicates(store, lambda _: Thresholds(same=0.6, different=0.3))
    return [(link.entity_id, link.into_id) for link in made if link]


def test_alike_faces_merge_unless_they_were_seen_together_or_split(memory, world):
    first, again, twin, other_twin, stranger = (world.entity(n, "person") for n in range(5))
    for person, direction in ((first, 0), (again, 0), (twin, 1), (other_twin, 1), (stranger, 2)):
        gallery(world, person, "face", direction)
    seen(world, twin, 100)
    seen(world, other_twin, 102)
    assert merged(memory.store) == [(again, first)]
    memory.split(again)
    assert merged(memory.store) == []


def test_alike_objects_merge_only_once_the_first_has_left(memory, world):
    old, new = world.entity(0, "cup"), world.entity(100, "cup")
    for cup in (old, new):
        gallery(world, cup, "appearance", 0)
    seen(world, old, 0)
    seen(world, new, 100, x=5)
    seen(world, new, 200, x=5)
    assert merged(memory.store) == []
    world.put(Absence, 300, end=at(300), entity_id=old)
    assert merged(memory.store) == [(new, old)]
    assert memory.store.entity_index.canonical(new, at(250)) == new


def test_consolidation_merges_by_the_models_own_thresholds(memory, world, monkeypatch):
    monkeypatch.setattr(type(memory.write_path.jobs), "learner", Mock())
    people = [world.entity(n, "person") for n in range(2)]
    for person in people:
        gallery(world, person, "face", 0, memory.models.name("faces"))
    assert memory.consolidate().merged == 1
    assert [entity.id for entity in memory.entities()] == people[:1]
