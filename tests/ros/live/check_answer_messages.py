"""A released message cannot gain a field, so these fail when a record outgrows its message."""

from datetime import datetime, timezone
from typing import get_args

import pytest
from msgspec.structs import replace
from rclpy.serialization import deserialize_message, serialize_message
from robomem_msgs import msg, srv
from robomem_msgs.action import Ask, Reason

from robomem.records.answers import Answer, Candidate, EntityRef, EntitySummary, Hit, Step
from robomem.records.events import Event, EventKind
from robomem.records.geometry import Pose, Position
from robomem.records.profiles import Belief, Placement
from robomem.ros.conversions.answers import (
    answer_message,
    answer_result,
    detailed_fields,
    read_answer,
    read_detailed_answer,
)

THEN = datetime(2026, 3, 2, 8, 5, 1, 250, tzinfo=timezone.utc)
POSES = {
    "position": Position("map", "flat", 1.0, 3.0, 0.9),
    "seen_from": Pose("map", "flat", (1.0, 1.0, 0.0), (0.0, 0.0, 0.6, 0.8)),
    "approach_pose": Pose("map", "flat", (1.0, 2.25, 0.0), (0.0, 0.0, 0.8, 0.6)),
}
HIT = Hit(
    id="utterance_1",
    source_id="u1",
    type="utterance",
    time=THEN,
    text="Chá, por favor.",
    score=0.5,
    end=THEN.replace(second=3),
    speaker="Ana",
    language="pt",
    english="Tea, please.",
    place="kitchen",
    position=POSES["position"],
)
CANDIDATE = Candidate(
    where="on the desk",
    entity_id="object_1",
    place="study",
    on="desk",
    time=THEN,
    probability=0.25,
    **POSES,
)
ANSWER = Answer(
    answer_id="a1",
    local_only=True,
    status="answered",
    answer="On the counter.",
    value="on the counter",
    confidence=0.75,
    entities=(EntityRef("object_1", "object", "mug"),),
    evidence=(HIT,),
    steps=(Step("search", {"entities": ["Ana"], "k": 3}, "found"),),
    age_s=2.5,
    place="kitchen",
    on="counter",
    gone=True,
    candidates=(CANDIDATE,),
    time=THEN,
    duration_s=61.25,
    count=3,
    distance_m=1.5,
    size_m=(0.25, 0.5),
    notice="Answered on board.",
    **POSES,
)


#: A batch line's own id, and what only a search has, which `SearchPose` carries.
NOT_CARRIED = {Answer: {"id"}, Candidate: {"reason", "distance_m"}}


def fields_of(message_type):
    return message_type.get_fields_and_field_types()


def constants_of(message_type):
    return {name: getattr(message_type, name) for name in dir(message_type) if name.isupper()}


@pytest.mark.parametrize("record", [ANSWER, HIT, CANDIDATE, *ANSWER.entities, *ANSWER.steps])
def test_the_sample_fills_every_field(record):
    carried = set(record.__struct_fields__) - NOT_CARRIED.get(type(record), set())
    unset = [name for name in carried if not getattr(record, name)]
    assert not unset, "give these a value above, and a field in the messages"


@pytest.mark.parametrize("to_message", [answer_result, answer_message])
@pytest.mark.parametrize("answer", [ANSWER, Answer(status="unknown", answer="No.", count=0)])
def test_the_first_interfaces_carry_all_else_of_an_answer(to_message, answer):
    message = to_message(answer)
    evidence = tuple(
        replace(hit, position=None, language=None, english=None) for hit in answer.evidence
    )
    carried = replace(answer, value=None, evidence=evidence, distance_m=None, size_m=None)
    assert read_answer(deserialize_message(serialize_message(message), type(message))) == carried


@pytest.mark.parametrize("kind", [Ask.Result, srv.Read.Response])
@pytest.mark.parametrize("answer", [ANSWER, Answer(status="unknown", answer="No.", count=0)])
def test_the_later_interfaces_also_carry_the_value_and_the_positions(kind, answer):
    message = kind(**detailed_fields(answer))
    assert read_detailed_answer(deserialize_message(serialize_message(message), kind)) == answer


def test_read_takes_the_fields_of_query_and_search():
    both = fields_of(srv.Query.Request) | fields_of(srv.Search.Request)
    own = dict.fromkeys(("operator_name", "action", "outcome", "asked_by"), "string")
    assert fields_of(srv.Read.Request) == both | own


@pytest.mark.parametrize("record_type", [Event, EntitySummary, Placement, Belief])
def test_other_records_have_their_messages_fields(record_type):
    # A released message cannot gain a field. Over ROS, the `routines` service gives routines,
    # and a fact's `text` says what its typed fields do.
    typed = {"predicate", "qualifier", "value", "polarity"} if record_type is Belief else set()
    fields = set(record_type.__struct_fields__) - {"routine", *typed}
    assert fields == set(fields_of(getattr(msg, record_type.__name__)))


def test_the_action_and_the_services_agree():
    errors = {"error_code": "uint16", "error_msg": "string"}
    assert fields_of(Reason.Result) == fields_of(msg.Answer) | errors
    codes = {name: code for name, code in constants_of(Reason.Result).items() if type(code) is int}
    assert codes.items() <= constants_of(msg.Error).items()
    assert all(getattr(msg.Event, kind.upper()) == kind for kind in get_args(EventKind))
