"""The hearing node reads whichever `audio_common_msgs` is installed, and loses no sample."""

import time
from array import array
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from audio_common_msgs import msg
from rclpy.qos import qos_profile_sensor_data
from robomem_msgs.msg import Audio
from std_msgs.msg import Bool

from robomem.ros import topics
from robomem.ros.demo.player import audio_message
from robomem.ros.nodes import hearing as hearing_node
from tests.support.media_files import joined, mp3_bytes, pitch_hz
from tests.support.ros_live import Observer, publish_until, ros_context, running

RATE_HZ, CHUNKS = 16_000, 10
TONE = (8000 * np.sin(np.arange(RATE_HZ) / 5)).astype("<i2")


def microphone(node):
    """Return a publisher and its messages, which have no stamps."""
    chunks = [chunk.tobytes() for chunk in np.split(TONE, CHUNKS)]
    if hasattr(msg, "AudioStamped"):
        info = msg.AudioInfo(format=8, channels=1, rate=RATE_HZ, chunk=RATE_HZ // CHUNKS)
        arrays = [msg.AudioData(int16_data=array("h", chunk)) for chunk in chunks]
        publisher = node.create_publisher(msg.AudioStamped, "audio", qos_profile_sensor_data)
        return publisher, [
            msg.AudioStamped(audio=msg.Audio(audio_data=data, info=info)) for data in arrays
        ]
    info = msg.AudioInfo(
        channels=1, sample_rate=RATE_HZ, sample_format="S16LE", coding_format="wave"
    )
    node.create_publisher(msg.AudioInfo, "audio_info", topics.LATCHED_QOS).publish(info)
    publisher = node.create_publisher(msg.AudioData, "audio", 50)
    return publisher, [msg.AudioData(data=array("B", chunk)) for chunk in chunks]


@pytest.fixture
def ears(monkeypatch):
    """Collect the sounds that reach the hearing pipeline."""
    heard = []
    pipeline = SimpleNamespace(hear=lambda sound: heard.append(sound) or [], flush=list)
    factory = SimpleNamespace(hearing=lambda: pipeline)
    monkeypatch.setattr(hearing_node, "PipelineFactory", lambda *_: factory)
    return heard


@contextmanager
def hearing(*parameters, audio="audio"):
    """The memory node starts only at the end, so all the audio waits in the queue."""
    words = [word for each in parameters for word in ("-p", each)]
    words += ["-r", f"hearing:audio:={audio}"]
    with ros_context(*words), running(hearing_node.HearingNode()) as node:
        planner = Observer()
        yield planner
        planner.pose_as_memory()
        planner.wait_until(node.ready.is_set, "the node to be ready")
        planner.destroy_node()


def play(planner, messages, counted="chunks"):
    # Both ends are in one process, so each has found the other once one has.
    publisher = planner.create_publisher(type(messages[0]), "audio", 100)
    planner.wait_until(publisher.get_subscription_count, "the subscription")
    for message in messages:
        publisher.publish(message)
    planner.wait_until(lambda: planner.figure("hearing", counted) == len(messages), "the sound")


def test_sound_from_before_the_memory_node_is_all_heard(ears):
    began_ns = time.time_ns()
    with hearing() as planner:
        publisher, messages = microphone(planner)
        planner.wait_until(publisher.get_subscription_count, "the subscription")
        planner.pass_time(1)
        for sent, message in enumerate(messages, 1):
            publisher.publish(message)
            if sent % 5 == 0:  # The sensor-data QoS queues only five messages.
                planner.wait_until(lambda n=sent: planner.figure("hearing", "chunks") == n, "sound")
        assert not ears
    np.testing.assert_allclose(joined(ears), TONE / 32768, atol=1e-4)
    assert began_ns - 10**9 < ears[0].stamp_ns < time.time_ns()


def test_mp3_that_no_one_announces_or_its_own_message(ears):
    """Only ros-drivers' messages carry bare bytes. robomem's own message states its encoding."""
    data = mp3_bytes()
    chunks = [array("B", data[at : at + 700]) for at in range(0, len(data), 700)]
    if hasattr(msg, "AudioStamped"):
        messages = [Audio(encoding="mp3", data=chunk) for chunk in chunks]
    else:
        messages = [msg.AudioData(data=chunk) for chunk in chunks]
    with hearing() as planner:
        play(planner, messages)
    assert pitch_hz(ears) == pytest.approx(440, abs=5)


if hasattr(msg, "AudioDataStamped"):

    def test_one_channel_of_an_array_in_the_format_that_parameters_give(ears):
        pair = np.stack([np.zeros_like(TONE), TONE], axis=1).astype(">i2").tobytes()
        halves = (pair[:30_001], pair[30_001:])
        given = ("sample_rate_hz:=16000", "channels:=2", "encoding:=s16be", "channel:=1")
        with hearing(*given) as planner:
            data = [msg.AudioData(data=array("B", half)) for half in halves]
            play(planner, [msg.AudioDataStamped(audio=each) for each in data])
        np.testing.assert_allclose(joined(ears), TONE / 32768, atol=1e-4)

    def test_the_format_is_found_beside_the_audio_as_audio_capture_sends_it(ears):
        info = msg.AudioInfo(
            channels=1, sample_rate=RATE_HZ, sample_format="S16LE", coding_format="wave"
        )
        with hearing(audio="/mic/audio") as planner:
            formats = planner.create_publisher(msg.AudioInfo, "/mic/audio_info", 1)
            sound = planner.create_publisher(msg.AudioData, "/mic/audio", 10)

            def send():
                formats.publish(info)
                sound.publish(msg.AudioData(data=array("B", TONE.tobytes())))

            publish_until(planner, send, lambda: planner.figure("hearing", "chunks"), "the sound")
        np.testing.assert_allclose(joined(ears)[:RATE_HZ], TONE / 32768, atol=1e-4)

    def test_audio_of_no_format_is_named(ears):
        with hearing() as planner:
            play(planner, [msg.AudioData(data=array("B", TONE.tobytes()))], counted="malformed")
            planner.wait_until(lambda: planner.warns("/audio", "no known format"), "the warning")
        assert not ears

else:

    def test_the_robots_own_voice_is_silenced_by_stamp_however_late_the_sound_comes(ears):
        with hearing("speaking_tail_s:=0.2") as planner:
            speaking = planner.create_publisher(Bool, "speaking", topics.LATCHED_QOS)

            def say(flag, count):
                def heard():
                    status = planner.diagnostics.get("robomem: /hearing: /speaking")
                    return status and status.values[0].value == str(count)

                speaking.publish(Bool(data=flag))
                planner.wait_until(heard, "the flag")
                return time.time_ns()

            before_ns = time.time_ns() - 10**9
            during_ns = say(True, 1)
            planner.pass_time(0.1)
            after_ns = say(False, 2) + 3 * 10**8
            loud = np.full(800, 0.5, np.float32)
            play(planner, [audio_message(loud, at) for at in (before_ns, during_ns, after_ns)])
        samples = joined(ears)
        assert [bool(part.any()) for part in np.split(samples, 3)] == [True, False, True]
