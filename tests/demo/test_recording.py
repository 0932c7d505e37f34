import av
import numpy as np
import pytest

from robomem.demo.recording import stage
from robomem.records.errors import BadInput
from tests.support.hearing import say


class Beeper:
    voices = ("woman", "man")

    def speak(self, text, voice):
        return say("high" if voice == "woman" else "low", 1)


def test_picture_and_sound_are_equally_long_and_the_camera_moves(tmp_path):
    stage(tmp_path / "dé mo.mp4", Beeper())
    with av.open(tmp_path / "dé mo.mp4") as container:
        video_s, audio_s = (float(s.duration * s.time_base) for s in container.streams)
        frames = container.decode(video=0)
        first, second = (next(frames).to_ndarray(format="rgb24").astype(int) for _ in range(2))
    assert audio_s == pytest.approx(video_s, abs=0.1)
    assert first.shape == (480, 640, 3)
    assert 0 < np.abs(first - second).mean() < 5


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"demo\.mp4: No such file"):
        stage(tmp_path / "missing" / "demo.mp4", Beeper())
