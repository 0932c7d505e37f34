"""Spatial relations, distances and sizes."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from robomem.recall.extents import Extent
from robomem.records.errors import BadInput
from robomem.records.observations import Absence
from tests.support.memories import at
from tests.support.recalling import point
from tests.support.rooms import furnish, sight


@pytest.fixture
def study(world):
    return furnish(world)


def listed(answer):
    return set(answer.value.split(", ")) if answer.status == "answered" else set()


@pytest.mark.parametrize(
    ("landmark", "relation", "labels"),
    [
        ("desk", "on", "laptop cup bowl apple"),
        ("printer", "on", "stapler"),
        ("bowl", "in", "apple"),
        ("desk", "under", "backpack"),
        ("stapler", "under", "printer"),
        ("backpack", "above", "desk"),
        ("cup", "next_to", "laptop backpack"),
        ("laptop", "left_of", "cup backpack"),
        ("laptop", "right_of", "bowl apple"),
        ("desk", "left_of", "chair"),
        ("desk", "behind", "printer stapler"),
        ("printer", "behind", ""),
        ("floor", "on", "backpack printer chair"),
        ("robot", "left_of", "chair"),
        ("robot", "behind", ""),
    ],
)
def test_what_stands_in_a_relation(world, study, landmark, relation, labels):
    assert listed(world.recall(9).around(landmark, relation)) == set(labels.split())


def test_a_list_leads_to_each_thing_and_cites_the_nearest_first(world, study):
    answer = world.recall(9).around("laptop", "right_of")
    assert answer.answer == (
        "I saw the bowl and the apple right of the laptop, as seen from (0.0, 0.0) in map."
    )
    assert [each.entity_id for each in answer.candidates] == [study["bowl"], study["apple"]]
    assert answer.position == answer.evidence[0].position == point(3, -0.55, 0.83)
    assert answer.count == 2 and 0.5 < answer.confidence < 0.9


@pytest.mark.parametrize("viewpoint", ["printer", "6, 0", point(6, 0)])
def test_left_is_right_from_the_other_side(world, study, viewpoint):
    recall = world.recall(9)
    assert recall.around("laptop", "right_of", "cup", viewpoint).count == 1
    other = recall.around("laptop", "left_of", "cup", viewpoint)
    assert (other.status, other.count, other.value) == ("answered", 0, "none")


def test_a_direction_needs_a_viewpoint_and_positions(world):
    world.see(0, "lamp", position=point(0, 0))
    world.see(0, "vase", position=point(0, 1))
    world.see(0, "clock", "hall")
    recall = world.recall()
    assert "viewpoint" in recall.around("lamp", "left_of").notice
    assert recall.around("lamp", "left_of", seen_from="-2,0").value == "vase"
    for answer in (recall.around("clock", "near"), recall.around("lamp", "near", "clock")):
        assert answer.status == "unknown" and "position" in answer.notice


@pytest.mark.parametrize(
    ("centre", "radius_m", "labels"),
    [
        ("(5, 0)", 0.5, "printer stapler"),
        ("5, 0, 2", 0.5, ""),
        (point(3, 2.5, 0.5), 0.3, "chair"),
        (point(3, 3, 0.5, "another map"), 9, ""),
        ("robot", 2.3, "desk"),
    ],
)
def test_a_radius_reaches_any_part_of_a_thing(world, study, centre, radius_m, labels):
    assert listed(world.recall(9).around(centre, radius_m=radius_m)) == set(labels.split())


def test_only_what_is_there_at_the_time_and_is_believed_is_listed(world, study):
    world.put(Absence, 20, end=at(20), entity_id=study["cup"], on="desk")
    doubted = world.store.get(study["bowl"])
    world.store.put(replace(doubted, confidence=0.3))
    assert listed(world.recall(10).around("desk", "on")) == {"laptop", "cup", "apple"}
    assert listed(world.recall(30).around("desk", "on")) == {"laptop", "apple"}
    assert world.recall(30).around("desk", "on", "cup").status == "unknown"


def test_a_thing_is_on_the_nearer_of_two_desks(world, study):
    far = sight(world, "desk", (9, 9, 0.6), (1.6, 0.4))
    sight(world, "book", (9, 9.2, 0.8), (0.2, 0.1), "desk")
    recall = world.recall(9)
    assert listed(recall.around(far, "on")) == {"book"}
    assert listed(recall.around("desk", "on")) == {"book", "laptop", "cup", "bowl", "apple"}
    assert '2 things fit "desk"' in recall.around("desk", "left_of").notice


def test_a_log_without_positions_still_tells_on_in_and_under(world):
    world.see(0, "keys", "hall", "table")
    world.see(0, "jug", "kitchen", "table")
    world.see(0, "case", "bedroom", "under the bed")
    recall = world.recall()
    assert listed(recall.around("the hall table", "on")) == {"keys"}
    assert listed(recall.around("kitchen", "in")) == {"jug"}
    assert listed(recall.around("bed", "under")) == {"case"}
    assert recall.around("bed", "on").status == recall.around("table", "under").status == "unknown"


def test_size_and_distance(world, study):
    sight(world, "desk", (3, 0, 0.6), (0.5, 0.2), seconds=5, entity_id=study["desk"])
    recall = world.recall(9)
    size = recall.measure("desk")
    assert (size.size_m, size.value) == ((1.6, 0.4), "1.6 m wide and 0.40 m high")
    apart = recall.measure("printer", to="chair")
    assert apart.distance_m == pytest.approx(math.hypot(2, 3, 0.25), abs=1e-3)
    assert apart.value == "3.6 m" and len(apart.evidence) == 2
    assert recall.measure("printer", to="robot").distance_m == 5
    assert recall.measure("printer", to=point(0, 0, 0, "another map")).status == "unknown"
    assert recall.nearest(to="5.2, 0, 0").value == "the printer"


def test_what_was_never_measured_has_no_size(world):
    world.see(0, "lamp", "hall")
    assert world.recall().measure("lamp").answer == "I have not measured the lamp."
    assert world.recall().measure("lamp", to="robot").status == "unknown"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("desk", "beyond"), "no relation 'beyond'"),
        (("desk", "on", None, "robot"), "viewpoint goes only with"),
        (("desk", "near", None, None, -1), "positive number"),
        (("desk", "near", None, None, math.nan), "positive number"),
        ((" ",), "blank"),
        ((point(math.inf, 0),), "finite"),
    ],
)
def test_a_bad_argument_is_named(world, study, arguments, cause):
    with pytest.raises(BadInput, match=cause):
        world.recall().around(*arguments)


metres, lengths = st.floats(-5, 5), st.floats(0, 2)
extents = st.builds(Extent, st.builds(point, metres, metres, metres), lengths, lengths)


@given(extents, extents, st.floats(0, math.tau))
def test_no_relation_holds_both_ways(one, other, angle):
    assert one.gap_m(other) == pytest.approx(other.gap_m(one))
    assert one.gap_m(other) <= one.distance_m(other) + 1e-9
    for relation in (Extent.rests_on, Extent.is_inside, Extent.is_below):
        assert not (relation(one, other) and relation(other, one))
    ways = (math.cos(angle), math.sin(angle)), (-math.cos(angle), -math.sin(angle))
    assert not all(one.lies_towards(way, other, is_sideways=True) for way in ways)
