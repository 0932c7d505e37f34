import json
from datetime import timezone

import pytest

from robomem.privacy.household import household_reason, people_called, set_trust, was_there
from robomem.records.entities import Sample
from robomem.records.errors import BadInput
from tests.support.memories import BagOfWords, at
from tests.support.recalling import DAY, MINUTE, World


@pytest.fixture
def world(store):
    return World(store)


def reason(world, name):
    return household_reason(world.store, world.id_of(name), timezone.utc)


def test_someone_met_on_three_days_is_of_the_household(world):
    for minute in range(40):
        world.say(minute * MINUTE, "Ida", f"Remark {minute}.")
    world.see(DAY, "Ida")
    world.say(2 * DAY, "Jon", "Ida is away.")
    assert reason(world, "Ida") is None
    world.see(3 * DAY, "Ida")
    assert reason(world, "Ida") == "met"


def test_the_users_latest_decision_outweighs_enrolment_and_days(world):
    for day in range(3):
        world.see(day * DAY, "Ida")
    ida, face = world.id_of("Ida"), BagOfWords().embed_texts(["face"])[0]
    world.put(Sample, 0, entity_id=ida, modality="face", embedding=face, quality=1, enrolled=True)
    assert reason(world, "Ida") == "enrolled"
    set_trust(world.store, ida, False, at(DAY))
    assert reason(world, "Ida") is None
    voice = world.entity(0, "person")
    world.merge(5, voice, ida)
    set_trust(world.store, voice, True, at(0))  # The clock was set back.
    assert reason(world, "Ida") == "trusted"


def test_only_a_person_can_be_trusted_or_ask(world):
    world.see(0, "teapot")
    with pytest.raises(BadInput, match="not a person"):
        set_trust(world.store, world.id_of("teapot"), True, at())
    assert people_called(world.store, "teapot") == []
    assert people_called(world.store, world.id_of("teapot")) == []


@pytest.mark.parametrize(
    ("sightings", "expected"),
    [
        ([(-20, "study")], True),
        ([(5, "study")], True),
        ([(-200, "study"), (200, "study")], True),
        ([(-200, "study")], False),
        ([(40, "study")], False),
        ([(-5, "porch")], False),
        ([(-40, "study"), (-10, "porch")], False),
        ([(-900, "study"), (900, "study")], False),
    ],
)
def test_who_was_there(world, sightings, expected):
    for seconds, place in sightings:
        world.see(1000 + seconds, "Jon", place)
    turn = world.store.get(world.say(1000, "Ida", "Jon must hear this.", "study"))
    assert was_there(world.store, world.id_of("Jon"), turn) == expected


@pytest.mark.usefixtures("no_weights", "no_learning")
def test_trust_outlasts_an_export_and_an_erased_span_but_not_the_person(robomem, tmp_path):
    line = {"time": "2026-03-02T08:00:00Z", "type": "utterance", "speaker": "Ida", "text": "Hello."}
    (tmp_path / "log.jsonl").write_text(json.dumps(line))
    robomem("ingest", tmp_path / "log.jsonl")
    assert robomem("household").lines == []
    robomem("trust", "Ida")
    robomem("trust", "Nobody Known", status=2)
    robomem("forget", "--since", "2026-04-01", "--yes")
    (tmp_path / "all.jsonl").write_text(robomem("export").out)
    robomem("import", tmp_path / "all.jsonl", memory="copy")
    (member,) = robomem("household", memory="copy").lines
    assert (member["name"], member["reason"]) == ("Ida", "trusted")
    robomem("distrust", "Ida", memory="copy")
    assert robomem("household", memory="copy").lines == []
    robomem("forget", "Ida", "--yes")
    assert "trust" not in {line["type"] for line in robomem("export").lines}
