"""Clock offsets against late delivery, on the 7-Scenes kitchen, as the vision node meets them.

Each case is played in four runs of 27 frames, so that the time taken to find an offset counts.
A pose is right if it puts a point 2 m ahead within 0.1 m of where the data set's own pose does.
Run it as `python -m benchmarks.clock_offsets`.
"""

from collections import Counter

import numpy as np
from PIL import Image

from benchmarks.pipeline import DATA
from robomem.sources.messages.assembler import FrameAssembler
from robomem.sources.messages.transforms import TransformBuffer
from tests.support.bag_messages import T0, S, camera_info, image
from tests.support.robot_bags import transforms

FOLDER = DATA / "NONCOMMERCIAL_7scenes_rgbd"
STEP_S, RUN_FRAMES, SYNC_WAIT_S = 0.2, 27, 0.3
AHEAD = (0, 0, 2, 1)
#: The base's clock less the camera's, the camera's delay, and the delay of tf, in seconds.
CASES = {
    "one clock, no delay": [(0, 0, 0)],
    "base ahead by 0.3, 0.6, 2 or 5 s": [(s, 0, 0) for s in (0.3, 0.6, 2, 5)],
    "base behind by 0.3 or 0.6 s": [(-s, 0, 0) for s in (0.3, 0.6)],
    "base behind by 2 or 5 s": [(-s, 0, 0) for s in (2, 5)],
    "one clock, camera late by 0.3 or 0.6 s": [(0, s, 0) for s in (0.3, 0.6)],
    "one clock, camera late by 2 s": [(0, 2, 0)],
    "one clock, tf late by 0.25 s": [(0, 0, 0.25)],
}


def kitchen():
    for path in sorted(FOLDER.glob("*.color.jpg")):
        stem = str(path).removesuffix(".color.jpg")
        depth_mm = np.asarray(Image.open(f"{stem}.depth.png")).astype(np.uint16)
        rgb = np.asarray(Image.open(path).reduce(2))
        yield rgb, depth_mm[::2, ::2], np.loadtxt(f"{stem}.pose.txt")


def ns(seconds):
    return T0 + round(seconds * S)


def play(frames, first, offset_s, camera_delay_s, tf_delay_s):
    """Yield the verdict on each frame of one run."""
    buffer = TransformBuffer()
    assembler = FrameAssembler(buffer)
    assembler.set_info(camera_info(320, 240, 585 / 2))
    sent = 0
    for number in range(first, first + RUN_FRAMES):
        rgb, depth_mm, pose = frames[number]
        taken_s = number * STEP_S
        arrival_s = taken_s + camera_delay_s
        while sent < len(frames) and sent * STEP_S + tf_delay_s <= arrival_s + SYNC_WAIT_S:
            edge = "odom", "optical", frames[sent][2]
            message = transforms(ns(sent * STEP_S + offset_s), edge)
            buffer.add(message, ns(sent * STEP_S + tf_delay_s))
            sent += 1
        assembler.add_depth(image(depth_mm, "16UC1", ns(taken_s)), ns(arrival_s))
        found = assembler.assemble(image(rgb, "rgb8", ns(taken_s)), ns(arrival_s)).viewpoint
        if found.camera is None or found.localisation != "good":
            yield "none"
        else:
            error_m = np.linalg.norm((found.camera.matrix - pose) @ AHEAD)
            yield "right" if error_m <= 0.1 else "wrong"


def main():
    frames = list(kitchen())
    starts = range(0, len(frames) - RUN_FRAMES + 1, RUN_FRAMES)
    print("| Case | Frames | Right | No pose | Wrong |\n|---|---|---|---|---|")
    for name, cases in CASES.items():
        counts = Counter(
            v for case in cases for first in starts for v in play(frames, first, *case)
        )
        figures = counts.total(), counts["right"], counts["none"], counts["wrong"]
        print(f"| {name} | {' | '.join(map(str, figures))} |")


if __name__ == "__main__":
    main()
