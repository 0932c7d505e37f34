import re
from typing import get_args

from robomem.graph import relations
from robomem.graph.nodes import labels_of, properties_of, vector_property
from robomem.graph.present.fact_edges import EDGE_TYPES
from robomem.records import codec
from tests.graph.syncing import MANUAL
from tests.support.households import household

RELATIONS = [value for value in vars(relations).values() if isinstance(value, relations.Relation)]


def test_the_household_has_every_type_of_record():
    assert {type(record) for record in household()} == set(get_args(codec.AnyRecord))


def test_a_node_keeps_its_whole_record():
    for record in household():
        assert codec.decode(properties_of(record, str)["json"]) == record


def test_every_entity_that_a_record_mentions_is_related_to_it():
    for record in household():
        related = {i for ids in relations.relations_of(record).values() for i in ids}
        assert {i for i in record.mentions() if i and i != "0" * 64} <= related


def test_all_relations_that_follow_merges_are_moved_by_one():
    assert {r for r in RELATIONS if r.follows_merges} == set(relations.FOLLOWING_MERGES)


def test_the_manual_names_every_label_and_relationship():
    labels = {label for kind in get_args(codec.AnyRecord) for label in labels_of(kind)}
    named = set(re.findall(r"(?<=[`:])\w+(?=[`:])", MANUAL))
    assert labels | {relation.type for relation in RELATIONS} <= named


def test_no_predicate_takes_the_type_of_another_relationship():
    others = {relation.type for relation in RELATIONS} | {"IN", "ON", "NEAR", "CONNECTS", "NEXT"}
    assert len(others | set(EDGE_TYPES.values())) == len(others) + len(EDGE_TYPES)


def test_a_models_name_becomes_a_plain_identifier():
    assert vector_property("My/CAM++ `v2`") == "vector_my_cam_v2_"
