"""The demo's staged recording: still photos, a drifting camera and synthetic voices.

The photos ship with scikit-image. The astronaut is NASA's and in the public domain; the name and
words given to her here are fiction. The cup (Rachel Michetti) and the cat (Stefan van der Walt)
are CC0.
"""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image

from robomem.records.errors import BadInput
from robomem.records.sensor_data import SAMPLE_RATE_HZ
from robomem.records.speech_models import Synthesiser

WIDTH, HEIGHT = 640, 480
FRAME_RATE_HZ = 10
_SAMPLES_PER_FRAME = SAMPLE_RATE_HZ // FRAME_RATE_HZ
#: Silence around each line, so that it is one utterance and lies well inside its scene.
_PAUSE_S = 1.0
#: The share of the view by which the camera zooms in during a scene.
_ZOOM = 0.06
#: One encoder thread gives the same bytes each time, and so the same record ids.
_H264 = {"crf": "20", "preset": "veryfast", "threads": "1"}


class DemoQuestion(NamedTuple):
    text: str
    status: str
    #: A right answer contains each of these words, in any letter case.
    words: tuple[str, ...]


class _Scene(NamedTuple):
    photo: str
    voice: str = ""
    lines: tuple[str, ...] = ()
    min_s: float = 4.0


_SCENES = (
    _Scene(
        "astronaut",
        "woman",
        (
            # The name is spelt "Anna", as the synthesiser pronounces "Ana" wrongly.
            "My name is Anna and I work on the second floor of this building.",
            "I drink green tea every morning before I start my work.",
        ),
    ),
    _Scene("coffee", min_s=5.0),
    _Scene(
        "chelsea",
        "man",
        (
            "My name is David and I live in the house across the street.",
            "I am allergic to peanuts and I would like you to remember that.",
        ),
    ),
)

#: Ana and Anna sound alike, so speech recognition needs a hint of the spelling.
HINTS = ("Ana",)

QUESTIONS = (
    DemoQuestion("Where is the mug?", "answered", ("table",)),
    DemoQuestion("What does Ana drink?", "answered", ("green", "tea")),
    DemoQuestion("What is David allergic to?", "answered", ("peanuts",)),
    DemoQuestion("Where is the umbrella?", "unknown", ()),
)


def stage(path: Path, synthesiser: Synthesiser) -> None:
    """Write the recording as an MP4 file."""
    sounds = [_sound_of(scene, synthesiser) for scene in _SCENES]
    try:
        with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
            video = container.add_stream("libx264", FRAME_RATE_HZ, _H264)
            video.width, video.height, video.pix_fmt = WIDTH, HEIGHT, "yuv420p"
            audio = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono")
            for index, (picture, samples) in enumerate(_frames(sounds)):
                image = av.VideoFrame.from_ndarray(picture, format="rgb24")
                image.pts, image.time_base = index, Fraction(1, FRAME_RATE_HZ)
                sound = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
                sound.pts, sound.sample_rate = index * _SAMPLES_PER_FRAME, SAMPLE_RATE_HZ
                container.mux([*video.encode(image), *audio.encode(sound)])
            container.mux([*video.encode(), *audio.encode()])
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def _sound_of(scene: _Scene, synthesiser: Synthesiser) -> np.ndarray:
    """Return the scene's sound, with the shape (video frames, samples per frame)."""
    pause = np.zeros(int(_PAUSE_S * SAMPLE_RATE_HZ), dtype=np.float32)
    parts = [pause]
    for line in scene.lines:
        parts += [synthesiser.speak(line, scene.voice), pause]
    samples = np.concatenate(parts)
    count = max(len(samples) // _SAMPLES_PER_FRAME + 1, round(scene.min_s * FRAME_RATE_HZ))
    return np.pad(samples, (0, count * _SAMPLES_PER_FRAME - len(samples))).reshape(count, -1)


def _frames(sounds: list[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    from skimage import data as photos  # It comes with the demo extra.

    for scene, sound in zip(_SCENES, sounds, strict=True):
        photo = Image.fromarray(getattr(photos, scene.photo)())
        for index, samples in enumerate(sound):
            yield _view(photo, index / len(sound)), samples


def _view(photo: Image.Image, progress: float) -> np.ndarray:
    """Return a crop from the top of the photo that zooms in as `progress` goes from 0 to 1."""
    scale = min(photo.width / WIDTH, photo.height / HEIGHT) * (1 - _ZOOM * progress)
    left = (photo.width - WIDTH * scale) / 2
    box = (left, 0, left + WIDTH * scale, HEIGHT * scale)
    return np.asarray(photo.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC, box))
