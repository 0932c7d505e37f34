"""Checks that records survive a round trip through their serialised messages."""

import json
import math
from datetime import datetime, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rclpy.serialization import deserialize_message, serialize_message

from robomem.records.answers import Answer, Candidate, EntityRef, Hit, Step
from robomem.records.embedding import Embedding
from robomem.records.errors import BadInput
from robomem.records.geometry import Intrinsics, Pose, Position, Viewpoint
from robomem.records.percepts import Identity, SeenFace, SeenObject, SpeechPercept, ViewPercept
from robomem.ros.conversions.answers import answer_result
from robomem.ros.conversions.percepts import (
    detailed_parcel,
    read_parcel,
    read_speech,
    read_view,
    speech_message,
    view_message,
)
from scripts import make_reference

numbers = st.floats(-1e6, 1e6)
stamps = st.integers(0, 2 * 10**18)
words = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)
files = st.none() | st.binary(min_size=1, max_size=20)
points = st.tuples(numbers, numbers, numbers)
fours = st.tuples(numbers, numbers, numbers, numbers)
poses = st.none() | st.builds(Pose, words, words, points, fours)
embeddings = st.none() | st.builds(
    lambda name, seed: Embedding.from_values(name, np.random.default_rng(seed).normal(size=64)),
    words,
    st.integers(0, 99),
)


def some(items):
    return st.lists(items, max_size=3).map(tuple)


def every_field(record, **fields):
    """A field that is added to a record fails here until its message carries it."""
    assert fields.keys() == set(record.__struct_fields__)
    return st.fixed_dictionaries(fields).map(lambda values: record(**values))


identities = every_field(Identity, ids=some(words), name=st.none() | words)
detection = {
    "track": st.integers(0, 2**63 - 1),
    "score": numbers,
    "xyxy": fours,
    "crop_jpeg": files,
    "camera_xyz": st.none() | points,
}
objects = every_field(
    SeenObject,
    **detection,
    label=words,
    colour=st.none() | words,
    appearance=embeddings,
    size_m=st.none() | st.tuples(numbers, numbers),
)
faces = every_field(
    SeenFace,
    **detection,
    embedding=embeddings,
    quality=numbers,
    mouth=some(st.tuples(stamps, numbers)),
    identity=st.none(),
)
views = every_field(
    ViewPercept,
    stamp_ns=stamps,
    camera=words,
    width=st.integers(1, 9999),
    height=st.integers(1, 9999),
    objects=some(objects),
    faces=some(faces),
    scene=embeddings,
    frame_jpeg=files,
    depth_png=files,
    intrinsics=st.none() | st.builds(Intrinsics, numbers, numbers, numbers, numbers),
    # Only a map pose can be doubted.
    viewpoint=every_field(
        Viewpoint,
        robot=poses,
        camera=poses,
        camera_in_odom=poses,
        localisation=st.sampled_from(["good", "poor"]),
    ).filter(lambda each: each.localisation == "good" or each.robot or each.camera),
)
speeches = every_field(
    SpeechPercept,
    stamp_ns=st.integers(0, 10**18),
    end_ns=st.integers(10**18, 2 * 10**18),
    text=words,
    original=st.none() | words,
    language=st.none() | words,
    sound_wav=files,
    confidence=numbers,
    voice=embeddings,
    voiced_s=numbers,
    clip_wav=files,
    loudness=some(numbers),
    identity=st.none() | identities,
)


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


@given(views)
def test_a_view_is_carried_whole(view):
    assert read_view(over_the_wire(view_message(view))) == view


@given(views, identities)
def test_a_detailed_parcel_also_carries_whose_faces_they_are(view, identity):
    view = replace(view, faces=tuple(replace(face, identity=identity) for face in view.faces))
    assert read_parcel(over_the_wire(detailed_parcel(view))) == view


@given(speeches)
def test_speech_is_carried_whole(speech):
    details = over_the_wire(detailed_parcel(speech))
    (public,) = details.parcel.speech
    assert public.text == speech.spoken
    assert read_parcel(details) == speech


def test_a_shift_moves_lips_and_words_alike():
    face = SeenFace(track=1, score=1.0, xyxy=(0, 0, 1, 1), mouth=((5, 0.1),))
    view = ViewPercept(stamp_ns=7, camera="c", width=2, height=2, faces=(face,))
    view = read_view(view_message(view), 100)
    speech = read_speech(speech_message(SpeechPercept(stamp_ns=5, end_ns=9, text="hi")), 100)
    assert (view.stamp_ns, view.faces[0].mouth[0][0]) == (107, 105)
    assert (speech.stamp_ns, speech.end_ns) == (105, 109)


@pytest.mark.parametrize("values", [[], [0.0, 0.0], [math.nan, 1.0]])
def test_a_senseless_vector_is_refused(values):
    message = speech_message(SpeechPercept(stamp_ns=1, end_ns=2, text="hi"))
    message.voice.model, message.voice.values = "voices", values
    with pytest.raises(BadInput, match="voices vector"):
        read_speech(message)


def test_an_answer_becomes_a_result():
    then = datetime(2026, 3, 2, tzinfo=timezone.utc)
    answer = Answer(
        status="answered",
        answer="On the counter.",
        confidence=0.75,
        entities=(EntityRef("object_1", "object", None),),
        position=Position("map", "flat", 1.0, 3.0, 0.9),
        evidence=(Hit(id="sighting_1", type="sighting", time=then, text="mug"),),
        steps=(Step("where", {"at": then}, "found"),),
        age_s=2.5,
        count=0,
        candidates=(Candidate(where="on the desk", entity_id="object_1", time=then),),
        approach_pose=Pose("map", "flat", (1.0, 1.0, 0.0), (0, 0, math.sqrt(0.5), math.sqrt(0.5))),
    )
    result = over_the_wire(answer_result(answer))
    assert (result.status, result.error_code, result.map_id) == (result.ANSWERED, 0, "flat")
    assert (result.age_valid, result.age.sec, result.age.nanosec) == (True, 2, 500_000_000)
    assert (result.count_valid, result.time_valid) == (True, False)
    assert [(c.where, c.object_pose_valid) for c in result.candidates] == [("on the desk", False)]
    assert result.evidence[0].time.sec == then.timestamp()
    assert json.loads(result.steps[0].arguments_json) == {"at": "2026-03-02T00:00:00Z"}
    assert (result.object_pose_valid, result.object_pose.pose.position.y) == (True, 3.0)
    assert (result.approach_pose_valid, result.approach_pose.header.frame_id) == (True, "map")
    assert result.approach_pose.pose.orientation.z == pytest.approx(math.sqrt(0.5))


def test_an_unknown_answer_has_nothing_valid():
    result = answer_result(Answer(status="unknown", answer="I do not know."))
    assert not (result.age_valid or result.object_pose_valid or result.approach_pose_valid)


def test_the_generated_page_is_current():
    page = (make_reference.FOLDER / "ros.md").read_text(encoding="utf-8")
    assert page == make_reference.ros_page(), "run `make reference`"
