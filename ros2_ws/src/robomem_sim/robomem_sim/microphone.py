"""The simulated microphone. Each person speaks once, when the robot first sees them nearby."""

from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from robomem_msgs.msg import Audio

from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.times import NS_PER_S
from robomem.ros.demo.player import audio_message
from robomem_sim import camera
from robomem_sim.people import PEOPLE
from robomem_sim.things import Thing
from robomem_sim.truth import Waypoint

_CHUNK = SAMPLE_RATE_HZ // 2
_CHUNK_NS = NS_PER_S // 2
_EARSHOT_M = 3.0
_NOISE_STD = 0.002


class Microphone:
    def __init__(self, node: Node, things: Sequence[Thing]):
        synthesiser = Models(Settings.from_environment()).get("synthesis")
        self._things = things
        self._unspoken = {
            thing: synthesiser.speak(person.words, person.voice)
            for thing in things
            if (person := PEOPLE.get(thing.name))
        }
        self._pending_samples = np.zeros(0, np.float32)
        self._rng = np.random.default_rng(0)
        self._sent_until_ns = _CHUNK_NS
        self._audio = node.create_publisher(Audio, "audio", 100)

    def follow(self, robot: Waypoint) -> None:
        while self._sent_until_ns + _CHUNK_NS <= robot.stamp_ns:
            for thing in list(self._unspoken):
                near = thing.distance_m(camera.position(*robot.true)) < _EARSHOT_M
                if near and camera.visible_fraction(thing, self._things, *robot.true) > 0.3:
                    self._pending_samples = np.concatenate(
                        [self._pending_samples, self._unspoken.pop(thing)]
                    )
            words, self._pending_samples = (
                self._pending_samples[:_CHUNK],
                self._pending_samples[_CHUNK:],
            )
            chunk = np.pad(words, (0, _CHUNK - len(words))) + self._rng.normal(
                0, _NOISE_STD, _CHUNK
            )
            self._audio.publish(audio_message(chunk, self._sent_until_ns))
            self._sent_until_ns += _CHUNK_NS
