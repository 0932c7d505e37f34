"""Models without weights, for checks of ROS behaviour. As a program, it runs one node on them."""

import sys

import numpy as np

from robomem.app.background.jobs import Jobs
from robomem.app.ingestion.pipelines import PipelineFactory
from robomem.app.models import Models
from robomem.records.perception_models import Box
from robomem.records.percepts import SpeechPercept
from tests.support.memories import BagOfWords
from tests.support.percepts import vector


class Eyes:
    """Whatever is red is a cup."""

    name = "dinov2-small"

    def detect(self, rgb):
        rows, columns = np.nonzero((rgb[..., 0] > 180) & (rgb[..., 2] < 80))
        if not len(rows):
            return []
        box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        return [Box("cup", 0.9, tuple(map(float, box)))]

    def embed_images(self, images):
        return [vector(self.name, "anything") for _ in images]


class NoFaces:
    def detect(self, rgb):
        return []


class Ears:
    """Each sound that is not silent is one sentence, which says its peak in hundredths."""

    def hear(self, sound):
        peak = round(100 * float(np.abs(sound.samples).max(initial=0)))
        said = SpeechPercept(stamp_ns=sound.stamp_ns, end_ns=sound.end_ns, text=f"Number {peak}.")
        return [said] if peak else []

    def anticipate(self):
        pass

    def flush(self):
        return []


MODELS = {
    "objects": Eyes(),
    "appearance": Eyes(),
    "faces": NoFaces(),
    "text": BagOfWords(),
    "masked_lm": None,
}


def stand_in(patch=setattr):
    patch(Models, "get", lambda _, role: MODELS[role])
    patch(Models, "name", lambda _, role: role)
    patch(PipelineFactory, "hearing", lambda _: Ears())
    patch(Jobs, "warm_up", lambda _: None)
    patch(Jobs, "run_some", lambda *_: 0)


if __name__ == "__main__":
    from robomem.ros.__main__ import main

    stand_in()
    sys.exit(main(sys.argv[1:]))
