"""Teaching by photo through the whole pipeline, on the 7-Scenes kitchen, and its episodes.

Each photo is cut from a frame, and the robot is shown no frame within 0.6 s of those. The boxes
are model-labelled. The search of unnamed boxes was designed on this recording, so its figure is
no held-out one. With `--first`, the things are taught before the robot sees the kitchen.
"""

import math
import tempfile
from pathlib import Path

from msgspec.structs import replace
from objects import FOLDER, frames
from PIL import Image
from pipeline import Pipeline, argument_parser, remember

from robomem.perception.vision.measuring import locate
from robomem.records.boxes import grown, pixels
from robomem.records.episodes import Episode

#: Each thing's frame and box.
THINGS = {
    "Ana's mug": (594, (346, 290, 405, 355)),
    "Bo's mug": (510, (490, 370, 538, 428)),
    "Ana's pill box": (330, (480, 216, 627, 341)),
    "Bo's gadget": (426, (147, 328, 251, 420)),
    "Ana's journal": (330, (96, 248, 224, 331)),
    "Ana's book": (594, (451, 29, 499, 106)),
    "Bo's book": (234, (499, 102, 549, 163)),
    "Cy's book": (234, (562, 106, 613, 166)),
}
MIN_FRAMES_APART, PHOTO_MARGIN, MAX_ERROR_M = 18, 1.6, 0.2


def teach(memory, name, path, box):
    """Teach a thing, and return where it truly is."""
    (frame,) = frames([path], with_depth=True)
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder, "photo.png")
        Image.fromarray(frame.rgb[pixels(grown(box, PHOTO_MARGIN), frame.rgb.shape)]).save(photo)
        memory.enroll(name, photo, kind="object")
    return frame.viewpoint.camera.to_frame(locate(frame, box)[0])


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--first", action="store_true", help="teach before the recording")
    arguments = parser.parse_args()
    pipeline = Pipeline(__doc__, ("objects", "appearance"), arguments)
    pipeline.settings = replace(pipeline.settings, captions=True)
    paths = {int(path.name[6:12]): path for path in sorted(FOLDER.glob("*.color.jpg"))}
    others = [
        path
        for number, path in paths.items()
        if all(abs(number - taken) >= MIN_FRAMES_APART for taken, _ in THINGS.values())
    ]
    with pipeline.memory() as memory:

        def teach_all():
            return {name: teach(memory, name, paths[n], box) for name, (n, box) in THINGS.items()}

        truths = teach_all() if arguments.first else None
        remember(memory, pipeline.perceive("kitchen/taught", frames(others, with_depth=True)))
        memory.learn()
        for episode in memory.store.select(Episode):
            print(f"episode: {memory.store.entity_index.render(episode.description or '')}")
        truths = truths or teach_all()
        errors_m = []
        for name, truth in truths.items():
            answer = memory.where(name)
            errors_m.append(answer.position.distance_m(truth) if answer.position else math.inf)
            print(f"{name}: {errors_m[-1]:.2f} m off, at confidence {answer.confidence:.2f}")
    print(f"found: {sum(error_m <= MAX_ERROR_M for error_m in errors_m)} of {len(THINGS)}")


if __name__ == "__main__":
    main()
