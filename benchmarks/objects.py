"""Object instances on the 7-Scenes kitchen: even frames, then odd ones in reverse, later."""

from collections import Counter

import numpy as np
from PIL import Image
from pipeline import DATA, START_NS, Pipeline, remember

from robomem.records.geometry import Intrinsics, Pose, Viewpoint
from robomem.records.observations import Absence, Sighting
from robomem.records.sensor_data import Frame

FOLDER = DATA / "NONCOMMERCIAL_7scenes_rgbd"
FRAME_STEP_NS = 400_000_000  # every twelfth frame of 30 a second


def frames(paths, with_depth, step_ns=FRAME_STEP_NS):
    matrix = np.loadtxt(FOLDER / "camera-intrinsics.txt")
    lens = Intrinsics(*(float(matrix[cell]) for cell in ((0, 0), (1, 1), (0, 2), (1, 2))))
    for index, path in enumerate(paths):
        stem, stamp_ns = str(path).removesuffix(".color.jpg"), START_NS + index * step_ns
        rgb = np.asarray(Image.open(path))
        if not with_depth:
            yield Frame(stamp_ns, rgb)
            continue
        depth_mm = np.asarray(Image.open(f"{stem}.depth.png")).astype(np.float32)
        depth_m = np.where((depth_mm > 0) & (depth_mm < 65535), depth_mm / 1000, np.nan)
        camera = Pose.from_matrix(np.loadtxt(f"{stem}.pose.txt"), "map")
        yield Frame(stamp_ns, rgb, "camera", depth_m, lens, Viewpoint(camera=camera))


def run(pipeline, title, first, second, with_depth=True):
    passes = [
        pipeline.perceive(f"kitchen/{title} {number}", frames(paths, with_depth))
        for number, paths in enumerate((first, second))
    ]
    with pipeline.memory() as memory:
        remember(memory, passes[0])
        found = Counter(thing.label for thing in memory.entities("object"))
        remember(memory, passes[1], hour=1)
        added = Counter(thing.label for thing in memory.entities("object")) - found
        moved = sum(bool(sighting.moved_from) for sighting in memory.store.scan(Sighting))
        gone = len(list(memory.store.scan(Absence)))
    print(f"{title}: {found.total()} objects {dict(found)}")
    print(
        f"  the second pass adds {added.total()} ({added.total() / found.total():.0%}) "
        f"{dict(added)}; {moved} moved, {gone} gone"
    )
    return found.total(), added.total()


def main():
    pipeline = Pipeline(__doc__, ("objects", "appearance"))
    paths = sorted(FOLDER.glob("*.color.jpg"))
    even, odd = paths[::2], paths[1::2]
    print("targets: at least 5 objects; then at most 10 % more, and none moved or gone")
    run(pipeline, "even then odd", even, odd[::-1])
    run(pipeline, "odd then even", odd, even[::-1])
    run(pipeline, "without depth or pose", even, odd[::-1], with_depth=False)


if __name__ == "__main__":
    main()
