import numpy as np
import pytest

from robomem.records.sensor_data import Sound
from robomem.ros.nodes.self_speech import SelfSpeechMuter

TENTH = 10**8


@pytest.mark.parametrize(
    ("flags", "heard"),
    [
        ([], "xxxxxxxxxx"),
        ([(True, 13)], "xx........"),
        ([(True, 13), (True, 14), (False, 15), (False, 19)], "xx.....xxx"),
        ([(True, 2), (False, 9), (True, 19)], ".xxxxxxx.."),
        ([(True, 1), (False, 2), (True, 30)], "xxxxxxxxxx"),
        ([(True, 900), (True, 13)], "xx........"),  # the clock restarts
        ([(True, 15), (False, 17), (False, 1)], "xxxxxxxxxx"),
    ],
)
def test_the_tenths_that_are_heard_of_the_second_second(flags, heard):
    voice = SelfSpeechMuter(tail_s=0.2)
    for speaking, tenths in flags:
        voice.set_speaking(speaking, tenths * TENTH)
    sound = voice.silence(Sound(0, np.ones(16_000, np.float32)), 10 * TENTH)
    assert "".join("x" if part.any() else "." for part in np.split(sound.samples, 10)) == heard
