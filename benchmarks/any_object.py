"""Objects outside COCO, through the whole pipeline: finding them, and not inventing them."""

import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from any_object_data import classes_of, indoor, pipeline_for, read_rgb, tools
from msgspec.structs import replace
from objects import FOLDER as KITCHEN
from objects import frames as kitchen_frames
from PIL import Image, ImageDraw
from pipeline import DATA, START_NS, argument_parser, remember

from robomem.app.background.jobs import SCAN_KINDS
from robomem.recall.box_search import BoxSearch
from robomem.recall.snapshot import Snapshot
from robomem.records.boxes import grown, iou, pixels, scaled
from robomem.records.episodes import Evidence
from robomem.records.geometry import Intrinsics, Pose, Viewpoint
from robomem.records.images import decode_jpeg
from robomem.records.observations import Absence, Sighting
from robomem.records.sensor_data import Frame
from robomem.records.times import NS_PER_S, to_ns

OUTSIDE_COCO = [
    *("bookcase", "cabinet", "coffee table", "countertop", "doll", "door", "heater", "nightstand"),
    *("picture frame", "pillow", "shelf", "tap", "tin can", "waste container", "window blind"),
]
#: Things that a home may well have, and that neither the flat nor the kitchen shows. The list is
#: model-labelled. The last ten are not in the built-in vocabulary.
ABSENT = [
    *("dishwasher", "coffee machine", "laptop", "microwave", "oven", "fridge", "toaster"),
    *("kettle", "blender", "frying pan", "saucepan", "cutting board", "washing machine", "iron"),
    *("vacuum cleaner", "broom", "bucket", "toilet", "bathtub", "towel", "toothbrush", "umbrella"),
    *("hair dryer", "suitcase", "wallet", "headphones", "hammer", "screwdriver", "ladder", "fan"),
    *("guitar", "piano", "bicycle", "cat", "dog", "pill box", "walking stick", "scissors"),
    *("fireplace", "pizza", "sewing machine", "air fryer", "record player", "globe", "trophy"),
    *("chessboard", "bread bin", "bird cage", "high chair", "waffle iron"),
]
#: Photos are this far apart, so that each is a keyframe of its own.
PHOTO_STEP_NS = 40 * NS_PER_S
KITCHEN_STEP_NS = NS_PER_S // 5


def learn(memory, percepts, hour=0):
    remember(memory, percepts, hour)
    started_s, count = time.process_time(), memory.write_path.jobs.pending(SCAN_KINDS[:1])
    memory.write_path.jobs.run_all(SCAN_KINDS)
    print(f"  {count} keyframes, {(time.process_time() - started_s) / count:.2f} CPU s each")


def photos(paths, step_ns=PHOTO_STEP_NS):
    return (Frame(START_NS + i * step_ns, read_rgb(path)) for i, path in enumerate(paths))


def box_search(memory):
    snapshot, models = Snapshot(memory.store, memory.settings.zone), memory.models
    return BoxSearch(snapshot, lambda: models.box_judge, partial(models.get, "image_text"))


def true_boxes(truth, keyframe, name, step_ns=PHOTO_STEP_NS):
    labelled = list(truth.values())[round((to_ns(keyframe.time) - START_NS) / step_ns)]
    return [box for other, box in labelled if other == name]


def average_precision(hits, truth, name):
    """PASCAL VOC's, at IoU 0.5, over all points."""
    found, right = set(), []
    for hit in hits:
        boxes = true_boxes(truth, hit.keyframe, name)
        best = max(boxes, key=partial(iou, hit.box), default=None)
        is_right = best and iou(hit.box, best) >= 0.5 and (hit.keyframe.id, best) not in found
        right.append(bool(is_right))
        found |= {(hit.keyframe.id, best)} if is_right else set()
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    total = sum(other == name for boxes in truth.values() for other, _ in boxes)
    return np.maximum.accumulate(precision[::-1])[::-1][right].sum() / total if right else 0.0


def score_boxes(memory, truth, classes, k):
    """Score the best `k` boxes that a search for each class gives."""
    search = partial(box_search(memory).find, k=k, min_probability=0)
    scores = {name: average_precision(search(name), truth, name) for name in classes}
    print(f"  mAP50 {np.mean(list(scores.values())):.3f}")
    print("   ", ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))


def shown(memory, answer, name):
    """Return the keyframe and the box that an answer rests on."""
    for record in memory.store.get_many(hit.id for hit in answer.evidence):
        if isinstance(record, Sighting) and record.box:
            return memory.store.get(record.keyframe_id), record.box
        if isinstance(record, Evidence):
            for hit in box_search(memory).find(name, since=record.time, until=record.time):
                return record, hit.box
    return None, None


def score_where(memory, truth, ask):
    wrong = []
    for name in OUTSIDE_COCO:
        answer = memory.ask(f"Where is the {name}?") if ask else memory.where(name)
        keyframe, box = shown(memory, answer, name)
        if not (box and any(iou(box, true) >= 0.3 for true in true_boxes(truth, keyframe, name))):
            wrong.append(f"{name} ({answer.status}, {answer.confidence:.2f})")
    print(f"  where leads to a true one for {15 - len(wrong)} of 15; not for {wrong}")


def score_absent(memory):
    answers = {name: memory.where(name) for name in ABSENT}
    found = {name: a.confidence for name, a in answers.items() if a.status != "unknown"}
    print(f"  {len(found)} of {len(ABSENT)} absent things are answered: {found}")


def score_confident(memory, truth):
    """Check the objects whose label is one of the data's classes against its boxes."""
    label_of, classes = memory.models.box_judge.label_of, defaultdict(list)
    for name in classes_of(truth):
        classes[label_of(name)].append(name)
    bands = defaultdict(list)
    for entity in memory.store.entity_index.entities("object"):
        right = [
            any(
                iou(seen.box, true) >= 0.3
                for name in classes[entity.label]
                for true in true_boxes(truth, seen, name)
            )
            for seen in memory.store.select(Sighting, about=[entity.id])
            if seen.box
        ]
        band = "0.8 or more" if entity.belief >= 0.8 else "below 0.8"
        if classes[entity.label]:
            bands[band].append((entity.label, bool(right) and np.mean(right) >= 0.5))
        else:
            bands[f"{band}, of classes that have no labels"].append((entity.label, None))
    for band, rows in sorted(bands.items()):
        others = Counter(label for label, is_right in rows if not is_right)
        print(
            f"  {band}: {len(rows) - others.total()} of {len(rows)} match a label; {dict(others)}"
        )


def list_objects(memory, sheet=None):
    """Print the objects, and draw those at 0.8 or more on a contact sheet."""
    store, by_label, tiles = memory.store, defaultdict(list), []
    for entity in store.entity_index.entities("object"):
        by_label[entity.label].append(belief := store.entity_index.belief(entity.id))
        boxed = [seen for seen in store.select(Sighting, about=[entity.id]) if seen.box]
        if sheet and boxed and belief >= 0.8:
            seen = max(boxed, key=lambda seen: seen.confidence)
            rgb = decode_jpeg(store.files.read(store.get(seen.keyframe_id)))
            box = grown(scaled(seen.box, rgb.shape[1], rgb.shape[0]), 1.3)
            tile = Image.fromarray(rgb[pixels(box, rgb.shape)]).resize((110, 110))
            text = f"{entity.colour or ''} {entity.label}"
            ImageDraw.Draw(tile).text((2, 2), text, "yellow", stroke_width=2, stroke_fill="black")
            tiles.append((entity.label, tile))
    print(f"  objects: {dict(sorted(by_label.items()))}")
    moved = sum(bool(sighting.moved_from) for sighting in store.scan(Sighting))
    print(f"  {moved} moved, {len(list(store.scan(Absence)))} gone")
    if tiles:
        canvas = Image.new("RGB", (110 * 14, 110 * (len(tiles) // 14 + 1)))
        for index, (_, tile) in enumerate(sorted(tiles, key=lambda pair: pair[0])):
            canvas.paste(tile, (110 * (index % 14), 110 * (index // 14)))
        canvas.save(sheet)


def flat(pipeline, memory, arguments):
    truth = indoor()
    learn(memory, pipeline.perceive("flat photos", photos(truth)))
    score_boxes(memory, truth, OUTSIDE_COCO, k=170)
    score_where(memory, truth, arguments.ask)
    score_absent(memory)
    score_confident(memory, truth)
    list_objects(memory, arguments.sheets and arguments.sheets / "flat.png")


def flat_video(pipeline, memory, _):
    learn(memory, pipeline.perceive("flat video", photos(indoor(), NS_PER_S)))
    list_objects(memory)


def workshop(pipeline, memory, _):
    truth = tools("scored")
    learn(memory, pipeline.perceive("tools", photos(truth)))
    score_boxes(memory, truth, classes_of(truth), k=126)


def kitchen(pipeline, memory, arguments):
    paths = sorted(KITCHEN.glob("*.color.jpg"))
    learn(
        memory, pipeline.perceive("kitchen forwards", kitchen_frames(paths, True, KITCHEN_STEP_NS))
    )
    list_objects(memory, arguments.sheets and arguments.sheets / "kitchen.png")
    score_absent(memory)
    for name in ("bed", "game controller", "food container", "cup with flowers"):
        answer = memory.where(name)
        print(f"  {name}: {answer.status} at {answer.confidence}, {answer.position}")
    before = {e.id: e.label for e in memory.store.entity_index.entities("object")}

    def off(percept):
        camera = percept.viewpoint.camera
        shifted = replace(camera, xyz=(camera.xyz[0] + 0.3, *camera.xyz[1:]))
        return replace(percept, viewpoint=Viewpoint(camera=shifted))

    print("backwards, with the map 0.3 m off")
    again = pipeline.perceive(
        "kitchen in reverse", kitchen_frames(paths[::-1], True, KITCHEN_STEP_NS)
    )
    learn(memory, map(off, again), hour=1)
    after = {e.id: e.label for e in memory.store.entity_index.entities("object")}
    changes = [(before.get(i), after.get(i)) for i in {*before, *after}]
    print(f"  changed labels: {Counter(pair for pair in changes if pair[0] != pair[1])}")
    list_objects(memory)


def cabinet(pipeline, memory, _):
    def frames():
        folder = DATA / "tum_cabinet"
        for row in map(str.split, (folder / "associateGroundtruth.txt").read_text().splitlines()):
            depth = np.asarray(Image.open(folder / "depth" / f"{Path(row[1]).stem}.png"), "float32")
            numbers = [float(number) for number in row[3:]]
            yield Frame(
                START_NS + round((float(row[0]) - 1341841278) * NS_PER_S),
                read_rgb(folder / row[1]),
                depth_m=np.where(depth > 0, depth / 5000, np.nan),
                intrinsics=Intrinsics(535.4, 539.2, 320.1, 247.6),
                viewpoint=Viewpoint(
                    camera=Pose("map", "default", (*numbers[:3],), (*numbers[3:],))
                ),
            )

    learn(memory, pipeline.perceive("cabinet", frames()))
    list_objects(memory)
    answer = memory.where("cabinet")
    print(f"  where cabinet: {answer.status} at {answer.confidence}")


def main():
    parts = {part.__name__: part for part in (flat, flat_video, workshop, kitchen, cabinet)}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--ask", action="store_true", help='ask "Where is the ...?" in words')
    parser.add_argument("--sheets", type=Path, help="a folder for pictures of confident objects")
    pipeline, arguments = pipeline_for(__doc__, parser)
    for name in arguments.only:
        print(name)
        with pipeline.memory() as memory:
            parts[name](pipeline, memory, arguments)


if __name__ == "__main__":
    main()
